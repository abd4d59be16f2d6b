"""A WhatsApp number that reaches no phone, on which the sample clients' people write."""

import time

import trio

from nursery_tasks.whatsapp.gateway import (
    Emit,
    Gateway,
    Inbound,
    LinkChange,
    LinkState,
    NotLinked,
    Outbound,
    Screen,
    Traits,
)
from nursery_tasks.whatsapp.ids import new_message_id

INSTANCE = "sample"


class SampleWhatsApp(Gateway):
    traits = Traits(paced=False, remote=False)

    def __init__(self) -> None:
        self._written, self._messages = trio.open_memory_channel[Inbound](100)

    async def write(self, phone: str, name: str, text: str) -> str:
        chat = f"{phone}@c.us"
        message = Inbound(new_message_id(), chat, (chat,), time.time(), name=name, text=text)
        await self._written.send(message)
        return message.id

    async def listen(self, emit: Emit) -> None:
        await emit(LinkChange(LinkState.WORKING))
        async for message in self._messages:
            await emit(message)

    async def send(self, message: Outbound) -> str:
        return message.id

    async def pair(self, phone: str | None, show: Screen) -> None:
        raise NotLinked("The demo links no phone.")
