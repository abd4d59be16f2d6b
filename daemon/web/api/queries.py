"""For the operator: the bulk queue."""

from typing import Annotated

import trio
from attrs import frozen
from msgspec import Meta

from daemon.web.api.operation import Call, Id, Operation, Page, Paging, Tag
from nursery_tasks.maps_fetch import adding_queries, backlog
from nursery_tasks.maps_fetch.adding_queries import Queued
from nursery_tasks.maps_fetch.backlog import BulkQuery, Counts, QueryState
from nursery_tasks.maps_fetch.query_entries import MAX_QUERY, read_queries
from nursery_tasks.runtime.bad_input import BadInput, Notes

MAX_AT_ONCE = 10_000

Ids = Annotated[list[Id], Meta(min_length=1, max_length=MAX_AT_ONCE)]


@frozen
class NewQueries:
    client: Tag
    queries: Annotated[
        list[Annotated[str, Meta(min_length=1, max_length=MAX_QUERY)]],
        Meta(min_length=1, max_length=MAX_AT_ONCE, examples=[["dentists in Boulder"]]),
    ]
    region: Annotated[str, Meta(max_length=100, description="The country to search in.", examples=["US"])] = (
        ""
    )
    near: Annotated[str, Meta(max_length=100, description="The centre.", examples=["40.01,-105.27"])] = ""
    again: Annotated[bool, Meta(description="Also queue searches that the client already has.")] = False
    dry_run: bool = False


@frozen
class OfClient:
    client: Tag | None = None


@frozen
class QueryFilter(Paging):
    client: Tag | None = None
    state: QueryState | None = None


@frozen
class ChosenQueries:
    """Give `ids`, `client` or `all`."""

    ids: Ids | None = None
    client: Tag | None = None
    all: bool = False


@frozen
class QueryProgress:
    """`dropped` counts the results that were left out, by reason."""

    queries: Counts
    dropped: dict[str, int]


@frozen
class ChangedQueries:
    """How many were changed, and how all the chosen ones stand now."""

    changed: int
    queries: Counts


async def add_queries(call: Call, body: NewQueries) -> Queued:
    """Queue searches for a client. Each is a paid call, or several."""
    client, notes = await call.one_client(body.client), Notes()
    entries = [(f"queries[{at}]", {"query": text, "near": body.near}) for at, text in enumerate(body.queries)]
    queries = await trio.to_thread.run_sync(read_queries, entries, client, body.region, notes)
    return await call.once(
        Queued, lambda connection: adding_queries.queue(connection, queries, body.again, body.dry_run, notes)
    )


async def list_queries(call: Call, query: QueryFilter) -> Page[BulkQuery]:
    """The bulk queries, oldest first."""
    client, after = await call.client(query.client), -1 if query.after is None else query.after
    found = await backlog.list_queries(call.database, client, query.state, after, query.wanted)
    return query.page({one.id: one for one in found})


async def count_queries(call: Call, query: OfClient) -> QueryProgress:
    """Count the queries by state, the leads kept and the results dropped."""
    client = await call.client(query.client)
    return QueryProgress(
        await backlog.counts(call.database, client), await backlog.dropped(call.database, client)
    )


async def retry_queries(call: Call, body: ChosenQueries) -> ChangedQueries:
    """Queue failed queries again. A cancelled one must be named in `ids`."""
    client = await _whose(call, body)
    changed = await backlog.retry(call.database, client, body.ids, cancelled_too=bool(body.ids))
    return ChangedQueries(changed, await backlog.counts(call.database, client, body.ids))


async def cancel_queries(call: Call, body: ChosenQueries) -> ChangedQueries:
    """Cancel waiting queries. Running ones finish: they are paid for."""
    client = await _whose(call, body)
    changed = await backlog.cancel(call.database, client, body.ids)
    return ChangedQueries(changed, await backlog.counts(call.database, client, body.ids))


async def _whose(call: Call, chosen: ChosenQueries) -> str | None:
    if not (chosen.ids or chosen.client or chosen.all):
        raise BadInput("Say which queries, with `ids`, `client` or `all`.")
    client = await call.client(chosen.client)
    await backlog.chosen(call.database, client, chosen.ids)
    return client


OPERATIONS = [
    Operation("POST", "/queries", add_queries, operator_only=True, idempotent=True),
    Operation("GET", "/queries", list_queries, operator_only=True),
    Operation("GET", "/queries/status", count_queries, operator_only=True),
    Operation("POST", "/queries/retry", retry_queries, operator_only=True),
    Operation("POST", "/queries/cancel", cancel_queries, operator_only=True),
]
