"""What a client's tabs share."""

from collections.abc import Mapping
from typing import Annotated, TypeVar

from attrs import frozen
from msgspec import Meta

from daemon.web.console.forms import BadFields
from daemon.web.console.pages import NotFound, View, Visit
from nursery_tasks.clients.accounts import MAX_QUOTA
from nursery_tasks.clients.credit import read_balance
from nursery_tasks.clients.profiles import Profile, read_profile
from nursery_tasks.clients.registry import read_tags
from nursery_tasks.runtime.bad_input import Notes

Key = TypeVar("Key")
T = TypeVar("T")

ROWS = 25

Number = Annotated[int, Meta(ge=0)]
Words = Annotated[str, Meta(max_length=200)]


@frozen
class ClientPath:
    tag: str


@frozen
class ItemPath(ClientPath):
    id: Number


@frozen
class After:
    after: Number = 0


@frozen
class DailyLimit:
    orders: Annotated[int, Meta(ge=0, le=MAX_QUOTA)] | None = None


@frozen
class Client:
    tag: str
    profile: Profile
    balance: int | None

    def view(self, template: str, /, **values: object) -> View:
        return View(f"clients/{template}.html", client=self, **values)


async def find_client(visit: Visit, path: ClientPath) -> Client:
    if (tag := (await read_tags(visit.database)).find(path.tag, Notes())) is None:
        raise NotFound(f"client {path.tag[:60]!r}")
    return Client(tag, await read_profile(visit.database, tag), await read_balance(visit.database, tag))


def check_tag(tag: str) -> None:
    if tag in (".", ".."):  # A browser would read it as a step in the path.
        raise BadFields(tag="Give it a tag with letters or digits.")


def paged(found: Mapping[Key, T]) -> tuple[list[T], Key | None]:
    """From up to ``ROWS + 1``: those to show, and the key after which the next page begins."""
    return list(found.values())[:ROWS], list(found)[ROWS - 1] if len(found) > ROWS else None


def sliced(everything: list[T], start: int) -> tuple[list[T], int | None]:
    return paged(dict(enumerate(everything[start : start + ROWS + 1], start + 1)))
