"""Runs ``leadline order``: confirm, search, write the file, then enter it as delivered."""

import shlex
import sys
from itertools import count
from pathlib import Path

import trio
import typer
from attrs import evolve, frozen
from rich.progress import BarColumn, TextColumn, TimeElapsedColumn

from config.settings import Settings
from daemon.cli.out_file import check_out, out_file
from daemon.cli.reporting import answer, counted, progress_bar
from daemon.cli.running import EXIT_UNAVAILABLE, fail
from daemon.signals import Stop, stop_on_signals
from daemon.startup import prepared_database
from nursery_tasks.chat.conversation import territory_refusal
from nursery_tasks.chat.notices import OrderNotices, sum_of
from nursery_tasks.chat.texts import Texts
from nursery_tasks.database.listener import Listener
from nursery_tasks.database.pool import Database, patiently
from nursery_tasks.emails.cache import CachedReader
from nursery_tasks.files.formats import Column
from nursery_tasks.orders import records, shell
from nursery_tasks.orders.lead_file import write_order
from nursery_tasks.orders.order import Ending, Progress, Receipt, Verdict
from nursery_tasks.orders.request import Request, file_name
from nursery_tasks.orders.search.order_search import OrderSearch, make_plan
from nursery_tasks.places.postcodes import Territory
from nursery_tasks.places.sources.gate import Gate
from nursery_tasks.places.sources.source import open_source
from nursery_tasks.runtime.nurseries import open_helpers

_SAY = Texts("en")
_EXIT_CODES = {Ending.PROVIDER: EXIT_UNAVAILABLE, Ending.DEADLINE: EXIT_UNAVAILABLE, Ending.CRASHED: 1}


@frozen
class OrderOptions:
    request: Request | None  # None: go on with the last one
    client: str | None
    count: int | None
    columns: tuple[Column, ...]
    out: Path | None
    force: bool
    dry_run: bool
    yes: bool
    as_json: bool


async def run_order(options: OrderOptions, settings: Settings) -> int:
    """Return the exit code."""
    async with prepared_database(settings) as database:
        request, after = await _settle_request(database, options)
        path = options.out or _free_name(request)
        request = evolve(request, format=check_out(path, force=options.force))
        listener = Listener(database)
        gate = Gate(open_source(settings, database), database, listener, settings)
        plan, _ = await make_plan(database, request, options.client, gate.source, settings.country)
        if not (searches := plan.searches_left()):
            fail(f"None of the postcodes of {options.client!r} can be searched for.")
        most = 0 if gate.source.local else settings.order_max_calls
        cost = f"at most {counted(most, 'provider call')}" if most else "free, from the imported places"
        proposal = (
            f"{'More of' if after else 'Order'}: {_SAY.request(request)}. "
            + ("" if after else f"It begins with {counted(searches, 'search', 'searches')}. ")
            + f"Cost: {cost}. File: {path}"
        )
        if options.dry_run:
            value = {
                "order": _SAY.request(request),
                "first_searches": searches,
                "max_calls": most,
                "file": path,
            }
            answer(options.as_json, value, [proposal])
            return 0
        if most and not options.yes:
            if not sys.stdin.isatty():
                fail(f"{proposal}\nAdd --yes to run it.")
            typer.confirm(f"{proposal}\nRun it?", default=True, abort=True, err=True)

        await gate.refresh()
        reader = CachedReader(database, settings) if settings.find_emails else None
        try:
            order = await database.transaction(shell.begin, request, options.client, after)
            search = OrderSearch(order, Progress(), database, gate, reader, settings, outwaits_refusals=False)
            async with stop_on_signals() as stop, open_helpers() as helpers:
                helpers.start_soon(listener.run)
                helpers.start_soon(gate.run)
                helpers.start_soon(_watch, search, stop)
                receipt = await search.run()
                if receipt.leads:
                    with out_file(path, force=options.force) as file:
                        await write_order(file, database, order, OrderNotices().about(order, receipt))
                lines = _report(receipt, options.client, path, gate.closed_because)
                await patiently(database.transaction, shell.finish, order, receipt, lines[0])
        except records.Superseded:
            fail("Another `leadline order` has taken this order over.", 1)
        await gate.source.aclose()
        if reader:
            await reader.aclose()
    value = {
        "order_id": order.id,
        "file": path if receipt.leads else None,
        "leads": receipt.leads,
        "seen": receipt.verdicts.total(),
        "verdicts": {str(verdict): number for verdict, number in receipt.verdicts.items()},
        "calls": receipt.calls,
        "ending": receipt.ending,
        "crowded_spots": receipt.crowded,
    }
    answer(options.as_json, value, lines)
    return _EXIT_CODES.get(receipt.ending, 0)


async def _settle_request(database: Database, options: OrderOptions) -> tuple[Request, int | None]:
    request, after = options.request, None
    if request is None:
        if (last := await shell.last_order(database, options.client)) is None:
            fail("There is no earlier order to go on from. Give the same --client as then.")
        after, request = last
    if options.client is not None:
        if (row := await database.fetchrow(records.SQL["territory"], options.client)) is None:
            fail(f"There is no client {options.client!r}. `leadline clients list` shows them.")
        if not (territory := Territory(row[0] or [])):
            fail(f"The client {options.client!r} has no postcodes.")
        if refusal := territory_refusal(request, territory, _SAY):
            fail(refusal)
    return evolve(
        request, count=options.count or request.count, columns=options.columns or request.columns
    ), after


def _free_name(request: Request) -> Path:
    plain = Path(file_name(request))
    names = (plain.with_stem(f"{plain.stem}-{number}") if number > 1 else plain for number in count(1))
    return next(name for name in names if not name.exists())


async def _watch(search: OrderSearch, stop: Stop) -> None:
    """Draws the bar, and passes on Ctrl+C."""
    columns = (BarColumn(), TextColumn("{task.description}"), TimeElapsedColumn())
    with progress_bar(*columns, auto_refresh=False) as bar:
        task = bar.add_task("")
        while not stop.requested.is_set():
            now = search.progress
            said = f"{now.searches} of about {now.planned} searches, {now.calls} calls, {now.leads:,} leads"
            bar.update(task, completed=now.searches, total=now.planned, description=said, refresh=True)
            with trio.move_on_after(0.2):
                await stop.requested.wait()
    search.stop()


def _report(receipt: Receipt, client: str | None, path: Path, pause: str | None) -> list[str]:
    more = ["leadline", "order", "--more", *(["--client", client] if client else [])]
    reason = "it reached its budget of calls" if receipt.ending is Ending.BUDGET else pause
    lines = [
        f"Wrote {counted(receipt.leads, 'lead')} to {path}."
        if receipt.leads
        else "No new leads, so no file.",
        receipt.verdicts.total() and sum_of(receipt, _SAY),
        receipt.calls and f"Provider calls: {receipt.calls}.",
        receipt.gap and receipt.gap.text,
        receipt.nearby_postcode and _SAY("nearby", postcode=receipt.nearby_postcode),
        not receipt.leads and receipt.verdicts[Verdict.SENT_BEFORE] and "--all includes those sent before.",
        receipt.crowded and _SAY("crowded", count=receipt.crowded),
        receipt.partial and f"The list is partial: {reason or _SAY(f'reason_{receipt.ending}')}.",
        receipt.has_more and f"To carry on: {shlex.join(more)}",
    ]
    return [line for line in lines if isinstance(line, str)]
