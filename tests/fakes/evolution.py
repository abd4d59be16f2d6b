"""A stand-in for Evolution API on loopback, written from its source, awkward parts included.

A test drives it as it does the WAHA stand-in. It imports none of the product's gateway code.
"""

import json
import time
from base64 import b64decode
from collections import deque
from contextlib import asynccontextmanager, suppress
from datetime import datetime
from itertools import count

import trio
from attrs import define, field
from starlette.applications import Starlette
from starlette.requests import ClientDisconnect
from starlette.responses import JSONResponse, Response
from starlette.routing import Route, WebSocketRoute
from starlette.websockets import WebSocketDisconnect

from nursery_tasks.runtime.wakeup import Changes
from tests.fakes.waha import Call, Sent, new_id, person
from tests.fakes.waha_shapes import ME, Said, jid, message_payload
from tests.fakes.wire import PATIENCE, serve_on_wire, wait_until

KEY = "evolution-key-7d20be"
USUAL_EVENTS = ("MESSAGES_UPSERT", "MESSAGES_UPDATE", "CONNECTION_UPDATE")
# The name's extension decides, whatever type is asked for.
TYPES = {
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "csv": "text/csv",
    "json": "application/json",
    "txt": "text/plain",
}
STATUSES = {-1: "ERROR", 1: "SERVER_ACK", 2: "DELIVERY_ACK"}
# What fail_sends() takes, besides hang_after, drop_before, drop_after, fail_after and any other text.
FAILURES = {
    "throttle": "Error: rate-overlimit",
    # Evolution is known to pass these two on only as an ERROR ack with no code.
    "463": "Error: error 463",
    "475": "Error: error 475",
    "no_lid": {"jid": "100000000000101@lid", "exists": False, "number": "100000000000101@lid"},
    "not_ready": "Error: Connection Closed",
    "not_connected": "Error: Timed Out",
}


@define
class Instance:
    state: str = "open"
    events: list | None = field(factory=lambda: list(USUAL_EVENTS))
    has_namespace: bool = True
    rows: list = field(factory=list)
    codes: int = 0
    phone: str | None = None
    connects: int = 0  # sockets opened to WhatsApp


@define(eq=False)
class Client:
    websocket: object
    line: object
    namespaces: set = field(factory=set)
    writing: trio.Lock = field(factory=trio.Lock)

    async def write(self, *frames):
        async with self.writing:
            with suppress(WebSocketDisconnect, RuntimeError, trio.BusyResourceError):
                for frame in frames:
                    kind = "bytes" if isinstance(frame, bytes) else "text"
                    await self.websocket.send({"type": "websocket.send", kind: frame})


def event_frames(namespace, name, payload):
    """As socket.io writes an event: each byte field becomes a placeholder and a frame of its own."""
    attachments = []

    def placeholder(content):
        attachments.append(content)
        return {"_placeholder": True, "num": len(attachments) - 1}

    text = json.dumps([name, payload], default=placeholder, separators=(",", ":"))
    kind = f"45{len(attachments)}-" if attachments else "42"
    return [kind + ("" if namespace == "/" else f"{namespace},") + text, *attachments]


def failure(status, *message):
    return JSONResponse({"status": status, "error": "Error", "response": {"message": message}}, status)


class FakeEvolution:
    def __init__(self, key, version, instances, global_events):
        self.key = key
        self.version = version
        self.global_events = global_events
        self.instances = {name: Instance(has_namespace=not global_events) for name in instances}
        self.socket_enabled = True
        self.licensed = True
        self.saves_messages = True
        self.broken_routes = set()
        self.sent, self.tries, self.typing = [], [], []
        self.requests = []  # (route, JSON body)
        self.phones = {}  # LID -> phone id, as a message of long ago showed them
        self.groups = {}
        self.auto_ack = True
        self.wire = None
        self._clients = []
        self._row_ids = count()
        self._send_faults = deque()
        self._changes = Changes()

    @property
    def url(self):
        return self.wire.url

    # What people and WhatsApp do

    async def say(self, sender, text="", session="default", *, id=None, timestamp=None, copies=1, **details):
        at = int(time.time() if timestamp is None else timestamp)
        said = Said(id or new_id(), person(sender), text, at, **details)
        if said.edits and text:
            edit = {"editedMessage": {"message": {"conversation": text}}}
            update = {"keyId": said.edits, "remoteJid": jid(said.chat), "fromMe": False, "message": edit}
            await self.push("messages.update", update | {"status": "SERVER_ACK"}, session)
            return said.id
        row = self._store(session, said)
        if said.quotes:
            row |= {"message": {"conversation": text}, "contextInfo": {"stanzaId": said.quotes}}
        key = dict(row["key"])
        if key["remoteJid"].endswith("@lid") and "remoteJidAlt" in key:
            key["remoteJid"] = key["remoteJidAlt"]
            if self.version == "2.4":
                key["remoteJidAlt"] = row["key"]["remoteJid"]
        secret = {"messageContextInfo": {"messageSecret": bytes(32), "deviceListMetadata": {"hash": b"42["}}}
        data = {**row, "key": key, "message": row["message"] | secret}
        for _ in range(copies):
            await self.push("messages.upsert", data, session)
            await self.push("chats.update", [{"remoteJid": key["remoteJid"]}], session)
        return said.id

    async def ack(self, sent, level=2):
        rows = [row for row in self.instances[sent.session].rows if row["key"]["id"] == sent.id]
        if self.saves_messages and not rows:
            return  # An ack that comes before its row is dropped.
        for row in rows:
            row["MessageUpdate"].append({"status": STATUSES[level]})
        update = {"keyId": sent.id, "messageId": "c0row", "fromMe": True, "status": STATUSES[level]}
        await self.push("messages.update", update, sent.session)

    async def set_state(self, state, session="default"):
        self.instances[session].state = state
        await self.push("connection.update", {"instance": session, "state": state}, session)

    async def push(self, event, data, session="default"):
        envelope = {"event": event, "instance": session, "data": data, "sender": jid(ME), "apikey": self.key}
        instance, namespaces = self.instances[session], ["/"] * self.global_events
        if event.replace(".", "_").upper() in (instance.events or ()):
            instance.has_namespace = True
            namespaces.append(f"/{session}")
        audience = [(name, client) for name in namespaces for client in self._listening(name)]
        for namespace, client in audience:
            await client.write(*event_frames(namespace, event, envelope))

    async def push_raw(self, frame):
        for client in self._listening("/"):
            await client.write(frame)

    # What goes wrong

    def fail_sends(self, *faults):
        self._send_faults.extend(faults)

    async def drop_sockets(self):
        for client in self._listening("/"):
            await client.line.cut()

    def deafen_sockets(self):
        for client in self._listening("/"):
            client.line.deaf = True

    async def go_down(self):
        await self.wire.go_down()

    async def come_up(self):
        await self.wire.come_up()

    # Waiting

    async def wait_until(self, condition, what="a condition", seconds=PATIENCE):
        await wait_until(self._changes, condition, what, seconds)

    async def wait_connected(self, session="default"):
        await self.wait_until(lambda: self._listening("/"), "a socket")

    async def wait_sent(self, count, chat=None):
        def sent():
            return [sent for sent in self.sent if chat is None or sent.chat == person(chat)]

        await self.wait_until(lambda: len(sent()) >= count, f"message {count}")
        return sent()

    def calls(self, route):
        return [body for called, body in self.requests if called == route]

    # The server

    def app(self):
        routes = {
            "POST /message/sendText/{name}": self._send,
            "POST /message/sendMedia/{name}": self._send,
            "POST /chat/sendPresence/{name}": self._presence,
            "POST /chat/findMessages/{name}": self._find_messages,
            "GET /group/findGroupInfos/{name}": self._group,
            "GET /websocket/find/{name}": self._find_events,
            "POST /websocket/set/{name}": self._set_events,
            "POST /instance/create": self._create,
            "GET /instance/connect/{name}": self._connect,
            "GET /instance/connectionState/{name}": self._state,
        }
        rest = [
            Route(call.split()[1], self._endpoint(handler), methods=[call.split()[0]])
            for call, handler in routes.items()
        ]
        return Starlette(routes=[WebSocketRoute("/socket.io/", self._socket), *rest])

    def _listening(self, namespace):
        return [
            client
            for client in self._clients
            if namespace in client.namespaces and not (client.line.deaf or client.line.closed.is_set())
        ]

    async def _socket(self, websocket):
        """It asks for no key, as Evolution does not of a local address."""
        if not self.socket_enabled:
            await websocket.send_denial_response(Response(status_code=404))
            return
        client = Client(websocket, self.wire.line_of(websocket))
        await websocket.accept()
        self._clients.append(client)
        try:
            await client.write('0{"sid":"AAAA","upgrades":[],"pingInterval":25000,"pingTimeout":20000}')
            async for frame in websocket.iter_text():
                namespace = frame[2:].rstrip(",") or "/"
                if not frame.startswith("40") or namespace in client.namespaces:
                    await websocket.close()
                    break
                if namespace == "/" or getattr(self.instances.get(namespace[1:]), "has_namespace", False):
                    client.namespaces.add(namespace)
                    await client.write(frame + '{"sid":"BBBB"}')
                else:
                    await client.write(f'44{namespace},{{"message":"Invalid namespace"}}')
                self._changes.announce()
        finally:
            self._clients.remove(client)

    def _endpoint(self, handler):
        async def endpoint(request):
            name, route = request.path_params.get("name"), "/".join(request.url.path.split("/")[1:3])
            if not self.licensed:
                return JSONResponse({"error": "service not activated", "code": "LICENSE_REQUIRED"}, 503)
            if name and name not in self.instances:
                return failure(404, f'The "{name}" instance does not exist')
            if request.headers.get("apikey") != self.key:
                return failure(401, "Unauthorized")
            try:
                body = json.loads(await request.body() or "{}")
            except ClientDisconnect:
                return Response()
            self.requests.append((route, body))
            broken = route in self.broken_routes
            result = failure(500, "It broke") if broken else await handler(request, name, body)
            self._changes.announce()
            if isinstance(result, Response):
                return result
            return Response(json.dumps(result), 201 if request.method == "POST" else 200)

        return endpoint

    def _row(self, said):
        # WAHA's NOWEB engine is Baileys too: key, pushName and message.
        row = message_payload("NOWEB", said)["_data"]
        return row | {
            "id": f"c{next(self._row_ids):09}",
            "messageTimestamp": said.timestamp,
            "MessageUpdate": [],
        }

    def _store(self, name, said):
        row = self._row(said)
        if self.saves_messages:
            self.instances[name].rows.append(row)
        return row

    async def _send(self, request, name, body):
        chat = chat_of(body["number"])
        self.tries.append(Call(name, chat, trio.current_time()))
        fault = self._send_faults.popleft() if self._send_faults else None
        if self.instances[name].state != "open":
            fault = "not_ready"
        if fault not in (None, "hang_after", "drop_before", "drop_after", "fail_after"):
            return failure(400, FAILURES.get(fault, fault))
        if fault != "drop_before":
            sent = Sent(
                session=name,
                chat=chat,
                text=body["caption" if "media" in body else "text"],
                id=body.get("messageId", new_id()) if self.version == "2.4" else new_id(),
                time=trio.current_time(),
                file_name=body.get("fileName"),
                file_type=TYPES.get(body["fileName"].split(".")[-1].lower(), "false")
                if "media" in body
                else None,
                file_bytes=b64decode(body["media"], validate=True) if "media" in body else None,
            )
            self.sent.append(sent)
            if fault == "fail_after":
                return failure(400, f"PrismaClientUnknownRequestError: \nInvalid invocation:\n{sent.text}")
            row = self._store(name, Said(sent.id, chat, sent.text, int(time.time()), from_me=True))
            self._changes.announce()
            if self.auto_ack:  # it can overtake the reply
                await self.ack(sent)
        if fault is None:
            return row | {"status": "PENDING"}
        line = self.wire.line_of(request)
        await (line.cut() if fault.startswith("drop") else line.closed.wait())
        return Response()

    async def _presence(self, request, name, body):
        if body.keys() != {"number", "presence", "delay"}:
            return failure(400, ["instance requires property"])
        self.typing.append(Call(name, chat_of(body["number"]), trio.current_time()))
        return {"presence": body["presence"]}

    async def _find_messages(self, request, name, body):
        old = [self._row(Said(new_id(), lid, "hi", 1, alias=phone)) for lid, phone in self.phones.items()]
        rows, where = self.instances[name].rows + old, body["where"]
        rows = [row for row in rows if where.get("key", {}).items() <= row["key"].items()]
        if where.get("messageTimestamp", {}).keys() == {"gte", "lte"}:
            low, high = (datetime.fromisoformat(where["messageTimestamp"][end]) for end in ("gte", "lte"))
            if high.timestamp() >= 2**31:
                return failure(500, "Unable to fit integer value into an INT4")
            rows = [row for row in rows if low.timestamp() <= row["messageTimestamp"] <= high.timestamp()]
        # Rows of one second have no set order, so it differs from call to call.
        rows = sorted(rows[:: (-1) ** len(self.requests)], key=lambda row: -row["messageTimestamp"])
        start = (body["page"] - 1) * body["offset"]
        return {"messages": {"total": len(rows), "records": rows[start : start + body["offset"]]}}

    async def _group(self, request, name, body):
        if (id := request.query_params["groupJid"]) not in self.groups:
            return failure(404, "Error fetching group", "Error: item-not-found")
        return {"id": id, "subject": self.groups[id]}

    async def _find_events(self, request, name, body):
        events = self.instances[name].events
        return events and {"enabled": True, "events": events}

    async def _set_events(self, request, name, body):
        self.instances[name].events = body["websocket"]["events"]
        return body["websocket"]

    async def _create(self, request, name, body):
        if (name := body["instanceName"]) in self.instances:
            return failure(403, f'This name "{name}" is already in use.')
        self.instances[name] = Instance("close", body.get("websocket", {}).get("events"), has_namespace=False)
        return {"instance": {"instanceName": name, "status": "close"}, "hash": "INSTANCE-TOKEN"}

    async def _connect(self, request, name, body):
        instance = self.instances[name]
        if instance.state == "open":
            return await self._state(request, name, body)
        if instance.state == "close":
            instance.connects += 1
            instance.phone = request.query_params.get("number")
            await self.set_state("connecting", name)
        typed = instance.phone and f"ABC{instance.codes}{instance.phone[-4:]}"
        return {"pairingCode": typed, "code": f"2@{name}-{instance.codes},c2FtcGxl", "count": instance.codes}

    async def _state(self, request, name, body):
        return {"instance": {"instanceName": name, "state": self.instances[name].state}}


def chat_of(number):
    assert not number.endswith("@c.us"), "Evolution would rewrite such a number"
    return number.replace("@s.whatsapp.net", "@c.us")


@asynccontextmanager
async def fake_evolution(version="2.3", *, instances=("default",), global_events=False):
    """*instances* exist and are linked."""
    evolution = FakeEvolution(KEY, version, instances, global_events)
    async with serve_on_wire(evolution.app()) as evolution.wire:
        yield evolution
