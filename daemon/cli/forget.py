"""``leadline forget``: remove a business or a person for good."""

from collections.abc import Awaitable, Callable
from typing import Annotated, TypeVar

import typer
from attrs import asdict

from daemon.cli.reporting import answer
from daemon.cli.running import JsonCommand, fail, in_transaction, read_settings, with_database
from nursery_tasks.chat.forgetting import forget_person, person_id
from nursery_tasks.database.pool import Database
from nursery_tasks.ledger import forgetting
from nursery_tasks.ledger.forgetting import Erasure
from nursery_tasks.ledger.lists import owner_name
from nursery_tasks.runtime.text import counted

app = typer.Typer()

T = TypeVar("T")


@app.command(cls=JsonCommand)
def forget(
    domain: Annotated[
        str | None, typer.Argument(metavar="DOMAIN", help="Its domain, or its own page on a shared host.")
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False,
    undo: Annotated[bool, typer.Option("--undo", help="Let searches find it again.")] = False,
    list_: Annotated[bool, typer.Option("--list", help="Show what has been forgotten.")] = False,
    person: Annotated[
        str | None, typer.Option(metavar="PHONE", help="Forget somebody who wrote to the bot instead.")
    ] = None,
) -> None:
    """Remove a business for everybody, and keep it out of later results. Or remove a person."""
    if person is not None:
        if domain is not None or undo or list_:
            fail("--person goes with no domain, --undo or --list.")
        _forget_person(person_id(person), yes)
        return
    if list_ == (domain is not None):
        fail("Give either a domain or --list.")
    settings = read_settings()
    if list_:
        sites = with_database(settings, forgetting.forgotten_sites)
        lines = [f"{one['forgotten_at']:%Y-%m-%d}  {one['site']}" for one in sites]
        answer(sites, lines or ["Nothing has been forgotten."])
    elif undo:
        site = with_database(settings, _on_site, domain, forgetting.lift)
        answer({"site": site}, [f"Searches can find {site} again. What was removed stays removed."])
    else:
        if not yes:
            _confirm(with_database(settings, _on_site, domain, forgetting.rehearse))
        erasure = with_database(settings, _on_site, domain, forgetting.forget)
        done = f"Forgot {erasure.site}. It is kept out of every order and bulk query from now on."
        answer(asdict(erasure, recurse=False), [done, *_describe(erasure, "Removed")])


async def _on_site(database: Database, domain: str | None, act: Callable[[Database, str], Awaitable[T]]) -> T:
    return await act(database, await forgetting.site_of(database, domain or ""))


def _confirm(erasure: Erasure) -> None:
    beneath = "the pages beneath it" if "/" in erasure.site else "all its pages and subdomains"
    lines = [
        f"This forgets {erasure.site}, with {beneath}, for every client.",
        *_describe(erasure, "To remove"),
    ]
    _ask(lines)


def _forget_person(id: str, yes: bool) -> None:
    settings, shown = read_settings(), owner_name(None, id)
    if not yes:
        _ask([f"This forgets {shown}: number, name, messages, draft, access and any block. Open orders end."])
    erased = in_transaction(settings, forget_person, id, settings)
    messages, lists = counted(erased.messages, "message"), counted(erased.lists, "suppression list")
    lines = [
        f"Forgot {shown}, with {messages} and {lists}.",
        f"Kept without their name, for the client's book and bills: {counted(erased.orders_kept, 'order')}.",
        "Out of reach: logs, backups, your settings, and the gateway's own history.",
    ]
    answer({"person": shown, **asdict(erased)}, lines)


def _ask(lines: list[str]) -> None:
    typer.echo("\n".join(lines), err=True)
    try:
        agreed = typer.confirm("Deleted rows cannot be brought back. Go on?", err=True)
    except typer.Abort:
        agreed = False
    if not agreed:
        fail("Nothing was changed. To go on without being asked, give --yes.", 1)


def _describe(erasure: Erasure, heading: str) -> list[str]:
    removed = [f"  {store.replace('_', ' ')}: {count:,}" for store, count in erasure.removed.items() if count]
    remaining = {
        "files already sent": erasure.files_sent,
        "files on their way, which will be sent and then deleted": erasure.files_on_their_way,
        'rows of your table "google map scraped data v1", which Leadline never changes': erasure.legacy_rows,
        "entries on suppression lists, which belong to their owners": erasure.list_entries,
    }
    return [
        f"{heading}:" if removed else f"{heading}: nothing.",
        *removed,
        "Out of reach:",
        *(f"  {what}: {count:,}" for what, count in remaining.items() if count),
        "  any exports and backups made earlier",
    ]
