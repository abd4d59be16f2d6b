"""What the agency has set for a client. Whatever it has not set is left to the settings."""

import shlex
from collections.abc import Callable, Mapping
from decimal import Decimal
from enum import StrEnum
from typing import Any

import cattrs
from attrs import evolve, fields_dict, frozen

from config import values
from nursery_tasks.clients.registry import known_tag, known_tag_if_given, lock_imports
from nursery_tasks.database.pool import Connection, Row
from nursery_tasks.database.statements import inlined, load_statements
from nursery_tasks.files.formats import Column, Layout
from nursery_tasks.places.postcodes import country_code
from nursery_tasks.runtime.bad_input import BadInput

SQL = load_statements(__file__)
_ALL = SQL["all"].format(profile=inlined(SQL["profile"], "each.client_tag"))

MAX_NAME = 100

_converter = cattrs.Converter()
_converter.register_structure_hook(Decimal, lambda text, _: Decimal(text))


class BookMode(StrEnum):
    SHARED = "shared"
    PER_PERSON = "per-person"


@frozen
class Profile:
    name: str | None = None
    country: str | None = None
    language: str | None = None
    time_zone: str | None = None
    columns: tuple[Column, ...] = ()
    layout: Layout | None = None
    price_per_lead: Decimal | None = None
    book: BookMode = BookMode.SHARED
    archived: bool = False


def profile_of(row: Row | Mapping[str, Any] | None) -> Profile:
    """*row* is one of the statement ``profile``, as it is or as JSON."""
    return _converter.structure(dict(row or {}), Profile)


async def read_profile(connection: Connection, client_tag: str | None) -> Profile:
    return profile_of(None if client_tag is None else await connection.fetchrow(SQL["profile"], client_tag))


async def read_profiles(connection: Connection) -> dict[str, Profile]:
    """By tag. A client for whom nothing was ever set is missing."""
    return {tag: profile_of(profile) for tag, profile in await connection.fetch(_ALL)}


async def set_profile(
    connection: Connection, typed_tag: str, typed: Mapping[str, str], currency: str | None = None
) -> tuple[str, Profile]:
    """Needs a transaction. Returns the tag as stored, and the whole profile. *currency* is a new price's."""
    changes = read_changes(typed)
    await lock_imports(connection)
    tag = await known_tag(connection, typed_tag)
    new = evolve(await read_profile(connection, tag), **changes)
    if new.columns and new.layout not in (None, Layout.PLAIN):
        raise BadInput(
            f"The layout {new.layout} has its own columns. Clear either the columns or the layout."
        )
    await connection.execute(
        SQL["save"],
        *(tag, new.name, new.country, new.language, new.time_zone),
        *(new.columns, new.layout, new.price_per_lead, new.book),
    )
    if "price_per_lead" in changes:
        await connection.execute(SQL["set_currency"], tag, currency)
    return tag, new


async def archive_client(connection: Connection, typed_tag: str, archived: bool) -> str:
    """Or bring it back. Needs a transaction. Returns the tag as it is stored."""
    await lock_imports(connection)
    tag = await known_tag(connection, typed_tag)
    await connection.execute(SQL["archive"], tag, archived)
    return tag


async def active_tag(connection: Connection, typed: str | None) -> str | None:
    """For giving a client a new key, invitation or webhook, which an archived one does not get."""
    tag = await known_tag_if_given(connection, typed)
    if tag is not None and (await read_profile(connection, tag)).archived:
        raise BadInput(archived_text(tag))
    return tag


def archived_text(tag: str) -> str:
    return (
        f"Client {tag!r} is archived. Bring it back with: leadline clients archive {shlex.quote(tag)} --undo"
    )


def read_changes(typed: Mapping[str, str]) -> dict[str, Any]:
    """By field of ``Profile``. An empty text clears its field. Raises ``BadInput`` with every cause."""
    changes, problems = {}, []
    for field, text in typed.items():
        try:
            changes[field] = (
                _READERS[field](text.strip()) if text.strip() else fields_dict(Profile)[field].default
            )
        except ValueError as wanted:
            problems.append(f"The {field.replace('_', ' ')} cannot be {text[:60]!r}. Give {wanted}.")
    if problems:
        raise BadInput(*problems)
    return changes


def _name(text: str) -> str:
    name = " ".join(text.split())
    if len(name) > MAX_NAME or not name.replace("\u200c", "").replace("\u200d", "").isprintable():
        raise ValueError(f"printable text of up to {MAX_NAME} characters")
    return name


def _country(text: str) -> str:
    if not (code := country_code(text)):
        raise ValueError("a country's name or code, such as US or GB")
    return code


def _columns(text: str) -> tuple[Column, ...]:
    names = text.lower().replace(",", " ").split()
    if not names or not set(names) <= set(Column):
        raise ValueError("a list of these: " + ", ".join(Column))
    return tuple(map(Column, dict.fromkeys(names)))


_READERS: dict[str, Callable[[str], object]] = {
    "name": _name,
    "country": _country,
    "language": values.OneOf(*values.LANGUAGES),
    "time_zone": values.time_zone,
    "columns": _columns,
    "layout": lambda text: Layout(values.OneOf(*Layout)(text)),
    "price_per_lead": values.price,
    "book": lambda text: BookMode(values.OneOf(*BookMode)(text)),
}
