"""A lease that makes exactly one daemon the owner of something: the chat side, or the order queue.

The database's clock decides who holds it. The holder trusts it for less than its length, counted on its
own clock from before it asked, so it has stopped by the time another daemon can take over.
"""

from collections.abc import Awaitable, Callable
from contextlib import suppress

import structlog
import trio
from attrs import define

from nursery_tasks.database.listener import Listener, notify
from nursery_tasks.database.pool import Connection, Database, DatabaseAway
from nursery_tasks.runtime.wakeup import Changes

log = structlog.get_logger()

Service = Callable[[], Awaitable[None]]

_TRUSTED_SHARE = 0.8
# Takes or renews the lease $1, unless another daemon holds the lease $4. It gives the seconds left to wait.
_TAKE = """
WITH other AS (
    SELECT ends_at FROM leadline.leases WHERE name IN ($1, $4) AND holder <> $2 AND ends_at > now()
), taken AS (
    INSERT INTO leadline.leases AS lease SELECT $1, $2, now() + make_interval(secs => $3)
    WHERE NOT EXISTS (SELECT FROM other)
    ON CONFLICT (name) DO UPDATE SET holder = $2, ends_at = excluded.ends_at
    WHERE lease.holder = $2 OR lease.ends_at <= now()
    RETURNING true
)
SELECT EXISTS (SELECT FROM taken) AS ours,
       (SELECT extract(epoch FROM max(ends_at) - now())::float8 FROM other) AS wait
"""
_RELEASE = "DELETE FROM leadline.leases WHERE name = $1 AND holder = $2"
_TOPIC = "leases"


@define(eq=False, slots=False)
class NamedLease:
    _name: str
    _database: Database
    _listener: Listener
    _holder: str
    _lease_seconds: float
    _follows: str = ""  # it goes to the holder of that other lease, whenever there is one

    def __attrs_post_init__(self) -> None:
        self._released = self._listener.subscribe(_TOPIC)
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
        (row,) = await self._database.fetch(
            _TAKE, self._name, self._holder, self._lease_seconds, self._follows
        )
        if not row["ours"]:
            if not self._standing_by:
                log.info("Another daemon holds a lease; standing by.", lease=self._name)
            self._standing_by = True
            if self.held:
                await self.release()
            return max(float(row["wait"] or 0), 0.05)
        is_new, self._standing_by = not self.held, False
        self._trust(asked_at + self._lease_seconds * _TRUSTED_SHARE)
        if is_new:
            log.info("This daemon holds a lease.", lease=self._name)
            await notify(self._database, _TOPIC)
        return self._lease_seconds

    async def release(self) -> None:
        """Let a standby take over at once. Call it after the owned services have stopped."""

        async def let_go(connection: Connection) -> None:
            await connection.execute(_RELEASE, self._name, self._holder)
            await notify(connection, _TOPIC)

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
