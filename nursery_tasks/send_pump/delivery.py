"""A queued message's states, and what each kind of failure does to it. Pure."""

import random
from enum import StrEnum
from functools import partial

from attrs import frozen

from config.settings import RateLimits
from nursery_tasks.send_pump.pacing import Kind, Priority, backoff_of
from nursery_tasks.whatsapp.gateway import Fault

_FIRST_CHECK_SECONDS = 2
_CHAT_PAUSES = (4, 16, 64)
HOLD_SECONDS = 14 * 86_400  # from when the file was queued


class State(StrEnum):
    WAITING = "waiting"
    SENDING = "sending"
    UNSURE = "unsure"  # tried, and nobody knows yet whether it went out
    SENT = "sent"
    FAILED = "failed"
    EXPIRED = "expired"
    UNKNOWN = "unknown"  # it will never be known, so it is never sent again
    WITHDRAWN = "withdrawn"


OPEN_STATES = (State.WAITING, State.SENDING, State.UNSURE)


@frozen
class Entry:
    """A chat's oldest open message, without its content. Times are on Trio's clock."""

    id: str
    chat: str
    priority: Priority
    state: State
    tries: int
    queued_at: float
    due_at: float
    expires_at: float
    tried_at: float = 0

    @property
    def kind(self) -> Kind:
        """What doing it next would spend: a send, or a look in the gateway's history."""
        return Kind.MESSAGE if self.state is State.WAITING else Kind.METADATA


@frozen
class Settlement:
    state: State
    error: str | None = None
    due_in: float = 0
    refund: bool = False  # the try does not count
    gateway_id: str | None = None
    held: bool = False  # it is passed over until the person writes, or ``HOLD_SECONDS`` are up
    fault: Fault | None = None


@frozen
class Tried:
    """A message that has been tried and is not known to have reached the phone."""

    id: str
    tries: int
    holdable: bool


def after_fault(
    fault: Fault, reason: str, tries: int, limits: RateLimits, rng: random.Random, *, holdable: bool = False
) -> Settlement:
    """What becomes of a message whose try number *tries* failed. Only a stored file is *holdable*."""
    becomes = partial(Settlement, error=reason, fault=fault)
    if fault is Fault.WINDOW_CLOSED:
        return becomes(State.WAITING, refund=True, held=True) if holdable else becomes(State.FAILED)
    if fault is Fault.CHAT_THROTTLED:
        # The chat's later messages wait behind this one. Tries count only until the pause is at its
        # longest: an allowance that was overdrawn takes minutes to refill, which is no message's fault.
        pause = _CHAT_PAUSES[min(max(tries, 1), len(_CHAT_PAUSES)) - 1]
        return becomes(State.WAITING, due_in=pause, refund=tries >= len(_CHAT_PAUSES))
    if fault is Fault.UNKNOWN:
        return becomes(State.UNSURE, due_in=min(_FIRST_CHECK_SECONDS, limits.initial_backoff))
    if fault is Fault.OFFLINE:
        return becomes(State.WAITING, due_in=limits.initial_backoff, refund=True)
    if fault in (Fault.PERMANENT, Fault.RESTRICTED) or tries > limits.max_retries:
        return becomes(State.FAILED)
    # Throttling pauses the whole instance, so the message needs no delay of its own.
    delay = 0 if fault is Fault.THROTTLED else backoff_of(limits).delay(tries, rng)
    return becomes(State.WAITING, due_in=delay)


def after_check(
    entry: Entry, found: bool | None, now: float, in_doubt_for: float, limits: RateLimits
) -> Settlement:
    """What becomes of an unsure message once the gateway's history was read.

    A gateway can still be sending long after we stopped waiting, so "not there" is believed only
    *in_doubt_for* seconds later. An ack may settle the matter in the meantime.
    """
    if found:
        return Settlement(State.SENT)
    waited = now - entry.tried_at
    if waited < in_doubt_for:
        return Settlement(State.UNSURE, due_in=min(max(waited, _FIRST_CHECK_SECONDS), in_doubt_for - waited))
    if found is None:
        return Settlement(State.UNKNOWN)
    return Settlement(State.FAILED if entry.tries > limits.max_retries else State.WAITING)
