"""Which changes to the draft one message asks for."""

from typing import Any

from attrs import evolve

from nursery_tasks.chat.parsing.commands import read_choice
from nursery_tasks.chat.parsing.draft import (
    MAX_COUNT,
    MAX_RADIUS_KM,
    MAX_TRADE_LENGTH,
    MIN_RADIUS_KM,
    Draft,
    asking,
    moved_to,
    noting,
    with_choice,
    with_pin,
    with_places,
    with_radius,
    with_terms,
    with_trades,
    without,
)
from nursery_tasks.chat.parsing.known_places import (
    city_in,
    is_meant,
    is_prominent,
    is_surely_a_place,
    is_wide,
    look_up,
)
from nursery_tasks.chat.parsing.lists import items_of
from nursery_tasks.chat.parsing.narrowing import Unwanted, can_be_term
from nursery_tasks.chat.parsing.order_parser import parse
from nursery_tasks.chat.parsing.place_lists import known_places
from nursery_tasks.chat.parsing.repeat_words import amended, without_once
from nursery_tasks.chat.parsing.said import Note, Said
from nursery_tasks.chat.parsing.subjects import divide
from nursery_tasks.chat.parsing.trades import could_be_trade, mend
from nursery_tasks.chat.parsing.wording import MAX_TEXT, tidy
from nursery_tasks.files.formats import Format
from nursery_tasks.orders.request import Request
from nursery_tasks.places.gazetteer import Homes, is_region
from nursery_tasks.places.names import singulars
from nursery_tasks.runtime.text import fold, one_line


def revise(draft: Draft, text: str, *, last: Request | None, homes: Homes) -> Draft:
    """*draft* after the message *text*; *last* is the person's previous order.

    A few words that `read` could not place become the trade or the town, if the draft lacks just that.
    """
    draft = evolve(draft, notes=(Note.TEXT_CUT,) if len(text.strip()) > MAX_TEXT else (), unread=())
    text = tidy(text)
    if (number := read_choice(text)) is not None:
        return with_choice(draft, number)
    # Before parsing, because "OR", "IN" and "ME" are states here and small words anywhere else.
    if draft.questions and len(text) <= 3 and (narrowed := moved_to(draft, text, homes)):
        return narrowed
    if draft.repeat and (repeat := amended(draft.repeat, text)):
        return evolve(draft, repeat=repeat)
    if draft.repeat and (rest := without_once(text)) is not None:
        draft = evolve(draft, repeat=None)
        return revise(draft, rest, last=last, homes=homes) if rest else draft
    said = parse(text, homes)
    if said.subjects.chatter and not said.changes_details:
        return draft
    before = draft
    said = _with_categories_told_from_trades(said, draft.request.trades or (last.trades if last else ()))
    draft = noting(_starting_point(draft, said, last), *said.notes)
    trades, places = said.subjects.trades, said.subjects.places
    if unsure := said.subjects.unsure:
        if narrowed := moved_to(draft, unsure, homes):
            return narrowed
        trades, places = _unsure_words(draft, said, homes)
        if not (trades or places or said.changes_details or said.says_same):
            return before
        said.unread += [] if trades or places else [unsure]
    draft = evolve(
        draft, unread=tuple(dict.fromkeys(one_line(words, MAX_TRADE_LENGTH) for words in said.unread))
    )
    trades = tuple(mend(trade, homes) for trade in trades)
    if said.removes:
        draft = without(draft, trades, places, homes)
    else:
        if trades:
            draft = with_trades(draft, (draft.request.trades if said.adds else ()) + trades)
        if places:
            draft = with_places(draft, places, homes, adding=said.adds, nearby=said.nearby)
        elif said.territory:
            draft = evolve(asking(draft, areas=()), questions=())  # With no place, all of it is meant.
    draft = _with_details(draft, said)
    if said.categories:
        draft = with_terms(draft, "categories", said.categories)
    for unwanted in said.unwanted:
        draft = _dropping(draft, unwanted, homes)
    return draft


def _with_categories_told_from_trades(said: Said, searched: tuple[str, ...]) -> Said:
    """A category narrows a trade, so with none to narrow it is the trade. *searched* are those so far."""
    subjects = said.subjects
    if subjects.trades or (subjects.unsure and said.categories):
        named = subjects.trades
    elif said.categories and (subjects.places or said.pin or said.territory or not searched):
        return evolve(said, subjects=evolve(subjects, trades=said.categories), categories=())
    else:
        named = tuple(items_of(subjects.unsure))
    if not (said.only and named and searched) or subjects.places or said.pin or said.categories:
        return said
    # Of "gyms and vets", "only vets" chooses one; and no search for gyms would find "only dentists".
    chooses = set(map(fold, named)) < set(map(fold, searched))
    related = not subjects.trades or set(singulars(" ".join(named))) & set(singulars(" ".join(searched)))
    if chooses or not related or not all(map(can_be_term, named)):
        return said
    return evolve(said, subjects=evolve(subjects, trades=(), unsure=""), categories=named)


def _starting_point(draft: Draft, said: Said, last: Request | None) -> Draft:
    """A whole new order starts afresh; a remark with no draft to change is about the last order."""
    trades = said.subjects.trades or said.subjects.unsure
    places = said.subjects.places or said.pin or said.territory
    refers_back = said.same or said.adds or said.removes or said.corrects
    if trades and places and not refers_back:
        # Unless it is the answer to "which list, every Monday?".
        is_answer = not (draft.request.trades and (draft.request.areas or draft.questions))
        return Draft(notes=draft.notes, repeat=draft.repeat if is_answer else None)
    if draft.begun or (trades and places and not said.same):
        return draft
    only_narrows = not trades and not places and said.narrows
    if last is not None and (refers_back or only_narrows):
        # The last list in another shape would be empty without the leads that it held.
        reshapes = only_narrows and bool(said.file.keys() & {"format", "columns", "fresh"})
        return Draft(evolve(last, include_sent=reshapes, fresh=False), notes=draft.notes)
    return noting(draft, Note.NO_LAST_ORDER) if said.same and not (trades and places) else draft


def _unsure_words(draft: Draft, said: Said, homes: Homes) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """As trades and places. They count only as what the draft lacks, and only as a place that we know."""
    words = said.subjects.unsure
    has_place = bool(draft.request.areas or draft.questions or said.pin or said.territory)
    if said.removes:
        return (words,), (words,)
    if draft.request.trades:
        is_wanted = not has_place or said.same or said.corrects or said.adds or is_region(words)
        places = known_places(words, homes) or ((words,) if "," in words and city_in(words, homes) else ())
        is_name = is_meant(words, homes, 0) or not words.islower() or is_prominent(words, homes, 50_000)
        if is_wanted and places and is_name:
            return (), places
        is_another = (said.adds or said.says_same) and could_be_trade(words)
        return ((words,) if is_another else ()), ()
    is_asked_for = (said.asks and could_be_trade(words)) or said.has_details
    return ((words,) if (has_place or is_asked_for) and not is_surely_a_place(words, homes) else ()), ()


def _dropping(draft: Draft, unwanted: Unwanted, homes: Homes) -> Draft:
    """Whatever names a part of the order is taken out of it. The rest is for dropping businesses."""
    # As a whole first: "Austin, TX" and "tax and accounting firms" are no lists.
    named = divide(unwanted.text, homes)
    only_places = named.places and not named.trades and all(look_up(place, homes) for place in named.places)
    places = named.places if only_places else (unwanted.text,)
    if (shorter := without(draft, (unwanted.text,), places, homes)) != draft:
        return shorter
    if unwanted.chains:
        draft = asking(draft, filters=evolve(draft.request.filters, no_chains=True))
    for term in unwanted.terms:
        filters = draft.request.filters
        kept = tuple(category for category in filters.categories if fold(category) != fold(term))
        if kept != filters.categories:
            draft = asking(draft, filters=evolve(filters, categories=kept))
        elif (shorter := without(draft, (mend(term, homes),), (term,), homes)) != draft:
            draft = shorter
        elif not unwanted.kind and is_surely_a_place(term, homes):
            draft = noting(draft, Note.FILTER_UNUSED)  # An area cannot have a hole.
        else:
            for kind in (unwanted.kind,) if unwanted.kind else ("categories", "names"):
                field_name = f"without_{kind}"
                draft = with_terms(draft, field_name, (*getattr(filters, field_name), term))
    return draft


def _with_details(draft: Draft, said: Said) -> Draft:
    if said.pin:
        draft = with_pin(draft, *said.pin)
    if Note.NEEDS_PIN in draft.notes:
        if said.subjects.places or any(not area.label for area in draft.request.areas):
            draft = evolve(draft, notes=tuple(note for note in draft.notes if note is not Note.NEEDS_PIN))
        else:
            draft = evolve(asking(draft, areas=()), questions=())
    if said.radius_km is not None:
        radius = min(max(said.radius_km, MIN_RADIUS_KM), MAX_RADIUS_KM)
        draft = with_radius(draft, radius)
        if radius != said.radius_km:
            draft = noting(draft, Note.RADIUS_CAPPED)
        if any(area.latitude is None for area in draft.request.areas):
            draft = noting(draft, Note.RADIUS_UNUSED)
        if any(map(is_wide, draft.request.areas)):
            draft = noting(draft, Note.FILTER_UNUSED)
    if said.repeat:
        draft = evolve(draft, repeat=said.repeat)
    if said.count is not None:
        draft = asking(draft, count=min(said.count, MAX_COUNT) or None)
        if said.count > MAX_COUNT:
            draft = noting(draft, Note.COUNT_CAPPED)
    if "format" in said.file:
        draft = evolve(draft, plain=said.file["format"] is not Format.CSV)
    filters = evolve(draft.request.filters, **said.filters)
    # A new bound replaces an earlier one that it contradicts.
    earlier: dict[str, Any] = {
        name: None for pair in filters.clashes for name in pair if name not in said.filters
    }
    return asking(draft, filters=evolve(filters, **earlier), **said.file)
