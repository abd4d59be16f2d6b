"""Removing a business from every store, and barring it from coming back."""

import re
from collections import Counter

from attrs import define, field

from nursery_tasks.database.pool import INDEXING_SECONDS, Connection, Database
from nursery_tasks.database.statements import load_statements
from nursery_tasks.ledger.contacts import addresses_in
from nursery_tasks.ledger.lists import website_keys
from nursery_tasks.ledger.sites import own_site, spellings
from nursery_tasks.runtime.bad_input import BadInput

SQL = load_statements(__file__)

_NO_TIME_LIMIT = "SET LOCAL statement_timeout = 0"  # Each statement reads a whole table.


@define
class Erasure:
    site: str
    removed: Counter[str] = field(factory=Counter)  # by store
    files_sent: int = 0
    files_on_their_way: int = 0
    legacy_rows: int = 0
    list_entries: int = 0


async def site_of(connection: Connection, typed: str) -> str:
    websites, emails = addresses_in(typed)
    if len(websites) != 1 or emails:
        raise BadInput(f"{typed!r} is not a website. Give one domain, such as acme.com.")
    key = (await website_keys(connection, websites))[websites[0]]
    if (site := own_site(key)) is None:
        raise BadInput(f"Many businesses share {key}. Give the address of this one's own page there.")
    return site


async def rehearse(database: Database, site: str) -> Erasure:
    """What `forget` would do. It is done and rolled back, so that the two cannot differ."""

    async def and_roll_back(connection: Connection) -> Erasure:
        await connection.execute("SAVEPOINT rehearsal")
        await _bar(connection, site)
        erasure = await _erase(connection, site)
        await connection.execute("ROLLBACK TO rehearsal")
        return erasure

    return await database.transaction(and_roll_back)


async def forget(database: Database, site: str) -> Erasure:
    """Safe to repeat. The bar is committed first, so nothing comes in behind the deletions."""

    async def bar(connection: Connection) -> None:
        await _bar(connection, site)
        await connection.execute(SQL["wait_for_writers"])

    await database.transaction(bar)
    return await database.transaction(_erase, site)


async def lift(connection: Connection, site: str) -> str:
    if not await connection.fetch(SQL["undo"], spellings(site)):
        raise BadInput(f"{site} was not forgotten. See: leadline forget --list")
    await connection.execute(SQL["uncache_blanks"])
    return site


async def forgotten_sites(connection: Connection) -> list[dict[str, object]]:
    return [dict(row) for row in await connection.fetch(SQL["sites"])]


def search_terms(site: str) -> list[tuple[str, str]]:
    """For each spelling: its key, and a piece that the address contains however it was written."""
    terms = []
    for spelling in spellings(site):
        host, _, path = re.sub("%..|#.*", " ", spelling).partition("/")
        # Not the host's ending: "com" would match nearly every row.
        pieces = re.findall("[a-z0-9]+", path) or re.findall("[a-z0-9]+", host.rpartition(".")[0]) or [""]
        terms.append((f"site:{spelling}", max(pieces, key=len)))
    return terms


async def _bar(connection: Connection, site: str) -> None:
    await connection.execute(_NO_TIME_LIMIT)
    for term in search_terms(site):
        await connection.execute(SQL["bar"], *term, site, timeout=INDEXING_SECONDS)


async def _erase(connection: Connection, site: str) -> Erasure:
    await connection.execute(_NO_TIME_LIMIT)
    erasure, terms = Erasure(site), search_terms(site)
    await _erase_files(connection, terms, erasure)
    for term in terms:
        for name, statement in SQL.items():
            if name.startswith("erase_"):
                status = await connection.execute(statement, *term, timeout=INDEXING_SECONDS)
                erasure.removed[name.removeprefix("erase_")] += _count(status)
        ((legacy_rows, list_entries),) = await connection.fetch(
            SQL["left_alone"], *term, timeout=INDEXING_SECONDS
        )
        erasure.legacy_rows += legacy_rows
        erasure.list_entries += list_entries
    return erasure


async def _erase_files(connection: Connection, terms: list[tuple[str, str]], erasure: Erasure) -> None:
    """A file on its way stays until it has gone: somebody has paid for the rest of it."""
    orders = {
        row["id"]: row
        for term in terms
        for row in await connection.fetch(SQL["orders_with_it"], *term, timeout=INDEXING_SECONDS)
    }
    sent = [id for id, order in orders.items() if order["sent"]]
    leaving = [order["file_id"] for order in orders.values() if order["on_its_way"]]
    at_rest = [id for id, order in orders.items() if order["file_id"] and not order["on_its_way"]]
    await connection.execute(SQL["expire_files"], leaving)
    erasure.removed["stored_files"] = _count(await connection.execute(SQL["delete_files"], at_rest, sent))
    erasure.files_sent, erasure.files_on_their_way = len(sent), len(leaving)


def _count(status: str) -> int:
    return int(status.split()[-1])
