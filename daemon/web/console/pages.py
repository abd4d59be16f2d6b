"""What a group of pages is written with."""

from collections.abc import Awaitable, Callable, Mapping
from functools import cached_property
from typing import Any, ClassVar, TypeVar, get_type_hints
from urllib.parse import quote, urlencode

from attrs import field, frozen

from config.settings import Settings
from nursery_tasks.clients.console_sessions import PREFIX
from nursery_tasks.database.idempotency import Attempt, once
from nursery_tasks.database.pool import Connection, Database
from nursery_tasks.files.tables.sheet import MAX_FILE_BYTES

T = TypeVar("T")
Key = TypeVar("Key")

ROWS = 25
# With room for the other fields, so that a file just over the limit gets its error beside the field.
BODY_WITH_FILE = MAX_FILE_BYTES + 2**20


class NotFound(Exception):
    """Its text names what is missing: ``NotFound("order 7")``."""


@frozen
class Visit:
    database: Database
    settings: Settings
    session_id: int
    attempt: Attempt | None = None  # of an action: the same whenever the same form is sent again

    @property
    def admin(self) -> str:
        """Who it is, in the log."""
        return f"console session {self.session_id}"

    async def once(self, kind: type[T], work: Callable[[Connection], Awaitable[T]]) -> T:
        """Run *work* in a transaction that no repeat of the form runs again, even after a crash."""
        return await self.database.transaction(once, self.attempt, kind, work)


class View:
    def __init__(self, template: str, /, **values: object) -> None:
        self.template = template
        self.values = values


@frozen
class Done:
    """An action's success. *message* shows on the page *to*, which by default is the form's own."""

    message: str
    to: str | None = None


@frozen(slots=False)
class Route:
    method: ClassVar[str]
    path: str
    handler: Callable[..., Awaitable[object]]
    seconds: float = field(default=25, kw_only=True)

    @cached_property
    def parts(self) -> dict[str, Any]:
        hints = get_type_hints(self.handler)
        return {part: hints[part] for part in ("path", "query", "form") if part in hints}


@frozen(slots=False)
class Page(Route):
    method = "GET"


@frozen(slots=False, kw_only=True)
class Action(Route):
    method = "POST"
    max_body: int = 2**20


def url(path: str, /, *segments: object, **query: object) -> str:
    """``url("/clients", tag, "book", q=text)``. Segments are quoted, and empty parameters left out."""
    given = urlencode({name: value for name, value in query.items() if value not in (None, "")}, doseq=True)
    rest = "".join(f"/{quote(str(segment), safe='')}" for segment in segments)
    return f"{PREFIX}{path}{rest}{'?' if given else ''}{given}"


def paged(found: Mapping[Key, T], rows: int = ROWS) -> tuple[list[T], Key | None]:
    """From up to ``rows + 1``: those to show, and the key after which the next page begins."""
    return list(found.values())[:rows], list(found)[rows - 1] if len(found) > rows else None
