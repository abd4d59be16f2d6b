"""Runs ``leadline order``: confirm, place the order, watch it, then write its file."""

import shlex
import sys
from itertools import count
from pathlib import Path

import trio
import typer
from attrs import asdict, evolve, frozen
from rich.progress import BarColumn, TextColumn, TimeElapsedColumn

from config.settings import Settings
from daemon.cli.list_file import files_text, fit_json, write_document
from daemon.cli.order_estimate import estimate_text
from daemon.cli.order_text import reading_json, refuse
from daemon.cli.out_file import check_out, choose_layout
from daemon.cli.reporting import answer, progress_bar
from daemon.cli.running import EXIT_UNAVAILABLE, fail
from daemon.signals import Stop, stop_on_signals
from daemon.startup import prepared_database
from nursery_tasks.chat.notifiers import notifiers
from nursery_tasks.chat.ordering_by_text import Unclear, unread_refusal, warnings_of
from nursery_tasks.chat.receipts import remarks
from nursery_tasks.chat.texts import Texts
from nursery_tasks.clients.accounts import shell_account
from nursery_tasks.clients.profiles import Profile, read_profile
from nursery_tasks.clients.registry import known_tag
from nursery_tasks.database.controls import read_controls
from nursery_tasks.database.pool import Connection, Database, patiently
from nursery_tasks.files.formats import Column, Layout
from nursery_tasks.orders.lifecycle import mark_delivered, place_order, stop_order
from nursery_tasks.orders.order import SHELL, Ending, Receipt, Superseded, Verdict
from nursery_tasks.orders.preview import figures_of, preview_order
from nursery_tasks.orders.refusals import OrderRefused, Refusal, refusal_sentence
from nursery_tasks.orders.request import Request, file_name, in_layout
from nursery_tasks.orders.status import last_order, read_file, read_order
from nursery_tasks.orders.watch import watching
from nursery_tasks.places.sources.cost import cost_json, cost_text
from nursery_tasks.reports.receipt import receipt_json
from nursery_tasks.runtime.bad_input import BadInput
from nursery_tasks.runtime.text import clean, counted

_SAY = Texts("en")
_EXIT_CODES = {Ending.PROVIDER: EXIT_UNAVAILABLE, Ending.DEADLINE: EXIT_UNAVAILABLE, Ending.CRASHED: 1}
_TAKEN_OVER = "Another `leadline order` has taken this order over."
_LOOK_SECONDS = 0.1


@frozen
class OrderOptions:
    request: Request | None  # None: go on with the last one
    client: str | None
    count: int | None
    max_calls: int | None
    columns: tuple[Column, ...]
    out: Path | None
    force: bool
    dry_run: bool
    yes: bool
    unread: tuple[str, ...] = ()  # words of the text that nothing honours
    layout: Layout | None = None
    plain: bool = False  # the text asks for a format that no importer's layout has


async def place_and_watch(options: OrderOptions, settings: Settings) -> int:
    """Return the exit code."""
    async with prepared_database(settings) as database:
        try:
            client = options.client and await known_tag(database, options.client)
            return await _order(database, evolve(options, client=client), settings)
        except BadInput as problem:
            refuse(str(problem), problem.draft if isinstance(problem, Unclear) else None)
        except Superseded:
            fail(_TAKEN_OVER, 1)
        except OrderRefused as refusal:
            if refusal.code is Refusal.NOT_THE_LAST:
                fail(_TAKEN_OVER, 1)
            refuse(refusal_sentence(refusal, client, settings))


async def _order(database: Database, options: OrderOptions, settings: Settings) -> int:
    request, after = options.request, None
    if request is None:
        account = await database.transaction(shell_account, options.client)
        if (last := await last_order(database, account.id)) is None:
            fail("There is no earlier order to go on from. Give the same --client as then.")
        request, after = last.request, last.id
    request = await _laid_out(database, request, options)
    path = options.out or _free_name(request)
    request = evolve(
        request,
        count=options.count or request.count,
        columns=options.columns or request.columns,
        format=check_out(path, force=options.force),
    )
    if not await _confirmed(database, request, after, path, options, settings):
        return 0

    async def place(connection: Connection) -> int:
        account = await shell_account(connection, options.client)
        return await place_order(connection, account, request, SHELL, settings, after, options.max_calls)

    async with stop_on_signals() as stop:
        order_id = await database.transaction(place)
        async with watching(database, order_id, settings, notifiers()):
            receipt = await _wait_ended(database, order_id, stop, settings)
            if receipt.leads:
                if (file := await patiently(read_file, database, order_id)) is None:
                    fail("A business in the file has just been forgotten. Make it again with --more.", 1)
                write_document(path, file.content, receipt.fit, force=options.force)
                await patiently(mark_delivered, database, [order_id])
    cost = (await patiently(read_order, database, order_id)).progress.cost
    value = {
        "order_id": order_id,
        "file": path if receipt.leads else None,
        **receipt_json(receipt),
        "cost": cost_json(cost),
        **fit_json(path, receipt.fit),
    }
    answer(value, _report(receipt, options.client, path, cost_text(cost)))
    return _EXIT_CODES.get(receipt.ending, 0)


async def _laid_out(database: Database, request: Request, options: OrderOptions) -> Request:
    profile = (
        await read_profile(database, options.client) if options.request else Profile(layout=request.layout)
    )
    usual = None if options.plain else profile.layout
    layout = choose_layout(options.layout, options.columns or request.columns, options.out, usual)
    laid_out = in_layout(request, layout, profile.columns)
    if laid_out.filters != request.filters and not options.request:
        refuse(f"--layout {layout} needs a filter that the last order did not have. Give the order again.")
    return laid_out


async def _confirmed(
    database: Database,
    request: Request,
    after: int | None,
    path: Path,
    options: OrderOptions,
    settings: Settings,
) -> bool:
    preview = await preview_order(database, request, options.client, settings, options.max_calls, after)
    wanted, searches, most = _SAY.request(request), preview.first_searches, preview.max_calls
    cost = f"at most {counted(most, 'provider call')}" if most else "free, from the imported places"
    in_full = _SAY.request(request, full=True)
    proposal = f"More of: {in_full}."
    if options.request:
        proposal = f"Order: {in_full}. It begins with {counted(searches, 'search', 'searches')}."
    proposal += f" Cost: {cost}. File: {path}\n{estimate_text(preview)}"
    warnings = _SAY.unread(options.unread) + warnings_of(request, preview.clipped)
    proposal = "\n".join([*warnings, proposal])
    if options.dry_run:
        value = {"order": wanted, "first_searches": searches, "max_calls": most, "file": path}
        value |= reading_json(request, options.unread) | {"clipped": preview.clipped}
        answer(value | {"estimate": asdict(figures_of(preview, settings.currency))}, proposal.splitlines())
    elif options.unread and (options.yes or not sys.stdin.isatty()):
        raise unread_refusal(request, options.unread)
    elif options.unread or (most and not options.yes):
        if not sys.stdin.isatty():
            fail(f"{proposal}\nAdd --yes to run it.")
        typer.confirm(f"{proposal}\nRun it?", default=True, abort=True, err=True)
    elif warnings:
        typer.echo("\n".join(map(clean, warnings)), err=True)
    return not options.dry_run


def _free_name(request: Request) -> Path:
    plain = Path(file_name(request))
    names = (plain.with_stem(f"{plain.stem}-{number}") if number > 1 else plain for number in count(1))
    return next(name for name in names if not name.exists())


async def _wait_ended(database: Database, order_id: int, stop: Stop, settings: Settings) -> Receipt:
    """Draws the bar, and passes on Ctrl+C."""
    columns = (BarColumn(), TextColumn("{task.description}"), TimeElapsedColumn())
    told = stopping = False
    with progress_bar(*columns, auto_refresh=False) as bar:
        task = bar.add_task("")
        while (order := await patiently(read_order, database, order_id)).open:
            if stop.hurried.is_set():
                fail("Left before the order had stopped. `leadline order --more` recovers its leads.", 1)
            if stop.requested.is_set() and not stopping:
                stopping = await patiently(database.transaction, stop_order, order_id, notifiers())
            if order.state == "waiting" and not told:
                told, paused = True, (await patiently(read_controls, database, settings)).paused
                why = "for `leadline admin resume`" if paused else f"as number {order.place_in_line} in line"
                typer.echo(f"Order {order_id} waits {why}. Ctrl+C cancels it.", err=True)
            now = order.progress
            said = f"{now.searches} of about {now.planned} searches, {now.calls} calls, {now.leads:,} leads"
            bar.update(task, completed=now.searches, total=now.planned, description=said, refresh=True)
            await trio.sleep(_LOOK_SECONDS)
    if order.receipt is None:
        raise Superseded
    return order.receipt


def _report(receipt: Receipt, client: str | None, path: Path, cost: str = "") -> list[str]:
    more = ["leadline", "order", "--more", *(["--client", client] if client else [])]
    reason = "it reached its budget of calls" if receipt.ending is Ending.BUDGET else receipt.pause
    if receipt.ending is Ending.CREDIT:
        reason = "the client's prepaid leads are used up. `leadline clients credit` adds more"
    lines = [
        f"Wrote {counted(receipt.leads, 'lead')} to {files_text(path, receipt.fit)}."
        if receipt.leads
        else "No new leads, so no file.",
        *remarks(receipt, _SAY, receipt.gap.text if receipt.gap else None),
        receipt.calls and f"Provider calls: {receipt.calls}.{f' Cost: {cost}.' if cost else ''}",
        receipt.reused and f"Answers from the cache: {receipt.reused}. --fresh pays for new ones.",
        not receipt.leads and receipt.verdicts[Verdict.SENT_BEFORE] and "--all includes those sent before.",
        receipt.partial and f"The list is partial: {reason or _SAY(f'reason_{receipt.ending}')}.",
        receipt.has_more and f"To carry on: {shlex.join(more)}",
    ]
    return [line for line in lines if isinstance(line, str)]
