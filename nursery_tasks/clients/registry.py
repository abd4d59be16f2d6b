"""The agency's clients and their postcodes. Only ``client_tag`` and ``zip_codes`` are ever written."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches

from attrs import frozen

from nursery_tasks.database.pool import Connection
from nursery_tasks.database.statements import load_statements
from nursery_tasks.runtime.bad_input import BadInput, Notes

SQL = load_statements(__file__)


@frozen
class Saved:
    client: str
    new: bool
    added: int
    removed: int
    postcodes: int


class Tags:
    """The clients' tags, found in any letter case unless that leaves a choice."""

    def __init__(self, tags: Iterable[str]) -> None:
        self._spellings: dict[str, list[str]] = {}
        for tag in tags:
            self.add(tag)

    def add(self, tag: str) -> None:
        self._spellings.setdefault(tag.casefold(), []).append(tag)

    def find(self, typed: str, notes: Notes) -> str | None:
        spellings = self._spellings.get(typed.casefold(), [])
        if typed in spellings:
            return typed
        if len(spellings) != 1:
            return None
        notes.add("Clients matched in another letter case", "", f"{typed!r} as {spellings[0]!r}")
        return spellings[0]

    def unknown(self, typed: str) -> str:
        close = get_close_matches(typed.casefold(), self._spellings, n=1)
        hint = f"Did you mean {self._spellings[close[0]][0]!r}?" if close else "See: leadline clients add"
        return f"There is no client {typed!r}. {hint}"


async def lock_imports(connection: Connection) -> None:
    await connection.execute(SQL["lock"])


async def read_tags(connection: Connection) -> Tags:
    return Tags(row[0] for row in await connection.fetch(SQL["tags"]))


async def known_tag(connection: Connection, typed: str) -> str:
    tags = await read_tags(connection)
    if (tag := tags.find(typed, Notes())) is None:
        raise BadInput(tags.unknown(typed))
    return tag


async def postcodes_of(connection: Connection, tags: list[str] | None = None) -> dict[str, list[str]]:
    return {row["client_tag"]: row["postcodes"] for row in await connection.fetch(SQL["postcodes"], tags)}


async def save(
    connection: Connection, given: Mapping[str, list[str]], replace: bool, notes: Notes
) -> list[Saved]:
    """Add to each client's postcodes, or replace them. Needs a transaction."""
    await lock_imports(connection)
    tags = await read_tags(connection)
    wanted: dict[str, list[str]] = {}
    for typed, codes in given.items():
        if (tag := tags.find(typed, notes)) is None:
            tags.add(tag := typed)
        wanted.setdefault(tag, []).extend(codes)
    before = await postcodes_of(connection, list(wanted))
    saved = []
    rows: dict[str, list[object]] = {"update": [], "insert": []}
    for tag, codes in wanted.items():
        old = before.get(tag, [])
        new = list(dict.fromkeys(codes if replace else old + codes))
        added, removed = len(set(new) - set(old)), len(set(old) - set(new))
        saved.append(Saved(tag, tag not in before, added, removed, len(new)))
        if new != old:
            rows["update" if tag in before else "insert"].append({"client_tag": tag, "zip_codes": new})
    for statement, changed in rows.items():
        await connection.execute(SQL[statement], changed)
    return saved
