"""How an instance's link to WhatsApp stands. The socket task writes it; the pump and the alerts read it."""

from collections import Counter

import trio

from nursery_tasks.runtime.wakeup import Changes
from nursery_tasks.whatsapp.gateway import Gateway, LinkState


class Link:
    def __init__(self, instance: str, gateway: Gateway) -> None:
        self.instance = instance
        self.gateway = gateway
        self.state = LinkState.CONNECTING
        self.detail = ""
        self.down_since: float | None = trio.current_time()
        self.last_event_at: float | None = None  # Unix seconds
        self.skipped: Counter[str] = Counter()
        self._changes = Changes()

    @property
    def working(self) -> bool:
        return self.state is LinkState.WORKING

    def change(self, state: LinkState, detail: str = "") -> bool:
        """Return whether this is news."""
        if (state, detail) == (self.state, self.detail):
            return False
        self.state, self.detail = state, detail
        self.down_since = None if self.working else self.down_since or trio.current_time()
        self._changes.announce()
        return True

    async def wait_working(self) -> None:
        while not self.working:
            await self._changes.wait()
