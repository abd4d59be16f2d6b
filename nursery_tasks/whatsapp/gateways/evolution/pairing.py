"""Linking a phone to an Evolution instance. It never logs a phone out."""

import math
from typing import Any

import trio

from nursery_tasks.runtime.text import clean, one_line
from nursery_tasks.whatsapp.gateway import Fault, GatewayError
from nursery_tasks.whatsapp.gateways.evolution.api import Api
from nursery_tasks.whatsapp.gateways.evolution.errors import NoInstance
from nursery_tasks.whatsapp.gateways.evolution.events import NEEDED
from nursery_tasks.whatsapp.gateways.loose_json import text_at
from nursery_tasks.whatsapp.gateways.pairing import Step

# The state reads "close" for a moment between batches of codes, and just after a phone has used one.
RECONNECT_SECONDS = 20.0


class Pairing:
    def __init__(self, api: Api, instance: str) -> None:
        self._api = api
        self._instance = instance
        self._may_connect = False
        self._alive_at = -math.inf
        self._last_step = Step.STARTING
        self._codes: Any = None  # as of the latest step

    async def start_session(self) -> None:
        """Create the instance if need be. It connects once a code is asked for: that call names the phone."""
        try:
            await self._api.state()
        except NoInstance:
            body = {
                "instanceName": self._instance,
                "integration": "WHATSAPP-BAILEYS",
                "websocket": {"enabled": True, "events": NEEDED},
            }
            await self._api.call("/instance/create", body=body)
        self._may_connect = True

    async def pairing_step(self) -> Step:
        self._codes = None
        try:
            state = await self._api.state()
        except NoInstance:
            return Step.ENDED
        if state == "open":
            return Step.LINKED
        if state == "connecting":
            await self._connect()
            return self._last_step
        if self._may_connect:
            return Step.AWAITS_PHONE
        return self._last_step if trio.current_time() < self._alive_at + RECONNECT_SECONDS else Step.ENDED

    async def qr_code(self) -> str | None:
        if self._may_connect:
            await self._connect()
        return clean(text_at(self._codes, "code"), 2048) or None

    async def pairing_code(self, phone: str) -> str | None:
        if self._may_connect:
            await self._connect(phone)
        if text_at(self._codes, "code") and not text_at(self._codes, "pairingCode"):
            reason = "Evolution is already showing QR codes. Leave out --phone, or wait until they run out."
            raise GatewayError(Fault.PERMANENT, reason)
        return await self.current_pairing_code()

    async def current_pairing_code(self) -> str | None:
        return one_line(text_at(self._codes, "pairingCode"), 32) or None

    async def _connect(self, phone: str | None = None) -> None:
        """Read the codes. On a closed instance this opens a socket, even beside one that is reopening."""
        query = {"number": phone} if phone else None
        self._codes = await self._api.call("/instance/connect/{instance}", query=query)
        self._may_connect, self._alive_at = False, trio.current_time()
        self._last_step = Step.AWAITS_PHONE if text_at(self._codes, "code") else Step.STARTING
