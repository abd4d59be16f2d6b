"""One Evolution instance: events over Socket.IO, commands over REST."""

from base64 import b64encode
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from datetime import UTC, datetime
from functools import partial

import structlog
import trio
from attrs import define, evolve

from nursery_tasks.runtime.finding import Finding
from nursery_tasks.runtime.payloads import structure_or_empty
from nursery_tasks.runtime.text import clean, one_line
from nursery_tasks.whatsapp import ids
from nursery_tasks.whatsapp.gateway import (
    MAX_ID,
    MAX_NAME,
    Ack,
    Emit,
    Event,
    Fault,
    GatewayError,
    GatewayService,
    Inbound,
    KeyRejected,
    LinkChange,
    LinkState,
    Outbound,
    Skipped,
    Traits,
    Wiring,
)
from nursery_tasks.whatsapp.gateways.baileys import jid
from nursery_tasks.whatsapp.gateways.evolution import events
from nursery_tasks.whatsapp.gateways.evolution.api import InstanceApi
from nursery_tasks.whatsapp.gateways.evolution.errors import NoGroup, NoInstance, SocketOff
from nursery_tasks.whatsapp.gateways.evolution.events import Record
from nursery_tasks.whatsapp.gateways.evolution.packets import Kind
from nursery_tasks.whatsapp.gateways.evolution.pairing import Pairing
from nursery_tasks.whatsapp.gateways.evolution.receipts import reread_receipts
from nursery_tasks.whatsapp.gateways.evolution.stream import Stream
from nursery_tasks.whatsapp.gateways.websocket import UpgradeRefused, open_socket, relay_events

log = structlog.get_logger()

PAGE_SIZE = 100
# The time filter is ignored without an upper bound, and its column has 32 bits.
_END_OF_TIME = 2**31 - 1
# Evolution ends the indicator when the call ends, and the pump waits for the call.
_TYPING_MS = 1000
# Later events wait behind the look-up of an author's LID.
_ALIAS_SECONDS = 2
# Evolution takes a file's type from its name, and gives these the type "false".
_UNTYPED_TEXT = (".jsonl", ".ndjson")
_KEY_REFUSED = 400
_NO_SUCH_ROUTE = 404
# Being news, this makes the socket task read the history, where the event that made the namespace is.
_JOINED_LATE = LinkChange(LinkState.WORKING, "(its events have begun)")


@define(eq=False, repr=False)  # Its fields hold the key.
class Evolution(Pairing):
    """*answer_seconds* bounds everything but a send."""

    traits = Traits(needs_receipt=True)

    _url: str
    _key: str
    instance: str
    _ping_seconds: float = 20
    _status_seconds: float = 60
    _answer_seconds: float = 20
    _send_seconds: float = 90
    _rejoin_seconds: float = 1
    _history_pages: int = 200

    def __attrs_post_init__(self) -> None:
        self._url, seconds = self._url.rstrip("/"), (self._answer_seconds, self._send_seconds)
        self._api = InstanceApi(self._url, self._key, self.instance, seconds)
        self._warned_of_events = False

    def services(self, wiring: Wiring) -> list[GatewayService]:
        reread = partial(reread_receipts, self.instance, wiring, self._stored_ack)
        return [GatewayService("receipts", reread, feeds_pump=True)]

    async def listen(self, emit: Emit) -> None:
        async with self._open_stream() as stream:
            await relay_events(partial(self._next_event, stream), self._link, self._status_seconds, emit)

    async def history(self, since: float) -> list[Inbound]:
        # Row ids grow with time, which gives the order within a second.
        records = await self._records_since(int(since))
        found = map(events.read_message, sorted(records, key=lambda record: (record.sent_at, record.row_id)))
        return [one for one in found if isinstance(one, Inbound) and one.sent_at >= int(since)]

    async def send(self, message: Outbound) -> str:
        text = clean(message.text)
        # 2.4 sends under our id. 2.3 ignores it and chooses its own.
        body: dict[str, object] = {"number": jid(message.chat), "messageId": message.id}
        if document := message.document:
            route = "/message/sendMedia/{instance}"
            body |= {
                "mediatype": "document",
                "mimetype": document.media_type,
                "fileName": clean(document.name) + ".txt" * document.name.lower().endswith(_UNTYPED_TEXT),
                "media": b64encode(document.content).decode(),
                "caption": text,
            }
        else:
            route = "/message/sendText/{instance}"
            body |= {"text": text, "linkPreview": False}
        return one_line((await self._api.ask(route, body, sending=text)).sent.id, MAX_ID) or message.id

    async def was_sent(self, message: Outbound) -> bool | None:
        """Never False. The row is written after the send, if at all, and by 2.3 under an id that we lack."""
        record = await self._record(message.id)
        ack = events.read_stored_ack(record) if record else None
        return True if record and not (ack and ack.fault) else None

    async def show_typing(self, chat: str) -> None:
        body = {"number": jid(chat), "presence": "composing", "delay": _TYPING_MS}
        await self._api.ask("/chat/sendPresence/{instance}", body)

    async def phone_id(self, lid: str) -> str | None:
        """Evolution has no such look-up, but a stored message may carry both ids."""
        for record in await self._find({"key": {"remoteJid": lid}}):
            if lid in record.aliases and ids.phone_of(record.aliases[0]):
                return record.aliases[0]
        return None

    async def group_name(self, chat: str) -> str | None:
        with suppress(NoGroup):
            group = await self._api.ask("/group/findGroupInfos/{instance}", params={"groupJid": chat})
            return one_line(group.subject, MAX_NAME) or None
        return None

    async def check(self) -> Finding:
        try:
            return await super().check()
        except SocketOff:
            return Finding("fail", "It offers no WebSocket.", "Start Evolution with WEBSOCKET_ENABLED=true.")

    async def try_socket(self) -> None:
        """Open the socket and close it. Every client gets every event, so a running daemon loses none."""
        async with self._open_stream():
            pass

    async def aclose(self) -> None:
        await self._api.aclose()

    async def _link(self) -> LinkChange:
        try:
            await self._ask_for_events()
            return events.read_link(await self._api.state())
        except NoInstance:
            return events.NO_INSTANCE

    async def _ask_for_events(self) -> None:
        """Add our events to the instance's own. Other programs may rely on those."""
        try:
            setting = await self._api.ask("/websocket/find/{instance}")
            chosen = setting.events if setting.enabled else []
            if missing := [name for name in events.NEEDED if name not in chosen]:
                body = {"websocket": {"enabled": True, "events": chosen + missing}}
                await self._api.ask("/websocket/set/{instance}", body)
                log.info("Turned on Evolution's WebSocket events.", events=missing)
        except (NoInstance, KeyRejected):
            raise
        except GatewayError as error:  # Global events may be on, and the history is read in any case.
            if not self._warned_of_events:
                log.warning("Cannot turn on Evolution's events; messages may be late.", error=str(error))
            self._warned_of_events = True

    @asynccontextmanager
    async def _open_stream(self) -> AsyncIterator[Stream]:
        query = {"EIO": "4", "transport": "websocket", "apikey": self._key}
        try:
            async with open_socket(
                self._url,
                "/socket.io/",
                query,
                ping_seconds=self._ping_seconds,
                answer_seconds=self._answer_seconds,
            ) as socket:
                stream = Stream(socket, self.instance, self._rejoin_seconds)
                await stream.greet(self._answer_seconds)
                yield stream
        except UpgradeRefused as refused:
            if refused.status == _KEY_REFUSED:
                raise KeyRejected from None
            if refused.status == _NO_SUCH_ROUTE:
                raise SocketOff from None
            raise

    async def _next_event(self, stream: Stream, deadline: float) -> Event | None:
        while packet := await stream.receive(deadline):
            if packet.kind is Kind.JOINED:
                link = await self._link()
                return _JOINED_LATE if link.state is LinkState.WORKING else link
            if packet.kind is not Kind.EVENT:
                return Skipped("oversized" if packet.kind is Kind.OVERSIZED else "malformed")
            if event := events.read_event(packet.name, packet.payload, self.instance):
                return await self._with_lid(event) if isinstance(event, Inbound) else event
        return None

    async def _with_lid(self, message: Inbound) -> Inbound:
        """2.3 overwrites the author's LID with the phone in a live event. The stored row has both."""
        if not ids.is_group(message.chat) and not any(map(ids.is_lid, message.aliases)):
            with suppress(GatewayError), trio.move_on_after(_ALIAS_SECONDS):
                if (record := await self._record(message.id)) and message.chat in record.aliases:
                    return evolve(message, aliases=record.aliases)
        return message

    async def _stored_ack(self, id: str) -> Ack | None:
        record = await self._record(id)
        return events.read_stored_ack(record) if record else None

    async def _record(self, id: str) -> Record | None:
        return next((one for one in await self._find({"key": {"id": id}}) if one.message_id == id), None)

    async def _records_since(self, since: int) -> list[Record]:
        found: dict[str, Record] = {}
        until, page = _END_OF_TIME, 1
        for _ in range(self._history_pages):
            records = await self._find({"messageTimestamp": {"gte": _date(since), "lte": _date(until)}}, page)
            found |= {record.message_id: record for record in records}
            if len(records) < PAGE_SIZE:
                break
            # Rows of one second come in any order, so a page's last second is read again from its start.
            oldest = max(since, int(min(record.sent_at or until for record in records)))
            until, page = (oldest, 1) if oldest < until else (until, page + 1)
        else:
            self.history_cut_short = True
            log.warning("history_cut_short", instance=self.instance, messages=len(found))
        return list(found.values())

    async def _find(self, where: Mapping[str, object], page: int = 1) -> list[Record]:
        """Stored messages, ours too, newest first."""
        body = {"where": where, "page": page, "offset": PAGE_SIZE}  # Its "offset" is the size of a page.
        records = (await self._api.ask("/chat/findMessages/{instance}", body)).messages.records
        if records is None:
            raise GatewayError(Fault.RETRY, "Evolution's history is not a list")
        return [structure_or_empty(record, Record) for record in records]


def _date(seconds: int) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat()
