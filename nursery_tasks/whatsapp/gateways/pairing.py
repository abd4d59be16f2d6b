"""Pairing and checking a gateway that links to a phone as a companion device."""

from abc import abstractmethod
from enum import Enum, auto

import trio

from nursery_tasks.runtime.finding import Finding
from nursery_tasks.whatsapp.gateway import Gateway, GatewayError, KeyRejected, NotLinked, Screen

POLL_SECONDS = 1.0
# WhatsApp's six codes last under three minutes; the rest is for a passkey.
PAIR_SECONDS = 600.0
_FAILURES_IN_A_ROW = 5
_MENU = "On the phone, open WhatsApp > Linked devices > Link a device"
_AGAIN = "Run `leadline pair` again."
_PASSKEY = (
    "WhatsApp asks for this account's passkey, which only a browser can give. "
    "Open the gateway's dashboard and continue there; Leadline keeps waiting."
)
_CONFIRMATION = (
    "The passkey needs confirming. Keep the phone at hand and follow the prompt "
    "in the gateway's dashboard; Leadline keeps waiting."
)


class Step(Enum):
    STARTING = auto()
    AWAITS_PHONE = auto()
    AWAITS_PASSKEY = auto()
    AWAITS_CONFIRMATION = auto()  # of the passkey
    LINKED = auto()
    ENDED = auto()  # missing, stopped, or out of codes


class CodesExpired(NotLinked):
    pass


class Companion(Gateway):
    """Nothing here logs a phone out."""

    instance: str

    @abstractmethod
    async def start_session(self) -> None:
        """Make a session whose step is ``ENDED`` begin again."""

    @abstractmethod
    async def pairing_step(self) -> Step: ...

    @abstractmethod
    async def qr_code(self) -> str | None:
        """The text of the current QR code; None unless the step is ``AWAITS_PHONE``."""

    @abstractmethod
    async def pairing_code(self, phone: str) -> str | None:
        """A new code to type on *phone* (digits only); None unless the step is ``AWAITS_PHONE``."""

    async def current_pairing_code(self) -> str | None:
        """For a gateway that replaces the code to type by itself, which voids the last one."""
        return None

    async def try_socket(self) -> None:
        """For a gateway whose socket can be tried without taking events from the daemon."""

    async def check(self) -> Finding:
        try:
            step = await self.pairing_step()
            await self.try_socket()
        except KeyRejected:
            return Finding(
                "fail", "It rejected the key.", "Set WHATSAPP_API_KEY to the gateway's own API key."
            )
        if step is Step.LINKED:
            return Finding("ok", "A phone is linked.")
        if step is Step.STARTING:
            return Finding(
                "fail", "Its session is still starting.", "Try again soon, or read the gateway's log."
            )
        return Finding("fail", "No phone is linked.", f"Run `leadline pair --instance {self.instance}`.")

    async def pair(self, phone: str | None, show: Screen) -> None:
        with trio.move_on_after(PAIR_SECONDS):
            step = await self.pairing_step()
            if step is Step.LINKED:
                return show(f"Instance {self.instance} is already linked.")
            if step is Step.ENDED:
                show(f"Starting the session of instance {self.instance}.")
                await self.start_session()
            await self._guide(phone, show)
            return show(f"Instance {self.instance} is linked.")
        raise NotLinked(f"No phone was linked in {PAIR_SECONDS / 60:g} minutes. {_AGAIN}")

    async def _guide(self, phone: str | None, show: Screen) -> None:
        advice = {Step.AWAITS_PASSKEY: _PASSKEY, Step.AWAITS_CONFIRMATION: _CONFIRMATION}
        step, shown, failures = Step.STARTING, None, 0
        while True:
            before = step
            try:
                step = await self.pairing_step()
                if step is Step.AWAITS_PHONE:
                    shown = await self._show_code(phone, shown, show)
                failures = 0
            except GatewayError as error:
                # Asking for a code fails when the phone has just used it.
                failures += 1
                if isinstance(error, KeyRejected) or failures == _FAILURES_IN_A_ROW:
                    raise
            if step is Step.LINKED:
                return
            if step is Step.ENDED:
                if before is Step.AWAITS_PHONE:
                    raise CodesExpired(f"The codes expired before a phone used one. {_AGAIN}")
                if before in advice:
                    raise NotLinked(f"The passkey was not accepted in time. {_AGAIN}")
                raise NotLinked(f"The gateway's session failed; its log says why. {_AGAIN}")
            if step is not before and step in advice:
                show(advice[step])
            await trio.sleep(POLL_SECONDS)

    async def _show_code(self, phone: str | None, shown: str | None, show: Screen) -> str | None:
        """Show the code if it is new, and return the latest one shown."""
        if phone and shown:  # Asking for a new one would void the code that is being typed.
            if (code := await self.current_pairing_code()) and code != shown:
                show(f"That code expired. Type this one: {code}")
            return code or shown
        if phone:
            if shown := await self.pairing_code(phone):
                show(f"{_MENU} > Link with phone number instead, and type: {shown}")
            return shown
        code = await self.qr_code()
        if code and code != shown:
            show("That code expired. Scan this one:" if shown else f"{_MENU}, and scan:", qr=code)
        return code or shown
