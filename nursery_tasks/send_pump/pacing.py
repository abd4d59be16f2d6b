"""When an instance may next speak, and what it says first. Pure: the time and the dice are handed in."""

import math
import random
from collections.abc import Iterable
from enum import IntEnum, StrEnum
from typing import Protocol, Self, TypeVar
from zlib import crc32

from attrs import define, evolve, field

from config.settings import RateLimits
from nursery_tasks.runtime.backoff import Backoff, jittered

WINDOW_SECONDS = 60
CALM_SECONDS = 300
# One chat may fill this much of the message window, and yields to the others beyond the smaller share.
CHAT_CEILING = 0.75
CHAT_FAIR_SHARE = 0.25
# A file that has waited this long goes with the replies, so that a stream of them cannot starve it.
PROMOTE_AFTER_SECONDS = 60


class Priority(IntEnum):
    CRITICAL = 1  # alerts to the admins
    REPLY = 2
    OUTGOING = 3  # files and notices
    PRESENCE = 4  # typing indicators
    METADATA = 5  # look-ups


class Kind(StrEnum):
    MESSAGE = "message"
    PRESENCE = "presence"
    METADATA = "metadata"


class Candidate(Protocol):
    @property
    def kind(self) -> Kind: ...
    @property
    def priority(self) -> Priority: ...
    @property
    def chat(self) -> str: ...
    @property
    def due_at(self) -> float: ...
    @property
    def queued_at(self) -> float: ...


C = TypeVar("C", bound=Candidate)


def backoff_of(limits: RateLimits) -> Backoff:
    return Backoff(
        limits.initial_backoff, limits.max_backoff, limits.backoff_multiplier, limits.backoff_jitter_factor
    )


def mark_of(chat: str) -> str:
    """Tells a minute's chats apart, but is too short to name one: the pace outlives `forget`."""
    return f"{crc32(chat.encode()) % 2**16:x}"


@define
class Pace:
    """What an instance did lately. It is stored before every send, so that a restart cannot burst."""

    calls: list[tuple[float, Kind, str]] = field(factory=list)  # when, what, the chat's mark; oldest first
    next_message_at: float = -1e9
    paused_until: float = -1e9
    hits: int = 0
    last_hit_at: float = -1e9
    # A call counts from when it ended. One that was cut off is counted by whoever takes up this pace.
    unfinished: tuple[Kind, str] | None = None

    def shifted(self, seconds: float) -> Self:
        """The same history, read on a clock that shows *seconds* more."""
        return evolve(
            self,
            calls=[(at + seconds, kind, mark) for at, kind, mark in self.calls],
            next_message_at=self.next_message_at + seconds,
            paused_until=self.paused_until + seconds,
            last_hit_at=self.last_hit_at + seconds,
        )

    def joined(self, other: Self) -> Self:
        """The stricter of two histories. A call that is in both counts twice, which errs on the slow side."""
        return evolve(
            self,
            calls=sorted(self.calls + other.calls),
            next_message_at=max(self.next_message_at, other.next_message_at),
            paused_until=max(self.paused_until, other.paused_until),
            hits=max(self.hits, other.hits),
            last_hit_at=max(self.last_hit_at, other.last_hit_at),
            unfinished=other.unfinished or self.unfinished,
        )

    def after_call(self, kind: Kind, mark: str, now: float, limits: RateLimits, rng: random.Random) -> Self:
        if not limits.enabled:
            return evolve(self, unfinished=None)
        recent = [call for call in self.calls if call[0] > now - WINDOW_SECONDS]
        paced = evolve(self, calls=[*recent, (now, kind, mark)], unfinished=None)
        if kind is Kind.MESSAGE:
            paced.next_message_at = now + jittered(limits.message_delay, limits.jitter_factor, rng)
        return paced

    def after_throttling(self, now: float, limits: RateLimits, rng: random.Random) -> Self:
        pause = backoff_of(limits).delay(self.hits + 1, rng)
        return evolve(
            self, hits=self.hits + 1, last_hit_at=now, paused_until=max(self.paused_until, now + pause)
        )

    def after_success(self, now: float) -> Self:
        return evolve(self, hits=0) if now - self.last_hit_at >= CALM_SECONDS else self


def choose(candidates: Iterable[C], pace: Pace, now: float, limits: RateLimits) -> tuple[C | None, float]:
    """The candidate to do now, or else the time at which one may be ready.

    The order is priority, then due time, then arrival. A chat is due no earlier than its last message,
    so busy chats take turns.
    """
    recent = [call for call in pace.calls if call[0] > now - WINDOW_SECONDS] if limits.enabled else []
    per_minute = {
        Kind.MESSAGE: limits.messages_per_minute,
        Kind.PRESENCE: limits.presence_per_minute,
        Kind.METADATA: limits.metadata_per_minute,
    }
    opens_at = {
        kind: max(pace.paused_until, _room_at([at for at, its_kind, _ in recent if its_kind is kind], limit))
        for kind, limit in per_minute.items()
    }
    if limits.enabled:
        opens_at[Kind.MESSAGE] = max(opens_at[Kind.MESSAGE], pace.next_message_at)
    sent_to: dict[str, list[float]] = {}
    for at, kind, mark in recent:
        if kind is Kind.MESSAGE:
            sent_to.setdefault(mark, []).append(at)

    ready: list[tuple[tuple[int, bool, float, float], C]] = []
    soonest = math.inf
    for candidate in candidates:
        theirs = sent_to.get(mark_of(candidate.chat), []) if candidate.kind is Kind.MESSAGE else []
        ceiling = math.ceil(limits.messages_per_minute * CHAT_CEILING)
        ready_at = max(candidate.due_at, opens_at[candidate.kind], _room_at(theirs, ceiling))
        if ready_at > now:
            soonest = min(soonest, ready_at)
            continue
        priority = candidate.priority
        noisy = len(theirs) > limits.messages_per_minute * CHAT_FAIR_SHARE
        if priority is Priority.REPLY and noisy:
            priority = Priority.OUTGOING
        elif (
            priority is Priority.OUTGOING and not noisy and now - candidate.queued_at >= PROMOTE_AFTER_SECONDS
        ):
            priority = Priority.REPLY
        ready.append(
            ((priority, noisy, max([candidate.due_at, *theirs[-1:]]), candidate.queued_at), candidate)
        )
    return (min(ready, key=lambda ranked: ranked[0])[1], now) if ready else (None, soonest)


def _room_at(times: list[float], limit: int) -> float:
    """When a sliding window that holds *times* has room for one more."""
    return times[-limit] + WINDOW_SECONDS if len(times) >= limit else -math.inf
