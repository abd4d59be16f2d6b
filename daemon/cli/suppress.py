"""``leadline suppress``: the businesses that a client or a person already has."""

from pathlib import Path
from typing import Annotated

import trio
import typer
from attrs import asdict

from daemon.cli.audit import audited
from daemon.cli.dates import time_text
from daemon.cli.in_file import Encoding, SheetName
from daemon.cli.reporting import answer
from daemon.cli.running import JsonCommand, read_settings, with_database
from nursery_tasks.clients.countries import read_country
from nursery_tasks.clients.registry import known_tag
from nursery_tasks.database.pool import Database
from nursery_tasks.ledger import lists
from nursery_tasks.ledger.crm import Column, read_export
from nursery_tasks.ledger.importing import import_list
from nursery_tasks.ledger.lists import Owner, SuppressionList, alias_of, all_lists, owner_name
from nursery_tasks.places.postcodes import country_code
from nursery_tasks.runtime.bad_input import BadInput, Notes
from nursery_tasks.runtime.text import counted

app = typer.Typer(
    name="suppress", help="Lists of businesses that a client or a person already has.", no_args_is_help=True
)

Number = Annotated[
    int, typer.Argument(metavar="LIST", min=1, max=2**63 - 1, help="The list's number, from: suppress list")
]


@app.command("import", cls=JsonCommand)
def import_(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="A CRM export or a plain list: CSV, TSV or XLSX.")
    ],
    client: Annotated[
        str | None,
        typer.Option(metavar="TAG", help="For this client's people, shell orders and bulk queries."),
    ] = None,
    account: Annotated[str | None, typer.Option(metavar="PHONE", help="For this one person.")] = None,
    country: Annotated[
        str | None,
        typer.Option(help="For phones without a country code. Default: the client's, or DEFAULT_COUNTRY."),
    ] = None,
    replace: Annotated[bool, typer.Option("--replace", help="Remove the owner's earlier lists.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only report what would be matched.")] = False,
    sheet: SheetName = None,
    encoding: Encoding = None,
) -> None:
    """Leave out every business whose website, phone or e-mail is in a file."""

    async def work(database: Database) -> None:
        owner = await _owner(database, client, account)
        home = country_code(country) or await read_country(database, owner.client_tag) or settings.country
        export = await trio.to_thread.run_sync(
            lambda: read_export(file, home, notes, sheet=sheet, encoding=encoding)
        )
        done = await import_list(database, owner, file.name, export, notes, replace=replace, dry_run=dry_run)
        saved, rows, without = done.saved, done.rows, len(done.rows_without_key)
        sites, phones, emails = done.keys.values()
        lines = [
            *map(_describe_column, done.columns),
            *done.notes,
            f"{counted(rows, 'row')} = {rows - without:,} with a key + {without:,} with none.",
            f"Keys: {counted(sites, 'website')}, {counted(phones, 'phone')}, "
            f"{counted(emails, 'free-mail address', 'free-mail addresses')}.",
        ]
        if saved is None:
            lines.append("This was a dry run: nothing was saved.")
        else:
            verb = "Saved as" if saved.new else "These keys are already"
            lines.append(
                f"{verb} list {saved.list_id} of {_whose(owner)}. "
                f"To undo: leadline suppress remove {saved.list_id}"
            )
            if saved.replaced:
                lines.append(f"Earlier lists removed: {', '.join(map(str, saved.replaced))}.")
        answer(asdict(done), lines)

    settings, notes = read_settings(), Notes()
    if (client is None) == (account is None):
        raise BadInput("Say whose list it is: either --client TAG or --account PHONE.")
    if country and not country_code(country):
        raise BadInput(f"{country!r} is not a country. Give a code such as GB.")
    with_database(settings, work if dry_run else audited(work, client))


async def _owner(database: Database, client: str | None, account: str | None) -> Owner:
    if client is not None:
        return Owner(client_tag=await known_tag(database, client))
    if (alias := alias_of(account or "")) is None:
        raise BadInput(
            f"{account!r} is not a person. Give a phone number with its country code, or a chat id."
        )
    return Owner(alias=alias)


def _whose(owner: Owner | SuppressionList) -> str:
    return owner_name(owner.client_tag, owner.alias)


def _describe_column(column: Column) -> str:
    return (
        f"{column.kind.capitalize():8} {column.title!r}{' (by its content)' if column.by_content else ''}: "
        f"{column.read:,} read{f', {column.unread:,} not' if column.unread else ''}"
    )


def _describe_list(found: SuppressionList) -> str:
    return (
        f"List {found.id} of {_whose(found)}: {counted(found.entries, 'key')} from {found.name}, "
        f"imported {time_text(found.imported_at)}"
    )


@app.command("list", cls=JsonCommand)
def list_() -> None:
    """Show every list and its owner."""
    found = with_database(read_settings(), all_lists)
    empty = ["There are no lists yet. Add one: leadline suppress import FILE --client TAG"]
    answer(list(map(asdict, found)), list(map(_describe_list, found)) or empty)


@app.command(cls=JsonCommand)
def show(number: Number) -> None:
    """Show a list's keys, and the row that gave each."""
    found, keys = with_database(read_settings(), lists.read, number)
    lines = [f"{one['key'].partition(':')[2]:40}  {one['origin']}  {one['name']}".rstrip() for one in keys]
    answer(asdict(found) | {"keys": keys}, [_describe_list(found), *lines])


@app.command(cls=JsonCommand)
def remove(number: Number) -> None:
    """Undo an import: its businesses can be delivered again."""
    gone = with_database(read_settings(), audited(lists.remove, number), number)
    answer(asdict(gone), [f"Removed. {_describe_list(gone)}"])
