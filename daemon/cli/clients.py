"""``leadline clients``: who the bulk work is for, and where they want leads."""

import textwrap
from collections.abc import Iterator, Sequence
from enum import StrEnum
from typing import Annotated

import typer
from attrs import asdict

from daemon.cli.reporting import Encoding, File, SheetName, answer, counted, describe_counts
from daemon.cli.running import JsonCommand, in_transaction, read_settings, with_database
from nursery_tasks.clients import registry
from nursery_tasks.clients.countries import agreed_countries, read_countries, save_countries
from nursery_tasks.clients.typed_territory import describe, kind_of
from nursery_tasks.database.pool import Connection, Database
from nursery_tasks.maps_fetch import backlog
from nursery_tasks.maps_fetch.entries import Entry, read_clients, read_clients_file
from nursery_tasks.maps_fetch.website_scope import read_scope, switch_scope
from nursery_tasks.places.postcodes import Territory
from nursery_tasks.runtime.bad_input import Notes

app = typer.Typer(name="clients", help="Clients and their territories.", no_args_is_help=True)

Tag = Annotated[str, typer.Argument(metavar="TAG", help="The client's tag.")]
Replace = Annotated[bool, typer.Option("--replace", help="Replace a client's territory instead of adding.")]
Country = Annotated[
    str | None, typer.Option(help="The client's country: it checks postcodes and settles place names.")
]


class Scope(StrEnum):
    GLOBAL = "global"
    PER_CLIENT = "per-client"


@app.command(cls=JsonCommand)
def add(
    tag: Tag,
    postcodes: Annotated[
        list[str],
        typer.Argument(
            metavar="POSTCODE...", help='Postcodes, ranges, towns, regions: 80401-80403 "Austin TX" Utah.'
        ),
    ],
    replace: Replace = False,
    country: Country = None,
) -> None:
    """Create a client, or add to its territory."""
    _save([("", {"client": tag, "postcodes": "\n".join(postcodes)})], [], replace, country)


@app.command("import", cls=JsonCommand)
def import_(
    file: File,
    client: Annotated[
        str | None, typer.Option(metavar="TAG", help="The client, for rows that name none.")
    ] = None,
    replace: Replace = False,
    country: Country = None,
    sheet: SheetName = None,
    encoding: Encoding = None,
) -> None:
    """Add clients from a file. Columns: client, territory (or town, county, state), optionally country."""
    table = read_clients_file(file, client, sheet, encoding)
    rows = [(where, cells | {"client": cells.get("client") or client or ""}) for where, cells in table.rows]
    _save(rows, table.notes, replace, country)


def _save(entries: Sequence[Entry], file_notes: list[str], replace: bool, country: str | None) -> None:
    settings, notes = read_settings(), Notes()
    homes = with_database(settings, read_countries)
    given = read_clients(entries, country, notes, settings.country, homes)
    countries = agreed_countries((cells["client"], cells.get("country") or country) for _, cells in entries)

    async def save(connection: Connection) -> list[registry.Saved]:
        saved = await registry.save(connection, given, replace, notes)
        await save_countries(connection, countries)
        return saved

    saved = in_transaction(settings, save)
    remarks = file_notes + notes.lines()
    lines = [line for one in saved for line in _describe_saved(one)]
    answer({"clients": list(map(asdict, saved)), "notes": remarks}, remarks + lines)


def _describe_saved(one: registry.Saved) -> Iterator[str]:
    name = f"{one.client}{' (new)' if one.new else ''}"
    if one.postcodes or one.removed:
        removed = f"{one.removed:,} removed, " if one.removed else ""
        yield f"{name}: {counted(one.added, 'postcode')} added, {removed}{one.postcodes:,} in all."
    if one.places:
        yield f"{name}: {counted(len(one.places), 'place')} in all: {_first_few(one.places, '; ')}"
    if one.places_removed:
        yield f"{name}: removed {_first_few(one.places_removed, '; ')}"


def _first_few(names: list[str], separator: str) -> str:
    return separator.join(names[:5] + ["..."] * (len(names) > 5))


def _size(listed: registry.Listed) -> str:
    places = [counted(len(listed.areas), "place")] if listed.areas else []
    return ", ".join(
        places + [counted(len(listed.postcodes), "postcode")] * bool(listed.postcodes or not places)
    )


def _as_json(client: str, listed: registry.Listed) -> dict[str, object]:
    places = [{"name": area.label, "kind": kind_of(area), "country": area.country} for area in listed.areas]
    return {"client": client, "postcodes": listed.postcodes} | ({"places": places} if places else {})


@app.command("list", cls=JsonCommand)
def list_() -> None:
    """List the clients."""
    found = with_database(read_settings(), registry.territories_of)
    width = max(map(len, found), default=0)
    lines = [
        f"{tag:{width}}  {_size(listed):>16}  "
        + _first_few([area.label for area in listed.areas] + listed.postcodes, "; " if listed.areas else ", ")
        for tag, listed in found.items()
    ]
    answer(
        [_as_json(tag, listed) for tag, listed in found.items()],
        lines or ["There are no clients yet. Add one: leadline clients add TAG POSTCODE..."],
    )


@app.command(cls=JsonCommand)
def show(tag: Tag) -> None:
    """Show a client's territory, and count its queries and leads."""

    async def work(database: Database) -> None:
        client = await registry.known_tag(database, tag)
        listed = (await registry.territories_of(database, [client]))[client]
        codes = listed.postcodes
        unusable = [code for code in codes if not Territory([code])]
        counts = await backlog.counts(database, client)
        warning = f"Not postcodes, so they match nothing: {', '.join(map(repr, unusable))}"
        lines = [
            f"{client}: {_size(listed)}",
            *map(describe, listed.areas),
            *textwrap.wrap(", ".join(codes), 100, break_on_hyphens=False),
            *([warning] if unusable else []),
            f"Queries: {describe_counts(counts)}",
            f"Leads kept: {counts.leads_kept:,}",
        ]
        answer({**_as_json(client, listed), "unusable": unusable, **asdict(counts)}, lines)

    with_database(read_settings(), work)


@app.command("website-scope", cls=JsonCommand)
def website_scope(
    scope: Annotated[Scope | None, typer.Argument(help="Leave it out to see the present scope.")] = None,
) -> None:
    """Show or choose whether several clients may get the same website."""

    async def work(database: Database) -> None:
        changed = scope is not None and await database.transaction(switch_scope, scope.value)
        now = await read_scope(database)
        meaning = "only the first client to find it" if now == Scope.GLOBAL else "each client that finds it"
        line = f"The scope is {'now ' if changed else ''}{now}: a website goes once to {meaning}."
        answer({"scope": now, "changed": changed}, [line])

    with_database(read_settings(), work)
