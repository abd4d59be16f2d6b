"""Linking a phone through the running daemon's own gateway.

Whoever asks writes a row. The daemon that holds the instances pairs, and writes back what there is to show.
"""

from collections.abc import Mapping
from typing import Literal

import structlog
import trio
from attrs import define, frozen

from config.gateways import GATEWAYS
from config.settings import Settings
from nursery_tasks.database.listener import Listener, notify
from nursery_tasks.database.pool import Connection, Database, patiently
from nursery_tasks.database.statements import load_statements
from nursery_tasks.runtime.bad_input import BadInput
from nursery_tasks.runtime.nurseries import open_helpers
from nursery_tasks.runtime.text import clean, redact
from nursery_tasks.runtime.wakeup import Wakeup
from nursery_tasks.whatsapp import ids
from nursery_tasks.whatsapp.gateway import Gateway, GatewayError, KeyRejected, NotLinked, SetupError

log = structlog.get_logger()
SQL = load_statements(__file__)

_TOPIC = "pairings"
_MINUTES = 25  # for the built-in gateway's install, and then for the phone


@frozen
class Pairing:
    state: Literal["running", "linked", "failed"]
    text: str  # what to do now, or why it failed
    qr: str


def digits_of(typed: str) -> str | None:
    return ids.phone_of(ids.from_typed(typed) or "")


def why_not_paired(error: GatewayError | SetupError | NotLinked, settings: Settings) -> str:
    reason = redact(str(error), settings.secrets())
    match error:
        case KeyRejected():
            return "The gateway rejected WHATSAPP_API_KEY. Set it to the gateway's own API key."
        case SetupError():
            return f"Cannot pair. {reason}."
        case GatewayError():
            return f"Cannot pair: {reason}\nCheck that the gateway is running at WHATSAPP_URL."
    return reason


async def ask(connection: Connection, settings: Settings, instance: str, phone: str | None) -> None:
    """It replaces the instance's last pairing. Needs a transaction. Raises ``BadInput``."""
    if not GATEWAYS[settings.gateway].pairs:
        raise BadInput(f"WHATSAPP_GATEWAY={settings.gateway} links no phone, so it needs no pairing.")
    await connection.execute(SQL["ask"], instance, phone, _MINUTES)
    await notify(connection, _TOPIC)


async def withdraw(connection: Connection, instance: str) -> None:
    await connection.execute(SQL["withdraw"], instance)
    await notify(connection, _TOPIC)


async def read_pairings(connection: Connection) -> dict[str, Pairing]:
    return {instance: Pairing(*rest) for instance, *rest in await connection.fetch(SQL["all"])}


@define(eq=False, slots=False)
class Pairings:
    _gateways: Mapping[str, Gateway]
    _database: Database
    _listener: Listener
    _settings: Settings

    def __attrs_post_init__(self) -> None:
        self._asked = self._listener.subscribe(_TOPIC)

    async def run(self) -> None:
        running: dict[int, trio.CancelScope] = {}
        async with trio.open_nursery() as nursery:
            while True:
                rows = await patiently(self._database.fetch, SQL["wanted"], list(self._gateways))
                for id in running.keys() - {row["id"] for row in rows}:
                    running.pop(id).cancel()
                for id, instance, phone in rows:
                    if id not in running:
                        running[id] = trio.CancelScope()
                        nursery.start_soon(self._pair, running[id], id, instance, phone, name="pairing")
                await self._asked.wait(self._listener.poll_seconds)

    async def _pair(self, scope: trio.CancelScope, id: int, instance: str, phone: str | None) -> None:
        shown, changed = ("", ""), Wakeup()

        def show(text: str, qr: str = "") -> None:
            nonlocal shown
            shown = clean(text), clean(qr)
            changed.ring()

        async def keep_storing() -> None:
            while await changed.wait():
                await patiently(self._database.execute, SQL["show"], id, "running", *shown)

        with scope:
            async with open_helpers() as helpers:
                helpers.start_soon(keep_storing)
                try:
                    await self._gateways[instance].pair(phone, show)
                    state, text = "linked", ""
                except (GatewayError, SetupError, NotLinked) as error:
                    state, text = "failed", clean(why_not_paired(error, self._settings))
            log.info("Pairing ended.", instance=instance, state=state, why=text)
            await patiently(self._database.execute, SQL["show"], id, state, text, "")
