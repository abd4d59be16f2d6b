"""Who may see the console. A link works once, and is traded for a cookie. Only digests are stored."""

import secrets
from datetime import datetime, timedelta

from attrs import field, frozen

from config.settings import Settings
from nursery_tasks.clients.keys import digest_of
from nursery_tasks.database.pool import Connection
from nursery_tasks.database.statements import load_statements
from nursery_tasks.runtime.bad_input import BadInput

SQL = load_statements(__file__)

PREFIX = "/console"
LINK_MINUTES = 15
MAX_UNUSED_LINKS = 20


@frozen
class Link:
    id: int
    expires_at: datetime
    url: str = field(repr=False)


@frozen
class Session:
    id: int
    asked_from: str
    created_at: datetime
    signed_in_at: datetime | None  # None: its link is still unused
    expires_at: datetime


@frozen
class Visitor:
    session_id: int
    flash: str | None = None


def console_origin(settings: Settings) -> str:
    if settings.console_url:
        return settings.console_url
    if not settings.http_listen:
        raise BadInput("The console is off. Set HTTP_LISTEN, as in 127.0.0.1:9464, and restart the daemon.")
    host, port = settings.http_listen
    host = {"": "127.0.0.1", "0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


async def create_link(connection: Connection, origin: str, asked_from: str) -> Link:
    """The secret goes after #, which a browser sends to no server and so to no proxy's log."""
    secret = secrets.token_hex(32)
    ((id, expires_at),) = await connection.fetch(
        SQL["create"], digest_of(secret), asked_from, timedelta(minutes=LINK_MINUTES), MAX_UNUSED_LINKS
    )
    return Link(id, expires_at, f"{origin}{PREFIX}/sign-in#{secret}")


async def sign_in(connection: Connection, link_secret: str, hours: int) -> tuple[int, str] | None:
    """The session's id and its cookie. None: the link is unknown, used or too old."""
    cookie = secrets.token_hex(32)
    digests = digest_of(link_secret), digest_of(cookie)
    id = await connection.fetchval(SQL["sign_in"], *digests, timedelta(hours=hours))
    return None if id is None else (id, cookie)


async def identify(connection: Connection, cookie: str) -> Visitor | None:
    row = await connection.fetchrow(SQL["identify"], digest_of(cookie))
    return Visitor(*row) if row else None


async def set_flash(connection: Connection, session_id: int, message: str | None) -> None:
    await connection.execute(SQL["set_flash"], session_id, message)


async def list_sessions(connection: Connection) -> list[Session]:
    return [Session(*row) for row in await connection.fetch(SQL["list"])]


async def revoke_sessions(connection: Connection, id: int | None) -> list[int]:
    """One, or with None all of them. Unused links count as sessions."""
    revoked = sorted(row["id"] for row in await connection.fetch(SQL["revoke"], id))
    if id is not None and not revoked:
        raise BadInput(f"There is no session {id}. It may have expired.")
    return revoked
