"""What an order saw and where it searched, for the operator. Both are kept for 30 days."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence

import cattrs
import trio
from attrs import frozen

from config.settings import Settings
from nursery_tasks.database.pool import Connection, Database
from nursery_tasks.database.statements import load_statements
from nursery_tasks.orders.order import Verdict
from nursery_tasks.orders.search.locating import locate_order
from nursery_tasks.orders.search.pages import count_verdicts, read_pages
from nursery_tasks.orders.search.plan import Plan
from nursery_tasks.orders.search.share import Searched
from nursery_tasks.orders.search.steps import Page
from nursery_tasks.orders.search.verdicts import failed_filter
from nursery_tasks.places.place import Place
from nursery_tasks.places.sources.registry import page_size, source_traits
from nursery_tasks.reports.orders import ListedOrder

SQL = load_statements(__file__)

_PAGES_PER_READ = 100

Point = tuple[float, float, str]  # latitude, longitude, and "order/position"


@frozen
class Seen:
    position: int
    verdict: Verdict
    place: Place
    reason: str | None  # where there is more to say than the verdict


async def verdicts_of(connection: Connection, order: ListedOrder) -> Counter[Verdict]:
    """One that was cancelled or crashed has an empty receipt, but keeps what it had found."""
    return (order.receipt and order.receipt.verdicts) or await count_verdicts(connection, order.id)


async def list_seen(
    connection: Connection, order: ListedOrder, after: int, at_most: int, verdict: Verdict | None, words: str
) -> list[Seen]:
    """In the order in which they were found. *words* may also be a part of a phone number."""
    is_phone = re.fullmatch(r"[0-9+(). -]+", words)
    digits = re.sub(r"\D", "", words).lstrip("0") if is_phone else ""
    rows = await connection.fetch(
        SQL["page"], order.id, after, verdict, words or None, digits or None, at_most
    )
    seen = []
    for position, stored, listed, joined_to in rows:
        place = cattrs.structure(listed, Place)
        is_filtered = stored in (Verdict.FILTERED, Verdict.OTHER_TRADE)
        reason = failed_filter(place, order.request.filters) if is_filtered else None
        seen.append(Seen(position, Verdict(stored), place, f"joined to {joined_to}" if joined_to else reason))
    return seen


async def read_points(
    connection: Connection, order_ids: Sequence[int], verdicts: Collection[Verdict], at_most: int
) -> dict[Verdict, list[Point]]:
    rows = await connection.fetch(SQL["points"], order_ids, list(verdicts), at_most)
    return {Verdict(verdict): list(zip(*columns, strict=True)) for verdict, *columns in rows}


async def read_ground(database: Database, order: ListedOrder, settings: Settings) -> list[Searched]:
    """By replaying its pages, as a restart does. An order that another has gone on from has none."""
    areas, _ = await locate_order(database, order.request, order.client, settings.country)
    # The source may have been changed since. The free one lists everything, makes no call and has no age.
    receipt = order.receipt if order.receipt and order.receipt.verdicts else None
    exhaustive = (
        not receipt.calls and receipt.data_age is None if receipt else source_traits(settings).exhaustive
    )
    plan = await trio.to_thread.run_sync(
        Plan, order.request.trades, areas, page_size(settings), exhaustive, order.client is not None
    )

    def record(pages: Iterable[Page]) -> int:
        for page in (built := list(pages)):
            plan.record(page)
        return len(built)

    done = 0
    while count := await trio.to_thread.run_sync(
        record, await read_pages(database, order.id, done, _PAGES_PER_READ)
    ):
        done += count
    return await trio.to_thread.run_sync(plan.ground)
