import pytest
from attrs import evolve

from nursery_tasks.chat.conversation import Effect, Situation, answer
from nursery_tasks.chat.parsing.intent import Draft, Word, read, revise
from nursery_tasks.chat.session import Session
from nursery_tasks.chat.texts import Texts
from nursery_tasks.clients.profiles import Profile
from nursery_tasks.files.formats import Column, Layout
from nursery_tasks.orders.order import Progress
from nursery_tasks.orders.status import OrderStatus
from nursery_tasks.places.postcodes import Territory
from nursery_tasks.places.sources.overture.search import Overture
from nursery_tasks.whatsapp.gateway import Inbound

say = Texts("en")
NOW, DAY = 1_800_000_000, 86_400
ORDER = "dentists in 80302"
REQUEST = revise(Draft(), ORDER, last=None, homes=("US",)).request
CONFIRM = say("confirm", request=say.request(REQUEST, full=True))
LIVE = {"pin": (40.0, -105.0), "live_pin": True}


def talk(*messages, session=None, now=NOW, **facts):
    """The answer to the last of *messages*, each a text or the fields of an ``Inbound``."""
    situation = Situation(session or Session(), now, **facts)
    for fields in messages:
        message = Inbound(
            "id", "chat", ("me",), now, **({"text": fields} if isinstance(fields, str) else fields)
        )
        decided = answer(situation, message, read(message.text, homes=("US",)), say)
        situation = evolve(situation, session=decided.session)
    return decided


def last(state, **details):
    return {"last": OrderStatus(1, state, REQUEST, **details)}


WAITING = last("waiting", place_in_line=4)
RUNNING = last("running", progress=Progress(searches=2, planned=5, leads=9))
DONE = last("done") | {"has_file": True}


@pytest.mark.parametrize(
    ("facts", "messages", "reply"),
    [
        ({}, ["hi"], say("welcome")),
        ({}, ["language"], say("help")),
        ({}, ["ok"], say("nothing_to_start")),
        ({}, ["more"], say("nothing_to_start")),
        ({}, ["stop"], say("nothing_to_stop")),
        ({}, ["resend"], say("no_file")),
        ({}, ["lol what"], say("not_understood")),
        ({}, [ORDER], CONFIRM),
        ({}, [ORDER, "perfect"], CONFIRM),
        ({}, [ORDER, "status"], CONFIRM),
        ({}, [ORDER, "no"], say("dropped")),
        ({}, [ORDER, "stop", "start"], say("nothing_to_start")),
        ({}, ["gyms", "start"], say("ask_place", trades="gyms")),
        ({}, [{"media": True}], say("text_only")),
        ({}, [{"media": True}, {"media": True}], None),
        ({}, [{"media": True}, "hi", {"media": True}], say("text_only")),
        ({}, [LIVE, LIVE], None),
        ({}, [LIVE, "cafes", "start", LIVE], None),
        ({}, [LIVE, "stop", "gyms", LIVE], say("confirm", request="gyms within 3 km of your pin")),
        ({"orders_left": 2}, ["status"], say("status_idle", count=2)),
        ({"territory": Territory([])}, [ORDER, "start"], say("no_territory")),
        (
            {"territory": Territory(["80302"])},
            ["gyms in Miami FL", "start"],
            say("outside_territory", places="Miami FL"),
        ),
        (
            {"territory": Territory(["80302"])},
            ["gyms in Texas"],
            say("outside_territory", places="Texas"),
        ),
        (
            {"territory": Territory(["80302"])},
            ["gyms in Colorado"],
            say("clipped", places="Colorado")
            + " "
            + say("confirm", request="gyms in Colorado (United States)"),
        ),
        ({"territory": Territory(["80302"])}, ["gyms"], say("confirm", request="gyms in your territory")),
        (WAITING, ["hi"], say("busy")),
        (WAITING, ["start"], say("busy")),
        (WAITING, [LIVE], say("busy")),
        (WAITING, ["??"], say("status_waiting", place=4)),
        (RUNNING, ["done yet"], say("status_running", searches=2, planned=5, leads=9)),
        (RUNNING, ["no"], say("status_running", searches=2, planned=5, leads=9)),
        (RUNNING, ["start"], say("already_running")),
        (RUNNING, ["thanks"], say("already_running")),
        (RUNNING, ["didnt get it"], say("already_running")),
        (RUNNING, [ORDER], say("confirm_later", request=say.request(REQUEST, full=True))),
        (last("done", file_on_its_way=True), ["ok"], say("status_sending")),
        (DONE, ["ok"], say("acknowledged")),
        (DONE, ["👍"], say("acknowledged")),
        (DONE, ["no thanks"], say("acknowledged")),
        (DONE, ["thanks"], say("thanks")),
        (DONE, ["more"], say("no_more", request=say.request(REQUEST))),
    ],
)
def test_replies_that_spend_nothing(facts, messages, reply):
    decided = talk(*messages, **facts)
    assert (decided.reply, decided.effect) == (reply, None)


@pytest.mark.parametrize(
    ("facts", "messages", "effect"),
    [
        *(({}, [ORDER, yes], Effect.PLACE) for yes in ("start", "Start.", "ok", "oui", "👍")),
        *((WAITING, [stop], Effect.STOP) for stop in ("stop", "cancel", "arrête")),
        (RUNNING, ["stop"], Effect.STOP),
        (last("done", has_more=True), ["more"], Effect.CONTINUE),
        (DONE | {"orders_left": 0}, ["send again"], Effect.RESEND),
        (DONE, ["cant open it"], Effect.TOP_FIVE),
    ],
)
def test_effects(facts, messages, effect):
    assert talk(*messages, **facts).effect is effect


def test_a_yes_to_an_old_draft_shows_it_again_before_spending():
    later = NOW + 3 * DAY
    shown = talk("yes", session=talk(ORDER).session, now=later)
    assert (shown.reply, shown.effect) == (f"{say('confirm_again')} {CONFIRM}", None)
    placed = talk("yes", session=shown.session, now=later + 5)
    assert (placed.effect, placed.request) == (Effect.PLACE, REQUEST)


def test_a_live_location_shared_another_day_is_a_new_one():
    session = talk(LIVE, "cafes", "start").session
    assert talk(LIVE, session=session, now=NOW + DAY).reply.startswith("What kind of business")


@pytest.mark.parametrize("text", ["spanish restaurants in 80302", "language schools in 80302"])
def test_a_language_in_an_order_is_part_of_the_trade(text):
    assert read(text, homes=("US",)).word is Word.ORDER


def test_all_businesses_are_ordered_only_from_a_source_that_lists_them():
    everything = "all businesses in 80302"
    assert talk(everything).reply == talk(everything, "start").reply == say("every_trade")
    assert talk(everything, "start").effect is None
    assert talk(everything, "dentists", "start").request == REQUEST
    assert talk(everything, "start", source=Overture.traits).effect is Effect.PLACE


@pytest.mark.parametrize(
    ("wish", "layout", "format", "columns"),
    [
        ("", "hubspot", "csv", ()),
        (" as CSV", "hubspot", "csv", ()),
        (" as Excel", "plain", "xlsx", ("phone",)),
        (" as JSON", "plain", "jsonl", ("phone",)),
        (", columns: name", "plain", "xlsx", ("name",)),
    ],
)
def test_an_order_gets_the_clients_usual_file_unless_it_asks_for_another(wish, layout, format, columns):
    profile = Profile(layout=Layout.HUBSPOT, columns=(Column.PHONE,))
    assert ("for HubSpot" in talk(ORDER + wish, profile=profile).reply) == (layout == "hubspot")
    request = talk(ORDER + wish, "start", profile=profile).request
    assert (request.layout, request.format, request.columns) == (layout, format, columns)


def test_a_list_for_an_importer_can_be_had_again_as_a_workbook():
    profile = Profile(layout=Layout.HUBSPOT)
    done = OrderStatus(1, "done", talk(ORDER, "start", profile=profile).request)
    request = talk("as Excel", "start", profile=profile, last=done).request
    assert (request.layout, request.format) == ("plain", "xlsx")


def test_instantly_orders_only_leads_with_an_email_or_nothing():
    profile = Profile(layout=Layout.INSTANTLY)
    assert talk(ORDER, "start", profile=profile, has_emails=True).request.filters.emails
    refused = talk(ORDER, "start", profile=profile)
    assert (refused.reply, refused.effect) == (say("layout_needs_emails"), None)
