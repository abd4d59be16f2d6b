"""What an event says. It is written out at each attempt, from the order, the book or the run."""

from datetime import UTC, datetime, timedelta

import cattrs
import orjson
from attrs import asdict, evolve, frozen

from config.settings import Settings
from nursery_tasks.database.pool import Database, Row
from nursery_tasks.ledger import lead
from nursery_tasks.ledger.lead import Lead, book_leads, lead_from
from nursery_tasks.orders.refusals import Refusal
from nursery_tasks.places.place import Place
from nursery_tasks.reports.orders import find_order
from nursery_tasks.schedules.registry import SkippedRun, find_skipped_run
from nursery_tasks.schedules.schedule import reason_text
from nursery_tasks.webhooks.options import EventType

TEST = "webhook.test"
WAIT_FOR_SITES = timedelta(minutes=10)

_LEADS = lead.SQL["entries"] + "WHERE client_tag = $1 AND id = ANY ($2::bigint[]) ORDER BY id"
_SAMPLE = Place(
    "Example Dental",
    place_id="example",
    types=("Dentist",),
    address="1 Example St, Boulder, CO 80302",
    city="Boulder",
    postcode="80302",
    country="US",
    phone="+13035550100",
    website="https://dental.example",
    rating=4.8,
    review_count=120,
    latitude=40.0176,
    longitude=-105.2797,
    emails=("hello@dental.example",),
)


class SitesUnread(Exception):
    """Its leads would go out without e-mail addresses that are about to be found."""


@frozen
class Event:
    id: int
    message_id: str
    type: str
    client: str | None
    order_id: int | None
    lead_ids: list[int] | None
    flat: bool
    balance: int | None
    created_at: datetime
    age: timedelta
    attempts: int


@frozen
class EndedOrder:
    """For the client's eyes, so it has no costs and names no person."""

    id: int
    status: str
    origin: str
    schedule_id: int | None
    trades: list[str]
    areas: list[str]
    leads: int
    complete: bool
    ending: str | None
    summary: str | None
    created_at: datetime
    finished_at: datetime | None


async def body_of(event: Event, database: Database, settings: Settings) -> bytes | None:
    """None if all its leads have left the book, or its run is gone. Raises ``SitesUnread``."""
    data: dict[str, object]
    if event.lead_ids is not None:
        rows = await database.fetch_by_index(_LEADS, event.client, event.lead_ids)
        if not rows:
            return None
        leads = await book_leads(database, event.client, rows, settings.country)
        if settings.find_emails and event.age < WAIT_FOR_SITES and any(map(_is_unread, rows, leads)):
            raise SitesUnread
        data = _of_leads(leads, event.flat)
    elif event.order_id is not None:
        data = asdict(await _ended_order(database, event.order_id))
    elif event.type == EventType.SCHEDULE_SKIPPED:
        if (run := await find_skipped_run(database, event.client, event.created_at)) is None:
            return None
        data = _of_run(run)
    else:
        data = {"balance": event.balance}
    return _body(event.type, event.created_at, {"client": event.client} | data)


def sample_body(kind: str, client: str | None, flat: bool) -> bytes:
    """With the fields of a real one, which Zapier and its like learn from the first that they get."""
    now, data = datetime.now(UTC), dict[str, object]()
    if kind == EventType.LEADS_ADDED:
        data = _of_leads([lead_from(_SAMPLE, order_id=0, given_at=now)], flat)
    elif kind == EventType.BALANCE_LOW:
        data = {"balance": 50}
    elif kind == EventType.SCHEDULE_SKIPPED:
        data = _of_run(SkippedRun(0, now, Refusal.NO_CREDIT))
    elif kind != TEST:
        order = EndedOrder(
            0, "done", "api", None, ["dentists"], ["80302"], 1, True, "complete", "A test.", now, now
        )
        if kind == EventType.ORDER_FAILED:
            order = evolve(order, status="failed", leads=0, complete=False, ending="provider")
        data = asdict(order)
    return _body(kind, now, {"client": client, "test": True} | data)


def _is_unread(entry: Row, found: Lead) -> bool:
    return entry["route"] == "bulk" and found.website is not None and entry["reading"] is None


def _of_leads(leads: list[Lead], flat: bool) -> dict[str, object]:
    if flat:
        return asdict(leads[0])
    return {"order_id": leads[0].order_id, "leads": cattrs.unstructure(leads)}


def _of_run(run: SkippedRun) -> dict[str, object]:
    return asdict(run) | {"summary": f"The run was skipped: {reason_text(run.skipped)}."}


async def _ended_order(database: Database, order_id: int) -> EndedOrder:
    order = await find_order(database, order_id)
    return EndedOrder(
        order.id,
        "cancelled" if order.state == "stopped" else order.state,
        order.origin,
        order.schedule_id,
        list(order.request.trades),
        [area.label for area in order.request.areas],
        order.leads or 0,
        order.receipt is not None and order.receipt.complete,
        order.ending,
        order.summary,
        order.created_at,
        order.finished_at,
    )


def _body(kind: str, at: datetime, data: dict[str, object]) -> bytes:
    return orjson.dumps({"type": kind, "timestamp": at, "data": data}, option=orjson.OPT_UTC_Z)
