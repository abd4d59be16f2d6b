"""An order's record in Postgres. The functions that take a connection are transactions."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import cattrs
from attrs import frozen

from nursery_tasks.database.pool import Connection
from nursery_tasks.database.statements import load_statements
from nursery_tasks.files.document import Document, store_file
from nursery_tasks.ledger.suppression import Standing, screen
from nursery_tasks.orders.order import Ending, Notices, Order, Progress, Receipt, Verdict
from nursery_tasks.orders.search.plan import Page, Step
from nursery_tasks.orders.search.verdicts import place_key
from nursery_tasks.places.cover import Box, Dot
from nursery_tasks.places.place import Place
from nursery_tasks.send_pump.outbox import enqueue
from nursery_tasks.send_pump.pacing import Priority

SQL = load_statements(__file__)

LEADS_PER_READ = 1000

cattrs.register_unstructure_hook(Box, list)

Judged = list[tuple[Place, Verdict]]


class Superseded(Exception):
    """Another run has the order now, or it has ended."""


@frozen
class JudgedPage:
    number: int
    page: Page
    judged: Judged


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


async def read_pages(connection: Connection, order_id: int) -> Iterator[Page]:
    """They are built as they are consumed, so that a thread can do it."""
    rows = await connection.fetch(SQL["pages"], order_id)
    return (Page(cattrs.structure(step, Step), tuple(Dot(*dot) for dot in dots)) for step, dots in rows)


async def save(
    connection: Connection, order: Order, progress: Progress, pages: list[JudgedPage]
) -> tuple[int, bool]:
    """Return the leads so far, and whether to stop."""
    stop: bool | None = await connection.fetchval(
        SQL["save_progress"],
        order.id,
        order.run,
        progress.calls,
        progress.seconds_run,
        progress.searches,
        progress.planned,
    )
    if stop is None:
        raise Superseded
    leads: int = await connection.fetchval(SQL["count_leads"], order.id)
    for judged in pages:
        step, dots = cattrs.unstructure(judged.page.step), [list(dot) for dot in judged.page.dots]
        await connection.execute(SQL["add_page"], order.id, judged.number, step, dots)
        leads = await _add_places(connection, order, judged.judged, leads)
    return leads, stop


async def _add_places(connection: Connection, order: Order, judged: Judged, leads: int) -> int:
    distinct = {place_key(place): (place, verdict) for place, verdict in judged}
    rows, websites_kept, count = [], set[str](), order.request.count
    for place, known, standing in await _recognise(
        connection, order, [place for place, _ in distinct.values()]
    ):
        if known["seen"] or standing is Standing.FORGOTTEN:
            continue
        key, website = place_key(place), known["website_key"]
        if (verdict := distinct[key][1]) is Verdict.NEW:
            if withheld := _withheld(known, standing):
                verdict = withheld
            elif known["is_repeat"] or website in websites_kept:
                verdict = Verdict.REPEAT
            elif count and leads >= count:
                verdict = Verdict.SPARE
        if verdict in (Verdict.NEW, Verdict.SPARE) and website:
            websites_kept.add(website)
        leads += verdict is Verdict.NEW
        rows.append(
            {"place_key": key, "website_key": website, "verdict": verdict, "place": cattrs.unstructure(place)}
        )
    await connection.execute(SQL["add_places"], order.id, rows)
    return leads


async def recheck_leads(connection: Connection, order: Order) -> None:
    """A list may have been imported, or another order's file sent, since a lead was found.

    Spare leads move up in place of those withheld, and are checked in their turn.
    """
    after = 0
    while rows := await connection.fetch(SQL["leads"], order.id, after, LEADS_PER_READ):
        after = rows[-1]["position"]
        places = [cattrs.structure(row["place"], Place) for row in rows]
        changed = {
            place_key(place): verdict
            for place, known, standing in await _recognise(connection, order, places)
            if (verdict := _withheld(known, standing))
        }
        if changed:
            await connection.execute(SQL["withhold"], order.id, list(changed), list(changed.values()))
            await connection.execute(SQL["promote_spares"], order.id, len(changed))


async def _recognise(
    connection: Connection, order: Order, places: list[Place]
) -> list[tuple[Place, Any, Standing | None]]:
    keys, websites = [place_key(place) for place in places], [place.website for place in places]
    known = await connection.fetch(SQL["recognise"], order.id, keys, websites, order.request.include_sent)
    standings = await screen(connection, order.account_id, order.client_tag, places)
    return list(zip(places, known, standings, strict=True))


def _withheld(known: Any, standing: Standing | None) -> Verdict | None:
    return Verdict.SUPPRESSED if standing else Verdict.SENT_BEFORE if known["was_sent"] else None


async def close(connection: Connection, order: Order, receipt: Receipt, summary: str) -> None:
    """End the order, settle its charge, and enter its leads in the ledger."""
    broke = receipt.ending in (Ending.PROVIDER, Ending.DEADLINE, Ending.CRASHED)
    state = (
        "stopped" if receipt.ending is Ending.STOPPED else "failed" if broke and not receipt.leads else "done"
    )
    if not await connection.fetchval(
        SQL["finish"], order.id, order.run, state, receipt.ending, summary, receipt.leads
    ):
        raise Superseded
    if receipt.leads:
        await connection.execute(SQL["enter_in_ledger"], order.id)


async def finish(
    connection: Connection, order: Order, receipt: Receipt, document: Document | None, notices: Notices
) -> None:
    """Close the order, and queue its file or its apology."""
    summary = notices.summary(order, receipt)
    await close(connection, order, receipt, summary)
    file_id = await store_file(connection, document) if document else None
    if file_id:
        await connection.execute(SQL["attach_file"], order.id, file_id)
    if receipt.ending is Ending.STOPPED:
        await enqueue(connection, order.instance, order.chat, notices.stopped(order, receipt), Priority.REPLY)
    else:
        await enqueue(connection, order.instance, order.chat, summary, Priority.OUTGOING, file_id=file_id)
