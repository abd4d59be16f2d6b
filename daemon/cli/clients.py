"""``leadline clients``: who the bulk work is for, and where they want leads."""

import textwrap
from collections import defaultdict
from collections.abc import Iterator, Sequence
from enum import StrEnum
from typing import Annotated, Any

import typer
from attrs import asdict

from daemon.cli.audit import audited
from daemon.cli.in_file import Encoding, File, SheetName
from daemon.cli.reporting import answer, describe_counts
from daemon.cli.running import JsonCommand, in_transaction, read_settings, with_database
from nursery_tasks.clients import registry
from nursery_tasks.clients.credit import add_credit, describe_balance, read_amount
from nursery_tasks.clients.profiles import Profile, archive_client, read_profile, read_profiles, set_profile
from nursery_tasks.clients.renaming import rename_client
from nursery_tasks.clients.typed_territory import describe, kind_of
from nursery_tasks.database.pool import Database
from nursery_tasks.files.formats import Layout
from nursery_tasks.maps_fetch import backlog
from nursery_tasks.maps_fetch.adding_clients import add_clients
from nursery_tasks.maps_fetch.client_entries import read_clients_file
from nursery_tasks.maps_fetch.entries import Entry
from nursery_tasks.maps_fetch.website_scope import read_scope, switch_scope
from nursery_tasks.orders.search.covering import settled_balance
from nursery_tasks.places.postcodes import Territory
from nursery_tasks.runtime.bad_input import BadInput, Notes
from nursery_tasks.runtime.text import counted

app = typer.Typer(name="clients", help="Clients, their territories and their settings.", no_args_is_help=True)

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
    tags = dict.fromkeys(cells.get("client") for _, cells in entries)
    saved = with_database(
        settings, audited(add_clients, *tags), entries, replace, country, settings.country, notes
    )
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


def _setting(metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help)


@app.command("set", cls=JsonCommand)
def set_(
    tag: Tag,
    name: Annotated[str | None, _setting("TEXT", "The client's full name.")] = None,
    country: Annotated[str | None, _setting("COUNTRY", "Where its place names are tried first.")] = None,
    language: Annotated[str | None, _setting("CODE", "The language of its chats, such as de.")] = None,
    time_zone: Annotated[str | None, _setting("ZONE", "Where its day begins: America/Denver.")] = None,
    columns: Annotated[str | None, _setting("LIST", "The columns of its files: name,phone,email")] = None,
    layout: Annotated[str | None, _setting("NAME", f"Of its files: {', '.join(Layout)}.")] = None,
    price_per_lead: Annotated[str | None, _setting("AMOUNT", "What it pays, such as 0.25.")] = None,
    book: Annotated[
        str | None, _setting("MODE", "shared: its people get a lead once. Or per-person.")
    ] = None,
) -> None:
    """Change a client's settings. An empty value, as in --name "", clears one."""
    options = {
        "name": name,
        "country": country,
        "language": language,
        "time_zone": time_zone,
        "columns": columns,
        "layout": layout,
        "price_per_lead": price_per_lead,
        "book": book,
    }
    if not (typed := {field: text for field, text in options.items() if text is not None}):
        raise BadInput("Name what to set, such as --language de. See: leadline clients set --help")
    settings = read_settings()
    client, profile = in_transaction(
        settings, audited(set_profile, tag, *typed), tag, typed, settings.currency
    )
    answer(
        {"client": client, **asdict(profile)},
        [f"{client} now has:", *_describe_profile(profile)]
        if profile != Profile()
        else [f"{client} now has no settings of its own."],
    )


@app.command(cls=JsonCommand)
def rename(tag: Tag, new_tag: Annotated[str, typer.Argument(metavar="NEW_TAG", help="A free tag.")]) -> None:
    """Give a client another tag. Its people, history and running work follow."""
    done = in_transaction(read_settings(), audited(rename_client, tag, new_tag), tag, new_tag)
    answer(asdict(done), [f"{done.was} is now {done.client}. Change the tag in any scripts of your own."])


@app.command(cls=JsonCommand)
def archive(tag: Tag, undo: Annotated[bool, typer.Option("--undo", help="Bring it back.")] = False) -> None:
    """Take no more orders or queries for a client, and keep its history."""
    client = in_transaction(read_settings(), audited(archive_client, tag, *["--undo"] * undo), tag, not undo)
    line = (
        f"{client} can order again, and its queued queries go on."
        if undo
        else f"{client} is archived. Orders already placed finish, and queued queries wait for --undo."
    )
    answer({"client": client, "archived": not undo}, [line])


def _set_in(profile: Profile) -> dict[str, Any]:
    return asdict(profile, filter=lambda field, value: value != field.default)


def _describe_profile(profile: Profile) -> Iterator[str]:
    for field, value in _set_in(profile).items():
        shown = ",".join(value) if field == "columns" else "yes" if value is True else value
        yield f"{field.replace('_', ' ').capitalize()}: {shown}"


@app.command("list", cls=JsonCommand)
def list_() -> None:
    """List the clients."""

    async def read(database: Database) -> tuple[dict[str, registry.Listed], dict[str, Profile]]:
        return await registry.territories_of(database), defaultdict(Profile, await read_profiles(database))

    found, profiles = with_database(read_settings(), read)
    width = max(map(len, found), default=0)
    lines = []
    for tag, listed in found.items():
        parts = [area.label for area in listed.areas] + listed.postcodes
        lines.append(
            f"{tag:{width}}  {_size(listed):>16}  {_first_few(parts, '; ' if listed.areas else ', ')}"
        )
        if own := "; ".join(_describe_profile(profiles[tag])):
            lines.append(f"{'':{width}}  {own}")
    answer(
        [_as_json(tag, listed) | _set_in(profiles[tag]) for tag, listed in found.items()],
        lines or ["There are no clients yet. Add one: leadline clients add TAG POSTCODE..."],
    )


@app.command(cls=JsonCommand)
def show(tag: Tag) -> None:
    """Show a client's territory and settings, and count its queries and leads."""

    async def work(database: Database) -> None:
        client = await registry.known_tag(database, tag)
        listed = (await registry.territories_of(database, [client]))[client]
        codes, profile = listed.postcodes, await read_profile(database, client)
        unusable = [code for code in codes if not Territory([code])]
        counts = await backlog.counts(database, client)
        warning = f"Not postcodes, so they match nothing: {', '.join(map(repr, unusable))}"
        lines = [
            f"{client}: {_size(listed)}",
            *map(describe, listed.areas),
            *textwrap.wrap(", ".join(codes), 100, break_on_hyphens=False),
            *([warning] if unusable else []),
            *_describe_profile(profile),
            f"Queries: {describe_counts(counts)}",
            f"Leads kept: {counts.leads_kept:,}",
        ]
        answer({**_as_json(client, listed), "unusable": unusable, **asdict(counts), **asdict(profile)}, lines)

    with_database(read_settings(), work)


# The setting makes -50 an amount, and not an option.
@app.command(cls=JsonCommand, context_settings={"ignore_unknown_options": True})
def credit(
    tag: Tag,
    leads: Annotated[
        str | None, typer.Argument(help="How many to add. A negative number corrects. Leave it out to look.")
    ] = None,
    note: Annotated[str, typer.Option(help="Shown on the client's statement: an invoice's number.")] = "",
) -> None:
    """Add prepaid leads to a client's balance, or show it."""
    settings = read_settings()
    if leads is None:
        client = with_database(settings, registry.known_tag, tag)
        balance = in_transaction(settings, settled_balance, client)
        answer({"client": client, "added": 0, "balance": balance}, [describe_balance(client, balance)])
    else:
        credited = in_transaction(settings, audited(add_credit, tag, leads), tag, read_amount(leads), note)
        answer(asdict(credited), [str(credited)])


@app.command("website-scope", cls=JsonCommand)
def website_scope(
    scope: Annotated[Scope | None, typer.Argument(help="Leave it out to see the present scope.")] = None,
) -> None:
    """Show or choose whether several clients may get the same website."""

    async def work(database: Database) -> None:
        changed = scope is not None and await database.transaction(audited(switch_scope, scope), scope.value)
        now = await read_scope(database)
        meaning = "only the first client to find it" if now == Scope.GLOBAL else "each client that finds it"
        line = f"The scope is {'now ' if changed else ''}{now}: a website goes once to {meaning}."
        answer({"scope": now, "changed": changed}, [line])

    with_database(read_settings(), work)
