"""Admin commands that watch and steer the service."""

from config.settings import MAX_SCRAPE_LIMIT, MAX_WORKERS
from nursery_tasks.chat.admin.command import MAX_LINES, Call, listing
from nursery_tasks.database.controls import read_controls, set_control
from nursery_tasks.database.statements import load_statements
from nursery_tasks.maps_fetch import backlog
from nursery_tasks.places.gate import read_gate
from nursery_tasks.send_pump.outbox import get_queue_stats

SQL = load_statements(__file__)


async def status(call: Call) -> str:
    call.no_arguments()
    connection, settings = call.connection, call.settings
    controls = await read_controls(connection, settings)
    (orders,) = await connection.fetch(SQL["orders"])
    bulk = await backlog.open_counts(connection)
    gate = await read_gate(connection, settings)
    # The provider's own words may quote a customer's search.
    reason = "" if call.caller.group else f" ({gate.closed_because})"
    lines = [
        *(["Paused: nothing new starts until ADMIN RESUME."] if controls.paused else []),
        f"Orders: limit {controls.limit}, {orders['running']} running, {orders['waiting']} waiting",
        f"Bulk: {bulk.queued} queued, {bulk.processing} running, {bulk.retrying} to retry, "
        f"{controls.workers} workers",
        f"Provider: paused{reason}, next try in {gate.wait:.0f} s" if gate.closed_because else "Provider: ok",
    ]
    instances = await connection.fetch(
        SQL["instances"], None if settings.gateway == "none" else settings.instances
    )
    for name, link, _, silent_for in instances[:MAX_LINES]:
        queue = await get_queue_stats(connection, name)
        heard = "" if silent_for is None else f", last event {silent_for / 60:.0f} min ago"
        state = link if orders["owned"] else "no daemon is running it"
        lines.append(
            f"WhatsApp {name}: {state}, {queue.waiting + queue.delayed} to send, {queue.failed} failed{heard}"
        )
    return "\n".join(lines)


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


async def usage(call: Call) -> str:
    days = call.number(1, 3660) if call.words else 30
    rows = await call.connection.fetch(SQL["usage"], days)
    lines = [
        f"{tag or '(no client)'}: {orders} orders, {queries} queries, {leads} leads, {calls} provider calls"
        for tag, orders, queries, leads, calls in rows[:MAX_LINES]
    ]
    return f"Last {days} days:\n{listing(lines, len(rows), 'nothing')}"
