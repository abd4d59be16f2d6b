"""Adding, listing, changing and removing endpoints. Whatever is refused raises ``BadInput``."""

from datetime import datetime

import trio
from attrs import field, frozen

from config.settings import Settings
from nursery_tasks.clients.profiles import active_tag
from nursery_tasks.clients.registry import known_tag_if_given, lock_imports
from nursery_tasks.database.pool import Connection, Database
from nursery_tasks.database.statements import load_statements
from nursery_tasks.net.dialler import NotPublic, UnknownHost
from nursery_tasks.runtime.bad_input import BadInput
from nursery_tasks.webhooks.options import USUAL_BATCH, EventType, Options, columns_of, read_url
from nursery_tasks.webhooks.posting import Receiver, dialler_for, how_to_admit
from nursery_tasks.webhooks.signing import new_secret

SQL = load_statements(__file__)

MAX_PER_CLIENT = 20
MAX_IN_ALL = 500
_LOOK_UP_SECONDS = 3


@frozen
class Endpoint:
    """Without its secret and its header's value."""

    id: int
    client: str | None  # None: the agency's own, for every client
    url: str = field(repr=False)
    events: list[str]
    batch: int | None  # None: one flat event for each lead
    header: str | None
    state: str  # active, failing or disabled
    error: str | None
    failing_since: datetime | None
    delivered: int
    delivered_at: datetime | None
    waiting: int
    given_up: int
    created_at: datetime


@frozen
class Saved:
    endpoint: Endpoint
    secret: str | None = field(repr=False)  # only when it is new
    notes: list[str]


async def add_endpoint(database: Database, settings: Settings, client: str | None, options: Options) -> Saved:
    """With no *client* it hears of everybody. It gets what happens from now on."""
    notes, secret = await _check_host(options.url or "", settings), new_secret()
    columns = {"batch": USUAL_BATCH, "secret": secret} | columns_of(options)
    return Saved(await database.transaction(_insert, client, columns), secret, notes)


async def change_endpoint(
    database: Database, settings: Settings, id: int, options: Options, *, renew_secret: bool = False
) -> Saved:
    """Waiting events go to a new address too. An old secret signs beside the new one for a day."""
    if not (columns := columns_of(options)) and not renew_secret:
        raise BadInput("Say what to change.")
    notes = [] if options.url is None else await _check_host(options.url, settings)
    secret = new_secret() if renew_secret else None
    return Saved(await database.transaction(_update, id, columns, secret), secret, notes)


async def list_endpoints(connection: Connection, client: str | None = None) -> list[Endpoint]:
    """Of *client*, or all."""
    return await _read(connection, None, await known_tag_if_given(connection, client))


async def find_endpoint(connection: Connection, id: int) -> Endpoint:
    if not (found := await _read(connection, id, None)):
        raise unknown(id)
    return found[0]


def unknown(id: int) -> BadInput:
    return BadInput(f"There is no webhook {id}. See: leadline webhooks list")


async def receiver_of(connection: Connection, id: int) -> Receiver | None:
    row = await connection.fetchrow(SQL["receiver"], id)
    return Receiver(**row) if row else None


async def remove_endpoint(connection: Connection, id: int) -> Endpoint:
    """With the events that it has not had."""
    endpoint = await find_endpoint(connection, id)
    await connection.execute(SQL["remove"], id)
    return endpoint


async def _read(connection: Connection, id: int | None, client: str | None) -> list[Endpoint]:
    return [Endpoint(**row) for row in await connection.fetch(SQL["list"], id, client, list(EventType))]


async def _check_host(typed: str, settings: Settings) -> list[str]:
    """Only to tell the user now. The guard decides again at each connection."""
    url = read_url(typed)
    with trio.move_on_after(_LOOK_UP_SECONDS):
        try:
            await dialler_for(settings).addresses(url)
            return []
        except NotPublic as refusal:
            raise BadInput(how_to_admit(refusal, url)) from None
        except UnknownHost:
            pass
    return [f"{url.host} could not be looked up just now. Check its spelling."]


async def _insert(connection: Connection, client: str | None, columns: dict[str, object]) -> Endpoint:
    await lock_imports(connection)
    client = await active_tag(connection, client)
    ((in_all, its_own),) = await connection.fetch(SQL["count"], client)
    if in_all >= MAX_IN_ALL or its_own >= MAX_PER_CLIENT:
        raise BadInput(f"There can be {MAX_PER_CLIENT} webhooks for a client, and {MAX_IN_ALL} in all.")
    return await _unless_doubled(connection, await connection.fetchval(SQL["add"], client, columns))


async def _update(
    connection: Connection, id: int, columns: dict[str, object], secret: str | None
) -> Endpoint:
    await lock_imports(connection)
    await find_endpoint(connection, id)
    await connection.execute(SQL["change"], id, columns)
    if secret:
        await connection.execute(SQL["renew_secret"], id, secret)
    if secret or columns.keys() & {"url", "header_name"}:
        await connection.execute(SQL["resume"], id)
    return await _unless_doubled(connection, id)


async def _unless_doubled(connection: Connection, id: int) -> Endpoint:
    if twin := await connection.fetchval(SQL["twin"], id):
        raise BadInput(
            f"Webhook {twin} already sends those events to that address, so they would arrive twice. "
            f"See: leadline webhooks change {twin} --help"
        )
    return await find_endpoint(connection, id)
