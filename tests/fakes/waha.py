"""A stand-in for WAHA on loopback, written from its documentation and source, awkward parts included.

    async with fake_waha(key="secret") as waha:
        ...  # point the product at waha.url
        await waha.wait_connected()
        await waha.say("15555550101", "dentists in 80302")
        [reply] = await waha.wait_sent(1)

It imports none of the product's gateway code, so that a mistake there is not repeated here.
"""

import json
import secrets
import time
from base64 import b64decode
from collections import deque
from contextlib import asynccontextmanager, suppress

import trio
from attrs import define, field, frozen
from starlette.applications import Starlette
from starlette.requests import ClientDisconnect
from starlette.responses import JSONResponse, Response
from starlette.routing import Route, WebSocketRoute
from starlette.websockets import WebSocketDisconnect

from nursery_tasks.runtime.wakeup import Changes
from tests.fakes.waha_shapes import ME, Said, ack_payload, message_payload, send_result
from tests.fakes.wire import PATIENCE, serve_on_wire, wait_until

ENGINES = ("GOWS", "NOWEB", "WEBJS")
KEY = "waha-key-5f1c9a"
# What fail_sends() takes, besides not_ready, hang_before, hang_after, drop_before, drop_after, a Response
# and any other text, which becomes the message of an engine failure.
ENGINE_FAILURES = {
    "throttle": "rate-overlimit",
    "463": "2 UNKNOWN: server returned error 463",
    "475": "2 UNKNOWN: server returned error 475",
    "no_lid": "2 UNKNOWN: no LID found for 15555550101@s.whatsapp.net from server",
    "not_connected": "2 UNKNOWN: websocket not connected",
}


@frozen
class Sent:
    session: str
    chat: str
    text: str  # or the caption
    id: str
    time: float  # Trio's clock
    file_name: str | None = None
    file_type: str | None = None
    file_bytes: bytes | None = field(default=None, repr=False)


@frozen
class Call:
    """A typing indicator, a look-up or a try at sending."""

    session: str
    chat: str
    time: float


@define
class Session:
    status: str = "WORKING"
    config: dict = field(factory=lambda: {"noweb": {"store": {"enabled": True}}})
    history: list = field(factory=list)
    qr_codes: int = 0


@frozen(eq=False)
class Subscriber:
    websocket: object
    line: object
    session: str
    events: list


def person(id):
    return id if "@" in id else f"{id.lstrip('+')}@c.us"


def new_id():
    return "3EB0" + secrets.token_hex(9).upper()


def http_error(status, message):
    return JSONResponse({"message": message, "statusCode": status}, status)


class FakeWaha:
    def __init__(self, key, engine, sessions):
        self.key = key
        self.engine = engine
        self.sessions = {name: Session() for name in sessions}
        self.sent = []  # what reached WhatsApp
        self.tries = []  # every call to send, failed ones too
        self.typing = []
        self.lookups = []
        self.requests = []  # (method, path, query, JSON body) of every REST call with the right key
        self.phones = {}  # LID -> phone id
        self.groups = {}  # group id -> name
        self.connections = 0  # sockets accepted so far
        self.auto_ack = True
        self.keeps_ids = engine != "WEBJS"
        self.hides_engine = False  # as when the engine is slow to describe itself
        self.missing_message = "All attempts fail:\n#1: not found"  # GOWS's words
        self.wire = None
        self._subscribers = []
        self._send_faults = deque()
        self._changes = Changes()

    @property
    def url(self):
        return self.wire.url

    # What people and WhatsApp do

    async def say(
        self, sender, text="", session="default", *, id=None, timestamp=None, copies=1, **details
    ) -> str:
        """Store a message, push it to the open sockets *copies* times, and return its id.

        *sender* is a phone number or an id; a LID alone is somebody with no known phone. *details* are
        the fields of ``Said``: alias, group, name, pin, live, media, disappearing, from_me.
        """
        at = int(time.time() if timestamp is None else timestamp)
        said = Said(id or new_id(), person(sender), text, at, **details)
        payload = message_payload(self.engine, said)
        if said.reacts_to or said.edits:
            await self.push("message.reaction" if said.reacts_to else "message.edited", payload, session)
            return said.id
        self.sessions[session].history.append((said, payload))
        for _ in range(copies):
            if not said.from_me:
                await self.push("message", payload, session)
            await self.push("message.any", payload, session)
        return said.id

    async def ack(self, sent, level=2):
        event = "message.ack.group" if sent.chat.endswith("@g.us") else "message.ack"
        await self.push(event, ack_payload(sent.chat, sent.id, level), sent.session)

    async def set_status(self, status, session="default", *, announce=True):
        self.sessions[session].status = status
        self._changes.announce()
        if announce:
            await self.push("session.status", {"status": status, "statuses": [], "data": None}, session)

    async def next_qr(self, session="default"):
        """Let the QR code lapse. After the sixth the session fails."""
        self.sessions[session].qr_codes += 1
        await self.set_status("SCAN_QR_CODE" if self.sessions[session].qr_codes < 6 else "FAILED", session)

    async def push(self, event, payload, session="default"):
        envelope = {
            "id": f"evt_{secrets.token_hex(13)}",
            "timestamp": int(time.time() * 1000),
            "event": event,
            "session": session,
            "metadata": {},
            "me": {"id": ME, "pushName": "Leads"},
            "engine": self.engine,
            "environment": {"version": "2026.7.1", "engine": self.engine, "tier": "CORE"},
            "payload": payload,
        }
        await self.push_raw(json.dumps(envelope), session, event)

    async def push_raw(self, frame, session="default", event=None):
        """Send any text or bytes as one frame. With no socket open it is lost: nothing is replayed."""
        content = {"bytes" if isinstance(frame, bytes) else "text": frame}
        for subscriber in self._listening(session):
            if event is None or {event, "*"} & set(subscriber.events):
                # Busy: the server is closing this socket just now.
                with suppress(WebSocketDisconnect, RuntimeError, trio.BusyResourceError):
                    await subscriber.websocket.send({"type": "websocket.send", **content})

    # What goes wrong

    def fail_sends(self, *faults):
        """Give each of the next sends one fault: see ``ENGINE_FAILURES``. None lets one through."""
        self._send_faults.extend(faults)

    async def drop_sockets(self, session=None):
        for subscriber in self._listening(session):
            await subscriber.line.cut()

    def deafen_sockets(self, session=None):
        """Leave the sockets open with nothing passing, pongs included. New ones work."""
        for subscriber in self._listening(session):
            subscriber.line.deaf = True

    async def go_down(self):
        await self.wire.go_down()

    async def come_up(self):
        await self.wire.come_up()

    # Waiting

    async def wait_until(self, condition, what="a condition", seconds=PATIENCE):
        """*condition* is checked again after every request, connection and send."""
        await wait_until(self._changes, condition, what, seconds)

    async def wait_connected(self, session="default", seconds=PATIENCE):
        await self.wait_until(lambda: self._listening(session), f"a socket for {session}", seconds)

    async def wait_sent(self, count, chat=None, seconds=PATIENCE):
        """Wait until *count* messages in all have gone out (to *chat*), and return every one."""
        await self.wait_until(lambda: len(self.sent_to(chat)) >= count, f"message {count}", seconds)
        return self.sent_to(chat)

    def sent_to(self, chat):
        return [sent for sent in self.sent if chat is None or sent.chat == person(chat)]

    # The server

    def app(self):
        routes = {
            "POST /api/sendText": self._send,
            "POST /api/sendFile": self._send,
            "POST /api/startTyping": self._start_typing,
            "POST /api/sessions": self._create_session,
            "GET /api/sessions/{session}": self._get_session,
            "POST /api/sessions/{session}/start": self._restart_session,
            "POST /api/sessions/{session}/restart": self._restart_session,
            "GET /api/{session}/auth/qr": self._qr,
            "POST /api/{session}/auth/request-code": self._request_code,
            "GET /api/{session}/lids/{id}": self._lid,
            "GET /api/{session}/groups/{id}": self._group,
            "GET /api/{session}/chats/overview": self._overview,
            "GET /api/{session}/chats/{chat}/messages": self._messages,
            "GET /api/{session}/chats/{chat}/messages/{id}": self._message,
        }
        rest = [
            Route(call.split()[1], self._endpoint(handler), methods=[call.split()[0]])
            for call, handler in routes.items()
        ]
        return Starlette(routes=[WebSocketRoute("/ws", self._socket), *rest])

    def _listening(self, session):
        return [
            subscriber
            for subscriber in self._subscribers
            if not (subscriber.line.deaf or subscriber.line.closed.is_set())
            and (session is None or subscriber.session in (session, "*"))
        ]

    async def _socket(self, websocket):
        query = websocket.query_params
        if self.key and query.get("x-api-key") != self.key:
            await websocket.accept()
            await websocket.close(1008, "Unauthorized")
            return
        events = ",".join(query.getlist("events") or ["*"]).split(",")
        subscriber = Subscriber(websocket, self.wire.line_of(websocket), query.get("session", "*"), events)
        await websocket.accept()
        self._subscribers.append(subscriber)
        self.connections += 1
        self._changes.announce()
        try:
            while (await websocket.receive())["type"] != "websocket.disconnect":
                pass
        finally:
            self._subscribers.remove(subscriber)
            self._changes.announce()

    def _endpoint(self, handler):
        async def endpoint(request):
            if self.key and request.headers.get("x-api-key") != self.key:
                return http_error(401, "Unauthorized")
            try:
                body = json.loads(await request.body() or "{}")
            except ClientDisconnect:
                return Response()
            self.requests.append((request.method, request.url.path, dict(request.query_params), body))
            name = request.path_params.get("session") or body.get("session") or body.get("name")
            try:
                if name not in self.sessions and handler != self._create_session:
                    status = 404 if request.url.path.startswith("/api/sessions/") else 422
                    return http_error(status, f'Session "{name}" does not exist')
                result = await handler(request, name, body)
            except Refused as refused:
                result = refused.response
            finally:
                self._changes.announce()
            if isinstance(result, Response):
                return result
            status = 201 if request.method == "POST" else 200
            return Response(json.dumps(result), status, media_type="application/json")

        return endpoint

    def _require(self, name, expected="WORKING"):
        if (status := self.sessions[name].status) != expected:
            raise Refused(not_ready(name, status, expected))

    async def _send(self, request, name, body):
        self.tries.append(Call(name, body["chatId"], trio.current_time()))
        self._changes.announce()
        self._require(name)
        fault = self._send_faults.popleft() if self._send_faults else None
        if isinstance(fault, Response):
            return fault
        if fault == "not_ready":
            return not_ready(name, "STARTING", "WORKING")
        if fault not in (None, "hang_before", "hang_after", "drop_before", "drop_after"):
            return engine_failure(ENGINE_FAILURES.get(fault, fault), request, body)
        sent = None if fault in ("hang_before", "drop_before") else await self._deliver(name, body)
        if fault is None:
            return send_result(self.engine, sent.chat, sent.id, sent.text)
        line = self.wire.line_of(request)
        await (line.cut() if fault.startswith("drop") else line.closed.wait())
        return Response()

    async def _deliver(self, name, body):
        """WAHA sends again on every request, whatever its id."""
        file = body.get("file", {})
        sent = Sent(
            session=name,
            chat=body["chatId"],
            text=body.get("caption", "") if file else body["text"],
            id=(self.keeps_ids and body.get("id")) or new_id(),
            time=trio.current_time(),
            file_name=file.get("filename"),
            file_type=file.get("mimetype"),
            file_bytes=b64decode(file["data"], validate=True) if file else None,
        )
        await self.say(sent.chat, sent.text, name, id=sent.id, from_me=True, media=bool(file))
        self.sent.append(sent)
        self._changes.announce()
        if self.auto_ack:  # it can overtake the reply to the send
            await self.ack(sent)
        return sent

    async def _start_typing(self, request, name, body):
        self._require(name)
        self.typing.append(Call(name, body["chatId"], trio.current_time()))
        return Response(status_code=201)

    async def _create_session(self, request, name, body):
        if name in self.sessions:
            return http_error(422, f"Session '{name}' already exists. Use PUT to update it.")
        self.sessions[name] = Session(config=body.get("config") or {})
        return await self._restart_session(request, name, body)

    async def _restart_session(self, request, name, body):
        self.sessions[name].qr_codes = 0
        await self.set_status("STARTING", name)
        starting = await self._get_session(request, name, body)
        await self.set_status("SCAN_QR_CODE", name)
        return starting

    async def _get_session(self, request, name, body):
        session = self.sessions[name]
        return {
            "name": name,
            "status": session.status,
            "me": {"id": ME, "pushName": "Leads"} if session.status == "WORKING" else None,
            "config": session.config,
            "engine": self._engine_info(session),
        }

    def _engine_info(self, session):
        if session.status != "WORKING" or self.hides_engine:
            return {}
        if self.engine == "GOWS":  # It alone gives no name.
            return {
                "grpc": {"client": "READY", "stream": "READY"},
                "gows": {"found": True, "connected": True},
            }
        return {"engine": self.engine}

    async def _qr(self, request, name, body):
        self._require(name, "SCAN_QR_CODE")
        if request.query_params.get("format") != "raw":
            return Response(b"\x89PNG", media_type="image/png")
        return {"value": f"2@{name}-{self.sessions[name].qr_codes},c2FtcGxl,c2FtcGxl,c2FtcGxl"}

    async def _request_code(self, request, name, body):
        self._require(name, "SCAN_QR_CODE")
        return {"code": f"ABCD-{body['phoneNumber'][-4:]}"}

    def _look_up(self, request, name):
        self._require(name)
        self.lookups.append(Call(name, request.path_params["id"], trio.current_time()))
        return request.path_params["id"]

    async def _lid(self, request, name, body):
        lid = self._look_up(request, name)
        return {"lid": lid, "pn": self.phones.get(lid)}

    async def _group(self, request, name, body):
        id = self._look_up(request, name)
        if id not in self.groups:
            return http_error(404, "Group not found")
        return {
            "GOWS": {"JID": id, "Name": self.groups[id]},
            "NOWEB": {"id": id, "subject": self.groups[id]},
        }.get(self.engine, {"id": {"_serialized": id}, "name": self.groups[id]})

    def _stored(self, request, name):
        """The messages that a request may see, newest first."""
        self._require(name)
        session, chat = self.sessions[name], request.path_params.get("chat")
        if self.engine == "NOWEB" and not session.config.get("noweb", {}).get("store", {}).get("enabled"):
            raise Refused(http_error(400, 'Enable NOWEB store "config.noweb.store.enabled=True"'))
        if self.engine == "WEBJS" and chat == "all":
            raise Refused(http_error(501, "The method is not implemented by 'WEBJS' engine."))
        rows = [row for row in session.history if chat in (None, "all", row[0].chat)]
        return sorted(rows, key=lambda row: row[0].timestamp)[::-1]

    async def _overview(self, request, name, body):
        latest = {}
        for said, payload in self._stored(request, name):
            latest.setdefault(said.chat, {"id": said.chat, "name": None, "lastMessage": payload})
        return page_of(list(latest.values()), request)

    async def _messages(self, request, name, body):
        query = request.query_params
        since = int(query.get("filter.timestamp.gte", 0))
        rows = page_of([row for row in self._stored(request, name) if row[0].timestamp >= since], request)
        # Filtered after paging, so a page in the middle can be short or empty.
        wanted = query.get("filter.fromMe")
        return [payload for said, payload in rows if wanted in (None, json.dumps(said.from_me))]

    async def _message(self, request, name, body):
        for said, payload in self._stored(request, name):
            if request.path_params["id"] in (said.id, payload["id"]):
                return payload
        if self.engine == "GOWS":
            words = f"error getting message by id {request.path_params['id']}: {self.missing_message}"
            return engine_failure(words, request, body)
        return http_error(404, "Message not found")


class Refused(Exception):
    def __init__(self, response):
        self.response = response


def page_of(rows, request):
    offset = int(request.query_params.get("offset", 0))
    return rows[offset : offset + int(request.query_params.get("limit", 10))]


def not_ready(name, status, expected):
    error = "Session status is not as expected. Try again later or restart the session"
    return JSONResponse({"error": error, "session": name, "status": status, "expected": [expected]}, 422)


def engine_failure(message, request, body):
    """Always 500, with the whole request echoed."""
    failure = {
        "statusCode": 500,
        "timestamp": "2026-12-23T04:26:40.000Z",
        "exception": {"message": message, "code": 2, "details": message, "name": "Error"},
        "request": {"path": request.url.path, "method": request.method, "body": body, "query": {}},
        "version": {"version": "2026.7.1"},
    }
    return JSONResponse(failure, 500)


@asynccontextmanager
async def fake_waha(key=KEY, *, engine="GOWS", sessions=("default",)):
    """*sessions* exist and are paired."""
    waha = FakeWaha(key, engine, sessions)
    async with serve_on_wire(waha.app()) as waha.wire:
        yield waha
