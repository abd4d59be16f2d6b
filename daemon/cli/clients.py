"""``leadline clients``: who the bulk work is for, and where they want leads."""

import textwrap
from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from daemon.cli.reporting import Encoding, File, SheetName, answer, counted, describe_counts, refusals
from daemon.cli.running import AsJson, EnvFile, read_settings, with_database

if TYPE_CHECKING:
    from nursery_tasks.database.pool import Database
    from nursery_tasks.maps_fetch.entries import Entry

app = typer.Typer(name="clients", help="Clients and their postcodes.", no_args_is_help=True)

Tag = Annotated[str, typer.Argument(metavar="TAG", help="The client's tag.")]
Replace = Annotated[bool, typer.Option("--replace", help="Replace a client's postcodes instead of adding.")]
Country = Annotated[
    str | None, typer.Option(help="Check postcodes by this country's format, and put back lost zeros.")
]


class Scope(StrEnum):
    GLOBAL = "global"
    PER_CLIENT = "per-client"


@app.command()
def add(
    tag: Tag,
    postcodes: Annotated[
        list[str], typer.Argument(metavar="POSTCODE...", help='Put quotes around one with a space: "E1 6AN".')
    ],
    replace: Replace = False,
    country: Country = None,
    as_json: AsJson = False,
    env_file: EnvFile = None,
) -> None:
    """Create a client, or add to its postcodes."""
    with refusals(as_json):
        _save(
            [("", {"client": tag, "postcodes": "\n".join(postcodes)})],
            [],
            replace,
            country,
            as_json,
            env_file,
        )


@app.command("import")
def import_(
    file: File,
    replace: Replace = False,
    country: Country = None,
    sheet: SheetName = None,
    encoding: Encoding = None,
    as_json: AsJson = False,
    env_file: EnvFile = None,
) -> None:
    """Add clients from a file. Columns: client, postcodes, and optionally country."""
    from nursery_tasks.files.tables import read_table
    from nursery_tasks.maps_fetch.entries import CLIENT_COLUMNS

    with refusals(as_json):
        table = read_table(
            file, CLIENT_COLUMNS, ["client", "postcodes"], listing="postcodes", sheet=sheet, encoding=encoding
        )
        _save(table.rows, table.notes, replace, country, as_json, env_file)


def _save(
    entries: "Sequence[Entry]",
    file_notes: list[str],
    replace: bool,
    country: str | None,
    as_json: bool,
    env_file: Path | None,
) -> None:
    from attrs import asdict

    from nursery_tasks.clients import registry
    from nursery_tasks.maps_fetch.entries import read_clients
    from nursery_tasks.runtime.bad_input import Notes

    settings, notes = read_settings(env_file), Notes()
    given = read_clients(entries, country, notes)
    saved = with_database(
        settings, lambda database: database.transaction(registry.save, given, replace, notes)
    )
    remarks = file_notes + notes.lines()
    lines = [
        f"{one.client}{' (new)' if one.new else ''}: {counted(one.added, 'postcode')} added, "
        + (f"{one.removed:,} removed, " if one.removed else "")
        + f"{one.postcodes:,} in all."
        for one in saved
    ]
    answer(as_json, {"clients": list(map(asdict, saved)), "notes": remarks}, remarks + lines)


@app.command("list")
def list_(as_json: AsJson = False, env_file: EnvFile = None) -> None:
    """List the clients."""
    from nursery_tasks.clients.registry import postcodes_of

    found = with_database(read_settings(env_file), postcodes_of)
    width = max(map(len, found), default=0)
    lines = [
        f"{tag:{width}}  {counted(len(codes), 'postcode'):>16}  {', '.join(codes[:5])}"
        + (", ..." if len(codes) > 5 else "")
        for tag, codes in found.items()
    ]
    answer(
        as_json,
        [{"client": tag, "postcodes": codes} for tag, codes in found.items()],
        lines or ["There are no clients yet. Add one: leadline clients add TAG POSTCODE..."],
    )


@app.command()
def show(tag: Tag, as_json: AsJson = False, env_file: EnvFile = None) -> None:
    """Show a client's postcodes, and count its queries and leads."""
    from attrs import asdict

    from nursery_tasks.clients import registry
    from nursery_tasks.maps_fetch import backlog
    from nursery_tasks.places.postcodes import Territory

    async def work(database: "Database") -> None:
        client = await registry.known_tag(database, tag)
        codes = (await registry.postcodes_of(database, [client])).get(client, [])
        unusable = [code for code in codes if not Territory([code])]
        counts = await backlog.counts(database, client)
        lines = [
            f"{client}: {counted(len(codes), 'postcode')}",
            *textwrap.wrap(", ".join(codes), 100, break_on_hyphens=False),
            *(
                [f"Not postcodes, so they match nothing: {', '.join(map(repr, unusable))}"]
                if unusable
                else []
            ),
            f"Queries: {describe_counts(counts)}",
            f"Leads kept: {counts.leads_kept:,}",
        ]
        answer(as_json, {"client": client, "postcodes": codes, "unusable": unusable, **asdict(counts)}, lines)

    with refusals(as_json):
        with_database(read_settings(env_file), work)


@app.command("website-scope")
def website_scope(
    scope: Annotated[Scope | None, typer.Argument(help="Leave it out to see the present scope.")] = None,
    as_json: AsJson = False,
    env_file: EnvFile = None,
) -> None:
    """Show or choose whether several clients may get the same website."""
    from nursery_tasks.maps_fetch.website_scope import read_scope, switch_scope

    async def work(database: "Database") -> None:
        changed = scope is not None and await database.transaction(switch_scope, scope.value)
        now = await read_scope(database)
        meaning = "only the first client to find it" if now == Scope.GLOBAL else "each client that finds it"
        line = f"The scope is {'now ' if changed else ''}{now}: a website goes once to {meaning}."
        answer(as_json, {"scope": now, "changed": changed}, [line])

    with refusals(as_json):
        with_database(read_settings(env_file), work)
