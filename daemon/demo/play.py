"""Runs the demo of the chat, in the terminal."""

import select
import sys
from functools import partial

import trio

from daemon.branches import Role
from daemon.demo.provider import SampleProvider
from daemon.demo.samples import open_samples
from daemon.signals import Stop, until
from daemon.terminal_chat import TerminalChat
from daemon.tree import open_tree
from nursery_tasks.clients.accounts import OPERATOR
from nursery_tasks.database.pool import Database

# A pipe that stays open and silent for this long has nobody behind it.
_SILENT_PIPE_SECONDS = 3


async def run_demo(stop: Stop) -> None:
    chat = TerminalChat()
    async with (
        open_samples() as (settings, provider),
        open_tree(settings, stop, Role(chat.gateway)) as branches,
    ):
        await until(stop.requested, partial(_chat_or_play, chat, branches.database, provider))


async def _chat_or_play(chat: TerminalChat, database: Database, provider: SampleProvider) -> None:
    if chat.interactive:
        print("You are an admin. Try: dentists in 80302, then START. Also: HELP, ADMIN HELP. Ctrl+D ends it.")
        await chat.converse(database)
    elif not (await trio.to_thread.run_sync(_has_input) and await chat.converse(database)):
        await _play(chat, database, provider)


def _has_input() -> bool:
    return sys.stdin is not None and bool(select.select([sys.stdin], [], [], _SILENT_PIPE_SECONDS)[0])


async def _play(chat: TerminalChat, database: Database, provider: SampleProvider) -> None:
    for line in ("dentists in 80302", "START", "ADMIN LIMIT 1"):
        await chat.say(database, OPERATOR, line, wait_for_orders=True)
    async with provider.answering:
        for person, line in (
            ("client 1", "20 plumbers in austn tx without website"),
            ("client 1", "ok"),
            ("client 2", "cafes in 10001 with emails"),
            ("client 2", "START"),
            ("client 2", "STATUS"),
            (OPERATOR, "ADMIN LIMIT 2"),
        ):
            await chat.say(database, person, line, wait_for_orders=False)
    await chat.wait_quiet(database, wait_for_orders=True)
