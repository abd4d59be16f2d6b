"""People. A person is one account, known by any of their aliases, with or without a phone number."""

from collections.abc import Sequence

import cattrs
from attrs import evolve, frozen

from config.settings import Settings
from config.whatsapp_ids import from_typed, spellings
from nursery_tasks.clients import codes
from nursery_tasks.clients.profiles import read_profile
from nursery_tasks.database.pool import Connection
from nursery_tasks.database.statements import load_statements

SQL = load_statements(__file__)
PHONE = SQL["phone"]
# The lock makes it see a revocation that the statement had to wait for.
_TOUCH = SQL["touch"].format(account=SQL["account"].format(lock="FOR SHARE"))
_READ = SQL["read"].format(account=SQL["account"].format(lock="FOR SHARE"))

# The terminal chat's own user. Other names on that instance are the demo's customers.
OPERATOR = "you"


@frozen
class Account:
    id: int
    aliases: frozenset[str]
    has_code: bool = False
    client_tag: str | None = None
    blocked: bool = False
    daily_limit: int | None = None
    time_zone: str | None = None
    admin: bool = False  # has no quota, unless one was set for them


async def identify(connection: Connection, aliases: Sequence[str], name: str = "") -> Account:
    """The account behind *aliases*: new if none is known, merged if they turn out to have had several."""
    owners = [row["account_id"] for row in await connection.fetch(SQL["owners"], aliases)]
    account_id = owners[0] if owners else await connection.fetchval(SQL["create"])
    for other in owners[1:]:
        await connection.execute(SQL["absorb"], account_id, other)
        (gone,) = await connection.fetch(SQL["delete"], other)
        await connection.execute(SQL["inherit"], account_id, *gone)
    (row,) = await connection.fetch(_TOUCH, account_id, aliases, name)
    return cattrs.structure(dict(row), Account)


async def lock_account(connection: Connection, account_id: int, settings: Settings) -> Account | None:
    """For acting in somebody's name when they have not written. None if it was merged or erased."""
    await connection.execute(SQL["lock"], account_id)
    if (row := await connection.fetchrow(_READ, account_id)) is None:
        return None
    account = cattrs.structure(dict(row), Account)
    return evolve(account, admin=bool(account.aliases & admin_aliases(settings)))


def admin_aliases(settings: Settings) -> set[str]:
    return {*spellings(filter(None, map(from_typed, settings.admins))), OPERATOR}


def may_order(account: Account, settings: Settings) -> bool:
    return account.admin or (not account.blocked and (account.has_code or settings.access == "open"))


async def shell_account(connection: Connection, client_tag: str | None) -> Account:
    """The operator, acting for a client or for none. Needs a transaction."""
    return evolve(await _acting_for(connection, shell_alias(client_tag), client_tag), admin=True)


async def client_account(connection: Connection, client_tag: str) -> Account:
    """The client itself, as its keys and schedules order. It has a daily quota. Needs a transaction."""
    account = await _acting_for(connection, client_alias(client_tag), client_tag)
    return evolve(
        account, time_zone=account.time_zone or (await read_profile(connection, client_tag)).time_zone
    )


async def _acting_for(connection: Connection, alias: str, client_tag: str | None) -> Account:
    await connection.execute("SELECT pg_advisory_xact_lock(hashtext($1))", alias)
    return evolve(await identify(connection, [alias], alias), client_tag=client_tag)


def shell_alias(client_tag: str | None) -> str:
    return f"shell:{client_tag or ''}"


def client_alias(client_tag: str) -> str:
    return f"client:{client_tag}"


async def known_aliases(connection: Connection, aliases: Sequence[str]) -> set[str]:
    return {*aliases, *(row["alias"] for row in await connection.fetch(SQL["known_aliases"], aliases))}


async def own_spelling(connection: Connection, id: str) -> str:
    """*id* as its owner wrote to us, if they have. A message to the other spelling can vanish."""
    if len(spellings([id])) == 1:
        return id
    return await connection.fetchval(SQL["own_spelling"], id) or id


async def redeem(connection: Connection, account_id: int, text: str) -> bool:
    """Use up the code in *text*, if it holds a good one."""
    hashes = [codes.hash_of(code) for code in codes.candidates(text)]
    return bool(hashes and await connection.fetchval(SQL["redeem"], account_id, hashes))
