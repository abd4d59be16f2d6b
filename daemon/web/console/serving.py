"""The way from a request to its handler, and from what that returns or raises to an answer."""

import hashlib
import mimetypes
import re
from collections.abc import Callable, Sequence
from functools import cache
from urllib.parse import parse_qs, unquote, urlsplit
from weakref import WeakValueDictionary

import structlog
import trio
from attrs import evolve
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.routing import compile_path
from starlette.types import Receive, Scope, Send

from config.settings import Settings
from daemon.web.console.forms import BadFields, Typed, Upload, parse_form, read_fields
from daemon.web.console.guards import is_from_our_page, is_our_host, security_headers
from daemon.web.console.pages import Action, Done, NotFound, Route, View, Visit, url
from daemon.web.console.rendering import STATIC, Refusal, Rendering, render
from daemon.web.console.sign_in import SIGN_IN, cookie_name, sign_in
from daemon.web.server import download, read_body
from nursery_tasks.chat.admin import audit
from nursery_tasks.chat.admin.command import Caller
from nursery_tasks.clients.console_sessions import LINK_MINUTES, PREFIX, identify, set_flash
from nursery_tasks.database.idempotency import Attempt, earlier_answer, once
from nursery_tasks.database.pool import Connection, Database, DatabaseAway
from nursery_tasks.files.document import Document
from nursery_tasks.runtime.bad_input import BadInput

log = structlog.get_logger()

_LOOKUP_SECONDS = 10
_MAX_WAITING = 200


class Console:
    """An ASGI app for all under ``PREFIX``. *database* gives None while the daemon has none."""

    def __init__(
        self, routes: Sequence[Route], settings: Settings, database: Callable[[], Database | None]
    ) -> None:
        # /orders/new goes before /orders/{id}.
        ordered = sorted(routes, key=lambda route: route.path.count("{"))
        self._routes = [(compile_path((PREFIX + route.path).rstrip("/"))[0], route) for route in ordered]
        self._settings = settings
        self._database = database
        # However many strangers ask, they take one of the pool's connections.
        self._looking_up = trio.Lock()
        self._sending: WeakValueDictionary[bytes, trio.Lock] = WeakValueDictionary()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        try:
            response = await self._answer(request)
        except ClientDisconnect:
            return
        except Exception as error:
            status, title, text = _explain(error, request)
            view = View("problem.html", title=title, text=text)
            response = HTMLResponse(render(view, Rendering(self._settings, url("/"))), status)
        response.headers.update(security_headers(self._settings))
        response.headers.setdefault("Cache-Control", "no-store")
        await response(scope, receive, send)

    async def _answer(self, request: Request) -> Response:
        settings, posted = self._settings, request.method == "POST"
        if not is_our_host(request.headers.get("host", ""), settings):
            return PlainTextResponse(
                "The console does not answer to this name. Set CONSOLE_URL to it.\n", 400
            )
        if not posted and request.method not in ("GET", "HEAD"):
            return PlainTextResponse("The console takes GET and POST.\n", 405, {"Allow": "GET, HEAD, POST"})
        if posted and not is_from_our_page(request.headers):
            raise HTTPException(403, "This form came from another site, so nothing was done.")
        # Still quoted, since a client's tag may hold a slash.
        path, query = (request.scope[part].decode("latin-1") for part in ("raw_path", "query_string"))
        if file := _static_files().get(path):
            return Response(file[0], headers={"Cache-Control": "max-age=86400"}, media_type=file[1])
        if path == SIGN_IN and not posted:
            return self._sign_in_page(200)
        if (
            database := self._database()
        ) is None or self._looking_up.statistics().tasks_waiting > _MAX_WAITING:
            raise HTTPException(503, "Leadline is starting, stopping or very busy. Try again in a moment.")
        secret = _hidden(await _read_form(request, 1000), "secret") if path == SIGN_IN else None
        with trio.fail_after(_LOOKUP_SECONDS):
            async with self._looking_up:
                if secret is not None:
                    signed_in = await sign_in(request, database, settings, secret)
                    return signed_in or self._sign_in_page(401, spent=True)
                visitor = await identify(database, request.cookies.get(cookie_name(request), ""))
        if visitor is None:
            return self._sign_in_page(401)
        visit, address = Visit(database, settings, visitor.session_id), f"{path}?{query}".removesuffix("?")
        if posted:
            return await self._act(request, visit, address)
        # A refresh in the background must not use up the message.
        flash = None if "x-refresh" in request.headers else visitor.flash
        response = await self._show(visit, Rendering(settings, address, flash))
        if flash and isinstance(response, HTMLResponse):
            await set_flash(database, visit.session_id, None)
        return response

    def _sign_in_page(self, status: int, spent: bool = False) -> Response:
        view = View("sign_in.html", spent=spent, minutes=LINK_MINUTES)
        return HTMLResponse(render(view, Rendering(self._settings, SIGN_IN)), status)

    def _find(self, method: str, address: str) -> tuple[Route, dict[str, Typed]]:
        parts = urlsplit(address)
        for pattern, route in self._routes:
            if route.method == method and (found := pattern.fullmatch(parts.path.rstrip("/"))):
                path = {name: [unquote(part)] for name, part in found.groupdict().items()}
                return route, {"path": path, "query": parse_qs(parts.query)}
        raise NotFound("such page")

    async def _show(self, visit: Visit, rendering: Rendering) -> Response:
        page, typed = self._find("GET", rendering.address)
        try:
            return await _response_of(await _call(page, visit, typed), rendering)
        except BadInput as problem:
            if not typed["query"]:
                raise
            # The query came from a form too: the page without it has that form.
            rendering.refusal = _refusal(rendering.path, typed["query"], problem)
            return await _response_of(await _call(page, visit, typed | {"query": {}}), rendering)

    async def _act(self, request: Request, visit: Visit, address: str) -> Response:
        action, typed = self._find("POST", address)
        assert isinstance(action, Action)
        form = typed["form"] = await _read_form(request, action.max_body)
        back = _hidden(form, "_page")
        rendering = Rendering(self._settings, back if re.fullmatch(f"{PREFIX}/[!-~]*", back) else url("/"))
        obeyed = False
        try:
            answer = await self._call_once(action, visit, typed, _fingerprint(address, form))
            obeyed = True
        except BadInput as problem:
            rendering.refusal = _refusal(address, form, problem)
            return await self._show(visit, rendering)
        finally:
            # Not the form, which may hold a secret or a private text.
            words = [action.handler.__name__, *(repr(part)[1:-1] for (part,) in typed["path"].values())]
            await audit.record(visit.database, Caller(visit.admin), " ".join(words)[:300], obeyed)
        if isinstance(answer, Done):
            await set_flash(visit.database, visit.session_id, answer.message or None)
        return await _response_of(answer, rendering)

    async def _call_once(self, action: Action, visit: Visit, typed: dict[str, Typed], sent: bytes) -> object:
        """Each form on each page has its own nonce, so equal contents mean a double click or a reload."""
        attempt = Attempt(f"console {sent.hex()}", None, sent)
        async with self._sending.setdefault(sent, trio.Lock()):
            if earlier := await earlier_answer(visit.database, attempt, Done):
                return earlier
            answer = await _call(action, evolve(visit, attempt=evolve(attempt, key=sent.hex())), typed)

            async def for_repeats(_connection: Connection) -> Done:
                to = answer.to if isinstance(answer, Done) else None
                return Done("That form was sent already. Nothing was done twice.", to)

            await visit.database.transaction(once, attempt, Done, for_repeats)
            return answer


async def _call(route: Route, visit: Visit, typed: dict[str, Typed]) -> object:
    parts = {}
    for part, kind in route.parts.items():
        try:
            parts[part] = read_fields(typed[part], kind)
        except BadFields:
            if part == "path":
                raise NotFound("such page") from None
            raise
    with trio.fail_after(route.seconds):
        return await route.handler(visit, **parts)


async def _read_form(request: Request, limit: int) -> Typed:
    if (body := await read_body(request, limit)) is None:
        raise HTTPException(413, f"This form takes {limit / 2**20:.3g} MB at most. Go back, and send less.")
    return await parse_form(request, body)


def _hidden(form: Typed, name: str) -> str:
    return str(next(iter(form.get(name, ())), ""))


def _fingerprint(address: str, form: Typed) -> bytes:
    digest = hashlib.sha256(repr((address, form)).encode())
    for value in (value for values in form.values() for value in values):
        digest.update(value.content if isinstance(value, Upload) else b"")
    return digest.digest()


def _refusal(action: str, typed: Typed, problem: BadInput) -> Refusal:
    if isinstance(problem, BadFields):
        return Refusal(action, typed, dict(problem.by_field), [])
    return Refusal(action, typed, {}, list(map(str, problem.args)))


async def _response_of(answer: object, rendering: Rendering) -> Response:
    match answer:
        case View():
            # A template is compiled at its first use.
            html = await trio.to_thread.run_sync(render, answer, rendering)
            return HTMLResponse(html, 422 if rendering.refusal else 200)
        case Done():
            return RedirectResponse(answer.to or rendering.address, 303)
        case Document():
            return download(answer)
    assert isinstance(answer, Response)
    return answer


@cache
def _static_files() -> dict[str, tuple[bytes, str | None]]:
    return {
        url(f"/static/{file.relative_to(STATIC)}"): (file.read_bytes(), mimetypes.guess_type(file)[0])
        for file in STATIC.rglob("*.*")
    }


def _explain(error: Exception, request: Request) -> tuple[int, str, str]:
    unsure = " Look whether it was done before you send it again." if request.method == "POST" else ""
    match error:
        case NotFound():
            return 404, "Not found", f"There is no {error}."
        case HTTPException():
            return error.status_code, "That did not work", error.detail
        case BadInput():
            return 422, "That did not work", " ".join(map(str, error.args))
        case DatabaseAway():
            return 503, "The database does not answer", f"Leadline goes on as soon as it is back.{unsure}"
        case trio.TooSlowError():
            return 503, "That took too long", f"There was no answer in time.{unsure}"
    log.error("A console page crashed.", method=request.method, path=request.url.path[:200], exc_info=error)
    return 500, "Leadline failed", f"Its log has the cause.{unsure}"
