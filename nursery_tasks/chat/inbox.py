"""The inbox task: takes stored messages one at a time, in order of arrival.

A message that first needs a look-up steps aside for a moment. It holds back only its own author's.
"""

from collections.abc import Mapping

import cattrs
import structlog
import trio
from attrs import define, evolve

from config.settings import Settings
from nursery_tasks.chat.admin import is_admin_command
from nursery_tasks.chat.handler import Handler
from nursery_tasks.clients import accounts, codes
from nursery_tasks.database.listener import Listener
from nursery_tasks.database.pool import Database, patiently
from nursery_tasks.places.gazetteer import warm_up
from nursery_tasks.send_pump.pump import Pump
from nursery_tasks.whatsapp import ids
from nursery_tasks.whatsapp.gateway import Inbound

log = structlog.get_logger()

_BATCH = 200
_LOOK_UP_SECONDS = 3
_PENDING = "SELECT id, instance, message FROM leadline.inbox WHERE message IS NOT NULL ORDER BY id LIMIT $1"
_SET_ASIDE = "UPDATE leadline.inbox SET message = NULL WHERE id = $1"


@define
class _LookUp:
    known: set[str]  # every alias of the author
    where: str  # the group's name, or else the chat's id
    phone: str | None = None
    done: bool = False


class Inbox:
    def __init__(
        self, database: Database, listener: Listener, pumps: Mapping[str, Pump], settings: Settings
    ) -> None:
        self._database = database
        self._listener = listener
        self._pumps = pumps
        self._handler = Handler(
            settings, {name for name, pump in pumps.items() if pump.link.gateway.traits.open_access}
        )
        self._arrived = listener.subscribe("inbox")
        self._looked_up: dict[int, _LookUp] = {}  # by inbox row

    async def run(self) -> None:
        await trio.to_thread.run_sync(warm_up)
        self._looked_up.clear()
        async with trio.open_nursery() as look_ups:
            while True:
                if not await self._handle_pending(look_ups):
                    await self._arrived.wait(self._listener.poll_seconds)

    async def _handle_pending(self, look_ups: trio.Nursery) -> bool:
        """Return whether a whole batch was pending and any of it was handled."""
        held_back: set[str] = set()
        handled = False
        rows = await patiently(self._database.fetch, _PENDING, _BATCH)
        for row_id, instance, stored in rows:
            if (message := _message_of(stored)) is None:
                log.error("A stored message cannot be read, and is set aside.", inbox_id=row_id)
                await patiently(self._database.execute, _SET_ASIDE, row_id)
                handled = True
                continue
            if row_id not in self._looked_up and instance in self._pumps and _may_need_look_up(message):
                # Asked here, so that the author's other aliases cannot overtake while we wait.
                known = await patiently(accounts.known_aliases, self._database, message.aliases)
                if ids.is_group(message.chat) or all(map(ids.is_lid, known)):
                    asking = self._looked_up[row_id] = _LookUp(known, message.chat)
                    look_ups.start_soon(self._look_up, asking, self._pumps[instance], message, name="look-up")
            found = self._looked_up.get(row_id) or _LookUp(set(message.aliases), message.chat, done=True)
            if not found.done or held_back & found.known:
                held_back |= found.known
                continue
            if found.phone:
                message = evolve(message, aliases=(*message.aliases, found.phone))
            await self._handle(row_id, instance, message, found.where)
            self._looked_up.pop(row_id, None)
            handled = True
        return handled and len(rows) == _BATCH

    async def _look_up(self, found: _LookUp, pump: Pump, message: Inbound) -> None:
        with trio.move_on_after(_LOOK_UP_SECONDS):
            if all(map(ids.is_lid, found.known)) and (phone := await pump.phone_id(message.aliases[0])):
                found.phone = phone
                found.known.add(phone)
            if ids.is_group(message.chat):
                found.where = await pump.group_name(message.chat) or found.where
        found.done = True
        self._arrived.ring()

    async def _handle(self, row_id: int, instance: str, message: Inbound, where: str) -> None:
        transaction = self._database.transaction
        with structlog.contextvars.bound_contextvars(instance=instance, chat=message.chat):
            try:
                outcome = await patiently(transaction, self._handler.handle, row_id, instance, message, where)
            except Exception:
                log.exception("A message could not be handled.")
                await patiently(transaction, self._handler.apologise, row_id, instance, message)
                outcome = "failed"
            log.info("Message received.", outcome=str(outcome), message_id=message.id)
            if not codes.candidates(message.text):
                log.debug("Its text.", message_id=message.id, text=message.text)
        self._listener.ring(f"outbox:{instance}")
        self._listener.ring("sessions")


def _message_of(stored: object) -> Inbound | None:
    try:
        message = cattrs.structure(stored, Inbound)
    except Exception:
        return None
    return message if message.aliases else None


def _may_need_look_up(message: Inbound) -> bool:
    if ids.is_group(message.chat):
        return is_admin_command(message.text)
    return all(map(ids.is_lid, message.aliases))
