"""A stand-in for the Maps provider on loopback, written from what its users recorded.

async with fake_provider(lambda params: [business("Pearl Dental")]) as provider:
    provider.fail(status(429, retry_after=1), times=2)
    ...  # point the product at provider.url, with provider.key
"""

import hashlib
import json
import math
from contextlib import asynccontextmanager

import trio
from attrs import define, frozen
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from nursery_tasks.runtime.nurseries import open_helpers
from nursery_tasks.runtime.wakeup import Changes
from tests.fakes.wire import PATIENCE, serve_on_wire, wait_until

KEY = "provider-key-7d2e4b"
PATH = "/searchmaps.php"


def business(name, zip="80302", website=..., *, street=None, city="Boulder, CO", **overrides):
    """A record in the provider's shape. Its ids, phone and default website follow from name and address."""
    digest = hashlib.sha256(repr((name, zip, street, city)).encode()).hexdigest()
    number = int(digest[:8], 16)
    address = [street or f"{100 + int(digest[56:], 16) % 9900} Pearl St", f"{city} {zip or ''}".strip()]
    business_id = f"0x{digest[:16]}:0x{digest[16:32]}"
    return (
        {
            "business_id": business_id,
            "place_id": f"ChIJ{digest[32:55]}",
            "name": name,
            "full_address": ", ".join([str(name), *address]),
            "full_address_array": address,
            "city": city,
            "state": "Open ⋅ Closes 5 PM",  # opening hours, not a region
            "latitude": 40.0176,
            "longitude": -105.2797,
            "phone_number": f"+1303555{number % 10_000:04}",
            "website": f"https://site-{digest[:10]}.example/" if website is ... else website,
            "place_link": f"https://www.google.com/maps/place/data=!3m1!4b1!4m2!3m1!1s{business_id}",
            "types": ["Dentist"],
            "rating": 4.6,
            "review_count": number % 400,
            "timezone": "America/Denver",
            "price_level": None,
            "working_hours": {"Monday": ["8 AM–5 PM"], "Sunday": ["Closed"]},
            "is_claimed": True,
            "verified": True,
            "is_permanently_closed": False,
            "is_temporarily_closed": False,
            "photos": [],
            "description": [],
        }
        | overrides
    )


def _json(value, code=200, headers=None):
    return Response(json.dumps(value).replace("/", "\\/"), code, headers, "application/json")


# Faults, for FakeProvider.fail(). Each is an ASGI app.


def status(code, body=None, retry_after=None):
    """*body* is text, bytes, or a value to send as JSON."""
    headers = {} if retry_after is None else {"retry-after": str(retry_after)}
    if isinstance(body, str | bytes):
        return Response(body, code, headers)
    return _json({"message": f"Error {code}"} if body is None else body, code, headers)


def failed():
    return _json({"status": "failed"})


def empty():
    """The spurious empty answer, which a retry cures."""
    return _json({"status": "ok", "data": []})


def html_page(code=200):
    return HTMLResponse("<!DOCTYPE html><html><title>Just a moment...</title></html>", code)


def redirect(location="/moved"):
    return RedirectResponse(location, 302)


def hang():
    async def app(scope, receive, send):
        await trio.sleep_forever()

    return app


def drop():
    """Close the connection without a word."""

    async def app(scope, receive, send):
        await scope["line"].cut()

    return app


def slow_drip(every=0.02):
    """A body that never ends, one byte at a time, so that no single read times out."""
    return _streamed(b" ", 10**6, every)


def huge_body(mebibytes=64):
    """Valid JSON of no declared length."""
    return _streamed(b" " * 2**16, mebibytes * 16, 0)


def _streamed(chunk, count, pause):
    async def app(scope, receive, send):
        await send({"type": "http.response.start", "status": 200, "headers": []})
        await send({"type": "http.response.body", "body": b'{"status":"ok","data":[', "more_body": True})
        for _ in range(count):
            await trio.sleep(pause)
            await send({"type": "http.response.body", "body": chunk, "more_body": True})
        await send({"type": "http.response.body", "body": b"]}"})

    return app


@frozen
class Call:
    params: dict
    headers: dict  # names in lower case
    time: float  # Trio's clock
    path: str


@define(eq=False)
class _Rule:
    fault: object
    times: float
    when: object


class Hold:
    """Keeps matching calls waiting until ``release``; ``let_through`` frees the oldest few."""

    def __init__(self, when):
        self.when = when
        self._released = False
        self._arrived = 0
        self._allowed = 0
        self._changes = Changes()

    def release(self):
        self._released = True
        self._changes.announce()

    def let_through(self, count=1):
        self._allowed += count
        self._changes.announce()

    async def wait_turn(self):
        self._arrived += 1
        turn = self._arrived
        while not self._released and turn > self._allowed:
            await self._changes.wait()


class FakeProvider:
    def __init__(self, answer, key, short_pages):
        self.answer = answer
        self.key = key
        self.short_pages = short_pages
        self.latency = 0  # seconds, of each search
        self.calls = []  # every call, refused ones too
        self.in_flight = 0
        self.peak = 0
        self.wire = None
        self._rules = []
        self._holds = []
        self._changes = Changes()

    @property
    def url(self):
        """The whole endpoint, as ``EXTERNAL_API_URL`` takes it."""
        return self.wire.url + PATH

    def fail(self, fault, times=None, when=None):
        """Answer with *fault*: the next call, the next *times*, or every call whose params pass *when*."""
        self._rules.append(_Rule(fault, (math.inf if when else 1) if times is None else times, when))

    def recover(self):
        self._rules.clear()

    def hold(self, when=None):
        """Hold every call from now on, or those whose params pass *when*."""
        self._holds.append(Hold(when))
        return self._holds[-1]

    async def go_down(self):
        await self.wire.go_down()

    async def come_up(self):
        await self.wire.come_up()

    async def wait_until(self, condition, what="a condition", seconds=PATIENCE):
        """*condition* is checked again whenever a call starts or ends."""
        await wait_until(self._changes, condition, what, seconds)

    async def wait_calls(self, count, seconds=PATIENCE):
        """Wait until *count* calls in all have arrived, and return every one."""
        await self.wait_until(lambda: len(self.calls) >= count, f"provider call {count}", seconds)
        return list(self.calls)

    async def __call__(self, scope, receive, send):
        request = Request(scope)
        call = Call(dict(request.query_params), dict(request.headers), trio.current_time(), scope["path"])
        line = self.wire.line_of(request)
        self.calls.append(call)
        self.in_flight += 1
        self.peak = max(self.peak, self.in_flight)
        self._changes.announce()
        landed = False

        def land():
            nonlocal landed
            self.in_flight -= not landed
            landed = True
            self._changes.announce()

        async def counting_send(message):
            # Before the last bytes leave, or the client's next call could be counted beside this one.
            if message["type"] == "http.response.body" and not message.get("more_body"):
                land()
            await send(message)

        async def stop_when_the_client_leaves(cancel_scope):
            await line.closed.wait()
            cancel_scope.cancel()

        try:
            async with open_helpers() as nursery:
                nursery.start_soon(stop_when_the_client_leaves, nursery.cancel_scope)
                response = await self._respond(call)
                await response(scope | {"line": line}, receive, counting_send)
        finally:
            land()

    def _at_the_door(self, call):
        """The reply to a call that never becomes a search."""
        if call.path != PATH:
            return html_page(404)
        if self.key not in (call.headers.get("scraper-key"), call.headers.get("x-rapidapi-key")):
            return status(403, {"message": "You are not subscribed to this API."})
        return None

    async def _respond(self, call):
        if reply := self._at_the_door(call):
            return reply
        if self.latency:
            await trio.sleep(self.latency)
        for hold in self._holds:
            if hold.when is None or hold.when(call.params):
                await hold.wait_turn()
        for rule in self._rules:
            if rule.times > 0 and (rule.when is None or rule.when(call.params)):
                rule.times -= 1
                return rule.fault
        return self._results(call.params)

    def _results(self, params):
        return _json({"status": "ok", "data": self._page(params)})

    def _page(self, params):
        records = list(self.answer(params))
        limit, offset = int(params.get("limit", 20)), int(params.get("offset", 0))
        if limit == 0:
            return records[offset:]
        if not self.short_pages:
            return records[offset : offset + limit]
        # Every page is short yet nothing is lost, provided that the client advances by `limit`.
        page, size = offset // limit, max(limit * 3 // 4, 1)
        return records[page * size : (page + 1) * size]


@asynccontextmanager
async def fake_provider(answer, key=KEY, *, short_pages=False):
    """``answer(params)`` gives every match of a search; the params are strings, as on the wire."""
    provider = FakeProvider(answer, key, short_pages)
    async with serve_on_wire(provider) as provider.wire:
        yield provider
