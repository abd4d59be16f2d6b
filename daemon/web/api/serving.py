"""The way from a request to its operation's handler, and from what that returns or raises to an answer."""

import hashlib
import re
from collections.abc import Callable, Sequence
from urllib.parse import unquote

import msgspec
import orjson
import structlog
import trio
from attrs import frozen
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import compile_path
from starlette.types import Receive, Scope, Send

from config.settings import Settings
from daemon.web.api.admission import Admission, unavailable
from daemon.web.api.document import DOCUMENT_PATH, IDEMPOTENCY_KEY, describe
from daemon.web.api.operation import ANSWER_SECONDS, MAX_BODY, PREFIX, Call, Operation
from daemon.web.api.problem import Problem, not_found, without_shell_advice
from daemon.web.api.reading import invalid, parse_body, read_json, read_texts
from daemon.web.server import download, read_body
from nursery_tasks.clients.keys import Caller
from nursery_tasks.database.pool import Database, DatabaseAway
from nursery_tasks.files.document import Document
from nursery_tasks.runtime.bad_input import BadInput
from nursery_tasks.runtime.cpu_turns import cpu_turns

log = structlog.get_logger()


@frozen
class Nothing:
    """The query of an operation that takes none."""


class Api:
    """An ASGI app for all under ``PREFIX``. *database* gives None while the daemon has none."""

    def __init__(
        self, operations: Sequence[Operation], settings: Settings, database: Callable[[], Database | None]
    ) -> None:
        self._operations = operations
        self._patterns = [compile_path(PREFIX + operation.path)[0] for operation in operations]
        self._settings = settings
        self._database = database
        self._admission = Admission(settings.requests_per_minute)
        self._document = b""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with cpu_turns().held():
            await self._respond(scope, receive, send)

    async def _respond(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        try:
            with trio.fail_after(ANSWER_SECONDS):
                response = await self._answer(request)
        except ClientDisconnect:
            return
        except Exception as error:
            response = _problem_of(error, request).response()
        response.headers.update({"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"})
        await response(scope, receive, send)

    async def _answer(self, request: Request) -> Response:
        # Still quoted, since a client's tag may hold a slash.
        path = request.scope["raw_path"].decode("latin-1").removesuffix("/")
        method = "GET" if request.method == "HEAD" else request.method
        if path == PREFIX + DOCUMENT_PATH:
            _check_method(method, ["GET"])
            self._document = self._document or orjson.dumps(describe(self._operations))
            return Response(self._document, media_type="application/json")
        matches = {
            operation.method: (operation, {name: unquote(part) for name, part in found.groupdict().items()})
            for operation, pattern in zip(self._operations, self._patterns, strict=True)
            if (found := pattern.fullmatch(path))
        }
        if not matches:
            raise not_found(f"such route. {PREFIX}{DOCUMENT_PATH} lists them")
        _check_method(method, list(matches))
        if (database := self._database()) is None:
            raise unavailable("The daemon is starting or stopping.")
        async with self._admission.admit(database, request.headers.get("authorization", "")) as caller:
            return await self._call(request, database, caller, *matches[method])

    async def _call(
        self, request: Request, database: Database, caller: Caller, operation: Operation, path: dict[str, str]
    ) -> Response:
        if operation.operator_only and caller.client is not None:
            raise Problem(403, "operator_only", "This needs an operator's key.")
        kinds, query = operation.parts, dict(request.query_params)
        if len(query) < len(request.query_params.multi_items()):
            raise invalid("The query gives a parameter twice.")
        parts = {"query": read_texts(query, kinds.get("query", Nothing), "query")}
        if "path" in kinds:
            try:
                parts["path"] = read_texts(path, kinds["path"], "path")
            except Problem:
                raise not_found(f"such {' or '.join(path)}") from None
        body = None
        if "body" in kinds:
            if (raw := await read_body(request, MAX_BODY)) is None:
                raise Problem(413, "too_large", f"A body may be {MAX_BODY >> 20} MB at most.")
            parts["body"] = read_json(body := parse_body(raw), kinds["body"])
        asked = orjson.dumps(
            [operation.method, operation.path, path, query, body], option=orjson.OPT_SORT_KEYS
        )
        key = _idempotency_key(request) if operation.idempotent else None
        call = Call(caller, database, self._settings, key, hashlib.sha256(asked).digest())
        async with self._admission.working(request.receive):
            answer = await operation.handler(call, **{part: parts[part] for part in kinds})
        if operation.method != "GET":
            log.info("API call.", operation=operation.handler.__name__, key_id=caller.key_id, target=path)
        return _response_of(answer, operation.status_of(type(answer)))


def _check_method(method: str, methods: list[str]) -> None:
    if method not in methods:
        allowed = ", ".join(methods)
        raise Problem(405, "wrong_method", f"This route takes {allowed}.", headers={"Allow": allowed})


def _idempotency_key(request: Request) -> str | None:
    """The standard quotes it, and most callers do not."""
    if (key := request.headers.get("idempotency-key")) is None:
        return None
    if not re.fullmatch(IDEMPOTENCY_KEY, key):
        raise invalid("Idempotency-Key must be 1 to 255 printable ASCII characters.")
    return re.sub('^"(.+)"$', r"\1", key)


def _response_of(answer: object, status: int) -> Response:
    if answer is None:
        return Response(status_code=status)
    if not isinstance(answer, Document):
        return Response(msgspec.json.encode(answer), status, media_type="application/json")
    return download(answer, status)


def _problem_of(error: Exception, request: Request) -> Problem:
    match error:
        case Problem():
            return error
        case BadInput():
            return invalid(*map(without_shell_advice, error.args))
        case DatabaseAway():
            return unavailable("The database does not answer.")
        case trio.TooSlowError():
            return unavailable(f"There was no answer within {ANSWER_SECONDS} seconds.")
    log.error("An API call crashed.", method=request.method, path=request.scope["path"][:200], exc_info=error)
    return Problem(500, "crashed", "Leadline failed. Its log has the cause.")
