"""``leadline schedules``: orders that are placed again and again."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import UTC, datetime
from typing import Annotated

import typer
from attrs import asdict

from config.settings import Settings
from daemon.cli.audit import audited
from daemon.cli.order_estimate import ranges_text
from daemon.cli.order_text import (
    Choices,
    Country,
    Near,
    Outline,
    RadiusKm,
    read_outline,
    read_point,
    refusing_unclear,
)
from daemon.cli.out_file import Columns, LayoutOption, read_columns
from daemon.cli.reporting import answer
from daemon.cli.running import JsonCommand, in_transaction, read_settings, with_database
from daemon.observe.heartbeat import read_daemons
from nursery_tasks.chat.ordering_by_text import FLAGS, Asked, homes_for, warnings_of
from nursery_tasks.chat.schedule_records import run_record, schedule_record
from nursery_tasks.chat.scheduling_by_text import When, add_wanted, read_change, read_wanted, run_now
from nursery_tasks.chat.texts import Texts
from nursery_tasks.clients.profiles import read_profile
from nursery_tasks.clients.registry import known_tag_if_given
from nursery_tasks.database.pool import Connection, Database
from nursery_tasks.files.formats import Format
from nursery_tasks.orders.lifecycle import MAX_CALLS
from nursery_tasks.orders.order import CHAT
from nursery_tasks.orders.preview import preview_order
from nursery_tasks.orders.refusals import OrderRefused, refusals_in_words
from nursery_tasks.schedules import registry
from nursery_tasks.schedules.outlook import hindrances
from nursery_tasks.schedules.schedule import Run, Schedule, reason_text

app = typer.Typer(name="schedules", help="Lists that come by themselves.", no_args_is_help=True)

Number = Annotated[int, typer.Argument(metavar="NUMBER", min=1, max=10**18, help="The schedule's number.")]
Every = Annotated[
    str | None, typer.Option(metavar="WHEN", help='Such as monday, "day at 7:30", "2 weeks" or 6h.')
]
Cron = Annotated[str | None, typer.Option(metavar="FIELDS", help='Such as "0 8 * * 1".')]

_NAMES = {**FLAGS, "example": 'leadline schedules add "dentists in 80302" --every monday'}
_SAY = Texts("en")
_NO_DAEMON = "No daemon is running, and nothing is searched until one is. Start it with: leadline run"


@app.command(cls=JsonCommand)
def add(
    words: Annotated[list[str], typer.Argument(metavar="TEXT", help='As in a chat: "dentists in 80302".')],
    client: Annotated[str | None, typer.Option(metavar="TAG", help="Whose book, quota and balance.")] = None,
    every: Every = None,
    cron: Cron = None,
    time_zone: Annotated[
        str | None, typer.Option(metavar="ZONE", help="Default: the client's, or else TIME_ZONE.")
    ] = None,
    to: Annotated[
        str | None, typer.Option(metavar="PHONE", help="Send each list to this person on WhatsApp.")
    ] = None,
    near: Near = None,
    radius_km: RadiusKm = None,
    area: Outline = None,
    country: Country = None,
    choice: Choices = None,
    count: Annotated[int | None, typer.Option(min=1, max=100_000, help="The most leads in one run.")] = None,
    max_calls: Annotated[
        int | None, typer.Option(min=1, max=MAX_CALLS, help="Each run's budget. Default: ORDER_MAX_CALLS.")
    ] = None,
    format: Annotated[Format | None, typer.Option(help="Of each run's file.")] = None,
    columns: Columns = None,
    layout: LayoutOption = None,
) -> None:
    """Add a schedule, and show its next runs. Each searches afresh and brings only new leads."""
    settings = read_settings()

    async def work(database: Database) -> None:
        tag = await known_tag_if_given(database, client)
        homes = homes_for((await read_profile(database, tag)).country, country, settings, FLAGS)
        asked = Asked(
            " ".join(words),
            near=point,
            radius_km=radius_km,
            outline=read_outline(area, homes) if area else None,
            country=country,
            choices=tuple(choice or ()),
            count=count,
            format=format,
            columns=chosen_columns,
            layout=layout,
            confirmed=True,
        )
        wanted = await read_wanted(database, asked, When(cron, every, time_zone), tag, settings, _NAMES)
        with refusals_in_words(tag, settings):
            schedule = await database.transaction(
                audited(add_wanted, tag), wanted, tag, settings, to, max_calls
            )
        await _report_saved(database, schedule, settings)

    point, chosen_columns = read_point(near) if near else None, read_columns(columns)
    with refusing_unclear():
        with_database(settings, work)


@app.command(cls=JsonCommand)
def change(
    number: Number,
    words: Annotated[
        list[str] | None, typer.Argument(metavar="[TEXT]", help="A new order, with its filters.")
    ] = None,
    every: Every = None,
    cron: Cron = None,
    time_zone: Annotated[str | None, typer.Option(metavar="ZONE", help="Such as America/Denver.")] = None,
    choice: Choices = None,
    max_calls: Annotated[int | None, typer.Option(min=1, max=MAX_CALLS, help="Each run's budget.")] = None,
) -> None:
    """Change what a schedule orders, or when. What you leave out stays as it is."""
    settings = read_settings()
    asked = Asked(" ".join(words or ()), choices=tuple(choice or ()), confirmed=True)

    async def work(database: Database) -> None:
        old, when = await registry.find_schedule(database, number), When(cron, every, time_zone)
        wanted = await read_change(database, old, asked, when, max_calls, settings, _NAMES)
        with refusals_in_words(old.client_tag, settings):
            schedule = await database.transaction(
                audited(registry.change_schedule, number), number, wanted, settings
            )
        await _report_saved(database, schedule, settings)

    with refusing_unclear():
        with_database(settings, work)


@app.command("list", cls=JsonCommand)
def list_(
    client: Annotated[str | None, typer.Option(metavar="TAG", help="Only this client's.")] = None,
) -> None:
    """List schedules, wherever they were added, with their last and next runs."""

    async def read(database: Database) -> list[Schedule]:
        return await registry.list_schedules(database, await known_tag_if_given(database, client))

    found = with_database(read_settings(), read)
    lines = [line for schedule in found for line in _lines(schedule, 1)]
    answer({"schedules": list(map(_json, found))}, lines or ["No schedules."])


@app.command(cls=JsonCommand)
def show(number: Number) -> None:
    """Show one schedule, and what became of its last runs."""

    async def read(database: Database) -> tuple[Schedule, list[Run]]:
        return await registry.find_schedule(database, number), await registry.list_runs(database, number)

    schedule, runs = with_database(read_settings(), read)
    earlier = [f"  Before: {_run_text(run, schedule.time_zone)}" for run in runs[1:]]
    records = [asdict(run_record(run, schedule.time_zone)) for run in runs]
    answer(_json(schedule) | {"runs": records}, _lines(schedule) + earlier)


@app.command(cls=JsonCommand)
def pause(number: Number) -> None:
    """Stop a schedule's runs for now."""
    _change(registry.pause_schedule, number)


@app.command(cls=JsonCommand)
def resume(number: Number) -> None:
    """Let a paused schedule run again. The runs that it missed are not made up for."""
    _change(registry.resume_schedule, number)


@app.command(cls=JsonCommand)
def run(number: Number) -> None:
    """Run a schedule now, once more. The daemon does the search."""
    settings = read_settings()

    async def work(database: Database) -> None:
        schedule = await registry.find_schedule(database, number)
        with refusals_in_words(schedule.client_tag, settings):
            order_id = await database.transaction(audited(run_now, number), number, settings)
        warnings = await _daemon_warnings(database)
        placed = (
            f"Schedule {number} has placed order {order_id}. Follow it with: leadline orders show {order_id}"
        )
        answer({"id": number, "order_id": order_id, "warnings": warnings}, [placed, *warnings])

    with_database(settings, work)


@app.command(cls=JsonCommand)
def remove(number: Number) -> None:
    """End a schedule for good. Its orders and their leads stay."""
    schedule = in_transaction(read_settings(), audited(registry.remove_schedule, number), number)
    order = schedule_record(schedule, datetime.now(UTC)).order
    answer({"id": number, "removed": True}, [f"Schedule {number} is removed: {order}."])


def _change(change: Callable[[Connection, int], Awaitable[Schedule]], number: int) -> None:
    schedule = in_transaction(read_settings(), audited(change, number), number)
    answer(_json(schedule), _lines(schedule))


async def _report_saved(database: Database, schedule: Schedule, settings: Settings) -> None:
    lines, clipped = _lines(schedule), tuple[str, ...]()
    with suppress(OrderRefused):  # With no credit there is no estimate, and a warning says why.
        preview = await preview_order(
            database, schedule.request, schedule.client_tag, settings, schedule.max_calls
        )
        lines.append(f"  Each run pays for its own searches. {ranges_text(preview)}")
        clipped = preview.clipped
        if preview.share < 1:
            lines.append("  The budget is unlikely to cover the area, so every run would miss the same part.")
    if schedule.origin.kind != CHAT:
        lines.append("  Its lists are kept for `leadline orders file`, the API and webhooks.")
    warnings = warnings_of(schedule.request, clipped) + await hindrances(database, schedule, settings)
    warnings += await _daemon_warnings(database)
    answer(_json(schedule) | {"warnings": warnings}, lines + warnings)


async def _daemon_warnings(database: Database) -> list[str]:
    return [] if await read_daemons(database) else [_NO_DAEMON]


def _json(schedule: Schedule) -> dict[str, object]:
    return asdict(schedule_record(schedule, datetime.now(UTC))) | {"to": schedule.recipient}


def _lines(schedule: Schedule, runs: int | None = None) -> list[str]:
    record, zone = schedule_record(schedule, datetime.now(UTC)), schedule.time_zone
    whose = "".join(
        f" {word} {who}" for word, who in (("for", record.client), ("to", schedule.recipient)) if who
    )
    coming = ", ".join(_SAY.moment(moment, zone) for moment in record.next_runs[:runs])
    return [
        f"Schedule {record.id}{whose}: {record.order}; {record.when} ({zone})",
        "  Paused." if schedule.paused else f"  Next: {coming}",
        *([f"  It waits: {reason_text(record.waiting_for)}."] if record.waiting_for else []),
        *([f"  Last: {_run_text(schedule.last_run, zone)}"] if schedule.last_run else []),
    ]


def _run_text(run: Run, zone: str) -> str:
    return f"{_SAY.moment(run.ran_at, zone)}, {run_record(run, zone).outcome}"
