"""Values that admins change while the daemon runs. They outlive it, and win over the settings."""

from attrs import frozen

from config.settings import Settings
from nursery_tasks.database.listener import Listener, notify
from nursery_tasks.database.pool import Connection, Database, patiently

TOPIC = "controls"


@frozen
class ControlValues:
    limit: int  # orders at once
    workers: int  # bulk queries at once, per daemon
    paused: bool = False  # nothing new starts


async def read_controls(connection: Connection, settings: Settings) -> ControlValues:
    stored = dict(map(tuple, await connection.fetch("SELECT name, value FROM leadline.controls")))
    workers = stored.get("workers", settings.max_concurrency)
    return ControlValues(stored.get("limit", settings.scrape_limit), workers, stored.get("paused", False))


async def set_control(connection: Connection, name: str, value: int | bool | str) -> None:
    await connection.execute(
        "INSERT INTO leadline.controls VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET value = $2",
        name,
        value,
    )
    await notify(connection, TOPIC)


class Controls:
    """This daemon's copy of the controls. A change rings the loops that obey them."""

    def __init__(self, database: Database, listener: Listener, settings: Settings) -> None:
        self._database = database
        self._listener = listener
        self._settings = settings
        self._changed = listener.subscribe(TOPIC)
        self.current = ControlValues(settings.scrape_limit, settings.max_concurrency)

    async def refresh(self) -> None:
        values = await read_controls(self._database, self._settings)
        if values != self.current:
            self.current = values
            self._listener.ring("orders")
            self._listener.ring("queries")

    async def run(self) -> None:
        while True:
            await self._changed.wait(self._listener.poll_seconds)
            await patiently(self.refresh)
