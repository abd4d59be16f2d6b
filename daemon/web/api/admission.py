"""Who is calling, and whether it is their turn. No one key, and no stranger, can take every turn."""

import math
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

import trio
from attrs import define, field
from starlette.requests import ClientDisconnect
from starlette.types import Receive

from daemon.web.api.problem import Problem
from nursery_tasks.clients.keys import Caller, digest_of, identify
from nursery_tasks.database.pool import Database
from nursery_tasks.runtime.nurseries import open_helpers

AT_ONCE = 4  # of one key's requests; the rest wait
ALL_AT_ONCE = 6  # of all keys' requests, so that leases and work keep some of the database's connections
_MAX_UNPROVEN = 200  # requests waiting to have a key looked up for the first time


@define
class Allowance:
    """A minute's requests may come at once, and then they come at the rate."""

    per_minute: int
    full_at: float = -math.inf
    turns: trio.Semaphore = field(factory=lambda: trio.Semaphore(AT_ONCE))

    def take(self, now: float) -> float:
        """Returns 0, or the seconds until a request will be taken."""
        full_at = max(self.full_at, now) + 60 / self.per_minute
        if (wait := round(full_at - now - 60, 6)) > 0:
            return wait
        self.full_at = full_at
        return 0


class Admission:
    def __init__(self, per_minute: int) -> None:
        self._per_minute = per_minute
        self._proven: dict[bytes, Allowance] = {}  # Only real keys enter, which bounds it.
        self._looking_up = trio.Lock()
        self._working = trio.CapacityLimiter(ALL_AT_ONCE)

    @asynccontextmanager
    async def admit(self, database: Database, authorization: str) -> AsyncIterator[Caller]:
        scheme, _, secret = authorization.partition(" ")
        if scheme.lower() != "bearer" or not (secret := secret.strip()):
            raise _unauthorized("Send a key in the header `Authorization: Bearer KEY`.")
        caller = None
        if (digest := digest_of(secret)) not in self._proven:
            if self._looking_up.statistics().tasks_waiting >= _MAX_UNPROVEN:
                raise unavailable("Too many unknown keys are being checked.")
            async with self._looking_up:
                if digest not in self._proven:
                    caller = await _identify(database, secret)
                    self._proven[digest] = Allowance(self._per_minute)
        allowance = self._proven[digest]
        if wait := math.ceil(allowance.take(trio.current_time())):
            detail = f"A key may make {self._per_minute:,} requests a minute. Try again in {wait} s."
            raise Problem(429, "too_many_requests", detail, headers={"Retry-After": str(wait)})
        async with allowance.turns:
            # Only the request that proved a key cannot have waited here while it was revoked.
            yield caller or await _identify(database, secret)

    @asynccontextmanager
    async def working(self, receive: Receive) -> AsyncIterator[None]:
        """A turn among all keys. A caller that hangs up meanwhile loses it, or retries would pile up."""
        async with AsyncExitStack() as turn:
            with trio.CancelScope() as waiting:
                async with open_helpers() as helpers:
                    if not self._working.available_tokens:
                        helpers.start_soon(_cancel_on_hang_up, receive, waiting)
                    await turn.enter_async_context(self._working)
            if waiting.cancel_called:
                raise ClientDisconnect
            yield


async def _cancel_on_hang_up(receive: Receive, waiting: trio.CancelScope) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass
    waiting.cancel()


def unavailable(cause: str) -> Problem:
    return Problem(503, "unavailable", f"{cause} Try again shortly.", headers={"Retry-After": "5"})


async def _identify(database: Database, secret: str) -> Caller:
    if (caller := await identify(database, secret)) is None:
        raise _unauthorized("The key is unknown, or was revoked.")
    if caller.archived:
        raise Problem(403, "archived", "This key's client is archived.")
    return caller


def _unauthorized(detail: str) -> Problem:
    return Problem(401, "unauthorized", detail, headers={"WWW-Authenticate": "Bearer"})
