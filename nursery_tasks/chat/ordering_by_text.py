"""Reads an order that comes in one piece, as a chat would, and refuses where a chat would ask."""

from collections.abc import Mapping
from typing import Any

import trio
from attrs import asdict, evolve, field, frozen

from config.settings import Settings
from nursery_tasks.chat.homes import homes_of
from nursery_tasks.chat.parsing.draft import MAX_RADIUS_KM, MIN_RADIUS_KM, draft_of, with_radius
from nursery_tasks.chat.parsing.intent import Draft, Homes, revise, with_pin
from nursery_tasks.chat.parsing.repeat_words import read_repeat
from nursery_tasks.chat.parsing.wording import tidy
from nursery_tasks.chat.texts import Texts, in_full
from nursery_tasks.clients.profiles import Profile, read_profile
from nursery_tasks.database.pool import Connection
from nursery_tasks.files.formats import Column, Format, Layout, layout_for
from nursery_tasks.orders.request import Filters, Request, in_layout
from nursery_tasks.places.area import Area
from nursery_tasks.places.postcodes import country_code
from nursery_tasks.places.sources.registry import finds_emails
from nursery_tasks.runtime.bad_input import BadInput
from nursery_tasks.runtime.text import one_line
from nursery_tasks.schedules.recurrence import Recurrence

_SAY = Texts("en")

# What the sentences call each thing: in a form or a request's body, and on a command line.
FIELDS = {
    name: f'"{name}"'
    for name in "near radius_km area choice country client layout columns every cron".split()
}
FIELDS |= {"point": '"near"', "example": "dentists in 80302", "schedule": "a schedule"}
FLAGS = {name: "--" + name.replace("_", "-") for name in FIELDS}
FLAGS |= {
    "point": "--near LAT,LNG",
    "client": "--client TAG",
    "schedule": "leadline schedules add",
    "example": 'leadline order "dentists in 80302"',
}

Names = Mapping[str, str]


@frozen
class Asked:
    """Either *text*, or *trades* and *places*. Whatever else is given overrides the text."""

    text: str = ""
    trades: tuple[str, ...] = ()
    places: tuple[str, ...] = ()
    near: tuple[float, float] | None = None
    radius_km: float | None = None
    outline: Area | None = None
    country: str | None = None  # where places are tried first, after the client's own
    choices: tuple[int, ...] = ()  # the answer to each question about a place, from 1
    count: int | None = None
    filters: Filters = field(factory=Filters)
    include_sent: bool = False
    fresh: bool = False
    format: Format | None = None
    columns: tuple[Column, ...] = ()
    layout: Layout | None = None
    confirmed: bool = False  # somebody sees the reading first, so unknown trades and places pass


@frozen
class NamedArea:
    name: str
    kind: str
    country: str | None
    latitude: float | None
    longitude: float | None


class Unclear(BadInput):
    """With as much as was understood."""

    def __init__(self, problem: str, draft: Draft | None = None) -> None:
        super().__init__(problem)
        self.draft = draft or Draft()
        self.problems = (problem,)
        self.choices = self.draft.choices
        self.unread = self.draft.unread


async def read_request(
    connection: Connection, asked: Asked, client_tag: str | None, settings: Settings, names: Names = FIELDS
) -> Request:
    """Ready to place, with the client's defaults. Raises ``Unclear``. Call it outside any transaction."""
    return (await _read(connection, asked, client_tag, settings, names, recurring=False))[0]


async def read_recurring(
    connection: Connection, asked: Asked, client_tag: str | None, settings: Settings, names: Names = FIELDS
) -> tuple[Request, Recurrence | None]:
    """As ``read_request``, for a schedule. Its text may say when: "dentists in 80302 every Monday"."""
    return await _read(connection, asked, client_tag, settings, names, recurring=True)


def read_every(typed: str) -> Recurrence:
    """As in "Monday", "weekday at 7:30", "2 weeks" or "month on the 15th", in any of the bot's languages."""
    if (repeat := read_repeat(tidy(typed))) is None:
        raise Unclear(_cannot_repeat(one_line(typed, 80)))
    return repeat.recurrence


async def _read(
    connection: Connection,
    asked: Asked,
    client_tag: str | None,
    settings: Settings,
    names: Names,
    recurring: bool,
) -> tuple[Request, Recurrence | None]:
    profile = await read_profile(connection, client_tag)
    homes = homes_for(profile.country, asked.country, settings, names)
    draft = await trio.to_thread.run_sync(
        read_draft, asked, homes, client_tag is not None, settings, names, recurring
    )
    if draft.unread:
        raise unread_refusal(draft.request, draft.unread)
    return _with_file(draft, asked, profile, names), draft.repeat.recurrence if draft.repeat else None


def homes_for(of_client: str | None, typed: str | None, settings: Settings, names: Names) -> Homes:
    if typed is not None and not country_code(typed):
        raise Unclear(f"{names['country']} takes a country's code or name, such as GB, not {typed!r}.")
    return homes_of(of_client, country_code(typed), settings.country)


def read_draft(
    asked: Asked, homes: Homes, has_territory: bool, settings: Settings, names: Names, recurring: bool = False
) -> Draft:
    """Without what is asked of the file. Raises ``Unclear``, but not for unread words."""
    draft = _placed(asked, homes, has_territory, names)
    if draft.repeat and not recurring:
        words = draft.repeat.words
        problem = (
            f'An order runs once, but "{words}" asks for more. Take that out, or use {names["schedule"]}.'
        )
        raise Unclear(problem, evolve(draft, unread=(*draft.unread, words)))
    if draft.repeat and draft.repeat.unclear:
        raise Unclear(_cannot_repeat(draft.repeat.words), draft)
    if draft.notes:
        notes = " ".join(_SAY(f"note_{note}") for note in draft.notes)
        raise Unclear(f"That order cannot be run as it is written. A chat would be told: {notes}", draft)
    if not asked.confirmed:
        draft = _doubting_names(draft)
    for number in asked.choices:
        if not 1 <= number <= len(draft.choices):
            problem = f"{names['choice']} {number} is not on offer. {_question(draft, names)}"
            raise Unclear(problem.strip(), draft)
        draft = evolve(revise(draft, str(number), last=None, homes=homes), unread=draft.unread)
    if draft.choices:
        raise Unclear(_question(draft, names), draft)
    if not draft.request.trades:
        raise Unclear(f"Name a trade and a place, as in: {names['example']}", draft)
    if not draft.request.areas and not has_territory:
        problem = "Name a place in the text, or give {point}, or {client} for a client's territory."
        raise Unclear(problem.format(**names), draft)
    if asked.radius_km is not None:
        if not draft.request.areas or any(area.radius_km is None for area in draft.request.areas):
            problem = "{radius_km} needs {near}, or a town or postcode whose position is known."
            raise Unclear(problem.format(**names), draft)
        draft = with_radius(draft, round(asked.radius_km, 2))
    request = _overridden(draft.request, asked)
    if request.filters.emails and not finds_emails(settings):
        raise Unclear("To find e-mail addresses, set FIND_EMAILS=true.")
    return evolve(draft, request=request)


def unread_refusal(request: Request, unread: tuple[str, ...]) -> Unclear:
    """For when nobody would see a warning until the list had been paid for."""
    words = ", ".join(f'"{some}"' for some in unread)
    problem = f"Leadline cannot apply {words}. Take that out to order: {_SAY.request(request, full=True)}."
    return Unclear(problem, Draft(request, unread=unread))


def _cannot_repeat(words: str) -> str:
    return (
        f'Leadline cannot tell from "{words}" when to run. It reads "every day", "every weekday at 7:30", '
        '"every Monday and Thursday", "every 2 weeks" and "every month on the 15th" (up to the 28th, or '
        '"on the last day"). For other times, give a cron expression.'
    )


def warnings_of(request: Request, clipped: tuple[str, ...] = ()) -> list[str]:
    partly = [_SAY("clipped", places=_SAY.listing(clipped))] if clipped else []
    return _SAY.unplaced(request.areas) + partly


def named_area(area: Area) -> NamedArea:
    name = in_full(area) or f"{area.latitude},{area.longitude}"
    return NamedArea(name, area.kind, area.country, area.latitude, area.longitude)


def _placed(asked: Asked, homes: Homes, has_territory: bool, names: Names) -> Draft:
    near, outline = asked.near, asked.outline
    if asked.text and (asked.trades or asked.places):
        raise Unclear('Give either "text", or "trades" and "places", not both.')
    filters = asked.filters
    terms = filters.categories + filters.without_categories + filters.without_names
    if not all(map(tidy, asked.trades + asked.places + terms)):
        raise Unclear("A trade, place, category or name is blank. Fill it in, or leave it out.")
    if asked.radius_km is not None and not MIN_RADIUS_KM <= asked.radius_km <= MAX_RADIUS_KM:
        raise Unclear(f"{names['radius_km']} must be between {MIN_RADIUS_KM:g} and {MAX_RADIUS_KM:g}.")
    if outline and (near or asked.radius_km):
        raise Unclear("{area} is the whole place. Leave out {near} and {radius_km}.".format(**names))

    def read(start: Draft) -> Draft:
        if asked.text:
            return revise(start, asked.text, last=None, homes=homes)
        return draft_of(start, asked.trades, asked.places, homes)

    draft = read(Draft())
    if (near or outline) and (draft.request.areas or draft.questions):
        place = "a place in the text" if asked.text else '"places"'
        raise Unclear(f"Give either {place} or {names['near' if near else 'area']}, not both.", draft)
    if not (near or outline or (asked.confirmed and has_territory and not evolve(draft, repeat=None).begun)):
        return draft
    # Once the place is known, any words are read as the trade.
    pinned = with_pin(Draft(), *(near or (0, 0)))
    draft = read(pinned)
    if near and not draft.request.areas:
        raise Unclear(f"Give either the territory or {names['near']}, not both.", draft)
    if outline and draft.request.areas != pinned.request.areas:
        problem = "{area} is the whole place. Leave any other place or distance out of the text."
        raise Unclear(problem.format(**names), draft)
    return (
        draft if near else evolve(draft, request=evolve(draft.request, areas=(outline,) if outline else ()))
    )


def _doubting_names(draft: Draft) -> Draft:
    """A place that is only a name may be a typing error, so it becomes a question with one choice."""
    unknown = [area for area in draft.request.areas if area.kind == "name" and area.latitude is None]
    request = evolve(draft.request, areas=tuple(area for area in draft.request.areas if area not in unknown))
    return evolve(draft, request=request, questions=draft.questions + tuple((area,) for area in unknown))


def _overridden(request: Request, asked: Asked) -> Request:
    unset = asdict(Filters())
    given: dict[str, Any] = {
        name: value for name, value in asdict(asked.filters, recurse=False).items() if value != unset[name]
    }
    return evolve(
        request,
        whole_territory=not request.areas,
        count=asked.count or request.count,
        filters=evolve(request.filters, **given),
        include_sent=asked.include_sent or request.include_sent,
        fresh=asked.fresh or request.fresh,
    )


def _with_file(draft: Draft, asked: Asked, profile: Profile, names: Names) -> Request:
    request = evolve(
        draft.request,
        format=asked.format or draft.request.format,
        columns=asked.columns or draft.request.columns,
    )
    other_format = draft.plain if asked.format is None else asked.format is not Format.CSV
    layout = layout_for(asked.layout, profile.layout, has_own_shape=bool(request.columns) or other_format)
    if layout is not Layout.PLAIN and (request.columns or other_format):
        problem = "{layout} makes a CSV file with its own columns. Ask for no other format or columns."
        raise Unclear(problem.format(**names), draft)
    return in_layout(request, layout, profile.columns)


def _question(draft: Draft, names: Names) -> str:
    if not draft.choices:
        return ""
    asked = f"Which town? Write it in full, or add {names['choice']} with its number:"
    return " ".join([*_SAY.unplaced(draft.choices), f"{asked}\n{_SAY.choices(draft.choices)}"])
