"""Turns NOTIFY into wake-ups. A notification is only a hint, so every loop also polls."""

import uuid
from collections import defaultdict

import structlog
import trio

from nursery_tasks.database.pool import Connection, Database, DatabaseAway, Refused
from nursery_tasks.runtime.backoff import RECONNECT
from nursery_tasks.runtime.wakeup import Wakeup

log = structlog.get_logger()

CHANNEL = "leadline"
_PROOF_SECONDS = 5
_PROVE_EVERY_SECONDS = 60


async def notify(connection: Connection, topic: str) -> None:
    """Wake every daemon's subscribers to *topic*, once the surrounding transaction commits."""
    await connection.execute("SELECT pg_notify($1, $2)", CHANNEL, topic)


class Listener:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._subscribers: defaultdict[str, list[Wakeup]] = defaultdict(list)
        self._proof_topic = f"proof:{uuid.uuid4()}"
        self._proof = self.subscribe(self._proof_topic)
        self.hearing = False

    @property
    def poll_seconds(self) -> float:
        """How long a subscriber may rely on being woken."""
        return 10 if self.hearing else 0.5

    def subscribe(self, *topics: str) -> Wakeup:
        wakeup = Wakeup()
        for topic in topics:
            self._subscribers[topic].append(wakeup)
        return wakeup

    def ring(self, topic: str) -> None:
        for wakeup in self._subscribers.get(topic, ()):
            wakeup.ring()

    async def run(self) -> None:
        delays = RECONNECT.delays()
        warned = ever_worked = False
        while True:
            try:
                worked = await self._listen_until_lost()
            except DatabaseAway:
                await trio.sleep(next(delays))
                continue
            except Refused:
                worked = False
            if worked:
                ever_worked = True
                delays = RECONNECT.delays()
                await trio.sleep(next(delays))
                continue
            if not warned:
                warned = True
                log.warning("LISTEN hears nothing (a pooler in transaction mode?); polling instead.")
            if self._database.behind_pooler and not ever_worked:
                # Each try leaves one more of its shared connections listening, which fills its log.
                await trio.sleep_forever()
            await trio.sleep(_PROVE_EVERY_SECONDS)

    async def _listen_until_lost(self) -> bool:
        """Return whether LISTEN ever worked on this connection."""
        lost = trio.Event()
        connection = await self._database.listen(CHANNEL, self.ring, lost.set)
        worked = False
        try:
            while not lost.is_set() and await self._prove():
                worked = True
                self._set_hearing(True)
                with trio.move_on_after(_PROVE_EVERY_SECONDS):
                    await lost.wait()
            return worked or lost.is_set()
        finally:
            self._set_hearing(False)
            connection.terminate()

    async def _prove(self) -> bool:
        await notify(self._database, self._proof_topic)
        return await self._proof.wait(_PROOF_SECONDS)

    def _set_hearing(self, hearing: bool) -> None:
        if hearing != self.hearing:
            self.hearing = hearing
            # Whatever was notified during the gap is lost, so everyone looks once.
            for topic in self._subscribers.keys() - {self._proof_topic}:
                self.ring(topic)
