"""The inbox task: takes different people's messages at once, and each person's in order.

Each pass reads everybody's oldest message. Those that are mere talk are decided here and committed in one
statement. Any other, or one that needs a look-up, gets a task, and holds back only its own author's.
Those that place an order take turns, so that the line is first come, first served.
"""

from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from functools import partial

import structlog
import trio
from attrs import evolve

from config.settings import Settings
from config.values import LANGUAGES
from nursery_tasks.chat.admin import is_admin_command
from nursery_tasks.chat.catalogues import built_in
from nursery_tasks.chat.conversation import Effect
from nursery_tasks.chat.handler import Handler, Turn
from nursery_tasks.chat.pending import Pending, commit_talk, read_pending
from nursery_tasks.clients import codes
from nursery_tasks.database.listener import Listener
from nursery_tasks.database.pool import Database, patiently
from nursery_tasks.places.domains import public_suffixes
from nursery_tasks.places.gazetteer import warm_up
from nursery_tasks.runtime.nurseries import open_helpers
from nursery_tasks.send_pump.pump import Pump
from nursery_tasks.whatsapp import ids

log = structlog.get_logger()

_BATCH = 200
_LOOK_UP_SECONDS = 3
# Somebody who is served already gains little by it.
_KNOWN_LOOK_UP_SECONDS = 1
# Transactions at once. Strangers have their own, and the rest of the pool is for other work.
_KNOWN_LANES = 3
_STRANGER_LANES = 2
# An order that is held up for longer loses its place.
_PLACING_SECONDS = 5
_SET_ASIDE = "UPDATE leadline.inbox SET message = NULL WHERE id = $1"
_ADD_ALIASES = "UPDATE leadline.inbox SET message = jsonb_set(message, '{aliases}', $2) WHERE id = $1"


def _read_data_files() -> None:
    """Or the first message would read them on the event loop."""
    warm_up()
    for language in LANGUAGES:
        built_in(language)
    public_suffixes()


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
        self._lanes = {True: trio.Semaphore(_KNOWN_LANES), False: trio.Semaphore(_STRANGER_LANES)}
        self._busy: dict[int, set[str]] = {}  # by inbox row, every alias of the author
        self._no_phone: set[int] = set()  # rows whose look-up found nothing
        self._last_placed: trio.Event | None = None

    async def run(self) -> None:
        await trio.to_thread.run_sync(_read_data_files)
        self._busy.clear()
        self._last_placed = None
        async with trio.open_nursery() as tasks:
            while True:
                await self._take_pending(tasks)
                await self._arrived.wait(self._listener.poll_seconds)

    async def _take_pending(self, tasks: trio.Nursery) -> None:
        # Taken before the read, which may still show a message whose task ends meanwhile.
        busy = dict(self._busy)
        rows, unreadable = await patiently(read_pending, self._database, self._handler.admins, _BATCH)
        for row_id in unreadable:
            log.error("A stored message cannot be read, and is set aside.", inbox_id=row_id)
            await patiently(self._database.execute, _SET_ASIDE, row_id)
            self._arrived.ring()
        held_back = set[str]().union(*busy.values())
        talk: list[tuple[Pending, Turn]] = []
        for pending in rows:
            is_next = held_back.isdisjoint(pending.known)
            held_back |= pending.known
            if not is_next:
                continue
            if self._needs_look_up(pending):
                self._start(tasks, self._look_up, pending)
            elif not (turn := self._talk(pending)):
                self._start(tasks, self._handle, pending)
            elif turn.answer and turn.answer.effect in (Effect.PLACE, Effect.CONTINUE):
                before, self._last_placed = self._last_placed, trio.Event()
                self._start(tasks, partial(self._place, before, self._last_placed), pending)
            elif turn.answer and turn.answer.effect:
                self._start(tasks, self._handle, pending)
            else:
                talk.append((pending, turn))
                if turn.answer:
                    await trio.lowlevel.checkpoint()  # Reading a text takes a while.
            self._no_phone.discard(pending.row_id)
        if talk:
            await self._commit(talk, tasks)

    def _talk(self, pending: Pending) -> Turn | None:
        # What fails here fails again in a transaction, which reports it and apologises.
        with suppress(Exception):
            if standing := pending.standing():
                return self._handler.talk(pending.instance, pending.message, standing)
        return None

    async def _commit(self, talk: list[tuple[Pending, Turn]], tasks: trio.Nursery) -> None:
        try:
            committed = await patiently(commit_talk, self._database, talk)
        except Exception as error:
            log.warning("Messages could not be committed together, and go one by one.", error=str(error))
            committed = set()
        for pending, turn in talk:
            if pending.row_id in committed:
                self._report(pending, turn.outcome, stored=turn.answer is not None)
            else:
                self._start(tasks, self._handle, pending)
        self._arrived.ring()

    def _start(
        self, tasks: trio.Nursery, job: Callable[[Pending], Awaitable[None]], pending: Pending
    ) -> None:
        async def hold_the_author() -> None:
            await job(pending)
            del self._busy[pending.row_id]
            self._arrived.ring()

        self._busy[pending.row_id] = pending.known
        tasks.start_soon(hold_the_author, name="inbox message")

    def _needs_look_up(self, pending: Pending) -> bool:
        if pending.instance not in self._pumps or pending.row_id in self._no_phone:
            return False
        if ids.is_group(pending.message.chat):
            return is_admin_command(pending.message.text)
        return all(map(ids.is_lid, pending.known))

    async def _look_up(self, pending: Pending) -> None:
        pump, message, where = self._pumps[pending.instance], pending.message, None
        with trio.move_on_after(_KNOWN_LOOK_UP_SECONDS if pending.first else _LOOK_UP_SECONDS):
            if all(map(ids.is_lid, pending.known)) and (phone := await pump.phone_id(message.aliases[0])):
                message = evolve(message, aliases=ids.spellings((*message.aliases, phone)))
            if ids.is_group(message.chat):
                where = await pump.group_name(message.chat)
        if ids.is_group(message.chat):
            await self._handle(evolve(pending, message=message), where)
        elif message is pending.message:
            self._no_phone.add(pending.row_id)
        else:
            # The next pass sees whose phone it is, and puts the message in that person's line.
            await patiently(self._database.execute, _ADD_ALIASES, pending.row_id, message.aliases)

    async def _place(self, before: trio.Event | None, placed: trio.Event, pending: Pending) -> None:
        async def let_the_next_pass() -> None:
            await trio.sleep(_PLACING_SECONDS)
            placed.set()

        if before is not None:
            await before.wait()
        async with open_helpers() as helpers:
            helpers.start_soon(let_the_next_pass)
            await self._handle(pending)
        placed.set()

    async def _handle(self, pending: Pending, group: str | None = None) -> None:
        transaction, chat = self._database.transaction, pending.message.chat
        row = pending.row_id, pending.instance, pending.message
        async with self._lanes[pending.first]:
            with structlog.contextvars.bound_contextvars(instance=pending.instance, chat=chat):
                try:
                    outcome = await patiently(transaction, self._handler.handle, *row, group or chat)
                except Exception:
                    log.exception("A message could not be handled.")
                    await patiently(transaction, self._handler.apologise, *row)
                    outcome = "failed"
        self._report(pending, outcome, stored=True)

    def _report(self, pending: Pending, outcome: str, *, stored: bool) -> None:
        message = pending.message
        about = {"instance": pending.instance, "chat": message.chat, "message_id": message.id}
        log.info("Message received.", outcome=str(outcome), **about)
        if not codes.candidates(message.text):
            log.debug("Its text.", text=message.text, **about)
        if stored:
            self._listener.ring(f"outbox:{pending.instance}")
            self._listener.ring("sessions")
