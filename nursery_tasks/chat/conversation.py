"""What the bot does about one message from somebody who has access. Pure.

An order is one message and one confirmation. STOP and STATUS get through in every state.
"""

from datetime import UTC, datetime
from enum import Enum, auto

from attrs import evolve, field, frozen

from nursery_tasks.chat.confirmations import Target
from nursery_tasks.chat.parsing.intent import Draft, Homes, Intent, Word, revise, with_pin
from nursery_tasks.chat.parsing.repeat import Repeat
from nursery_tasks.chat.receipts import refusal_text, share_text
from nursery_tasks.chat.session import Session
from nursery_tasks.chat.texts import Texts
from nursery_tasks.clients.overlap import areas_to_search
from nursery_tasks.clients.profiles import Profile
from nursery_tasks.files.formats import Column, Format, Layout
from nursery_tasks.orders.estimate.estimate import Budget, share_within
from nursery_tasks.orders.refusals import clipped_places, source_refusal, territory_refusal
from nursery_tasks.orders.request import Request, in_layout
from nursery_tasks.orders.status import OrderStatus
from nursery_tasks.places.postcodes import Territory
from nursery_tasks.places.sources.source import Traits
from nursery_tasks.schedules.recurrence import next_runs
from nursery_tasks.whatsapp.gateway import Inbound

_SAY_TEXT_ONLY_EVERY_SECONDS = 60
# After this long, a "yes" may be about anything, so the draft is shown again before it is paid for.
_DRAFT_FRESH_SECONDS = 3600
_LONGEST_LIVE_PIN_SECONDS = 8 * 3600


@frozen
class Situation:
    session: Session
    now: float
    last: OrderStatus | None = None
    has_file: bool = False
    orders_left: int | None = None  # None: no limit
    territory: Territory | None = None
    homes: Homes = ("US",)
    has_emails: bool = False
    source: Traits = field(factory=lambda: Traits(credit=""))
    target: Target | None = None  # of a reaction, or of a START that quotes
    provider_paused: bool = False
    has_admins: bool = False
    budget: Budget | None = None  # None: the source is free
    profile: Profile = field(factory=Profile)
    balance: int | None = None  # None: no limit
    zone: str = "UTC"
    has_schedules: bool = False
    schedule_is_running: bool = False
    has_window: bool = False  # nothing can be sent more than a day after their last message


class Effect(Enum):
    PLACE = auto()
    CONTINUE = auto()
    STOP = auto()
    RESEND = auto()
    TOP_FIVE = auto()
    LIST_ORDERS = auto()
    SEND_AGAIN = auto()
    ADD_SCHEDULE = auto()
    LIST_SCHEDULES = auto()
    END_SCHEDULES = auto()
    STOP_SCHEDULED_ORDER = auto()
    HAND_OVER = auto()
    PASS_ON = auto()
    TAKE_BACK = auto()


@frozen
class Answer:
    session: Session
    reply: str | None = None
    effect: Effect | None = None
    request: Request = field(factory=Request)
    order_id: int = 0  # to send again
    line: str = ""  # to pass on to the admins
    repeat: Repeat | None = None  # of the schedule to add
    schedule_id: int | None = None  # to end; None: all of them


def answer(situation: Situation, message: Inbound, intent: Intent, say: Texts) -> Answer:
    session, last, word = situation.session, situation.last, intent.word
    if message.reaction and (situation.target is Target.ANOTHER_MESSAGE or not session.draft.begun):
        return Answer(session)  # It only says "seen".
    if message.pin and message.live_pin and _is_only_an_update(situation):
        return Answer(session)
    if message.pin:
        session = evolve(session, following_live_pin=message.live_pin)
    if intent.ends_all and situation.has_schedules:
        return Answer(_without_draft(session), effect=Effect.END_SCHEDULES)
    if word is Word.SCHEDULES:
        effect = Effect.LIST_SCHEDULES if intent.schedule_id is None else Effect.END_SCHEDULES
        return Answer(session, effect=effect, schedule_id=intent.schedule_id)
    if word is Word.STOP:
        return _stop(situation, say)
    if word is Word.STATUS:
        return _status(situation, say)
    if word is Word.HUMAN:
        return (
            Answer(session, effect=Effect.HAND_OVER)
            if situation.has_admins
            else Answer(session, say("human_nobody"))
        )
    if word is Word.ORDERS:
        effect = Effect.LIST_ORDERS if intent.order_id is None else Effect.SEND_AGAIN
        return Answer(session, effect=effect, order_id=intent.order_id or 0)
    if word is Word.BALANCE:
        left = situation.balance
        return Answer(session, say("balance_none") if left is None else say("balance", count=left))
    if last and last.state == "waiting":
        return Answer(session, say("busy"))
    if message.pin:
        return _drafted(evolve(situation, session=session), with_pin(session.draft, *message.pin), say)
    if message.edit and (word in (Word.START, Word.MORE) or not message.text.strip()):
        if word is Word.START and session.draft.begun:
            return _drafted(situation, session.draft, say)
        return Answer(session, say("edit_spends_nothing" if word else "edit_unreadable"))
    if (
        word is Word.START
        and session.draft.begun
        and situation.target not in (None, Target.LATEST_CONFIRMATION)
    ):
        shown = _drafted(situation, session.draft, say)
        return evolve(shown, reply=f"{say('confirm_latest')} {shown.reply}")
    if not message.text.strip():
        if situation.now - session.told_text_only_at < _SAY_TEXT_ONLY_EVERY_SECONDS:
            return Answer(session)
        return Answer(evolve(session, told_text_only_at=situation.now), say("text_only"))
    situation = evolve(situation, session=evolve(session, told_text_only_at=0))
    return _answer_text(situation, message.text, word, say)


def answer_for_admins(
    session: Session, last: OrderStatus | None, word: Word | None, line: str | None
) -> Answer:
    """While the admins have the chat. A search that costs the person money can still be stopped."""
    if word is Word.BOT:
        return Answer(session, effect=Effect.TAKE_BACK)
    if word is Word.STOP and last and last.open:
        return Answer(session, effect=Effect.STOP)
    return Answer(session, effect=Effect.PASS_ON, line=line) if line else Answer(session)


def _is_only_an_update(situation: Situation) -> bool:
    """A live location goes on arriving after the order is placed. It counts again if a place is wanted."""
    draft = situation.session.draft
    wants_place = draft.request.trades and not draft.request.areas and not draft.choices
    recent = situation.now - draft.shown_at < _LONGEST_LIVE_PIN_SECONDS
    return situation.session.following_live_pin and recent and not wants_place


def _answer_text(situation: Situation, text: str, word: Word | None, say: Texts) -> Answer:
    session = situation.session
    match word:
        case Word.START:
            return _start(situation, say)
        case Word.MORE:
            return _more(situation, say)
        case Word.RESEND if situation.last and situation.last.open and not situation.has_file:
            return Answer(session, say("already_running"))
        case Word.RESEND | Word.CANT_OPEN if not situation.has_file:
            return Answer(session, say("no_file"))
        case Word.RESEND:
            return Answer(session, effect=Effect.RESEND)
        case Word.CANT_OPEN:
            return Answer(session, effect=Effect.TOP_FIVE)
        case Word.NO if session.draft.begun:
            return Answer(_without_draft(session), say("dropped"))
        case Word.NO if situation.last and situation.last.open:
            return _status(situation, say)  # which says how to stop
        case Word.NO if situation.last:
            return Answer(session, say("acknowledged"))
        case Word.GREETING | Word.NO | Word.BOT:
            return Answer(session, say("welcome"))
        case Word.HELP:
            return Answer(session, say("help"))
        case Word.THANKS if session.draft.begun:
            return _drafted(situation, session.draft, say)  # "perfect" may be meant as a yes
        case Word.THANKS if situation.last and situation.last.open:
            return Answer(session, say("already_running"))
        case Word.THANKS:
            return Answer(session, say("thanks"))
    last = situation.last.request if situation.last else None
    draft = revise(session.draft, text, last=last, homes=situation.homes)
    if word is None and evolve(draft, notes=(), unread=()) == session.draft:
        return Answer(session, say("not_understood"))
    return _drafted(situation, draft, say)


def _drafted(situation: Situation, draft: Draft, say: Texts) -> Answer:
    if situation.profile.archived:
        return Answer(_without_draft(situation.session), say("archived"))
    notes = [say(f"note_{note}") for note in draft.notes]
    notes += say.unread(draft.unread) + say.unplaced(draft.choices or draft.request.areas)
    if not situation.has_emails and (draft.request.filters.emails or Column.EMAIL in draft.request.columns):
        notes.append(say("note_no_emails"))
        filters = evolve(draft.request.filters, emails=False)
        draft = evolve(draft, request=evolve(draft.request, filters=filters))
    if draft.repeat and draft.request.include_sent:
        notes.append(say("note_only_new"))
        draft = evolve(draft, request=evolve(draft.request, include_sent=False))
    reply = " ".join([*notes, _next_question(situation, draft, say)])
    shown = evolve(draft, notes=(), unread=(), shown_at=situation.now)
    return Answer(evolve(situation.session, draft=shown), reply)


def _next_question(situation: Situation, draft: Draft, say: Texts) -> str:
    request = _scoped(draft, situation)
    if draft.choices:
        return say("choose", choices=say.choices(draft.choices))
    if draft.repeat and draft.repeat.unclear:
        return say("ask_repeat", words=draft.repeat.words)
    if not request.trades:
        return (
            say("ask_trade", places=say.places(request, full=True))
            if request.areas
            else say("ask_what_to_repeat" if draft.repeat else "not_understood")
        )
    if refusal := source_refusal(request, situation.source, situation.has_emails):
        return refusal_text(refusal, say)
    if not request.areas and not request.whole_territory:
        return say("ask_place", trades=say.listing(request.trades))
    if refusal := territory_refusal(request, situation.territory, situation.homes[-1]):
        return refusal_text(refusal, say)
    asked = _confirmation(situation, say.request(request, full=True), draft.repeat, say)
    territory, country = situation.territory, situation.homes[-1]
    if territory and (clipped := clipped_places(request, territory, country)):
        asked = f"{say('clipped', places=say.listing(clipped))} {asked}"
        request = evolve(request, areas=areas_to_search(request.areas, territory, country))
    share = share_within(situation.budget, request) if situation.budget else 1
    return asked if share == 1 else f"{share_text('too_large', share, say)} {asked}"


def _confirmation(situation: Situation, request: str, repeat: Repeat | None, say: Texts) -> str:
    if repeat is None:
        return say("confirm_later" if situation.last and situation.last.open else "confirm", request=request)
    zone = situation.zone
    times = next_runs(repeat.recurrence, zone, datetime.fromtimestamp(situation.now, UTC))
    runs = "\n".join(say.moment(time, zone) for time in times)
    asked = say("confirm_schedule", request=request, when=say.repeat(repeat), zone=zone, runs=runs)
    return f"{say('schedule_window')}\n{asked}" if situation.has_window else asked


def _scoped(draft: Draft, situation: Situation) -> Request:
    """With no place named, somebody who has a territory means all of it. Adds the client's layout."""
    request, profile = draft.request, situation.profile
    request = evolve(request, whole_territory=situation.territory is not None and not request.areas)
    own_file = draft.plain or request.columns or request.format is Format.JSONL
    return in_layout(request, Layout.PLAIN if own_file else profile.layout or Layout.PLAIN, profile.columns)


def _start(situation: Situation, say: Texts) -> Answer:
    session, last = situation.session, situation.last
    if last and last.open and not session.draft.repeat:
        return Answer(session, say("already_running"))
    if not session.draft.begun:
        if last and last.file_on_its_way:
            return Answer(session, say("status_sending"))
        return Answer(session, say("acknowledged" if last else "nothing_to_start"))
    request = _scoped(session.draft, situation)
    refused = source_refusal(request, situation.source, situation.has_emails) or territory_refusal(
        request, situation.territory, situation.homes[-1]
    )
    if refused or not evolve(session.draft, request=request).ready:
        return _drafted(situation, session.draft, say)
    if situation.now - session.draft.shown_at > _DRAFT_FRESH_SECONDS:
        shown = _drafted(situation, session.draft, say)
        return evolve(shown, reply=f"{say('confirm_again')} {shown.reply}")
    repeat = session.draft.repeat
    effect = Effect.ADD_SCHEDULE if repeat else Effect.PLACE
    return Answer(_without_draft(session), effect=effect, request=request, repeat=repeat)


def _more(situation: Situation, say: Texts) -> Answer:
    session, last = situation.session, situation.last
    if last is None:
        return Answer(session, say("nothing_to_start"))
    if last.open:
        return Answer(session, say("already_running"))
    if not last.has_more:
        return Answer(session, say("no_more", request=say.request(last.request)))
    return Answer(session, effect=Effect.CONTINUE, request=last.request)


def _stop(situation: Situation, say: Texts) -> Answer:
    session = situation.session
    if situation.last and situation.last.open:
        return Answer(session, effect=Effect.STOP)
    if session.draft.begun:
        return Answer(_without_draft(session), say("dropped"))
    if situation.schedule_is_running:
        return Answer(session, effect=Effect.STOP_SCHEDULED_ORDER)
    # It may be meant for a schedule, or have come just too late for an order. So it ends none, but says how.
    return Answer(session, say("nothing_to_stop"), Effect.LIST_SCHEDULES if situation.has_schedules else None)


def _status(situation: Situation, say: Texts) -> Answer:
    session, last = situation.session, situation.last
    if last and last.state == "waiting":
        return Answer(session, say("status_waiting", place=last.place_in_line))
    if last and last.open and situation.provider_paused:
        return Answer(session, say("provider_paused"))
    if last and last.open:
        return Answer(session, say.progress(last.progress))
    if last and last.file_on_its_way:
        return Answer(session, say("status_sending"))
    if session.draft.begun:
        return _drafted(situation, session.draft, say)
    if situation.schedule_is_running:
        return Answer(session, say("schedule_running"))
    if situation.orders_left is None:
        return Answer(session, say("nothing_to_stop"))
    return Answer(session, say("status_idle", count=situation.orders_left))


def _without_draft(session: Session) -> Session:
    return evolve(session, draft=Draft(shown_at=session.draft.shown_at))
