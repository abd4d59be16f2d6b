"""``leadline orders``: every order, wherever it came from."""

from pathlib import Path
from typing import Annotated

import typer
from attrs import asdict, evolve

from daemon.cli.audit import audited
from daemon.cli.dates import FirstDay, LastDay, Month, read_period, time_text
from daemon.cli.list_file import files_text, fit_json, fit_lines, write_document
from daemon.cli.out_file import Force, LayoutOption, OptionalOut, check_out, choose_layout
from daemon.cli.reporting import aligned, answer
from daemon.cli.running import JsonCommand, fail, in_transaction, read_settings, with_database
from nursery_tasks.chat.notifiers import notifiers
from nursery_tasks.chat.order_lists import check_file, document_of
from nursery_tasks.chat.texts import Texts
from nursery_tasks.clients.registry import known_tag_if_given
from nursery_tasks.database.pool import Connection
from nursery_tasks.files.formats import Format
from nursery_tasks.orders.lifecycle import stop_order
from nursery_tasks.orders.request import file_name, in_layout
from nursery_tasks.orders.search.pages import count_leads
from nursery_tasks.places.sources.cost import cost_json, cost_text
from nursery_tasks.reports.orders import ListedOrder, OriginKind, Selection, State, find_order, list_orders
from nursery_tasks.runtime.bad_input import BadInput
from nursery_tasks.runtime.text import counted, one_line
from nursery_tasks.whatsapp import ids

app = typer.Typer(name="orders", help="Orders, wherever they came from.", no_args_is_help=True)

Number = Annotated[int, typer.Argument(metavar="NUMBER", min=1, max=10**18, help="The order's number.")]


@app.command("list", cls=JsonCommand)
def list_(
    client: Annotated[str | None, typer.Option(metavar="TAG", help="Only this client's.")] = None,
    person: Annotated[str | None, typer.Option(metavar="PHONE", help="Only this person's.")] = None,
    state: Annotated[State | None, typer.Option(help="Only those in this state.")] = None,
    origin: Annotated[OriginKind | None, typer.Option(help="Only those placed there.")] = None,
    month: Month = None,
    first: FirstDay = None,
    last: LastDay = None,
    limit: Annotated[int, typer.Option(min=1, max=10_000, help="The most to show.")] = 30,
) -> None:
    """List orders, latest first."""
    settings = read_settings()
    since, before = read_period(month, first, last, settings.time_zone).bounds
    alias = None if person is None else ids.from_typed(person)
    if person is not None and alias is None:
        raise BadInput(f"--person takes a phone number with its country code, not {person!r}.")

    async def read(connection: Connection) -> list[ListedOrder]:
        selection = Selection(
            client=await known_tag_if_given(connection, client),
            aliases=list(ids.spellings([alias])) if alias else None,
            states=state.stored if state else None,
            origin=origin.value if origin else None,
            since=since,
            before=before,
        )
        return await list_orders(connection, selection, limit + 1)

    found = with_database(settings, read)
    orders, more = found[:limit], len(found) > limit
    lines = _table(orders) if orders else ["No orders."]
    lines += ["There are older ones. Raise --limit to see them."] * more
    answer({"orders": list(map(_json, orders)), "more": more}, lines)


@app.command(cls=JsonCommand)
def show(number: Number) -> None:
    """Show one order: what was asked, what it cost and what became of it."""
    order = with_database(read_settings(), find_order, number)
    facts = {
        f"Order {order.id}": Texts("en").request(order.request, full=True),
        "State": f"{order.state} ({order.ending})" if order.ending else order.state,
        "Client": order.client,
        "From": order.person or f"the {order.origin}",
        "Goes on from": order.continues and f"order {order.continues}",
        "Placed": time_text(order.created_at),
        "Ended": order.finished_at and time_text(order.finished_at),
        "Leads": None if order.leads is None else f"{order.leads:,}",
        "Provider calls": f"{order.calls:,}",
        "Cost": cost_text(order.cost),
        "File": order.leads and f"{order.file_name or 'no longer kept'}, {_delivery(order)}",
        "Summary": order.summary,
    }
    answer(_json(order), [f"{name}: {fact}" for name, fact in facts.items() if fact])


@app.command(cls=JsonCommand)
def file(number: Number, out: OptionalOut = None, layout: LayoutOption = None, force: Force = False) -> None:
    """Write a copy of an order's file. It is kept for 30 days."""
    settings = read_settings()
    order = with_database(settings, find_order, number)
    check_file(order, for_operator=True)
    request = order.request
    if layout in (None, request.layout):
        path = out or Path(order.file_name or file_name(request)).with_suffix(f".{request.format}")
        if check_out(path, force=force) != request.format:
            fail(f"The file of order {number} is a .{request.format}, so --out must end in that.")
    else:
        layout = choose_layout(layout, (), out)
        path = out or Path(file_name(in_layout(evolve(request, format=Format.XLSX), layout)))
    format = check_out(path, force=force)
    document = with_database(
        settings, lambda database: document_of(database, order, format, layout, for_operator=True)
    )
    write_document(path, document.content, fit := document.fit, force=force)
    left = with_database(settings, count_leads, number)
    lines = [f"Wrote {counted(fit.rows if fit else left, 'lead')} to {files_text(path, fit)}."]
    if (forgotten := (order.leads or 0) - left) > 0:
        lines.append(f"It leaves out {counted(forgotten, 'forgotten business', 'forgotten businesses')}.")
    lines += fit_lines(fit)
    lines += ["The list is partial."] * order.partial
    if not (order.sent or order.on_its_way):
        lines.append("It was never delivered, and a copy does not change that: its leads still count as new.")
    answer(_json(order) | {"file": path} | fit_json(path, fit), lines)


@app.command(cls=JsonCommand)
def cancel(number: Number) -> None:
    """Stop an order. A waiting one ends at once, and a running one keeps what it has found."""

    async def stop(connection: Connection) -> ListedOrder:
        stopped = await stop_order(connection, number, notifiers())
        order = await find_order(connection, number)
        if not stopped:
            raise BadInput(f"Order {number} has ended already: it is {order.state}.")
        return order

    order = in_transaction(read_settings(), audited(stop, number))
    outcome = "is cancelled" if order.finished_at else "is stopping, and keeps the leads that it has found"
    answer(_json(order), [f"Order {number} {outcome}."])


def _json(order: ListedOrder) -> dict[str, object]:
    plain = "state origin client ending leads partial calls continues summary file_name".split()
    times = {name: getattr(order, name) for name in ("created_at", "started_at", "finished_at")}
    verdicts = order.receipt.verdicts if order.receipt else {}
    return {
        "order_id": order.id,
        "order": Texts("en").request(order.request),
        **{name: getattr(order, name) for name in plain},
        "person": order.person and asdict(order.person),
        "cost": cost_json(order.cost),
        "verdicts": {str(verdict): count for verdict, count in verdicts.items()},
        "delivery": _delivery(order) if order.leads else None,
        **times,
    }


def _table(orders: list[ListedOrder]) -> list[str]:
    rows = [["Order", "Placed", "State", "Leads", "File", "Client", "From", "Request"]] + [
        [
            str(order.id),
            time_text(order.created_at),
            order.state,
            "-" if order.leads is None else f"{order.leads:,}" + " (partial)" * order.partial,
            _delivery(order) if order.leads else "-",
            one_line(order.client or "-", 40),
            str(order.person or order.origin),
            one_line(Texts("en").request(order.request), 80),
        ]
        for order in orders
    ]
    return aligned(rows)


def _delivery(order: ListedOrder) -> str:
    return "delivered" if order.sent else "sending" if order.on_its_way else "undelivered"
