"""``leadline queries``: filling, watching and steering the bulk queue."""

from collections.abc import Sequence
from functools import partial
from typing import Annotated

import trio
import typer
from attrs import asdict
from rich.progress import BarColumn, MofNCompleteColumn, TextColumn

from config.settings import Settings
from daemon.cli.audit import audited
from daemon.cli.in_file import Encoding, File, SheetName
from daemon.cli.queries_generate import generate
from daemon.cli.reporting import answer, describe_counts, progress_bar
from daemon.cli.running import JsonCommand, in_transaction, read_settings, run_until_stopped, with_database
from daemon.signals import Stop, until
from daemon.startup import prepared_database
from nursery_tasks.database.controls import read_controls
from nursery_tasks.database.pool import Database, patiently
from nursery_tasks.maps_fetch import adding_queries, backlog, generating
from nursery_tasks.maps_fetch.entries import Entry
from nursery_tasks.maps_fetch.query_entries import read_queries, read_queries_file
from nursery_tasks.places.sources.gate_turns import read_gate
from nursery_tasks.runtime.bad_input import BadInput, Notes
from nursery_tasks.runtime.text import counted, one_line

app = typer.Typer(name="queries", help="The bulk queue. Each query is a paid search.", no_args_is_help=True)

Client = Annotated[str | None, typer.Option(help="Only this client's queries.")]
Ids = Annotated[
    list[int] | None, typer.Argument(metavar="[ID]...", min=0, max=2**63 - 1, help="Only these queries.")
]
Again = Annotated[bool, typer.Option("--again", help="Also queue searches that the client already has.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Check and count, but queue nothing.")]

_WATCH_SECONDS = 1

app.command(cls=JsonCommand)(generate)


@app.command(cls=JsonCommand)
def add(
    texts: Annotated[
        list[str], typer.Argument(metavar="QUERY...", help='Each in quotes: "dentists in Boulder".')
    ],
    client: Annotated[str, typer.Option(help="The client's tag.")],
    region: Annotated[str | None, typer.Option(help="The country to search in, such as US.")] = None,
    near: Annotated[str | None, typer.Option(metavar="LAT,LNG", help="The centre of the search.")] = None,
    again: Again = False,
    dry_run: DryRun = False,
) -> None:
    """Queue searches for a client."""
    # Forgotten quotes would pay for "dentists", "in" and "Boulder".
    if len(texts) > 1 and any(len(text.split()) == 1 for text in texts):
        raise BadInput(
            f'Put quotes around a query: "{" ".join(texts)[:100]}". Add one-word queries one at a time.'
        )
    entries = [("", {"query": text, "near": near or ""}) for text in texts]
    _queue(entries, [], client, region, again, dry_run)


@app.command("import", cls=JsonCommand)
def import_(
    file: File,
    client: Annotated[str | None, typer.Option(help="The client, for rows that name none.")] = None,
    region: Annotated[str | None, typer.Option(help="The country, for rows that name none.")] = None,
    again: Again = False,
    dry_run: DryRun = False,
    sheet: SheetName = None,
    encoding: Encoding = None,
) -> None:
    """Queue searches from a file. Columns: query, client, city, state, zip, country, latitude, longitude."""
    table = read_queries_file(file, client, sheet, encoding)
    _queue(table.rows, table.notes, client, region, again, dry_run)


def _queue(
    entries: Sequence[Entry],
    file_notes: list[str],
    client: str | None,
    region: str | None,
    again: bool,
    dry_run: bool,
) -> None:
    settings, notes = read_settings(), Notes()
    queries = read_queries(entries, client, region, notes)
    queue = adding_queries.queue if dry_run else audited(adding_queries.queue, client)
    done = in_transaction(settings, queue, queries, again, dry_run, notes)
    remarks, skipped = file_notes + done.notes, done.skipped
    named = f" (id {done.ids[0]})" if len(done.ids) == 1 else ""
    lines = [
        *remarks,
        f"{'Would queue' if dry_run else 'Queued'} {counted(done.queued, 'query', 'queries')}{named}.",
    ]
    if skipped and again:
        lines.append(f"Skipped {skipped:,} listed more than once.")
    elif skipped:
        lines.append(f"Skipped {skipped:,} asked before or listed twice. To pay for a search anew: --again.")
    answer(asdict(done) | {"notes": remarks}, lines)


@app.command(cls=JsonCommand)
def status(
    client: Client = None,
    watch: Annotated[bool, typer.Option("--watch", help="Show progress until none is left to run.")] = False,
) -> None:
    """Count the queries, the leads kept and the results dropped."""
    settings = read_settings()

    async def work(stop: Stop) -> None:
        async with prepared_database(settings) as database:
            tag = await backlog.tag_to_filter_by(database, client)
            if watch:
                await until(stop.requested, partial(_watch, database, settings, tag))
            counts, dropped = await backlog.counts(database, tag), await backlog.dropped(database, tag)
            provider_paused, admin_paused = await _pauses(database, settings)
            cut_short = await generating.count_cut_short(database, tag)
        lines = [
            f"Queries: {describe_counts(counts)}",
            f"Leads kept: {counts.leads_kept:,}",
            f"Dropped: {sum(dropped.values()):,}",
            *(f"  {reason.replace('_', ' ')}: {count:,}" for reason, count in dropped.items()),
            f"Provider: paused ({provider_paused})" if provider_paused else "Provider: not paused",
            *(["An admin has paused all work."] if admin_paused else []),
            *(["To see why queries failed: leadline queries failed"] if counts.failed else []),
        ]
        if cut_short:
            lines.append(
                f"{counted(cut_short, 'generated query', 'generated queries')} reached the provider's cap, "
                "and may have missed businesses. Run the same queries generate again to split them."
            )
        pauses = {"provider_paused": provider_paused, "paused_by_admin": admin_paused}
        answer({"client": tag, **asdict(counts), "dropped": dropped, "cut_short": cut_short, **pauses}, lines)

    run_until_stopped(work, settings)


async def _pauses(database: Database, settings: Settings) -> tuple[str | None, bool]:
    gate, controls = await read_gate(database, settings), await read_controls(database, settings)
    return gate.closed_because, controls.paused


async def _watch(database: Database, settings: Settings, tag: str | None) -> None:
    """The bar leaves out what had finished before, which may be years of work."""
    columns = BarColumn(20), MofNCompleteColumn(), TextColumn("{task.description}", markup=False)
    earlier, shown = None, None
    with progress_bar(*columns, transient=False, auto_refresh=False) as progress:
        bar = progress.add_task("", total=None)
        while True:
            began = trio.current_time()
            counts = await patiently(backlog.counts, database, tag)
            provider_paused, admin_paused = await patiently(_pauses, database, settings)
            earlier = counts.finished if earlier is None else min(earlier, counts.finished)
            done = counts.finished - earlier
            text = f"{counts.running:,} running, {counts.failed:,} failed, {counts.leads_kept:,} leads"
            if provider_paused or admin_paused:
                text += f"; paused: {one_line(provider_paused or 'by an admin', 100)}"
            progress.update(bar, completed=done, total=done + counts.open, description=text, refresh=True)
            line = f"{done:,}/{done + counts.open:,} {text}"
            if progress.disable and line != shown:
                typer.echo(shown := line, err=True)
            if not counts.open:
                return
            # Counting reads the whole table, so a large one is read less often.
            await trio.sleep(max(_WATCH_SECONDS, min(5 * (trio.current_time() - began), 30)))


@app.command(cls=JsonCommand)
def failed(
    client: Client = None,
    limit: Annotated[int, typer.Option(min=1, max=1_000_000, help="List at most this many.")] = 100,
) -> None:
    """List the queries that were given up, and why."""

    async def work(database: Database) -> None:
        tag = await backlog.tag_to_filter_by(database, client)
        rows, total = await backlog.failed(database, tag, limit), (await backlog.counts(database, tag)).failed
        lines = [f"{row['id']}  {row['client']}  {row['query']!r}: {row['reason']}" for row in rows]
        if total > len(rows):
            lines.append(f"... and {total - len(rows):,} more: raise --limit.")
        lines.append(
            "To queue them again: leadline queries retry" if rows else "There are no failed queries."
        )
        answer({"failed": total, "queries": rows}, lines)

    with_database(read_settings(), work)


@app.command(cls=JsonCommand)
def retry(
    ids: Ids = None,
    client: Client = None,
    cancelled: Annotated[bool, typer.Option("--cancelled", help="Cancelled queries too.")] = False,
) -> None:
    """Queue failed queries again, with fresh attempts."""

    async def work(database: Database) -> None:
        tag = await backlog.tag_to_filter_by(database, client)
        before = await backlog.chosen(database, tag, ids)
        count = await backlog.retry(database, tag, ids or None, cancelled_too=cancelled)
        lines = [f"Queued {counted(count, 'query', 'queries')} again."]
        if before.cancelled and not cancelled:
            lines.append(f"Left {before.cancelled:,} cancelled. To queue those too: --cancelled.")
        elif ids and count < len(set(ids)):
            lines.append(f"Only failed queries are retried. Those named were: {describe_counts(before)}.")
        answer({"retried": count}, lines)

    with_database(read_settings(), audited(work, client, *ids or ()))


@app.command(cls=JsonCommand)
def cancel(
    ids: Ids = None,
    client: Client = None,
    everything: Annotated[bool, typer.Option("--all", help="Every client's waiting queries.")] = False,
) -> None:
    """Cancel waiting queries. Running ones finish: they are paid for."""

    async def work(database: Database) -> None:
        tag = await backlog.tag_to_filter_by(database, client)
        before = await backlog.chosen(database, tag, ids)
        count = await backlog.cancel(database, tag, ids or None)
        running = (await backlog.counts(database, tag, ids or None)).running
        lines = [f"Cancelled {counted(count, 'query', 'queries')}."]
        if running:
            lines.append(f"Left {running:,} running to finish, as the calls are paid for.")
        elif ids and count < len(set(ids)):
            lines.append(f"Those named were: {describe_counts(before)}.")
        answer({"cancelled": count, "running": running}, lines)

    if not (ids or client or everything):
        raise BadInput("Say what to cancel: ids, --client TAG or --all.")
    with_database(read_settings(), audited(work, client, *ids or ()))
