"""Tells the admins once when something goes down and once when it is back. Relays incidents and chats."""

from collections.abc import Container, Mapping
from contextlib import suppress

import structlog
import trio

from config.settings import Settings
from nursery_tasks.chat import handover
from nursery_tasks.chat.handler import admin_ids
from nursery_tasks.clients.accounts import own_spelling
from nursery_tasks.database.incidents import SHOWN, any_untold, raise_alert, take_untold
from nursery_tasks.database.pool import Connection, Database, DatabaseAway
from nursery_tasks.places.sources.gate_turns import Turns
from nursery_tasks.send_pump.failure_runs import ACCOUNT_TROUBLES
from nursery_tasks.send_pump.memory_outbox import OutboxFull
from nursery_tasks.send_pump.outbox import enqueue
from nursery_tasks.send_pump.pacing import Priority
from nursery_tasks.send_pump.pump import Pump
from nursery_tasks.whatsapp.gateway import LinkState, Outbound
from nursery_tasks.whatsapp.ids import new_message_id

log = structlog.get_logger()

_CHECK_SECONDS = 0.5
# Links and databases drop out for moments. Only a longer gap is worth a message.
GRACE_SECONDS = 15
# A provider that throttles off and on is one incident: after the first recovery, wait this long for calm.
CALM_SECONDS = 300
_RAISE = "INSERT INTO leadline.alerts VALUES ($1) ON CONFLICT DO NOTHING RETURNING true"
_CLEAR = "DELETE FROM leadline.alerts WHERE subject = $1 RETURNING true"


class Alerts:
    def __init__(
        self, database: Database, turns: Turns, pumps: Mapping[str, Pump], settings: Settings
    ) -> None:
        self._database = database
        self._turns = turns
        self._pumps = [pump for pump in pumps.values() if pump.link.gateway.traits.remote]
        self._admins = admin_ids(settings)
        self._fallback = settings.rate_limits.fallback_enabled
        self._down: dict[str, bool] = {}  # what the alerts table is known to say
        self._recovered_at: dict[str, float] = {}
        self._last_down_at: dict[str, float] = {}
        self._database_seen_at = trio.current_time()
        self._told_of_database = False

    async def run(self) -> None:
        self._down.clear()
        while self._pumps:
            await trio.sleep(_CHECK_SECONDS)
            self._watch_database()
            with suppress(DatabaseAway):
                await self._watch_the_rest()
        await trio.sleep_forever()

    def _watch_database(self) -> None:
        now = trio.current_time()
        if not self._database.away:
            self._database_seen_at = now
        down = now - self._database_seen_at > GRACE_SECONDS
        if down != self._told_of_database and self._fallback:
            self._told_of_database = down
            text = (
                "The database is away. Messages are answered when it is back."
                if down
                else "The database is back."
            )
            with suppress(OutboxFull):
                for admin in self._admins:
                    self._best_pump().send_from_memory(
                        Outbound(new_message_id(), admin, text), Priority.CRITICAL
                    )

    async def _watch_the_rest(self) -> None:
        if self._database.away:
            return
        # Kept in memory, for the alert about the database itself.
        self._admins = list(dict.fromkeys([await own_spelling(self._database, id) for id in self._admins]))
        paused = self._turns.closed_because
        await self._report(
            "provider",
            paused and f"The Maps provider is paused: {paused}",
            "The Maps provider is working again.",
        )
        for pump in self._pumps:
            link = pump.link
            name = f"WhatsApp instance {link.instance}"
            grace = 0 if link.state in (LinkState.KEY_REJECTED, LinkState.UNPAIRED) else GRACE_SECONDS
            if link.down_since is None or trio.current_time() - link.down_since >= grace:
                problem = None if link.working else f"{name} is down: {link.detail or link.state}"
                await self._report(f"instance:{link.instance}", problem, f"{name} is working again.")
            for kind, news in list(pump.failures.news.items()):
                await raise_alert(self._database, f"{kind}:{link.instance}", f"{name} {news}")
                del pump.failures.news[kind]
        if await any_untold(self._database):
            await self._database.transaction(self._pass_on_incidents)
        if await handover.any_untold(self._database):
            await self._database.transaction(self._pass_on_chats)

    async def _pass_on_chats(self, connection: Connection) -> None:
        """People's own words are not logged, and are wiped from the outbox once they have gone."""
        if digest := await handover.take_digest(connection):
            instance = self._best_pump().link.instance
            for admin in self._admins:
                await enqueue(connection, instance, admin, digest, Priority.REPLY, confidential=True)

    async def _pass_on_incidents(self, connection: Connection) -> None:
        if incidents := await take_untold(connection):
            more = [f"And {len(incidents) - SHOWN} more: see the log."] * (len(incidents) > SHOWN)
            text = "\n".join([*map(str, incidents[:SHOWN]), *more])
            troubled = {one.subject.partition(":")[2] for one in incidents if one.kind in ACCOUNT_TROUBLES}
            await self._send(connection, "incidents", text, troubled)

    async def _report(self, subject: str, problem: str | None, recovery: str) -> None:
        now = trio.current_time()
        if problem:
            self._last_down_at[subject] = now
        if self._down.get(subject) == bool(problem):
            return
        down_at = self._last_down_at.get(subject, -1e9)  # Never, if only another daemon saw it.
        flapping = down_at - self._recovered_at.get(subject, -1e9) < CALM_SECONDS
        if not problem and flapping and now - down_at < CALM_SECONDS:
            return
        told = await self._database.transaction(
            self._tell, _RAISE if problem else _CLEAR, subject, problem or recovery
        )
        self._down[subject] = bool(problem)
        if told and not problem:
            self._recovered_at[subject] = now

    async def _tell(self, connection: Connection, change: str, subject: str, text: str) -> bool:
        if not await connection.fetchval(change, subject):
            return False
        await self._send(connection, subject, text)
        return True

    async def _send(
        self, connection: Connection, subject: str, text: str, avoid: Container[str] = ()
    ) -> None:
        for admin in self._admins:
            await enqueue(connection, self._best_pump(avoid).link.instance, admin, text, Priority.CRITICAL)
        log.warning("Alert.", subject=subject, text=text, admins=len(self._admins))

    def _best_pump(self, avoid: Container[str] = ()) -> Pump:
        """With no instance working, the alert waits in the first one's outbox."""
        return min(self._pumps, key=lambda pump: (not pump.link.working, pump.link.instance in avoid))
