"""The lease that makes exactly one daemon the owner of the chat side.

The database's clock decides who holds it. The holder trusts it for less than its length, counted on its
own clock from before it asked, so it has stopped by the time another daemon can take over.
"""

from collections.abc import Awaitable, Callable
from contextlib import suppress

import structlog
import trio

from nursery_tasks.database.listener import Listener, notify
from nursery_tasks.database.pool import Connection, Database, DatabaseAway
from nursery_tasks.runtime.wakeup import Changes

log = structlog.get_logger()

Service = Callable[[], Awaitable[None]]

_TRUSTED_SHARE = 0.8
# Takes or renews the lease, and gives the seconds left to wait for it: none when it is ours.
_TAKE = """
WITH taken AS (
    INSERT INTO leadline.leases AS lease VALUES ('chat', $1, now() + make_interval(secs => $2))
    ON CONFLICT (name) DO UPDATE SET holder = $1, ends_at = excluded.ends_at
    WHERE lease.holder = $1 OR lease.ends_at <= now()
    RETURNING true
)
SELECT EXISTS (SELECT FROM taken) AS ours,
       (SELECT extract(epoch FROM ends_at - now())::float8 FROM leadline.leases WHERE name = 'chat') AS wait
"""


class NamedLease:
    def __init__(self, database: Database, listener: Listener, holder: str, lease_seconds: float) -> None:
        self._database = database
        self._holder = holder
        self._lease_seconds = lease_seconds
        self._released = listener.subscribe("ownership")
        self._changes = Changes()
        self._trusted_until = -float("inf")
        self._tenures: set[trio.CancelScope] = set()
        self._standing_by = False

    @property
    def held(self) -> bool:
        return trio.current_time() < self._trusted_until

    async def run(self) -> None:
        while True:
            try:
                wait = await self.take()
            except DatabaseAway:
                wait = 1
            await self._released.wait(min(wait, self._lease_seconds / 6))

    async def take(self) -> float:
        """Take or renew the lease if we may. Return the seconds until it ends."""
        asked_at = trio.current_time()
        (row,) = await self._database.fetch(_TAKE, self._holder, self._lease_seconds)
        if not row["ours"]:
            if not self._standing_by:
                log.info("Another daemon owns the chat side; standing by.")
            self._standing_by = True
            self._trust(-float("inf"))
            return max(float(row["wait"] or 0), 0.05)
        if not self.held:
            log.info("This daemon owns the chat side.")
        self._standing_by = False
        self._trust(asked_at + self._lease_seconds * _TRUSTED_SHARE)
        return self._lease_seconds

    async def release(self) -> None:
        """Let a standby take over at once. Call it after the owned services have stopped."""

        async def let_go(connection: Connection) -> None:
            await connection.execute("DELETE FROM leadline.leases WHERE holder = $1", self._holder)
            await notify(connection, "ownership")

        self._trust(-float("inf"))
        with suppress(DatabaseAway):
            await self._database.transaction(let_go)

    def only(self, service: Service) -> Service:
        """*service*, run only while the lease is ours, and afresh each time that it becomes ours."""

        async def while_held() -> None:
            while True:
                while not self.held:
                    await self._changes.wait()
                with trio.CancelScope(deadline=self._trusted_until) as tenure:
                    self._tenures.add(tenure)
                    try:
                        return await service()
                    finally:
                        self._tenures.remove(tenure)

        return while_held

    def _trust(self, until: float) -> None:
        lapsed = not self.held
        self._trusted_until = until
        for tenure in self._tenures:
            # After a freeze, another daemon may have come and gone before this renewal.
            if lapsed:
                tenure.cancel()
            tenure.deadline = until
        self._changes.announce()
