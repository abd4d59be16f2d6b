"""Keys for the API: a client's, or an operator's. Only a digest is stored, so a key is shown once."""

import hashlib
import re
import secrets
from datetime import datetime

from attrs import field, frozen

from nursery_tasks.clients.profiles import active_tag
from nursery_tasks.clients.registry import known_tag_if_given, lock_imports
from nursery_tasks.database.pool import Connection
from nursery_tasks.database.statements import load_statements
from nursery_tasks.runtime.bad_input import BadInput
from nursery_tasks.runtime.text import one_line

SQL = load_statements(__file__)

MAX_KEYS = 100  # in use, of one client or of the operator
MAX_NAME = 100
_PREFIX = "ll_"
SHOWN = len(_PREFIX) + 6


@frozen
class Key:
    id: int
    begins: str
    client: str | None  # None: an operator's
    name: str | None
    created_at: datetime
    used_at: datetime | None  # to within a minute
    revoked_at: datetime | None


@frozen
class NewKey:
    key: Key
    secret: str = field(repr=False)


@frozen
class Caller:
    key_id: int
    client: str | None  # None: the operator
    archived: bool = False

    @property
    def is_operator(self) -> bool:
        return self.client is None


def digest_of(secret: str) -> bytes:
    return hashlib.sha256(secret.encode(errors="replace")).digest()


async def create_key(connection: Connection, typed_tag: str | None, name: str = "") -> NewKey:
    """With no tag, an operator's. Needs a transaction."""
    if len(name) > MAX_NAME:
        raise BadInput(f"The name is too long. Keep it to {MAX_NAME} characters.")
    await lock_imports(connection)
    tag = await active_tag(connection, typed_tag)
    if await connection.fetchval(SQL["count"], tag) >= MAX_KEYS:
        raise BadInput(f"{tag or 'The operator'} has {MAX_KEYS} keys already. Revoke one first.")
    secret = _PREFIX + secrets.token_hex(32)
    (row,) = await connection.fetch(
        SQL["create"], digest_of(secret), secret[:SHOWN], tag, one_line(name, MAX_NAME) or None
    )
    return NewKey(Key(*row), secret)


async def list_keys(connection: Connection, typed_tag: str | None = None) -> list[Key]:
    tag = await known_tag_if_given(connection, typed_tag)
    return [Key(*row) for row in await connection.fetch(SQL["list"], tag)]


async def revoke_key(connection: Connection, typed: str) -> Key:
    """By its id, or by the key itself. It stops working at once, in every daemon."""
    typed = typed.strip()
    id = int(typed) if re.fullmatch("[0-9]{1,18}", typed) else None
    if not (row := await connection.fetchrow(SQL["revoke"], id, digest_of(typed))):
        raise BadInput("There is no such key. Give its id from `leadline keys list`, or the whole key.")
    return Key(*row)


async def identify(connection: Connection, secret: str) -> Caller | None:
    row = await connection.fetchrow(SQL["identify"], digest_of(secret))
    return Caller(*row) if row else None
