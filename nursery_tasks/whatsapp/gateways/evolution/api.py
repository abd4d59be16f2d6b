"""Calls to Evolution's REST API about one instance."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

from nursery_tasks.net.http_client import HttpClient
from nursery_tasks.whatsapp.gateway import Fault, GatewayError
from nursery_tasks.whatsapp.gateways.evolution.errors import read_error
from nursery_tasks.whatsapp.gateways.faults import reply_to
from nursery_tasks.whatsapp.gateways.loose_json import dig, text_at


class Api:
    def __init__(self, url: str, key: str, instance: str, seconds: float) -> None:
        self._key = key
        self._instance = instance
        self._http = HttpClient(url, {"apikey": key} if key else {}, seconds=seconds)

    async def call(
        self, route: str, *, query: Mapping[str, str] | None = None, body: object = None, private: str = ""
    ) -> Any:
        """The parsed reply to a GET, or to a POST of *body*. Errors never quote the *private* text."""
        path = route.format(instance=quote(self._instance, safe=""))
        method = "GET" if body is None else "POST"
        reply = await reply_to(self._http.request(method, path, params=query, json=body))
        parsed = reply.json()
        if not reply.ok:
            raise read_error(reply.status, parsed, self._key, private)
        if parsed is None and reply.body.strip() not in (b"", b"null"):
            raise GatewayError(Fault.UNKNOWN, "the reply is not JSON; is WHATSAPP_URL Evolution's address?")
        if dig(parsed, "error") is True:  # how /instance/connect fails, with HTTP 200
            raise read_error(reply.status, {"response": parsed}, self._key)
        return parsed

    async def state(self) -> str:
        return text_at(await self.call("/instance/connectionState/{instance}"), "instance", "state")

    async def aclose(self) -> None:
        await self._http.aclose()
