"""Notices trouble with the whole account while the link looks sound. Pure."""

from attrs import define, field

from nursery_tasks.whatsapp.gateway import Ack, Fault

ACCOUNT_TROUBLES = RESTRICTED, REFUSED, STUCK = "restricted", "refused", "stuck"
REFUSALS_IN_A_ROW = 3
STUCK_SECONDS = 60  # Longer than a link takes to show that it is down, which has an alert of its own.


@define
class FailureRuns:
    news: dict[str, str] = field(factory=dict)  # by kind of trouble, until an alert is raised
    _refusals: int = 0
    _stuck_since: float | None = None

    def note_send(self, fault: Fault | None, reason: str | None, now: float) -> None:
        if fault is not Fault.OFFLINE:
            self._stuck_since = None
        elif self._stuck_since is None:
            self._stuck_since = now
        elif now - self._stuck_since >= STUCK_SECONDS:
            self.news[STUCK], self._stuck_since = f"cannot send: {reason}. Its messages wait.", now

    def note_restriction(self, reason: str) -> None:
        self.news[RESTRICTED] = f"is restricted: {reason}. That message will not be retried."

    def note_link_down(self) -> None:
        self._stuck_since = None

    def note_ack(self, ack: Ack) -> None:
        if ack.delivered:
            self._refusals = 0
        elif ack.fault in (Fault.PERMANENT, Fault.RETRY):
            self._refusals += 1
            if self._refusals >= REFUSALS_IN_A_ROW:
                self.news[REFUSED] = (
                    f"may be restricted: {self._refusals} messages in a row were refused ({ack.reason})."
                )
