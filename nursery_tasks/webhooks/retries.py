"""What follows a failed attempt. Pure."""

from random import Random

from attrs import frozen

from nursery_tasks.runtime.backoff import Backoff
from nursery_tasks.webhooks.posting import Outcome

MAX_ATTEMPTS = 13
_OF_AN_EVENT = Backoff(first=3, maximum=86_400, multiplier=3, jitter=0.2)
# Or a receiver that is down would be tried once for each event of its backlog.
_OF_AN_ENDPOINT = Backoff(first=0.25, maximum=300, multiplier=1.5, jitter=0.2)
# A CRM may refuse a run of leads, such as those with no e-mail address, and still take the next.
_ABOUT_THE_EVENT = (400, 409, 413, 422)


@frozen
class Waits:
    """In seconds."""

    event: float | None  # None: it is given up
    endpoint: float


def waits_after(attempts: int, failures_in_a_row: int, outcome: Outcome, rng: Random) -> Waits:
    """Both counts include the attempt that has just failed."""
    retry_after = outcome.retry_after
    failures = 1 if outcome.status in _ABOUT_THE_EVENT else failures_in_a_row
    event = max(_OF_AN_EVENT.delay(attempts, rng), retry_after) if attempts < MAX_ATTEMPTS else None
    return Waits(event, max(_OF_AN_ENDPOINT.delay(failures, rng), retry_after))
