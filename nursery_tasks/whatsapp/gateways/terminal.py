"""The terminal as a gateway: typed lines come in, replies are shown, and files land in a folder."""

import time
from collections.abc import Callable
from itertools import count
from pathlib import Path

import trio

from nursery_tasks.files.document import Document
from nursery_tasks.whatsapp.gateway import (
    Emit,
    Fault,
    Gateway,
    GatewayError,
    Inbound,
    LinkChange,
    LinkState,
    Outbound,
    Traits,
)
from nursery_tasks.whatsapp.ids import new_message_id


class Terminal(Gateway):
    traits = Traits(paced=False, leased=False, remote=False, open_access=True)

    def __init__(self, folder: Path, show: Callable[[Outbound, Path | None], None]) -> None:
        self._folder = folder
        self._show = show
        self._typed, self._lines = trio.open_memory_channel[Inbound](100)

    async def type(self, person: str, text: str) -> str:
        """Write to the bot as *person*, and return the message's id."""
        message = Inbound(new_message_id(), person, (person,), time.time(), name=person, text=text)
        await self._typed.send(message)
        return message.id

    async def listen(self, emit: Emit) -> None:
        await emit(LinkChange(LinkState.WORKING))
        async for message in self._lines:
            await emit(message)

    async def send(self, message: Outbound) -> str:
        saved = await trio.to_thread.run_sync(self._save, message.document) if message.document else None
        self._show(message, saved)
        return message.id

    async def aclose(self) -> None:
        await self._typed.aclose()

    def _save(self, document: Document) -> Path:
        name = Path(Path(document.name).name)
        for copy in count(1):
            path = self._folder / (name if copy == 1 else name.with_stem(f"{name.stem}-{copy}"))
            try:
                with path.open("xb") as file:
                    file.write(document.content)
            except FileExistsError:
                continue
            except OSError as error:
                reason = f"Cannot save {path}: {error.strerror}. Fix that, then write RESEND."
                raise GatewayError(Fault.PERMANENT, reason) from error
            break
        return path
