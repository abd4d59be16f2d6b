"""Admin commands that watch and steer the service."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from config.settings import MAX_SCRAPE_LIMIT, MAX_WORKERS
from nursery_tasks.chat.admin.command import MAX_LINES, Call, WrongArguments, listing
from nursery_tasks.clients.console_sessions import LINK_MINUTES, console_origin, create_link, revoke_sessions
from nursery_tasks.clients.credit import add_credit, describe_balance, read_amount, read_balance
from nursery_tasks.clients.registry import read_tags
from nursery_tasks.database.controls import set_control
from nursery_tasks.maps_fetch import backlog
from nursery_tasks.reports.overview import describe, read_overview
from nursery_tasks.reports.period import Period
from nursery_tasks.reports.usage import read_usage
from nursery_tasks.runtime.bad_input import BadInput


async def status(call: Call) -> str:
    call.no_arguments()
    overview = await read_overview(call.connection, call.settings)
    lines = describe(overview, with_reasons=not call.caller.group)
    return listing(lines[:MAX_LINES], len(lines), "")


async def limit(call: Call) -> str:
    orders = call.number(1, MAX_SCRAPE_LIMIT)
    await set_control(call.connection, "limit", orders)
    return f"The limit is now {orders}."


async def workers(call: Call) -> str:
    queries = call.number(0, MAX_WORKERS)
    await set_control(call.connection, "workers", queries)
    return f"Each daemon now runs up to {queries} bulk queries at once."


async def pause(call: Call) -> str:
    call.no_arguments()
    await set_control(call.connection, "paused", True)
    return "Paused. Running work finishes; new orders and queries wait for ADMIN RESUME."


async def resume(call: Call) -> str:
    call.no_arguments()
    await set_control(call.connection, "paused", False)
    return "Resumed."


async def retry(call: Call) -> str:
    return (
        f"Failed queries queued again: {await backlog.retry(call.connection, ' '.join(call.words) or None)}."
    )


async def credit(call: Call) -> str:
    """A tag may have spaces, and may end in a number."""
    connection, tags = call.connection, await read_tags(call.connection)
    if not call.words:
        raise WrongArguments
    *first, last = call.words
    whole = tags.find(" ".join(call.words))
    if whole and not tags.find(" ".join(first)):
        return describe_balance(whole, await read_balance(connection, whole))
    if whole:
        raise BadInput(f"That could mean {whole} or {' '.join(first)}. Use: leadline clients credit")
    if not first:
        raise BadInput(tags.unknown(last))
    return str(await add_credit(connection, " ".join(first), read_amount(last)))


async def usage(call: Call) -> str:
    days = call.number(1, 3660) if call.words else 30
    zone = call.settings.time_zone
    first = datetime.now(ZoneInfo(zone)).date() - timedelta(days=days - 1)
    rows = await read_usage(call.connection, Period(first, None, zone), None, call.settings.currency)
    lines = [
        f"{row.client or (f'#{row.account}' if row.account else '(no client)')}: {row.orders} orders, "
        f"{row.queries} queries, {row.leads} leads, {row.calls} provider calls"
        for row in sorted(rows, key=lambda row: -row.calls)[:MAX_LINES]
    ]
    return f"Last {days} days:\n{listing(lines, len(rows), 'nothing')}"


async def console(call: Call) -> str:
    if [word.upper() for word in call.words] == ["REVOKE"]:
        return f"Console sessions ended: {len(await revoke_sessions(call.connection, None))}."
    call.no_arguments()
    link = await create_link(call.connection, console_origin(call.settings), call.caller.id)
    elsewhere = "" if call.settings.console_url else " If this device cannot reach it, set CONSOLE_URL."
    return f"{link.url}\nIt works once, within {LINK_MINUTES} minutes.{elsewhere}"
