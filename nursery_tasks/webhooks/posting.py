"""One signed request to an endpoint, through the guard."""

import time
from contextlib import suppress
from http import HTTPStatus

import httpx
import trio
from attrs import field, frozen

from config.settings import Settings
from nursery_tasks.net.bodies import read_up_to
from nursery_tasks.net.causes import cause_of
from nursery_tasks.net.dialler import DialError, Dialler, GuardedConnection, NotPublic
from nursery_tasks.net.guard import Guard
from nursery_tasks.net.http_client import read_retry_after
from nursery_tasks.net.urls import Url
from nursery_tasks.webhooks.options import read_url
from nursery_tasks.webhooks.signing import signed_headers

TIMEOUT_SECONDS = 20
_BODY_SECONDS = 1
_BODY_BYTES = 2**16
_HEADERS = {"user-agent": "Leadline", "content-type": "application/json"}


@frozen(repr=False)
class Receiver:
    url: Url = field(converter=read_url)
    secrets: list[str]
    header: dict[str, str]


@frozen
class Outcome:
    status: int | None = None  # None: no answer came
    error: str | None = None  # None: it was accepted. It never quotes the receiver, or the address's path.
    retry_after: float = 0


def dialler_for(settings: Settings) -> Dialler:
    return Dialler(Guard(settings.webhooks_allow_hosts))


def how_to_admit(refusal: NotPublic, url: Url) -> str:
    return f"{refusal}. If you trust it, add {url.bracketed_host}:{url.port} to WEBHOOKS_ALLOW_HOSTS."


async def post(connection: GuardedConnection, receiver: Receiver, message_id: str, body: bytes) -> Outcome:
    own = {name.lower(): value for name, value in receiver.header.items()}
    headers = _HEADERS | own | signed_headers(receiver.secrets, message_id, int(time.time()), body)
    error = f"No answer in {TIMEOUT_SECONDS} s."
    with trio.move_on_after(TIMEOUT_SECONDS) as waiting:
        try:
            response = await connection.send("POST", receiver.url, headers, body)
        except NotPublic as refusal:
            error = how_to_admit(refusal, receiver.url)
        except DialError as failure:
            error = f"{failure}."
        except httpx.TransportError as failure:
            error = f"Broken reply: {cause_of(failure)}."
        else:
            waiting.deadline = float("inf")
            await _discard_body(response)
            wait = read_retry_after(response.headers.get("retry-after", ""), time.time())
            return Outcome(response.status_code, _refusal(response.status_code), wait)
    await connection.aclose()
    return Outcome(error=error)


async def _discard_body(response: httpx.Response) -> None:
    """Only the status counts. Reading the rest lets the connection be used again."""
    with trio.move_on_after(_BODY_SECONDS), suppress(httpx.TransportError):
        await read_up_to(_BODY_BYTES, response.aiter_raw(), bytearray())
    await response.aclose()


def _refusal(status: int) -> str | None:
    if 200 <= status < 300:
        return None
    name = next((f"{status} {known.phrase}" for known in HTTPStatus if known == status), status)
    hint = " Redirects are not followed: give the final address." if 300 <= status < 400 else ""
    return f"It answered {name}.{hint}"
