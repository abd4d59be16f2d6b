"""How any module alerts the admins. The chat side sends the rows, and the status shows them for a day."""

from datetime import datetime

import structlog
from attrs import frozen

from nursery_tasks.database.pool import Connection
from nursery_tasks.database.statements import load_statements
from nursery_tasks.runtime.text import one_line

log = structlog.get_logger()
SQL = load_statements(__file__)

SHOWN = 5


@frozen
class Incident:
    subject: str
    text: str
    times: int
    raised_at: datetime

    @property
    def kind(self) -> str:
        return self.subject.partition(":")[0]

    def __str__(self) -> str:
        return f"{self.text} ({self.times} times)" if self.times > 1 else self.text


async def raise_alert(connection: Connection, subject: str, text: str) -> None:
    """Call it in the cause's transaction. A *subject*, such as ``order:7``, is told at most hourly."""
    subject, text = one_line(subject, 200), one_line(text, 500)
    await connection.execute(SQL["raise"], subject, text)
    log.warning("An alert was raised.", subject=subject, text=text)


async def recent_incidents(connection: Connection, at_most: int = SHOWN) -> list[Incident]:
    return [Incident(**row) for row in await connection.fetch(SQL["recent"], at_most)]


async def any_untold(connection: Connection) -> bool:
    return bool(await connection.fetchval(f"SELECT EXISTS ({SQL['untold']})"))


async def take_untold(connection: Connection) -> list[Incident]:
    """Marks them as told, so queue the message in the same transaction."""
    return [Incident(**row) for row in await connection.fetch(SQL["take"].format(untold=SQL["untold"]))]
