"""How this process stands, from memory alone, for systemd, HTTP and ``leadline status``."""

from enum import StrEnum

from daemon.branches import Branches
from nursery_tasks.database.pool import Database
from nursery_tasks.runtime.wakeup import Changes


class Phase(StrEnum):
    STARTING = "starting"
    RUNNING = "running"
    DRAINING = "draining"


class Health:
    def __init__(self) -> None:
        self.phase = Phase.STARTING
        self.branches: Branches | None = None
        self.changes = Changes()

    def enter(self, phase: Phase) -> None:
        self.phase = phase
        self.changes.announce()

    def ready_branches(self) -> Branches | None:
        """A draining daemon still answers: what it stores is for whichever daemon runs next."""
        return None if self.phase is Phase.STARTING else self.branches

    def ready_database(self) -> Database | None:
        return branches.database if (branches := self.ready_branches()) else None

    def summary(self) -> str:
        if (branches := self.branches) is None:
            return f"{self.phase.capitalize()}."
        if branches.database.away:
            return f"{self.phase.capitalize()}: waiting for the database."
        parts = [f"{branches.workers.statistics().active} queries in hand"]
        if branches.gate.turns.closed_because:
            parts.append("provider paused")
        if branches.controls.current.paused:
            parts.append("paused by an admin")
        if branches.order_lease.held:
            parts.append(f"{branches.orders.admission.nursery.busy} orders running")
        if branches.chat_lease.held:
            working = sum(pump.link.working for pump in branches.pumps.values())
            parts.append(f"{working} of {len(branches.pumps)} WhatsApp instances working")
        elif branches.pumps:
            parts.append("chat side on standby")
        return f"{self.phase.capitalize()}: {', '.join(parts)}."
