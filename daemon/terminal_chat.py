"""The terminal as the chat: lines from a person or a pipe go in, and the bot's replies are printed."""

import os
import sys
from collections.abc import AsyncIterator
from pathlib import Path

import trio

from config.values import TERMINAL
from nursery_tasks.clients.accounts import OPERATOR
from nursery_tasks.database.pool import Database, patiently
from nursery_tasks.reports.activity import is_busy
from nursery_tasks.runtime.text import clean
from nursery_tasks.whatsapp.gateway import MAX_TEXT, Outbound
from nursery_tasks.whatsapp.gateways.terminal import Terminal

_POLL_SECONDS = 0.02


class TerminalChat:
    def __init__(self) -> None:
        self.gateway = Terminal(Path.cwd(), self._show)
        self.interactive = sys.stdin is not None and sys.stdin.isatty()
        self._prompting = False

    async def say(
        self, database: Database, person: str, text: str, *, wait_for_orders: bool, echo: bool = True
    ) -> None:
        """Write to the bot, and wait for its reply."""
        if echo:
            self._print(person, text)
        await self.wait_quiet(
            database, await self.gateway.type(person, text), wait_for_orders=wait_for_orders
        )

    async def wait_quiet(
        self, database: Database, message_id: str | None = None, *, wait_for_orders: bool
    ) -> None:
        while await patiently(is_busy, database, TERMINAL, message_id, wait_for_orders):  # noqa: ASYNC110
            await trio.sleep(_POLL_SECONDS)

    async def converse(self, database: Database) -> int:
        """Chat until the input ends and the work is delivered. Return the number of lines.

        A pipe cannot read before it writes, so each of its lines waits for the order before it.
        """
        count = 0
        self._prompt()
        async for line in input_lines():
            self._prompting = False
            if text := clean(line, MAX_TEXT).strip():
                count += 1
                await self.say(
                    database, OPERATOR, text, wait_for_orders=not self.interactive, echo=not self.interactive
                )
            self._prompt()
        if self._prompting:
            self._prompting = False
            print()
        await self.wait_quiet(database, wait_for_orders=True)
        return count

    def _prompt(self) -> None:
        if self.interactive:
            self._prompting = True
            print(f"{OPERATOR}> ", end="", flush=True)

    def _show(self, message: Outbound, saved: Path | None) -> None:
        if self._prompting:
            print("\r\x1b[K", end="")
        speaker = "bot" if message.chat == OPERATOR else f"bot to {message.chat}"
        self._print(speaker, f"[{saved.name}] {message.text}" if saved else message.text)
        if self._prompting:
            self._prompt()

    def _print(self, speaker: str, text: str) -> None:
        try:
            print(f"{speaker}> " + text.replace("\n", "\n" + " " * (len(speaker) + 2)), flush=True)
        except BrokenPipeError:  # Nobody is reading, as after `| head`. The files are still wanted.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


async def input_lines() -> AsyncIterator[str]:
    # Unbuffered, since a thread that is abandoned inside sys.stdin would hold its lock at exit.
    pending = b""
    while sys.stdin and (chunk := await trio.to_thread.run_sync(os.read, 0, 65536, abandon_on_cancel=True)):
        *lines, pending = (pending + chunk).split(b"\n")
        pending = pending[: 4 * MAX_TEXT]
        for line in lines:
            yield line.decode("utf-8-sig", errors="replace")
    if pending:
        yield pending.decode("utf-8-sig", errors="replace")
