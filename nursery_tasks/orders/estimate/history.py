"""What stored orders can tell an estimate."""

from collections.abc import Sequence
from decimal import Decimal

import cattrs
import trio

from nursery_tasks.database.pool import Database, Row
from nursery_tasks.database.statements import load_statements
from nursery_tasks.orders.estimate.businesses import Count, Subject
from nursery_tasks.orders.estimate.estimate import PastOrder
from nursery_tasks.orders.order import CHAT, Ending, Receipt, Verdict
from nursery_tasks.orders.request import Request, request_of
from nursery_tasks.orders.search.cache_preview import Held
from nursery_tasks.places.area import Area
from nursery_tasks.places.sources.cost import DOLLARS, Price

SQL = load_statements(__file__)

_ORDERS = 40


async def read_past(
    database: Database, request: Request, areas: Sequence[Area], client_tag: str | None, credit: str
) -> tuple[list[PastOrder], Price | None]:
    """Also what a call has cost on average, where that was in dollars alone."""
    rows = await database.fetch(SQL["past"], _ORDERS, credit, request.trades, client_tag, CHAT)
    territory = areas if request.whole_territory else ()
    past = await trio.to_thread.run_sync(lambda: [_past_order(row, territory) for row in rows])
    paid = [
        row for row in rows if row["calls"] and row["cost"].keys() == {DOLLARS} and row["receipt"]["source"]
    ]
    dollars = sum((Decimal(row["cost"][DOLLARS]) for row in paid), Decimal(0))
    price = Price(round(dollars / sum(row["calls"] for row in paid), 6), DOLLARS) if paid else None
    return [one for one in past if one], price


async def read_carried_over(database: Database, order_id: int) -> Held:
    (row,) = await database.fetch(SQL["carried_over"], order_id)
    return Held(**row)


def _past_order(row: Row, territory: Sequence[Area]) -> PastOrder | None:
    request, receipt = request_of(row["request"]), cattrs.structure(row["receipt"], Receipt)
    if not request.trades or not (areas := request.areas or territory):
        return None
    subject = Subject.of(request.trades, areas)
    seen = receipt.verdicts.total() - receipt.verdicts[Verdict.OUTSIDE] - receipt.verdicts[Verdict.OTHER_TOWN]
    if (
        not row["is_first"]
        or receipt.crowded
        or receipt.lacking
        or receipt.ending not in (Ending.COMPLETE, Ending.BUDGET)
    ):
        return PastOrder(subject, had=row["had"])
    whole = receipt.ending is Ending.COMPLETE
    count = Count(subject, seen * row["planned"] / row["searches"], exact=whole)
    return PastOrder(subject, count, row["calls"] if whole and not receipt.reused else None, row["had"])
