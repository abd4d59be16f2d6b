"""``leadline console``: a way into the web console."""

import re
from typing import Annotated

import typer
from attrs import asdict

from daemon.cli.audit import shell_admin
from daemon.cli.dates import time_text
from daemon.cli.reporting import answer
from daemon.cli.running import JsonCommand, in_transaction, read_settings, with_database
from nursery_tasks.chat.admin import audit
from nursery_tasks.clients import console_sessions
from nursery_tasks.clients.console_sessions import LINK_MINUTES, Link, Session
from nursery_tasks.database.pool import Connection
from nursery_tasks.runtime.bad_input import BadInput

app = typer.Typer()


@app.command(cls=JsonCommand)
def console(
    list_: Annotated[bool, typer.Option("--list", help="List the sessions and the unused links.")] = False,
    revoke: Annotated[str | None, typer.Option(metavar="ID", help="End this session, or all.")] = None,
) -> None:
    """Print a link that signs one browser in to the web console."""
    settings = read_settings()
    if list_ and revoke is not None:
        raise BadInput("Give either --list or --revoke.")
    if list_:
        sessions = with_database(settings, console_sessions.list_sessions)
        answer(list(map(asdict, sessions)), list(map(_describe, sessions)) or ["Nobody is signed in."])
    elif revoke is not None:
        ended = in_transaction(settings, _revoke, _session_id(revoke))
        answer({"revoked": ended}, [f"Sessions ended: {len(ended)}."])
    else:
        link = in_transaction(settings, _create, console_sessions.console_origin(settings))
        advice = f"It works once, within {LINK_MINUTES} minutes, while the daemon runs."
        answer(asdict(link), [link.url, advice])


async def _create(connection: Connection, origin: str) -> Link:
    await audit.record(connection, shell_admin(), "CONSOLE", True)
    return await console_sessions.create_link(connection, origin, shell_admin().id)


async def _revoke(connection: Connection, id: int | None) -> list[int]:
    await audit.record(connection, shell_admin(), f"CONSOLE REVOKE {id or ''}".strip(), True)
    return await console_sessions.revoke_sessions(connection, id)


def _session_id(typed: str) -> int | None:
    if typed.lower() == "all":
        return None
    if not re.fullmatch("[0-9]{1,18}", typed):
        raise BadInput("Give --revoke an id from `leadline console --list`, or the word all.")
    return int(typed)


def _describe(session: Session) -> str:
    state = f"signed in {time_text(session.signed_in_at)}" if session.signed_in_at else "an unused link"
    return f"{session.id:>4}  {session.asked_from}: {state}, until {time_text(session.expires_at)}"
