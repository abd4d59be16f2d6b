"""Calls to a gateway's REST API, failing as ``GatewayError``."""

from collections.abc import Callable, Mapping
from typing import Any

from nursery_tasks.net.http_client import HttpClient, HttpFailure
from nursery_tasks.whatsapp.gateway import Fault, GatewayError

ReadError = Callable[[int, Any, str, str], GatewayError]  # a status, a body and two texts not to quote


class Api:
    """*seconds* bound a call that sends no message, and one that does."""

    def __init__(
        self,
        url: str,
        headers: Mapping[str, str],
        key: str,
        read_error: ReadError,
        seconds: tuple[float, float],
    ) -> None:
        self._read_error = read_error
        self._key = key
        self._asker, self._sender = (HttpClient(url, headers if key else {}, seconds=one) for one in seconds)

    async def call(
        self,
        method: str,
        path: str,
        *,
        sending: str | None = None,
        may_be_missing: bool = False,
        **parts: Any,
    ) -> Any:
        """The parsed reply; None when it is empty or allowed to be missing.

        *sending* is the text of the message that the call sends. *parts* are those of ``HttpClient.request``.
        """
        try:
            reply = await (self._asker if sending is None else self._sender).request(method, path, **parts)
        except HttpFailure as failure:
            raise GatewayError(
                Fault.UNKNOWN if failure.maybe_received else Fault.OFFLINE, str(failure)
            ) from None
        if reply.status == 404 and may_be_missing:
            return None
        body = reply.json()
        if not reply.ok:
            raise self._read_error(reply.status, body, self._key, sending or "")
        if body is None and reply.body.strip() not in (b"", b"null"):
            raise GatewayError(Fault.UNKNOWN, "the reply is not JSON; is WHATSAPP_URL the gateway's address?")
        return body

    async def aclose(self) -> None:
        await self._asker.aclose()
        await self._sender.aclose()
