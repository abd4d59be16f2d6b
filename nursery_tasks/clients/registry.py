"""The agency's clients and their territories. Of ``client_details``, only two columns are written."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from difflib import get_close_matches

import cattrs
from attrs import field, frozen

from nursery_tasks.clients.boundaries import boundary_of
from nursery_tasks.clients.typed_territory import Part
from nursery_tasks.database.pool import Connection, in_thread
from nursery_tasks.database.statements import load_statements
from nursery_tasks.places.area import Area
from nursery_tasks.runtime.bad_input import BadInput, Notes

SQL = load_statements(__file__)

MAX_AREAS = 2000
MAX_TAG = 200


@frozen
class Listed:
    """A territory as it is stored."""

    postcodes: list[str]
    areas: list[Area]


@frozen
class Saved:
    client: str
    new: bool
    added: int
    removed: int
    postcodes: int
    places: list[str] = field(factory=list)  # all its ranges, towns and regions
    places_removed: list[str] = field(factory=list)


class Tags:
    """The clients' tags, found in any letter case unless that leaves a choice."""

    def __init__(self, tags: Iterable[str]) -> None:
        self._spellings: dict[str, list[str]] = {}
        for tag in tags:
            self.add(tag)

    def __iter__(self) -> Iterator[str]:
        return (tag for spellings in self._spellings.values() for tag in spellings)

    def add(self, tag: str) -> None:
        self._spellings.setdefault(tag.casefold(), []).append(tag)

    def find(self, typed: str, notes: Notes | None = None) -> str | None:
        spellings = self._spellings.get(typed.casefold(), [])
        if typed in spellings:
            return typed
        if len(spellings) != 1:
            return None
        if notes is not None:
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


async def find_tag(connection: Connection, typed: str) -> str | None:
    return (await read_tags(connection)).find(typed)


async def known_tag(connection: Connection, typed: str) -> str:
    tags = await read_tags(connection)
    if (tag := tags.find(typed)) is None:
        raise BadInput(tags.unknown(typed))
    return tag


async def known_tag_if_given(connection: Connection, typed: str | None) -> str | None:
    return None if typed is None else await known_tag(connection, typed)


async def territories_of(connection: Connection, tags: list[str] | None = None) -> dict[str, Listed]:
    return {
        row["client_tag"]: Listed(row["postcodes"], cattrs.structure(row["areas"] or [], list[Area]))
        for row in await connection.fetch(SQL["territories"], tags)
    }


async def save(
    connection: Connection, given: Mapping[str, Sequence[Part]], replace: bool, notes: Notes
) -> list[Saved]:
    """Add to each client's territory, or replace it. Needs a transaction."""
    await lock_imports(connection)
    tags = await read_tags(connection)
    wanted: dict[str, list[Part]] = {}
    for typed, parts in given.items():
        if (tag := tags.find(typed, notes)) is None:
            tags.add(tag := typed)
        wanted.setdefault(tag, []).extend(parts)
    before = await territories_of(connection, list(wanted))
    # A client that was deleted in SQL leaves its areas behind.
    await connection.execute(SQL["remove_areas"], [tag for tag in wanted if replace or tag not in before])
    saved = []
    rows: dict[str, list[object]] = {"update": [], "insert": []}
    for tag, parts in wanted.items():
        was = before.get(tag, Listed([], []))
        old, codes = was.postcodes, [part for part in parts if isinstance(part, str)]
        new = list(dict.fromkeys(codes if replace else old + codes))
        added, removed = len(set(new) - set(old)), len(set(old) - set(new))
        places = await _add_areas(connection, tag, [] if replace else was.areas, parts)
        gone = [area.label for area in was.areas if area.label not in places]
        saved.append(Saved(tag, tag not in before, added, removed, len(new), places, gone))
        if new != old or tag not in before:
            rows["update" if tag in before else "insert"].append({"client_tag": tag, "zip_codes": new})
    for statement, changed in rows.items():
        await connection.execute(SQL[statement], changed)
    return saved


async def _add_areas(connection: Connection, tag: str, kept: list[Area], parts: list[Part]) -> list[str]:
    """Returns the labels of all that the client has now."""
    labels = {area.key or area.label: area.label for area in kept}
    for area in parts:
        if isinstance(area, Area) and (area.key or area.label) not in labels:
            labels[area.key or area.label] = area.label
            if len(labels) > MAX_AREAS:
                raise BadInput(
                    f"Client {tag!r} would have more than {MAX_AREAS:,} towns, regions and ranges."
                )
            boundary = None if area.postcode else await in_thread(_stored_boundary, area)
            await connection.execute(SQL["add_area"], tag, cattrs.unstructure(area), boundary)
    return list(labels.values())


def _stored_boundary(area: Area) -> object:
    return cattrs.unstructure(boundary_of(area))


async def remove_part(connection: Connection, typed_tag: str, label: str) -> None:
    """Take a postcode or a place, as it is stored, out of a territory. Needs a transaction."""
    await lock_imports(connection)
    tag = await known_tag(connection, typed_tag)
    was = (await territories_of(connection, [tag]))[tag]
    labels = {*was.postcodes, *(area.label for area in was.areas)}
    if label not in labels:
        raise BadInput(f"{label[:60]!r} is not in the territory of {tag}.")
    if len(labels) == 1:
        raise BadInput(f"{label} is all of the territory. Add another place first, or archive the client.")
    await connection.execute(SQL["remove_area"], tag, label)
    if label in was.postcodes:
        kept = [code for code in was.postcodes if code != label]
        await connection.execute(SQL["update"], [{"client_tag": tag, "zip_codes": kept}])
