"""How an order's origin hears of it."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from datetime import tzinfo

from nursery_tasks.database.pool import Connection
from nursery_tasks.orders.order import Order, Progress, Receipt


class Notifier(ABC):
    """Whatever takes a connection runs inside the transaction that causes it, so the two commit together.

    By default nothing is sent, which suits an origin that asks for itself.
    """

    @abstractmethod
    def summary(self, order: Order, receipt: Receipt) -> str: ...

    @abstractmethod
    def about(self, order: Order, receipt: Receipt, zone: tzinfo) -> list[tuple[str, str | int]]:
        """The rows of the spreadsheet's second sheet."""

    def show_activity(self, order: Order) -> None: ...

    async def waiting(self, connection: Connection, order: Order) -> None: ...

    async def started(self, connection: Connection, order: Order, *, waited: bool) -> None: ...

    async def held_up(self, connection: Connection, order: Order) -> None: ...

    async def progressed(self, connection: Connection, order: Order, progress: Progress) -> None: ...

    async def ended(
        self, connection: Connection, order: Order, receipt: Receipt, file_id: int | None
    ) -> None: ...


Notifiers = Mapping[str, Notifier]  # by the origin's kind
