"""Runs the demo. It reads none of the operator's settings, so it can touch nothing real."""

import secrets
import select
import sys
import tempfile
from functools import partial
from pathlib import Path

import trio

from config.settings import Settings
from daemon.branches import Role
from daemon.demo import sites
from daemon.demo.loopback import serve_on_loopback
from daemon.demo.provider import PATH, SampleProvider
from daemon.signals import Stop, until
from daemon.terminal_chat import TerminalChat
from daemon.tree import open_tree
from nursery_tasks.clients.accounts import OPERATOR
from nursery_tasks.database.pool import Database

# A pipe that stays open and silent for this long has nobody behind it.
_SILENT_PIPE_SECONDS = 3


async def run_demo(stop: Stop) -> None:
    chat, key = TerminalChat(), secrets.token_hex()
    provider = SampleProvider(key)
    print(
        "Leadline demo: the real daemon on a throw-away database. The businesses are invented samples.",
        flush=True,
    )
    with tempfile.TemporaryDirectory(prefix="leadline-demo-") as folder:
        async with serve_on_loopback(provider.app) as url, serve_on_loopback(sites.app) as sites_url:
            trio.socket.set_custom_hostname_resolver(
                sites.EveryNameLeadsHere(int(sites_url.rpartition(":")[2]))
            )
            settings = Settings(
                state_directory=Path(folder),
                provider_url=url + PATH,
                provider_key=key,
                drain_seconds=2,
                find_emails=True,
                emails_allow_hosts=(sites.HOSTS,),
            )
            async with open_tree(settings, stop, Role(chat.gateway, samples=True)) as branches:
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
