"""An order's record in Postgres. The functions that take a connection are transactions."""

from collections import Counter

import cattrs
from attrs import frozen

from nursery_tasks.database.pool import Connection
from nursery_tasks.database.statements import load_statements
from nursery_tasks.orders.order import Ending, Notices, Order, Receipt
from nursery_tasks.orders.plan import Step
from nursery_tasks.orders.request import Request
from nursery_tasks.orders.verdicts import Verdict, place_key
from nursery_tasks.places.place import Place
from nursery_tasks.send_pump.outbox import enqueue, store_file
from nursery_tasks.send_pump.pacing import Priority
from nursery_tasks.whatsapp.gateway import Document

SQL = load_statements(__file__)


class Superseded(Exception):
    """Another run has the order now, or it has ended."""


@frozen
class Progress:
    plan: list[Step] | None  # None before the first search
    calls: int
    seconds_run: float


@frozen
class Begun:
    order: Order
    progress: Progress
    stop_requested: bool


async def mark_waiting(connection: Connection, order_id: int, resumed: bool, notices: Notices) -> None:
    row = await connection.fetchrow(SQL["mark_waiting"], order_id, resumed)
    if row and row["was"] == "accepted":
        await enqueue(
            connection, row["instance"], row["chat"], notices.queued(row["language"]), Priority.REPLY
        )


async def begin(connection: Connection, order_id: int, notices: Notices) -> Begun | None:
    if (row := await connection.fetchrow(SQL["begin"], order_id)) is None:
        return None
    order = cattrs.structure(dict(row), Order)
    if order.run == 1 and (notice := notices.started(order)):
        await enqueue(connection, order.instance, order.chat, notice, Priority.OUTGOING)
    return Begun(order, cattrs.structure(dict(row), Progress), row["stop_requested"])


async def count_verdicts(connection: Connection, order_id: int) -> Counter[Verdict]:
    rows = await connection.fetch(SQL["verdicts"], order_id)
    return Counter({Verdict(row["verdict"]): row["count"] for row in rows})


async def save_page(
    connection: Connection, order: Order, progress: Progress, judged: list[tuple[Place, Verdict]]
) -> tuple[int, bool]:
    """Store a page with the plan that follows it. Return the leads so far, and whether to stop."""
    plan = cattrs.unstructure(progress.plan)
    stop: bool | None = await connection.fetchval(
        SQL["save_progress"], order.id, order.run, plan, progress.calls, progress.seconds_run
    )
    if stop is None:
        raise Superseded
    leads = (await count_verdicts(connection, order.id))[Verdict.NEW]
    distinct = list({place_key(place): (place, verdict) for place, verdict in judged}.items())
    keys, websites = [key for key, _ in distinct], [place.website for _, (place, _) in distinct]
    rows, websites_kept = [], set[str]()
    for known in await connection.fetch(SQL["recognise"], order.id, keys, websites):
        key, (place, verdict) = distinct[known["position"] - 1]
        if verdict is Verdict.NEW:
            verdict = _among_others(
                order.request,
                leads,
                known["was_sent"],
                known["is_repeat"] or known["website_key"] in websites_kept,
            )
        if verdict in (Verdict.NEW, Verdict.SPARE) and known["website_key"]:
            websites_kept.add(known["website_key"])
        leads += verdict is Verdict.NEW
        rows.append(
            {
                "place_key": key,
                "website_key": known["website_key"],
                "verdict": verdict,
                "place": cattrs.unstructure(place),
            }
        )
    await connection.execute(SQL["add_places"], order.id, rows)
    return leads, stop


def _among_others(request: Request, leads: int, was_sent: bool, is_repeat: bool) -> Verdict:
    if was_sent:
        return Verdict.SENT_BEFORE
    if is_repeat:
        return Verdict.REPEAT
    return Verdict.SPARE if request.count and leads >= request.count else Verdict.NEW


async def finish(
    connection: Connection, order: Order, receipt: Receipt, document: Document | None, notices: Notices
) -> None:
    """End the order, settle its charge, and queue its file or its apology."""
    stopped = receipt.ending is Ending.STOPPED
    broke = receipt.ending in (Ending.PROVIDER, Ending.DEADLINE, Ending.CRASHED)
    state = "stopped" if stopped else "failed" if broke and not document else "done"
    summary = notices.summary(order, receipt)
    if not await connection.fetchval(
        SQL["finish"], order.id, order.run, state, bool(document), summary, receipt.leads
    ):
        raise Superseded
    file_id = await store_file(connection, document) if document else None
    if file_id:
        await connection.execute(SQL["attach_file"], order.id, file_id)
    if stopped:
        await enqueue(connection, order.instance, order.chat, notices.stopped(order, receipt), Priority.REPLY)
    else:
        await enqueue(connection, order.instance, order.chat, summary, Priority.OUTGOING, file_id=file_id)
