"""How a schedule's runs speak in a chat, and when they may begin.

Nobody waits for such a run. So it says one thing at most, never the same bad news twice in a row, and it
searches only while its file can go out at once.
"""

from collections.abc import Container

from attrs import evolve, frozen

from config.settings import Settings
from nursery_tasks.chat import handover, receipts
from nursery_tasks.chat.texts import Texts
from nursery_tasks.database.pool import Connection
from nursery_tasks.database.statements import load_statements
from nursery_tasks.orders.order import CHAT, Ending, Order, Origin, Receipt
from nursery_tasks.orders.refusals import OrderRefused
from nursery_tasks.schedules.notifier import ScheduleNotifier, ScheduleNotifiers
from nursery_tasks.schedules.schedule import Schedule, Wait
from nursery_tasks.send_pump.delivery import HOLD_SECONDS
from nursery_tasks.send_pump.outbox import enqueue
from nursery_tasks.send_pump.pacing import CHAT_FAIR_SHARE, Priority

SQL = load_statements(__file__)

# Meta's 24 hours, less the time that a message may wait for the pump.
_WINDOW_SECONDS = 24 * 3600 - 120


@frozen
class ChatRuns(ScheduleNotifier):
    settings: Settings
    instances: Container[str]  # those that have a pump

    async def wait_for(self, connection: Connection, schedule: Schedule) -> Wait | None:
        origin, limits = schedule.origin, self.settings.rate_limits
        if has_window(self.settings) and await _window_is_closed(connection, schedule.account_id):
            return Wait.WINDOW
        (load,) = await connection.fetch(SQL["load"], origin.instance, origin.chat)
        # All schedules together get the share of an instance's messages that one chat has.
        share = max(limits.messages_per_minute * CHAT_FAIR_SHARE, 1)
        obstacles = (
            origin.instance not in self.instances,
            load["file_is_stuck"],
            load["waiting"] >= share,
            load["begun"] >= share and limits.enabled,
            await connection.fetchval(handover.SQL["in_force"], schedule.account_id),
        )
        return Wait.CHAT if any(obstacles) else None

    async def waiting(self, connection: Connection, schedule: Schedule, reason: Wait) -> None:
        if reason is Wait.QUOTA:
            await _tell(connection, schedule, "schedule_after_midnight")

    async def refused(self, connection: Connection, schedule: Schedule, refusal: OrderRefused) -> None:
        reason = receipts.refusal_text(refusal, Texts(schedule.origin.language))
        await _tell(connection, schedule, "schedule_refused", reason=reason)


def run_notifiers(settings: Settings, instances: Container[str] | None = None) -> ScheduleNotifiers:
    """For whoever runs a schedule. Without *instances*, they are those of the settings."""
    return {CHAT: ChatRuns(settings, settings.chat_instances if instances is None else instances)}


def has_window(settings: Settings) -> bool:
    """Whether a person may be written to only within 24 hours of their last message."""
    return settings.gateway == "cloud"


async def tell_of_ending(
    connection: Connection, order: Order, receipt: Receipt, file_id: int | None, summary: str, windowed: bool
) -> None:
    say, origin = Texts(order.origin.language), order.origin
    (before,) = await connection.fetch(SQL["before"], order.schedule_id, order.id)
    is_old_news = (
        before["ending"] == receipt.ending and not before["leads"] and receipt.ending is not Ending.STOPPED
    )
    if not receipt.leads and (is_old_news or not before["goes_on"]):
        return
    news = _news(order, receipt, summary, say)
    text = say("schedule_says", number=order.schedule_id, news=news) if before["goes_on"] else news
    file_id = None if receipt.ending is Ending.STOPPED else file_id
    closed = windowed and await _window_is_closed(connection, order.account_id)
    if file_id or not closed:
        message_id = await _send(connection, origin, text, file_id)
        if closed:
            await connection.execute(SQL["hold"], message_id, HOLD_SECONDS)


def _news(order: Order, receipt: Receipt, summary: str, say: Texts) -> str:
    if receipt.ending is Ending.STOPPED:
        return receipts.stopped(receipt, say)
    if receipt.leads or receipt.ending is Ending.BUDGET:
        return summary
    request = say.request(evolve(order.request, fresh=False))
    if receipt.partial:
        return say("schedule_failed", request=request, reason=say(f"reason_{receipt.ending}"))
    return say("schedule_nothing_new", request=request) if receipt.complete and not receipt.gap else summary


async def _tell(connection: Connection, schedule: Schedule, key: str, **fields: object) -> None:
    say = Texts(schedule.origin.language)
    news = say(key, request=say.request(evolve(schedule.request, fresh=False)), **fields)
    await _send(connection, schedule.origin, say("schedule_says", number=schedule.id, news=news))


async def _send(connection: Connection, origin: Origin, text: str, file_id: int | None = None) -> str | None:
    return await enqueue(connection, origin.instance, origin.chat, text, Priority.OUTGOING, file_id=file_id)


async def _window_is_closed(connection: Connection, account_id: int) -> bool:
    return bool(await connection.fetchval(SQL["is_silent"], account_id, _WINDOW_SECONDS))
