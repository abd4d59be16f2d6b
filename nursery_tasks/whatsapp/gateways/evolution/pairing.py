"""Linking a phone to an Evolution instance. It never logs a phone out."""

import math

import trio

from nursery_tasks.runtime.text import clean, one_line
from nursery_tasks.whatsapp.gateway import Fault, GatewayError
from nursery_tasks.whatsapp.gateways.evolution.api import Answer, InstanceApi
from nursery_tasks.whatsapp.gateways.evolution.errors import NoInstance
from nursery_tasks.whatsapp.gateways.evolution.events import NEEDED
from nursery_tasks.whatsapp.gateways.pairing import Companion, Step

# The state reads "close" for a moment between batches of codes, and just after a phone has used one.
RECONNECT_SECONDS = 20.0


class Pairing(Companion):
    _api: InstanceApi
    _may_connect = False
    _alive_at = -math.inf
    _last_step = Step.STARTING
    _codes = Answer()  # as of the latest step

    async def start_session(self) -> None:
        """Create the instance if need be. It connects once a code is asked for: that call names the phone."""
        try:
            await self._api.state()
        except NoInstance:
            body = {
                "instanceName": self.instance,
                "integration": "WHATSAPP-BAILEYS",
                "websocket": {"enabled": True, "events": NEEDED},
            }
            await self._api.ask("/instance/create", body)
        self._may_connect = True

    async def pairing_step(self) -> Step:
        self._codes = Answer()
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
        return clean(self._codes.code, 2048) or None

    async def pairing_code(self, phone: str) -> str | None:
        if self._may_connect:
            await self._connect(phone)
        if self._codes.code and not self._codes.pairing_code:
            reason = "Evolution is already showing QR codes. Leave out --phone, or wait until they run out."
            raise GatewayError(Fault.PERMANENT, reason)
        return await self.current_pairing_code()

    async def current_pairing_code(self) -> str | None:
        return one_line(self._codes.pairing_code, 32) or None

    async def _connect(self, phone: str | None = None) -> None:
        """Read the codes. On a closed instance this opens a socket, even beside one that is reopening."""
        query = {"number": phone} if phone else None
        self._codes = await self._api.ask("/instance/connect/{instance}", params=query)
        self._may_connect, self._alive_at = False, trio.current_time()
        self._last_step = Step.AWAITS_PHONE if self._codes.code else Step.STARTING
