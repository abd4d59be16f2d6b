"""What follows a failed attempt. Pure."""

from random import Random

from attrs import frozen

from nursery_tasks.runtime.backoff import Backoff

MAX_ATTEMPTS = 13
_OF_AN_EVENT = Backoff(first=3, maximum=86_400, multiplier=3, jitter=0.2)
# Or a receiver that is down would be tried once for each event of its backlog.
_OF_AN_ENDPOINT = Backoff(first=0.5, maximum=300, jitter=0.2)


@frozen
class Waits:
    """In seconds."""

    event: float | None  # None: it is given up
    endpoint: float


def waits_after(attempts: int, failures_in_a_row: int, retry_after: float, rng: Random) -> Waits:
    """Both counts include the attempt that has just failed."""
    event = max(_OF_AN_EVENT.delay(attempts, rng), retry_after) if attempts < MAX_ATTEMPTS else None
    return Waits(event, max(_OF_AN_ENDPOINT.delay(failures_in_a_row, rng), retry_after))
