"""Suppression lists: turning a file's rows into keys, and keeping them. Each import is a list of its own."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime

import phonenumbers
from attrs import frozen

from nursery_tasks.clients.accounts import shell_alias
from nursery_tasks.clients.registry import lock_imports
from nursery_tasks.database.pool import Connection, in_thread
from nursery_tasks.database.statements import load_statements
from nursery_tasks.ledger.contacts import Contacts
from nursery_tasks.ledger.sites import own_site, spellings
from nursery_tasks.places.domains import is_shared_mail
from nursery_tasks.runtime.bad_input import BadInput, Notes
from nursery_tasks.runtime.sorting import sorted_in_runs
from nursery_tasks.whatsapp import ids

SQL = load_statements(__file__)

SHELL = shell_alias(None)
_BATCH = 4000


@frozen
class Owner:
    """Exactly one of the two."""

    client_tag: str | None = None
    alias: str | None = None


@frozen
class SuppressionList:
    id: int
    client_tag: str | None
    alias: str | None
    name: str
    entries: int
    imported_at: datetime


@frozen
class Keyed:
    keys: dict[str, Contacts]  # with the first row that gave each
    without_key: list[Contacts]

    def count(self, kind: str) -> int:
        """A phone counts once, though it may have a key for each of two spellings."""
        keys = [key for key in self.keys if key.startswith(f"{kind}:")]
        return len(keys) - sum(bool(ids.other_spelling(key.removeprefix("phone:+"))) for key in keys) // 2


@frozen
class Saved:
    list_id: int
    new: bool
    replaced: list[int]


def alias_of(typed: str) -> str | None:
    """For a phone number, a person's chat id, or "shell": the orders from the shell that name no client."""
    if typed.lower() in ("shell", SHELL):
        return SHELL
    alias = ids.from_typed(typed)
    return None if alias is None or ids.is_group(alias) else alias


def owner_name(client_tag: str | None, alias: str | None) -> str:
    if alias is None:
        return f"client {client_tag}"
    if alias.startswith(SHELL):
        return "the shell"
    return f"+{phone}" if (phone := ids.phone_of(alias)) else alias


async def website_keys(connection: Connection, websites: Iterable[str]) -> dict[str, str]:
    distinct = list(set(websites))
    keys: dict[str, str] = {}
    for start in range(0, len(distinct), _BATCH):
        rows = await connection.fetch(SQL["website_keys"], distinct[start : start + _BATCH])
        keys.update((website, key) for website, key in rows if key)
    return keys


async def find_keys(connection: Connection, rows: Sequence[Contacts], notes: Notes) -> Keyed:
    websites = await in_thread(
        lambda: {text for row in rows for text in [*row.websites, *map(_domain, row.emails)]}
    )
    return await in_thread(_keyed, rows, await website_keys(connection, websites), notes)


def _keyed(rows: Sequence[Contacts], known: Mapping[str, str], notes: Notes) -> Keyed:
    keyed = Keyed({}, [])
    for row in rows:
        if not (keys := list(_keys(row, known, notes))):
            keyed.without_key.append(row)
        for key in keys:
            keyed.keys.setdefault(key, row)
    return keyed


def _domain(email: str) -> str:
    return email.partition("@")[2]


def _keys(row: Contacts, known: Mapping[str, str], notes: Notes) -> Iterator[str]:
    for website in row.websites:
        if site := own_site(known[website]):
            yield from (f"site:{spelling}" for spelling in spellings(site))
        else:
            notes.add("Left out, because many businesses share the host", row.where, repr(website[:60]))
    for email in row.emails:
        domain = _domain(email)
        if not is_shared_mail(domain) and (site := own_site(known[domain])):
            yield from (f"site:{spelling}" for spelling in spellings(site))
        elif not email.startswith("@"):
            yield f"email:{email}"
    for phone in row.phones:
        yield "phone:" + phonenumbers.format_number(phone, phonenumbers.PhoneNumberFormat.E164)
        yield f"national:{phone.national_number}"
        if other := ids.other_spelling(f"{phone.country_code}{phone.national_number}"):
            yield f"phone:+{other}"
            yield "national:" + other.removeprefix(str(phone.country_code))


async def save(connection: Connection, owner: Owner, name: str, keyed: Keyed, replace: bool) -> Saved:
    """Needs a transaction. With *replace*, the owner's other lists go."""
    keys, digest = await in_thread(_sorted_and_digest, list(keyed.keys))
    whose = owner.client_tag, owner.alias
    await lock_imports(connection)
    list_id = await connection.fetchval(SQL["same"], *whose, digest)
    if new := list_id is None:
        entries = await in_thread(sum, map(keyed.count, ("site", "phone", "email")))
        list_id = await connection.fetchval(SQL["create"], *whose, digest, name, entries)
        for start in range(0, len(keys), _BATCH):
            batch = keys[start : start + _BATCH]
            rows = [keyed.keys[key] for key in batch]
            await connection.execute(
                SQL["fill"], list_id, batch, [row.where for row in rows], [row.name for row in rows]
            )
    replaced = await connection.fetch(SQL["remove_others"], *whose, list_id) if replace else []
    return Saved(list_id, new, sorted(row["id"] for row in replaced))


def _sorted_and_digest(keys: list[str]) -> tuple[list[str], bytes]:
    keys = sorted_in_runs(keys)
    return keys, hashlib.sha256("\n".join(keys).encode()).digest()


async def all_lists(connection: Connection) -> list[SuppressionList]:
    return [SuppressionList(*row) for row in await connection.fetch(SQL["lists"], None)]


async def lists_of(
    connection: Connection, client_tag: str, after: int, limit: int
) -> dict[int, SuppressionList]:
    rows = await connection.fetch(SQL["of_client"], client_tag, after, limit)
    return {row["id"]: SuppressionList(*row) for row in rows}


async def read(connection: Connection, list_id: int) -> tuple[SuppressionList, list[dict[str, str]]]:
    found = await _one(connection, "lists", list_id)
    return found, [dict(row) for row in await connection.fetch(SQL["entries"], list_id)]


async def remove(connection: Connection, list_id: int) -> SuppressionList:
    return await _one(connection, "remove", list_id)


async def _one(connection: Connection, statement: str, list_id: int) -> SuppressionList:
    if (row := await connection.fetchrow(SQL[statement], list_id)) is None:
        raise BadInput(f"There is no list {list_id}. See: leadline suppress list")
    return SuppressionList(*row)
