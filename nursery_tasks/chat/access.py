"""What somebody with no access is told. Pure."""

from collections import deque

from attrs import evolve

from nursery_tasks.chat.session import Session
from nursery_tasks.chat.texts import Texts
from nursery_tasks.clients import codes
from nursery_tasks.send_pump.pacing import CHAT_FAIR_SHARE, WINDOW_SECONDS

MAX_WRONG_CODES = 5
LOCK_SECONDS = 15 * 60
ASK_AGAIN_SECONDS = 5 * 60


def turn_away(session: Session, text: str, now: float, say: Texts) -> tuple[Session, str | None]:
    """For a message that held no good code."""
    if codes.is_guess(text):
        if session.wrong_codes + 1 < MAX_WRONG_CODES:
            return evolve(session, wrong_codes=session.wrong_codes + 1), say("wrong_code")
        locked = evolve(session, wrong_codes=0, locked_until=now + LOCK_SECONDS)
        return locked, say("locked", minutes=LOCK_SECONDS // 60)
    if now - session.asked_for_code_at < ASK_AGAIN_SECONDS:
        return session, None
    return evolve(session, asked_for_code_at=now), say("need_code")


class StrangerBudget:
    """All strangers together get one chat's fair share of an instance's messages."""

    def __init__(self, messages_per_minute: int) -> None:
        self._replies: deque[float] = deque(maxlen=max(int(messages_per_minute * CHAT_FAIR_SHARE), 1))

    def is_spent(self, now: float) -> bool:
        return len(self._replies) == self._replies.maxlen and now - self._replies[0] < WINDOW_SECONDS

    def spend(self, now: float) -> bool:
        if self.is_spent(now):
            return False
        self._replies.append(now)
        return True
