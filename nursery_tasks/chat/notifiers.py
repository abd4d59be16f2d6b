"""Tells each origin what happens to its orders. Only a chat's news goes through the outbox."""

from collections.abc import Awaitable, Callable
from datetime import tzinfo
from functools import partial

from attrs import evolve, frozen

from nursery_tasks.chat import handover, receipts, scheduled_runs
from nursery_tasks.chat.texts import Texts
from nursery_tasks.database.pool import Connection
from nursery_tasks.database.statements import load_statements
from nursery_tasks.orders.notifier import Notifier, Notifiers
from nursery_tasks.orders.order import CHAT, KEPT_KINDS, SHELL, Ending, Order, Progress, Receipt
from nursery_tasks.orders.run import PROGRESS_SECONDS
from nursery_tasks.send_pump.outbox import enqueue
from nursery_tasks.send_pump.pacing import Priority

SQL = load_statements(__file__)

# An order that ends within this time is answered by its file alone.
ACKNOWLEDGE_AFTER_SECONDS = 1


@frozen
class SilentNotifier(Notifier):
    samples: bool = False  # the businesses are the demo's inventions

    def summary(self, order: Order, receipt: Receipt) -> str:
        say = Texts(order.origin.language)
        return " ".join([receipts.summary(order.request, receipt, say), *[say("sample")] * self.samples])

    def about(self, order: Order, receipt: Receipt, zone: tzinfo) -> list[tuple[str, str | int]]:
        return receipts.sheet(
            order.request, evolve(receipt, source=Texts("en")("sample")) if self.samples else receipt, zone
        )


@frozen
class KeptNotifier(SilentNotifier):
    def summary(self, order: Order, receipt: Receipt) -> str:
        say = Texts("en")
        return " ".join([receipts.plain_summary(order.request, receipt), *[say("sample")] * self.samples])


@frozen
class ChatNotifier(SilentNotifier):
    notify_on_start: bool = False
    show_typing: Callable[[str, str], None] | None = None
    has_window: bool = False

    def summary(self, order: Order, receipt: Receipt) -> str:
        """Every scheduled run searches afresh, so it goes without saying."""
        request = evolve(order.request, fresh=order.request.fresh and not order.schedule_id)
        return super().summary(evolve(order, request=request), receipt)

    def show_activity(self, order: Order) -> None:
        if self.show_typing and not order.schedule_id:
            self.show_typing(order.origin.instance, order.origin.chat)

    async def waiting(self, connection: Connection, order: Order) -> None:
        say, send = await _interrupting(connection, order)
        await send(say("busy"), Priority.REPLY)

    async def started(self, connection: Connection, order: Order, *, waited: bool) -> None:
        """Somebody who waited has had the busy notice as the answer to their START."""
        say, send = await _interrupting(connection, order)
        if self.notify_on_start:
            await send(_started(order, say), Priority.OUTGOING if waited else Priority.REPLY)
        elif not waited:
            message_id = await send(_started(order, say), Priority.REPLY)
            await connection.execute(SQL["delay"], message_id, ACKNOWLEDGE_AFTER_SECONDS)

    async def held_up(self, connection: Connection, order: Order) -> None:
        say, send = await _interrupting(connection, order)
        await send(say("provider_paused"), Priority.OUTGOING)

    async def progressed(self, connection: Connection, order: Order, progress: Progress) -> None:
        say, send = await _interrupting(connection, order)
        await send(say.progress(progress), Priority.OUTGOING, mergeable=True, life=PROGRESS_SECONDS)

    async def ended(
        self, connection: Connection, order: Order, receipt: Receipt, file_id: int | None
    ) -> None:
        if order.schedule_id:
            summary = self.summary(order, receipt)
            await scheduled_runs.tell_of_ending(connection, order, receipt, file_id, summary, self.has_window)
            return
        say, send = _replying(connection, order)
        if not self.notify_on_start:
            origin = order.origin
            await connection.execute(SQL["drop_unsent"], origin.instance, origin.chat, _started(order, say))
        if receipt.ending is Ending.STOPPED:
            await send(receipts.stopped(receipt, say), Priority.REPLY)
        else:
            await send(self.summary(order, receipt), Priority.OUTGOING, file_id=file_id)


def notifiers(chat: ChatNotifier | None = None) -> Notifiers:
    chat = chat or ChatNotifier()
    return {CHAT: chat, SHELL.kind: SilentNotifier(), **dict.fromkeys(KEPT_KINDS, KeptNotifier(chat.samples))}


def _started(order: Order, say: Texts) -> str:
    return say("started", request=say.request(order.request))


async def _interrupting(
    connection: Connection, order: Order
) -> tuple[Texts, Callable[..., Awaitable[object]]]:
    """For news of an order that has not ended: none of a scheduled one, or while the admins have the chat."""
    say, send = _replying(connection, order)
    quiet = order.schedule_id or await connection.fetchval(handover.SQL["in_force"], order.account_id)
    return say, _unsaid if quiet else send


async def _unsaid(*_message: object, **_options: object) -> None:
    return None


def _replying(connection: Connection, order: Order) -> tuple[Texts, Callable[..., Awaitable[object]]]:
    origin = order.origin
    return Texts(origin.language), partial(enqueue, connection, origin.instance, origin.chat)
