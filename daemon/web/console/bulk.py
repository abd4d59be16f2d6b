"""The bulk queue: a file is read and priced before it is queued, and failures are retried by cause."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

from attrs import frozen
from msgspec import Meta

from daemon.web.console.forms import Upload, about
from daemon.web.console.orders import client_options
from daemon.web.console.pages import BODY_WITH_FILE, Action, Done, NotFound, Page, View, Visit, paged, url
from nursery_tasks.database.controls import read_controls
from nursery_tasks.files.tables.sheet import MAX_FILE_BYTES
from nursery_tasks.maps_fetch import backlog, uploads
from nursery_tasks.maps_fetch.backlog import QueryState
from nursery_tasks.maps_fetch.entries import given_country
from nursery_tasks.maps_fetch.failures import read_failures, retry_cause
from nursery_tasks.maps_fetch.progress import RECENT_DAYS, read_progress
from nursery_tasks.maps_fetch.query_cost import read_query_cost
from nursery_tasks.maps_fetch.query_entries import MAX_QUERIES
from nursery_tasks.maps_fetch.uploads import Choices
from nursery_tasks.places.sources.cost import estimated_amount
from nursery_tasks.places.sources.gate_turns import read_gate
from nursery_tasks.runtime.bad_input import BadInput
from nursery_tasks.runtime.text import counted

_PAGE = 50
_READING_SECONDS = 300
_OPTIONS_AS_FIELDS = {
    "give --encoding utf-8": "set the encoding to utf-8",
    "give --encoding": "set the encoding",
}


@frozen
class UploadPath:
    id: int


@frozen(kw_only=True)
class NewFile(Choices):
    file: Upload


@frozen
class QueryFilter:
    client: str | None = None
    state: QueryState | None = None
    after: int = -1


@frozen
class Retry:
    cause: str
    queries: Annotated[int, Meta(ge=1)]
    client: str | None = None


@frozen
class OfClient:
    client: str


async def show_bulk(visit: Visit) -> View:
    return View(
        "bulk.html",
        **await _standing(visit, None),
        client=None,
        uploads=await uploads.waiting(visit.database),
        limits=(MAX_FILE_BYTES >> 20, MAX_QUERIES),
    )


async def show_queries(visit: Visit, query: QueryFilter) -> View:
    with about("client"):
        client = await backlog.tag_to_filter_by(visit.database, query.client)
    found = await backlog.list_queries(visit.database, client, query.state, query.after, _PAGE + 1)
    queries, next = paged({one.id: one for one in found}, _PAGE)
    return View(
        "bulk_queries.html",
        **await (_standing(visit, client) if client else _for_forms(visit)),
        client=client,
        state=query.state,
        queries=queries,
        next=next,
    )


async def show_upload(visit: Visit, path: UploadPath) -> View:
    found = await uploads.waiting(visit.database, path.id)
    if not found:
        raise NotFound("such file any more. It was queued, read again or discarded")
    reading = found[0].reading
    return View(
        "bulk_upload.html",
        **await _for_forms(visit),
        id=path.id,
        reading=reading,
        notes=list(map(_for_the_page, reading.notes)),
    )


async def upload_queries(visit: Visit, form: NewFile) -> Done:
    choices = Choices(form.client, form.region, form.again, form.sheet, form.encoding)
    with _reading(choices):
        id = await uploads.keep(visit.database, form.file.name, form.file.content, choices)
    return Done("", url("/bulk/uploads", id))


async def read_upload_again(visit: Visit, path: UploadPath, form: Choices) -> Done:
    with _reading(form):
        id = await uploads.read_again(visit.database, path.id, form)
    return Done("Read again. Nothing is queued yet.", url("/bulk/uploads", id))


async def queue_upload(visit: Visit, path: UploadPath) -> Done:
    with _reading(Choices()):
        count = await uploads.queue(visit.database, path.id)
    return Done(f"Queued {counted(count, 'query', 'queries')}.", url("/bulk"))


async def discard_upload(visit: Visit, path: UploadPath) -> Done:
    discarded = await uploads.discard(visit.database, path.id)
    return Done("Discarded. Nothing was queued." if discarded else uploads.GONE, url("/bulk"))


async def retry_failures(visit: Visit, form: Retry) -> Done:
    count = await visit.once(int, lambda within: retry_cause(within, form.client, form.cause, form.queries))
    return Done(f"Queued {counted(count, 'query', 'queries')} again.")


async def cancel_queries(visit: Visit, form: OfClient) -> Done:
    count = await backlog.cancel(visit.database, form.client)
    return Done(f"Cancelled {counted(count, 'query', 'queries')}. Running ones finish: they are paid for.")


async def _standing(visit: Visit, client: str | None) -> dict[str, object]:
    database, settings = visit.database, visit.settings
    return await _for_forms(visit, client) | {
        "progress": await read_progress(database, client),
        "days": RECENT_DAYS,
        "failures": await read_failures(database, client),
        "controls": await read_controls(database, settings),
        "provider": await read_gate(database, settings),
    }


async def _for_forms(visit: Visit, client: str | None = None) -> dict[str, object]:
    cost = await read_query_cost(visit.database, visit.settings)

    def cost_of(queries: int) -> tuple[str, str]:
        """The calls, and the money if a call has a price."""
        calls, price = sorted({queries * cost.fewest_calls, queries * cost.most_calls}), cost.price
        money = price and " to ".join(estimated_amount(price, n) for n in calls) + f" {price.currency}"
        return " to ".join(f"{n:,}" for n in calls), money or ""

    return {"clients": await client_options(visit, client), "cost_of": cost_of, "paid": bool(cost.most_calls)}


@contextmanager
def _reading(choices: Choices) -> Iterator[None]:
    with about("region"):
        given_country(choices.region or "")
    with about("file"):
        try:
            yield
        except BadInput as problem:
            raise BadInput(*(_for_the_page(str(cause)) for cause in problem.args)) from None


def _for_the_page(text: str) -> str:
    for option, field in _OPTIONS_AS_FIELDS.items():
        text = text.replace(option, field)
    return text


ROUTES = [
    Page("/bulk", show_bulk),
    Page("/bulk/queries", show_queries),
    Page("/bulk/uploads/{id}", show_upload),
    Action("/bulk/uploads", upload_queries, max_body=BODY_WITH_FILE, seconds=_READING_SECONDS),
    Action("/bulk/uploads/{id}/read", read_upload_again, seconds=_READING_SECONDS),
    Action("/bulk/uploads/{id}/queue", queue_upload, seconds=_READING_SECONDS),
    Action("/bulk/uploads/{id}/discard", discard_upload),
    Action("/bulk/retry", retry_failures),
    Action("/bulk/cancel", cancel_queries),
]
