"""A stand-in for Meta's Cloud API on loopback: the Graph API's calls, and the webhook that it calls back.

    async with fake_cloud() as meta:
        ...  # point the product at meta.url, and have it listen at meta.listen
        await meta.say("15555550101", "dentists in 80302")

It imports none of the product's gateway code, so that a mistake there is not repeated here.
"""

import hashlib
import hmac
import json
import secrets
import socket
import time
from collections import deque
from contextlib import asynccontextmanager, suppress
from email import policy
from email.parser import BytesParser

import httpx
import trio
from starlette.applications import Starlette
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from nursery_tasks.net.http_client import shared_ssl_context
from nursery_tasks.runtime.nurseries import open_helpers
from nursery_tasks.runtime.wakeup import Changes
from tests.fakes.waha import Call, Sent, person
from tests.fakes.wire import PATIENCE, serve_on_wire, wait_until

NUMBER = "200000000000001"
ACCOUNT = "100000000000001"
XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
ACCEPTED_TYPES = (XLSX, "text/plain", "application/pdf", "image/png")
# The contract's names for what fail_sends() takes, besides a code, drop_before, drop_after, hang_after and
# any other text, which becomes an error's details.
CODES = {
    "throttle": 130429,
    "463": 131048,
    "475": 368,
    "no_lid": 131026,
    "not_ready": 133010,
    "not_connected": 1,
}


def graph_error(code, details="Something went wrong", status=400, **more):
    error = {"message": f"(#{code}) Error", "type": "OAuthException", "code": code, "fbtrace_id": "AAAA"}
    return JSONResponse({"error": error | {"error_data": {"details": details}} | more}, status)


def envelope(number=NUMBER, field="messages", **value):
    metadata = {"display_phone_number": "15555550100", "phone_number_id": number}
    change = {"field": field, "value": {"messaging_product": "whatsapp", "metadata": metadata, **value}}
    return {"object": "whatsapp_business_account", "entry": [{"id": "100000000000001", "changes": [change]}]}


def message_from(
    sender,
    text="",
    number=NUMBER,
    *,
    id=None,
    timestamp=None,
    alias=None,
    name="",
    pin=None,
    media=False,
    quotes=None,
    reacts_to=None,
    edits=None,
):
    """*sender* and *alias* are phone numbers, or user ids as ``US.123@lid``."""
    contact = {"profile": {"name": name}}
    message = {"id": id or new_id(), "timestamp": str(int(time.time() if timestamp is None else timestamp))}
    for known in map(person, filter(None, (sender, alias))):
        keys = ("user_id", "from_user_id") if known.endswith("@lid") else ("wa_id", "from")
        contact[keys[0]] = message[keys[1]] = known.partition("@")[0]
    if quotes:
        message["context"] = {"id": quotes}
    if reacts_to:
        message |= {
            "type": "reaction",
            "reaction": {"message_id": reacts_to} | ({"emoji": text} if text else {}),
        }
    elif edits and text:
        edit = {"original_message_id": edits, "message": {"type": "text", "text": {"body": text}}}
        message |= {"type": "edit", "edit": edit}
    elif edits:
        message |= {"type": "unsupported", "unsupported": {"type": "edit"}}
    elif pin:
        message |= {"type": "location", "location": {"latitude": pin[0], "longitude": pin[1]}}
    elif media:
        message |= {"type": "image", "image": {"id": "1", **({"caption": text} if text else {})}}
    else:
        message |= {"type": "text", "text": {"body": text}}
    return envelope(number, contacts=[contact], messages=[message])


def new_id():
    return f"wamid.{secrets.token_urlsafe(30)}=="


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return f"127.0.0.1:{probe.getsockname()[1]}"


class FakeCloud:
    key = "EAAG-token-7d02c4"
    app_secret = "app-secret-91b6e3"
    verify_token = "verify-token-3a58f0"

    def __init__(self, nursery, numbers):
        self.numbers = dict.fromkeys(numbers, "CONNECTED")
        self.listen = free_address()  # where the webhook is called
        self.sent = []  # what reached a phone
        self.tries = []
        self.typing = []
        self.accepted = {}  # Meta's id -> (number, the send's body), delivered or not
        self.auto_ack = True
        self.subscribed = True  # the app, to the business account
        self.closed_windows = set()  # chats whose last message is over 24 hours old
        self.late_failures = {}  # chat -> codes, one for each of its next sends
        self.upload_faults = deque()
        self.wire = None
        self._nursery = nursery
        self._send_faults = deque()
        self._uploads = {}
        self._authors = {}  # by message id
        self._lines = set()
        self._changes = Changes()

    @property
    def url(self):
        return f"{self.wire.url}/v25.0"

    def settings(self):
        return {
            "WHATSAPP_GATEWAY": "cloud",
            "WHATSAPP_URL": self.url,
            "WHATSAPP_API_KEY": self.key,
            "WHATSAPP_INSTANCES": ",".join(self.numbers),
            "WHATSAPP_APP_SECRET": self.app_secret,
            "WHATSAPP_VERIFY_TOKEN": self.verify_token,
            "HTTP_LISTEN": self.listen,
        }

    # The webhook

    def signature(self, body):
        return "sha256=" + hmac.new(self.app_secret.encode(), body, hashlib.sha256).hexdigest()

    async def call(self, method, listen=None, path="/webhooks/whatsapp", **request):
        async with httpx.AsyncClient(
            trust_env=False, verify=shared_ssl_context(), timeout=PATIENCE
        ) as client:
            return await client.request(method, f"http://{listen or self.listen}{path}", **request)

    async def post(self, body, listen=None):
        """One signed call. Returns its status."""
        raw = body if isinstance(body, bytes) else json.dumps(body).encode()
        headers = {"x-hub-signature-256": self.signature(raw)}
        return (await self.call("POST", listen, content=raw, headers=headers)).status_code

    async def deliver(self, body):
        """Call until it is answered 200."""
        with trio.fail_after(PATIENCE):
            while True:
                with suppress(httpx.TransportError):
                    if await self.post(body) == 200:
                        return
                await trio.sleep(0.05)

    async def say(self, sender, text="", session=None, *, id=None, copies=1, **details):
        id = id or new_id()
        self._authors[id] = person(sender)
        self.closed_windows -= {person(known) for known in (sender, details.get("alias")) if known}
        body = message_from(sender, text, session or next(iter(self.numbers)), id=id, **details)
        for _ in range(copies):
            await self.deliver(body)
        return id

    def status(self, id, word, code=None):
        number, send = self.accepted[id]
        status = {"id": id, "status": word, "timestamp": str(int(time.time()))}
        status |= {key: send[key] for key in ["biz_opaque_callback_data"] if key in send}
        return envelope(
            number, statuses=[status | ({"errors": [{"code": code, "title": "No"}]} if code else {})]
        )

    # What goes wrong

    def fail_sends(self, *faults):
        self._send_faults.extend(faults)

    def deafen_sockets(self):
        for line in self._lines:
            line.deaf = True

    async def go_down(self):
        await self.wire.go_down()

    async def come_up(self):
        await self.wire.come_up()

    # Waiting

    async def wait_until(self, condition, what="a condition"):
        await wait_until(self._changes, condition, what)

    async def wait_connected(self, session=None):
        """There is no socket: ``say`` waits for the webhook instead."""

    async def wait_sent(self, count, chat=None):
        await self.wait_until(lambda: len(self.sent_to(chat)) >= count, f"message {count}")
        return self.sent_to(chat)

    def sent_to(self, chat):
        return [sent for sent in self.sent if chat is None or sent.chat == person(chat)]

    # The Graph API

    def app(self):
        return Starlette(
            routes=[
                Route("/v25.0/{number}", self._endpoint(self._describe)),
                Route("/v25.0/{number}/subscribed_apps", self._endpoint(self._apps, [ACCOUNT])),
                Route("/v25.0/{number}/media", self._endpoint(self._upload), methods=["POST"]),
                Route("/v25.0/{number}/messages", self._endpoint(self._send), methods=["POST"]),
            ]
        )

    def _endpoint(self, handler, ids=None):
        async def endpoint(request):
            self._lines.add(self.wire.line_of(request))
            await request.body()
            if request.headers.get("authorization") != f"Bearer {self.key}":
                return graph_error(190, status=401)
            if (number := request.path_params["number"]) not in (ids or self.numbers):
                return graph_error(100, error_subcode=33)
            try:
                return await handler(request, number)
            finally:
                self._changes.announce()

        return endpoint

    async def _describe(self, request, number):
        return JSONResponse({"id": number, "status": self.numbers[number]})

    async def _apps(self, request, account):
        app = {"whatsapp_business_api_data": {"id": "400000000000001", "name": "Leads"}}
        return JSONResponse({"data": [app] * self.subscribed})

    async def _upload(self, request, number):
        if self.upload_faults:
            if isinstance(fault := self.upload_faults.popleft(), Response):
                return fault
            await self.wire.line_of(request).cut()
            return Response()
        head = f"content-type: {request.headers['content-type']}\r\n\r\n".encode()
        form = BytesParser(policy=policy.HTTP).parsebytes(head + await request.body())
        parts = {part.get_param("name", header="content-disposition"): part for part in form.iter_parts()}
        file, kind = parts["file"], parts["file"].get_content_type()
        if kind not in ACCEPTED_TYPES or not file.get_filename():
            return graph_error(100, f"Param file must be a file of an accepted type, not {kind}")
        assert (parts["messaging_product"].get_content(), parts["type"].get_content()) == ("whatsapp", kind)
        self._uploads[id := str(300000000000001 + len(self._uploads))] = (kind, file.get_payload(decode=True))
        return JSONResponse({"id": id})

    async def _send(self, request, number):
        body = await request.json()
        assert body["messaging_product"] == "whatsapp"
        if "typing_indicator" in body:
            self.typing.append(Call(number, self._authors[body["message_id"]], trio.current_time()))
            return JSONResponse({"success": True})
        chat = person(body["to"]) if "to" in body else f"{body['recipient']}@lid"
        self.tries.append(Call(number, chat, trio.current_time()))
        if len(body.get("document", {}).get("caption", "")) > 1024:
            return graph_error(100, "The caption is too long")
        fault = self._send_faults.popleft() if self._send_faults else None
        if isinstance(code := CODES.get(fault, fault), int):
            return graph_error(code, status=500 if code == 1 else 400)
        if fault not in (None, "drop_before", "drop_after", "hang_after"):
            return graph_error(100, fault)
        id = None if fault == "drop_before" else self._accept(number, chat, body)
        if fault is None:
            return JSONResponse({"messaging_product": "whatsapp", "messages": [{"id": id}]})
        line = self.wire.line_of(request)
        await (line.cut() if fault.startswith("drop") else line.closed.wait())
        return Response()

    def _accept(self, number, chat, body):
        """Meta says yes first, and reports a failure afterwards. The report can overtake the reply."""
        self.accepted[id := new_id()] = (number, body)
        late = self.late_failures.get(chat)
        if code := 131047 if chat in self.closed_windows else late and late.pop(0):
            status = self.status(id, "failed", code)
        else:
            file = body.get("document")
            text = file.get("caption", "") if file else body["text"]["body"]
            attached = (file["filename"], *self._uploads[file["id"]]) if file else ()
            self.sent.append(Sent(number, chat, text, id, trio.current_time(), *attached))
            self._changes.announce()
            status = self.status(id, "delivered")
        if self.auto_ack:
            self._nursery.start_soon(self.deliver, status)
        return id


@asynccontextmanager
async def fake_cloud(numbers=(NUMBER,), kind=FakeCloud):
    async with open_helpers() as nursery:
        meta = kind(nursery, numbers)
        async with serve_on_wire(meta.app()) as meta.wire:
            yield meta
