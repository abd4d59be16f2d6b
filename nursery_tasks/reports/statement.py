"""What the agency sends a client for a period. It never reads the provider's cost."""

import io
from datetime import date
from decimal import Decimal

from attrs import frozen

from nursery_tasks.clients.profiles import read_profile
from nursery_tasks.database.pool import Connection
from nursery_tasks.database.statements import load_statements
from nursery_tasks.files.document import Document
from nursery_tasks.files.formats import Format
from nursery_tasks.files.spreadsheet import MEDIA_TYPES
from nursery_tasks.files.statement import Figure, write_statement
from nursery_tasks.places.sources import cost
from nursery_tasks.reports.period import Period

SQL = load_statements(__file__)

TITLES = ("Date", "Item", "Leads", "Price per lead", "Amount", "Currency", "Prepaid leads")
_NAMES_SHOWN = 3


@frozen
class Line:
    day: date
    kind: str
    order_id: int | None
    prepaid: bool
    price: Decimal | None
    currency: str
    note: str | None
    leads: int  # as in the entries: a charge is negative
    trades: list[str] | None = None  # of its order
    places: list[str] | None = None

    @property
    def amount(self) -> cost.Cost:
        return {} if self.price is None else {self.currency: cost.EXACT.multiply(self.price, -self.leads)}


@frozen
class Statement:
    client: str
    period: Period
    opening: int | None  # the balance; None for a client without credit
    lines: list[Line]


async def read_statement(connection: Connection, period: Period, client: str, currency: str) -> Statement:
    """*currency* is that of a price which has none."""
    since, until = period.bounds
    rows = await connection.fetch(
        SQL["lines"] + " ORDER BY 1, min(entries.id)", client, since, until, period.zone, currency
    )
    return Statement(
        (await read_profile(connection, client)).name or client,
        period,
        await connection.fetchval(SQL["opening"], client, since, until),
        [Line(**row) for row in rows],
    )


async def read_excerpt(
    connection: Connection, period: Period, client: str, currency: str, skip: int, limit: int
) -> tuple[list[list[Figure]], list[list[Figure]]]:
    """Of ``rows_of``: the totals, and some lines, the newest first. It is quick however many there are."""
    since, until = period.bounds
    terms = client, since, until, period.zone, currency
    opening = await connection.fetchval(SQL["opening"], client, since, until)
    sums = [Line(**row) for row in await connection.fetch(SQL["sums"], *terms)]
    _title, *rows = rows_of(Statement(client, period, opening, sums))
    some = await connection.fetch(
        SQL["lines"] + " ORDER BY 1 DESC, min(entries.id) DESC OFFSET $6 LIMIT $7", *terms, skip, limit
    )
    return [row for row in rows if row[0] is None], [_row(Line(**row)) for row in some]


def rows_of(statement: Statement) -> list[list[Figure]]:
    """Under ``TITLES``. The last column is each line's change to the balance."""
    lines, opening = statement.lines, statement.opening
    billed = [line for line in lines if line.kind != "credit"]
    unpriced = -sum(line.leads for line in billed if line.price is None)
    rows: list[list[Figure]] = [[None, f"Statement for {statement.client}, {statement.period}"]]
    if opening is not None:
        rows.append([None, "Balance at the start", None, None, None, None, opening])
    rows += map(_row, lines)
    rows.append([None, "Billable leads", -sum(line.leads for line in billed)])
    if unpriced:
        rows.append([None, "Of these, without a price", unpriced])
    totals = {"Total": billed}
    if any(line.prepaid for line in billed):
        totals["Covered by prepaid leads"] = [line for line in billed if line.prepaid]
        totals["Left to pay"] = [line for line in billed if not line.prepaid]
    currencies = sorted({line.currency for line in billed if line.price is not None})
    for label, some in totals.items():
        sums = cost.total(*(line.amount for line in some))
        rows += [[None, label, None, None, _plain(sums.get(one, Decimal(0))), one] for one in currencies]
    if opening is not None:
        closing = opening + sum(line.leads for line in lines if line.prepaid)
        rows.append([None, "Balance at the end", None, None, None, None, closing])
    return [row + [None] * (len(TITLES) - len(row)) for row in rows]


def statement_document(statement: Statement, stem: str, format: Format) -> Document:
    """Blocks."""
    write_statement(file := io.BytesIO(), TITLES, rows_of(statement), format)
    return Document(f"{stem}.{format}", MEDIA_TYPES[format], file.getvalue())


def _some(names: list[str]) -> str:
    rest = len(names) - _NAMES_SHOWN
    return ", ".join(names[:_NAMES_SHOWN]) + (f" and {rest:,} more" if rest > 0 else "")


def _row(line: Line) -> list[Figure]:
    day, change = line.day.isoformat(), line.leads if line.prepaid else None
    if line.kind == "credit":
        item = ("Top-up" if line.leads > 0 else "Correction") + (f": {line.note}" if line.note else "")
        return [day, item, None, None, None, None, change]
    item = f"Order {line.order_id}" if line.order_id else "Bulk searches"
    if line.kind == "refund":
        item += ", not delivered"
    if line.trades:
        item += f": {_some(line.trades)}" + (f" in {_some(line.places)}" if line.places else "")
    if line.price is None:
        return [day, item, -line.leads, None, None, None, change]
    return [
        day,
        item,
        -line.leads,
        _plain(line.price),
        _plain(line.amount[line.currency]),
        line.currency,
        change,
    ]


def _plain(amount: Decimal) -> Decimal:
    return Decimal(cost.amount_text(amount))
