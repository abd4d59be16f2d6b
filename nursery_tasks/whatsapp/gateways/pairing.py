"""What a gateway offers when it links to a phone as a companion device."""

from enum import Enum, auto
from typing import Protocol, runtime_checkable


class Step(Enum):
    STARTING = auto()
    AWAITS_PHONE = auto()
    AWAITS_PASSKEY = auto()
    AWAITS_CONFIRMATION = auto()  # of the passkey
    LINKED = auto()
    ENDED = auto()  # missing, stopped, or out of codes


@runtime_checkable
class Pairable(Protocol):
    """Every method fails with ``GatewayError`` alone. None logs a phone out."""

    async def start_session(self) -> None:
        """Make a session whose step is ``ENDED`` begin again."""

    async def pairing_step(self) -> Step: ...

    async def qr_code(self) -> str | None:
        """The text of the current QR code; None unless the step is ``AWAITS_PHONE``."""

    async def pairing_code(self, phone: str) -> str | None:
        """A new code to type on *phone* (digits only); None unless the step is ``AWAITS_PHONE``."""


@runtime_checkable
class RenewsCodes(Protocol):
    """A gateway that replaces the code to type by itself, which voids the last one."""

    async def current_pairing_code(self) -> str | None: ...
