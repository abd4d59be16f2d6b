"""Every change of an order's state: accepted, waiting, running, then done, stopped or failed.

Each function is a transaction, in which the origin's notice commits too. Delivery is a separate fact.
"""

import hashlib
from collections import Counter
from collections.abc import Sequence

import cattrs
from attrs import frozen

from config.settings import Settings
from nursery_tasks.clients.accounts import Account
from nursery_tasks.clients.credit import is_used_up
from nursery_tasks.clients.profiles import read_profile
from nursery_tasks.clients.quotas import read_quota
from nursery_tasks.clients.territories import read_territory
from nursery_tasks.database.controls import read_controls
from nursery_tasks.database.incidents import raise_alert
from nursery_tasks.database.pool import Connection
from nursery_tasks.database.statements import load_statements
from nursery_tasks.files.document import Document, store_file
from nursery_tasks.ledger import book
from nursery_tasks.orders.notifier import Notifier, Notifiers
from nursery_tasks.orders.order import Ending, Order, Origin, Progress, Receipt, Superseded, Verdict, order_of
from nursery_tasks.orders.refusals import OrderRefused, Refusal, source_refusal, territory_refusal
from nursery_tasks.orders.request import Request
from nursery_tasks.orders.search.covering import has_overdrawn, settled_balance
from nursery_tasks.orders.status import count_open, last_order, series_of
from nursery_tasks.places.sources.registry import finds_emails, source_traits

SQL = load_statements(__file__)

ANY_RUNNER = "any"
MAX_CALLS = 10_000  # the largest budget that an order can be given

# JSON's keys must be plain text.
cattrs.register_unstructure_hook_func(
    lambda kind: kind == Counter[Verdict], lambda counts: {str(key): count for key, count in counts.items()}
)


@frozen
class Begun:
    order: Order
    progress: Progress
    stop_requested: bool


def runner_for(settings: Settings) -> str:
    """The same for all who would search alike. A command's order must not run on another source or key."""
    source = settings.places_source, settings.provider_url, settings.provider_key, settings.page_size
    pace = settings.calls_per_day, settings.call_delay, settings.provider_timeout, settings.max_attempts
    sites = settings.find_emails, settings.emails_allow_hosts, settings.emails_decode
    price = settings.price_per_call, settings.currency, settings.search_cache_days
    return hashlib.sha256(repr((source, pace, sites, price, settings.country)).encode()).hexdigest()[:6]


async def place_order(
    connection: Connection,
    account: Account,
    request: Request,
    origin: Origin,
    settings: Settings,
    after: int | None = None,
    max_calls: int | None = None,
) -> int:
    """Raises ``OrderRefused``, having written nothing. The caller holds the account's row.

    With *after*, it goes on from that order, and takes over from it if it is still open.
    """
    if not origin.watched:
        await connection.execute(SQL["one_at_a_time"])
    await _check(connection, account, request, origin, settings)
    if after is not None and await _last_id(connection, account, origin, after) != after:
        raise OrderRefused(Refusal.NOT_THE_LAST)
    max_calls = max_calls or settings.order_max_calls
    order_id: int = await connection.fetchval(
        SQL["place"],
        account.id,
        account.client_tag,
        *(origin.kind, origin.instance, origin.chat, origin.language),
        cattrs.unstructure(request),
        max_calls,
        settings.order_seconds * max(max_calls / settings.order_max_calls, 1),  # in proportion to the budget
        *((runner_for(settings), settings.lease_seconds) if origin.watched else (ANY_RUNNER, None)),
    )
    if after is not None:
        await connection.execute(SQL["supersede"], after)
        await connection.execute(SQL["carry_over"], order_id, after, request.count)
    return order_id


async def _last_id(connection: Connection, account: Account, origin: Origin, after: int) -> int | None:
    """An account's kept orders run side by side, so each series of them has its own last one."""
    if origin.kept:
        return (await series_of(connection, after))[-1]
    return last.id if (last := await last_order(connection, account.id)) else None


async def check_request(
    connection: Connection, client_tag: str | None, request: Request, settings: Settings
) -> None:
    """Raises the ``OrderRefused`` that no credit and no waiting would lift."""
    if refusal := source_refusal(request, source_traits(settings), finds_emails(settings)):
        raise refusal
    if (await read_profile(connection, client_tag)).archived:
        raise OrderRefused(Refusal.ARCHIVED)
    territory = await read_territory(connection, client_tag)
    if refusal := territory_refusal(request, territory, settings.country):
        raise refusal


async def _check(
    connection: Connection, account: Account, request: Request, origin: Origin, settings: Settings
) -> None:
    await check_request(connection, account.client_tag, request, settings)
    if is_used_up(await settled_balance(connection, account.client_tag)):
        raise OrderRefused(Refusal.NO_CREDIT)
    if (quota := await read_quota(connection, account, settings)) and not quota.left:
        raise OrderRefused(Refusal.QUOTA_USED, limit=quota.limit, zone=quota.zone)
    counts, controls = await count_open(connection), await read_controls(connection, settings)
    slots = max(0 if controls.paused else controls.limit, counts.running)
    # The operator's own commands always find room.
    if counts.running + counts.waiting >= slots + settings.queue_limit and not origin.watched:
        raise OrderRefused(Refusal.QUEUE_FULL)


async def mark_waiting(connection: Connection, order_id: int, resumed: bool, notifiers: Notifiers) -> None:
    if (row := await connection.fetchrow(SQL["mark_waiting"], order_id, resumed)) and row[
        "was"
    ] == "accepted":
        await notifiers[row["origin"]].waiting(connection, order_of(row))


async def begin_order(
    connection: Connection, order_id: int, runners: Sequence[str], notifiers: Notifiers
) -> Begun | None:
    """None if it has ended, or has gone to another queue."""
    if (row := await connection.fetchrow(SQL["begin"], order_id, runners)) is None:
        return None
    order = order_of(row)
    if not order.request.trades:
        await raise_alert(
            connection, f"order:{order_id}", f"Order {order_id} cannot be read, so it has failed."
        )
        await fail_order(connection, order_id, notifiers)
        return None
    if order.run == 1:
        await notifiers[order.origin.kind].started(connection, order, waited=row["was"] == "waiting")
    return Begun(order, cattrs.structure({**row, "leads": 0}, Progress), row["stop_requested"])


async def note_held_up(connection: Connection, order: Order, notifier: Notifier) -> None:
    """Its origin hears once that the provider is paused, however often the order is resumed."""
    if await connection.fetch(SQL["note_held_up"], order.id):
        await notifier.held_up(connection, order)


async def finish_order(
    connection: Connection, order: Order, receipt: Receipt, document: Document | None, notifier: Notifier
) -> None:
    """Settle its state, its file, its charge and its ledger rows. Raises ``Superseded`` or ``LeadsTaken``."""
    broke = receipt.ending in (Ending.PROVIDER, Ending.DEADLINE, Ending.CRASHED) and not receipt.leads
    state = "stopped" if receipt.ending is Ending.STOPPED else "failed" if broke else "done"
    file_id = await store_file(connection, document) if document else None
    result = notifier.summary(order, receipt), receipt.leads, cattrs.unstructure(receipt), file_id
    if not await connection.fetch(SQL["finish"], order.id, order.run, state, receipt.ending, *result):
        raise Superseded
    if receipt.leads:
        await book.enter(connection, order.id)
        if await has_overdrawn(connection, order):
            raise book.LeadsTaken  # Other work has spent the balance since the file was made.
        if order.origin.kept:
            await mark_delivered(connection, [order.id])
    await notifier.ended(connection, order, receipt, file_id)


async def fail_order(connection: Connection, order_id: int, notifiers: Notifiers) -> None:
    """End one that cannot be run, free of charge. MORE still recovers what it had found."""
    await _end_empty(connection, order_id, Ending.CRASHED, notifiers)


async def stop_order(connection: Connection, order_id: int, notifiers: Notifiers) -> bool:
    """Return whether it was still open. A running order ends itself, with what it has found."""
    state = await connection.fetchval(SQL["request_stop"], order_id)
    if state in ("accepted", "waiting"):
        await _end_empty(connection, order_id, Ending.STOPPED, notifiers)
    return state is not None


async def cancel_order(connection: Connection, order_id: int, notifiers: Notifiers) -> None:
    """End it now, with no file and free of charge. A run that is under way is superseded."""
    await connection.execute(SQL["request_stop"], order_id)
    await _end_empty(connection, order_id, Ending.STOPPED, notifiers)


async def _end_empty(connection: Connection, order_id: int, ending: Ending, notifiers: Notifiers) -> None:
    if row := await connection.fetchrow(SQL["lock_open"], order_id):
        receipt = Receipt(Counter(), ending, row["calls"])
        await finish_order(connection, order_of(row), receipt, None, notifiers[row["origin"]])


async def mark_delivered(connection: Connection, order_ids: Sequence[int], *, delivered: bool = True) -> None:
    """From now on their leads are withheld from the client's other orders, and count in its usage."""
    await connection.execute(SQL["mark_delivered"], order_ids, delivered)


async def refund(connection: Connection, order_ids: Sequence[int]) -> None:
    await connection.execute(SQL["refund"], order_ids)
