"""Filling the bulk queue for a region: what would be queued and at what cost, and then queueing it."""

import math
from collections.abc import Iterator, Sequence

import trio
from attrs import frozen

from config.settings import Settings
from nursery_tasks.clients.overlap import Overlap, clip, overlap
from nursery_tasks.clients.registry import known_tag
from nursery_tasks.clients.territories import read_territory
from nursery_tasks.clients.territory_areas import areas_of
from nursery_tasks.clients.typed_territory import TerritoryReader
from nursery_tasks.database.pool import Connection, Database, Row
from nursery_tasks.database.statements import load_statements
from nursery_tasks.maps_fetch import adding_queries
from nursery_tasks.maps_fetch.entries import given_country
from nursery_tasks.maps_fetch.query_cost import read_query_cost
from nursery_tasks.maps_fetch.query_entries import MAX_QUERIES, NewQuery
from nursery_tasks.maps_fetch.views import Density, Planned, Splitter, View
from nursery_tasks.places.area import Area
from nursery_tasks.places.every_trade import means_every_trade
from nursery_tasks.places.gazetteer import towns_in
from nursery_tasks.places.geometry import VIEW_TILES
from nursery_tasks.places.names import name_key
from nursery_tasks.places.postcodes import Territory
from nursery_tasks.places.sources.cost import Price
from nursery_tasks.places.sources.remembered import read_behaviour
from nursery_tasks.places.sources.source import Traits
from nursery_tasks.places.trade_rates import read_trade
from nursery_tasks.runtime.bad_input import BadInput, Notes
from nursery_tasks.runtime.text import one_line

SQL = load_statements(__file__)

_MAX_TRADE = 100
_NEARLY_FULL = 0.9  # a provider leaves some rows out of a capped answer


@frozen
class Wanted:
    client: str
    trades: Sequence[str]
    places: Sequence[str]  # as typed; none stands for the whole territory
    country: str | None


@frozen
class Proposal:
    client: str
    trades: list[str]
    places: list[str]
    clipped: list[str]  # those of the places that lie partly outside the territory
    queries: list[Planned]
    skipped: int  # the client has them already
    replaces: list[int]  # queries that the cap cut, and that these split
    full_at: int | None
    calls: int
    max_calls: int  # if every answer is as long as it can be
    paid: bool
    price: Price | None  # of a call
    notes: list[str]


async def propose(database: Database, wanted: Wanted, settings: Settings) -> Proposal:
    """Writes nothing. Raises ``BadInput``."""
    client, notes = await known_tag(database, wanted.client), Notes()
    territory = await read_territory(database, client)
    if not territory:
        raise BadInput(f"Client {client!r} has no territory. See: leadline clients add")
    cost = await read_query_cost(database, settings)
    known = await read_behaviour(database, settings.places_source)
    trades = _trades(wanted.trades, cost.traits)
    full = {_view(row): row["id"] for row in await database.fetch(SQL["full"], client)}
    asked = {_identity(*row) for row in await database.fetch(SQL["asked"], client)}
    tiles = min(VIEW_TILES, max(math.floor(2 * min(known.view_width or 9, known.view_height or 9)) / 2, 1))

    def plan() -> tuple[list[str], list[str], list[Planned], set[View]]:
        labels, clipped, areas = _areas(wanted, territory, settings.country, notes)
        planned: dict[object, Planned] = {}
        density, split = Density(), set()
        for trade in trades:
            splitter = Splitter(trade, read_trade(trade)[1], cost.cap, tiles, density, full)
            for one in (one for area in areas for one in splitter.cover(area)):
                planned.setdefault(
                    _identity(one.view.text, one.country, one.view.latitude, one.view.longitude), one
                )
                if len(planned) > MAX_QUERIES:
                    raise BadInput(f"That takes more than {MAX_QUERIES:,} queries. Name a smaller region.")
            split |= splitter.split
        return labels, clipped, list(planned.values()), split

    labels, clipped, planned, split = await trio.to_thread.run_sync(plan)
    new = [one for one in planned if asked.isdisjoint(_doubles(one, trades))]
    return Proposal(
        client,
        trades,
        labels,
        clipped,
        new,
        skipped=len(planned) - len(new),
        replaces=[full[view] for view in split],
        full_at=None if cost.cap == math.inf else math.ceil(_NEARLY_FULL * cost.cap),
        calls=sum(cost.calls_for(one.businesses) for one in new),
        max_calls=len(new) * cost.most_calls,
        paid=cost.traits.paid,
        price=cost.price,
        notes=notes.lines(),
    )


async def queue(connection: Connection, proposal: Proposal) -> list[int]:
    """Needs a transaction. What has been queued since the proposal is left out."""
    queries = [
        NewQuery("", proposal.client, view.text, country, view.latitude, view.longitude)
        for view, country, _ in proposal.queries
    ]
    ids = await adding_queries.add(connection, queries, False, Notes())
    zooms = {
        _identity(view.text, None, view.latitude, view.longitude): view.zoom
        for view, _, _ in proposal.queries
    }
    rows = await connection.fetch(SQL["added"], ids)
    await connection.execute(
        SQL["add_views"],
        [row["id"] for row in rows],
        [row["query"] for row in rows],
        [zooms[_identity(row["query"], None, row["latitude"], row["longitude"])] for row in rows],
        proposal.full_at,
    )
    await connection.execute(SQL["mark_split"], proposal.replaces)
    return ids


async def count_cut_short(connection: Connection, client_tag: str | None) -> int:
    return sum(not row["split"] for row in await connection.fetch(SQL["full"], client_tag))


def _trades(typed: Sequence[str], traits: Traits) -> list[str]:
    trades = {text.casefold(): text for text in (one_line(trade, _MAX_TRADE + 1) for trade in typed)}
    for trade in trades.values():
        if not any(map(str.isalpha, trade)) or len(trade) > _MAX_TRADE:
            raise BadInput(f"{trade[:60]!r} is not a trade, such as dentists.")
        if means_every_trade(trade) and not traits.lists_every_trade:
            raise BadInput(f"The provider answers {trade!r} with a few of its own choice. Name the trades.")
    return list(trades.values())


def _areas(
    wanted: Wanted, territory: Territory, home: str, notes: Notes
) -> tuple[list[str], list[str], list[Area]]:
    """The places' labels, those that the territory clips, and the towns and postcodes to search."""
    country = given_country(wanted.country or "")
    labels, clipped, areas = [], [], []
    for label, its_areas in _places(wanted, territory, country, home, notes):
        if not its_areas:
            raise BadInput(f"No postcode of {label} is known. Give --country, or see: leadline queries add")
        overlaps = {overlap(area, territory, home) for area in its_areas}
        if overlaps == {Overlap.NONE}:
            raise BadInput(f"{label} is outside the territory of {wanted.client!r}.")
        pieces = [piece for area in its_areas for piece in clip(area, territory, home)]
        found = [one for piece in pieces for one in _settlements(piece)]
        placed = [area for area in found if area.latitude is not None]
        if not placed:
            raise BadInput(
                f"No town or postcode with a known position lies in {label}. See: leadline queries add"
            )
        for area in found:
            if area.latitude is None:
                notes.add("Left out, having no known position", "", area.label)
        labels.append(label)
        clipped += [label] * (bool(wanted.places) and overlaps != {Overlap.WHOLE})
        areas += placed
    return labels, clipped, list(dict.fromkeys(areas))


def _places(
    wanted: Wanted, territory: Territory, country: str | None, home: str, notes: Notes
) -> Iterator[tuple[str, Sequence[Area]]]:
    if not wanted.places:
        yield "the whole territory", areas_of(territory, home)
    for typed in wanted.places:
        if not (parts := TerritoryReader(country, territory.country or home, "", notes).read(typed)):
            raise BadInput("--in is empty. Name a region, a town or a range of postcodes.")
        for part in parts:
            if isinstance(part, str):
                yield part, areas_of(Territory([part], [], country or territory.country), home)
            else:
                yield part.label, areas_of(Territory([], [part], country or territory.country), home)


def _settlements(area: Area) -> list[Area]:
    return [town for town, _ in towns_in(area)] if area.is_region else [area]


def _view(row: Row) -> View:
    return View(row["query"], round(row["latitude"], 5), round(row["longitude"], 5), row["zoom"])


def _doubles(planned: Planned, trades: list[str]) -> Iterator[object]:
    """A query that names its town is the same search without a position, or a country."""
    text, latitude, longitude, _ = planned.view
    for country in planned.country, None:
        yield _identity(text, country, latitude, longitude)
        if text not in trades:
            yield _identity(text, country, None, None)


def _identity(text: str, country: str | None, latitude: float | None, longitude: float | None) -> object:
    """What two queries share if one is a double of the other."""
    point = (None if degrees is None else round(degrees, 4) for degrees in (latitude, longitude))
    return name_key(text), (country or "").upper(), *point
