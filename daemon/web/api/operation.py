"""What a resource's module is written with. Both the routes and the OpenAPI document are built from these.

    async def read_order(call: Call, path: OrderPath, query: Paging, body: NewOrder) -> Order:
        "The first line is its summary in the document."

    OPERATIONS = [Operation("GET", "/orders/{id}", read_order)]

A handler names only the parts that it wants, each an attrs class. Limits are ``Annotated[int, Meta(ge=1)]``,
which is both checked and described. It returns an attrs record, a ``Document`` or None, and raises
``Problem``, or ``BadInput`` for 422.
"""

from collections.abc import Awaitable, Callable, Mapping
from functools import cached_property
from types import UnionType
from typing import Annotated, Any, Generic, TypeVar, Union, get_args, get_origin, get_type_hints

from attrs import field, frozen
from msgspec import Meta

from config.settings import Settings
from daemon.web.api.problem import not_found
from nursery_tasks.clients.keys import Caller
from nursery_tasks.clients.registry import MAX_TAG, find_tag
from nursery_tasks.database.idempotency import Attempt, once
from nursery_tasks.database.pool import Connection, Database
from nursery_tasks.runtime.bad_input import BadInput

T = TypeVar("T")

PREFIX = "/api/v1"
MAX_PAGE = 1000
MAX_BODY = 2**20
ANSWER_SECONDS = 25  # The server hangs up at 30, and so does Zapier.

Id = Annotated[int, Meta(ge=1, le=2**53)]
Tag = Annotated[str, Meta(min_length=1, max_length=MAX_TAG, examples=["acme"])]
ForClient = Annotated[
    Tag | None,
    Meta(description="Whose, for an operator's key. A client's key needs none."),
]


@frozen
class Call:
    caller: Caller
    database: Database
    settings: Settings
    idempotency_key: str | None = None
    fingerprint: bytes = b""  # a digest of the method, path, query and body, however the JSON was laid out

    @property
    def attempt(self) -> Attempt | None:
        key = self.idempotency_key
        return None if key is None else Attempt(key, self.caller.client, self.fingerprint)

    async def once(self, kind: type[T], work: Callable[[Connection], Awaitable[T]]) -> T:
        """Run *work* in a transaction, unless this call's Idempotency-Key has an answer already."""
        return await self.database.transaction(once, self.attempt, kind, work)

    def may_see(self, client: str | None) -> bool:
        return self.caller.client is None or self.caller.client == client

    async def client(self, typed: str | None) -> str | None:
        """The key's own client, or the one that an operator names. None: an operator has named none."""
        if typed is None:
            return self.caller.client
        tag = await find_tag(self.database, typed)
        if tag is None or not self.may_see(tag):
            raise not_found(f"client {typed!r}")
        return tag

    async def one_client(self, typed: str | None) -> str:
        if (tag := await self.client(typed)) is None:
            raise BadInput("This is an operator's key, so say whose with `client`.")
        return tag


@frozen
class Page(Generic[T]):
    """Send `next` as `cursor` for the following page. It is null on the last."""

    items: list[T]
    next: str | None


@frozen(kw_only=True)
class Paging:
    """A query's base class. Read ``wanted`` rows from beyond the id ``after``, and hand them to ``page``."""

    cursor: Annotated[
        Annotated[str, Meta(pattern="^[0-9]{1,18}$")] | None, Meta(description="`next` of the page before.")
    ] = None
    limit: Annotated[int, Meta(ge=1, description=f"A page holds {MAX_PAGE:,} at most.")] = 100

    @property
    def after(self) -> int | None:
        return None if self.cursor is None else int(self.cursor)

    @property
    def wanted(self) -> int:
        """One more than fits, which shows whether another page follows."""
        return min(self.limit, MAX_PAGE) + 1

    def page(self, by_id: Mapping[int, T]) -> Page[T]:
        ids = list(by_id)[: self.wanted - 1]
        return Page([by_id[id] for id in ids], str(ids[-1]) if len(by_id) > len(ids) else None)


@frozen(slots=False)
class Operation:
    method: str
    path: str
    handler: Callable[..., Awaitable[object]]
    # Of success: one for all, or one for each class that the handler returns.
    status: int | Mapping[type, int] = 200
    operator_only: bool = False
    idempotent: bool = False  # it honours Idempotency-Key
    # Statuses of its own, with their meaning, beyond those of every operation.
    problems: Mapping[int, str] = field(factory=dict)

    @cached_property
    def parts(self) -> dict[str, Any]:
        """The classes of ``path``, ``query`` and ``body``."""
        hints = get_type_hints(self.handler)
        return {part: hints[part] for part in ("path", "query", "body") if part in hints}

    @property
    def answers(self) -> tuple[Any, ...]:
        kind = get_type_hints(self.handler)["return"]
        return get_args(kind) if get_origin(kind) in (Union, UnionType) else (kind,)

    def status_of(self, kind: type) -> int:
        return self.status if isinstance(self.status, int) else self.status[kind]
