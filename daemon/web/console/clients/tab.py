"""What a client's tabs share."""

from typing import Annotated, TypeVar

from attrs import frozen
from msgspec import Meta

from daemon.web.console.forms import BadFields
from daemon.web.console.pages import ROWS, NotFound, View, Visit, paged
from nursery_tasks.clients.credit import read_balance
from nursery_tasks.clients.profiles import Profile, read_profile
from nursery_tasks.clients.quotas import MAX_QUOTA
from nursery_tasks.clients.registry import find_tag

T = TypeVar("T")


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
    if (tag := await find_tag(visit.database, path.tag)) is None:
        raise NotFound(f"client {path.tag[:60]!r}")
    return Client(tag, await read_profile(visit.database, tag), await read_balance(visit.database, tag))


def check_tag(tag: str) -> None:
    if tag in (".", ".."):  # A browser would read it as a step in the path.
        raise BadFields(tag="Give it a tag with letters or digits.")


def sliced(everything: list[T], start: int) -> tuple[list[T], int | None]:
    return paged(dict(enumerate(everything[start : start + ROWS + 1], start + 1)))
