"""A client's prepaid leads, and its statement."""

from datetime import date, datetime, timedelta
from typing import Annotated
from zoneinfo import ZoneInfo

import trio
from attrs import frozen
from msgspec import Meta

from daemon.web.console.clients.tab import ClientPath, Number, find_client
from daemon.web.console.forms import about
from daemon.web.console.pages import ROWS, Action, Done, Page, View, Visit, paged
from nursery_tasks.clients.credit import MAX_NOTE, Credited, add_credit, read_amount
from nursery_tasks.files.document import Document
from nursery_tasks.files.formats import Format
from nursery_tasks.ledger import book
from nursery_tasks.reports.period import Period
from nursery_tasks.reports.statement import read_excerpt, read_statement, statement_document


@frozen
class Month:
    month: Annotated[str, Meta(pattern=r"^2[0-9]{3}-(0[1-9]|1[0-2])$")] | None = None
    after: Number = 0
    file: Format | None = None


@frozen
class Credit:
    leads: str
    note: Annotated[str, Meta(max_length=MAX_NOTE)] = ""


async def show_balance(visit: Visit, path: ClientPath, query: Month) -> View | Document:
    settings, database = visit.settings, visit.database
    client = await find_client(visit, path)
    now = datetime.now(ZoneInfo(settings.time_zone)).date().replace(day=1)
    month = date.fromisoformat(f"{query.month}-01") if query.month else now
    terms = Period.month_of(month, settings.time_zone), client.tag, settings.currency
    if query.file:
        # The daemon refunds in its own time, but an invoice must not be ahead of that.
        await database.transaction(book.settle, client.tag)
        found, stem = await read_statement(database, *terms), f"{client.tag}-statement-{month:%Y-%m}"
        return await trio.to_thread.run_sync(statement_document, found, stem, query.file)
    totals, some = await read_excerpt(database, *terms, query.after, ROWS + 1)
    lines, next = paged(dict(enumerate(some, query.after + 1)))
    return client.view(
        "balance",
        month=month,
        earlier=month - timedelta(days=1),
        later=month + timedelta(days=31) if month < now else None,
        totals=totals,
        lines=lines,
        next=next,
    )


async def credit(visit: Visit, path: ClientPath, form: Credit) -> Done:
    with about("leads"):
        leads = read_amount(form.leads)
        credited = await visit.once(
            Credited, lambda connection: add_credit(connection, path.tag, leads, form.note)
        )
    return Done(str(credited))


ROUTES = [Page("/clients/{tag}/balance", show_balance), Action("/clients/{tag}/credit", credit)]
