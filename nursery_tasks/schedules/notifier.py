"""What a schedule's origin has to say about a run before it is an order."""

from collections.abc import Mapping

from nursery_tasks.database.pool import Connection
from nursery_tasks.orders.refusals import OrderRefused
from nursery_tasks.schedules.schedule import Schedule, Wait


class ScheduleNotifier:
    """Each method runs in the run's transaction, which holds the account's row and the schedule's.

    By default a run never waits and nothing is sent, which suits a list that is kept.
    """

    async def wait_for(self, connection: Connection, schedule: Schedule) -> Wait | None:
        """Why the list could not be received now. Nothing is searched meanwhile. Asked again each minute."""
        return None

    async def waiting(self, connection: Connection, schedule: Schedule, reason: Wait) -> None:
        """A due run has begun to wait, or waits for another reason than ``schedule.waiting_for``."""

    async def refused(self, connection: Connection, schedule: Schedule, refusal: OrderRefused) -> None:
        """A due time placed no order. Not called again while the following ones are refused alike."""


ScheduleNotifiers = Mapping[
    str, ScheduleNotifier
]  # by the origin's kind; one that is missing has the default
