"""The real tree inside a test, wired to the stand-ins.

Settings are given by their public names, as text or numbers: ``stage.tree(MAX_ATTEMPTS=2)``.
"""

import inspect
import io
from contextlib import asynccontextmanager

import openpyxl
import trio

from config.load import load_settings
from config.values import LANGUAGES
from daemon.branches import Role
from daemon.signals import Stop
from daemon.tree import open_tree
from nursery_tasks.chat.texts import catalogue
from nursery_tasks.runtime import metrics
from tests.fakes.process import Daemon, run_command
from tests.fakes.wire import PATIENCE

ADMIN = "15555550199"
BUSY = "Scraping is busy right now. You are in queue. Please wait, this may take a while."


def is_acknowledgement(sent):
    """START's, which goes out only if the order takes a while: on a busy machine, any order may."""
    openings = tuple(catalogue(code)["started"].partition("{")[0] for code in LANGUAGES)
    return (sent.text or "").startswith(openings)


def besides_acknowledgements(messages):
    return [sent for sent in messages if not is_acknowledgement(sent)]


def settings_of(**given):
    return load_settings({name: str(value) for name, value in given.items()}, None, searching=False).settings


def restarts():
    """Of each task, in this whole process."""
    return metrics.totals(metrics.RESTARTS, "task")


async def eventually(probe, what=None, seconds=PATIENCE):
    """Poll *probe* (plain or async) until it gives something true, for effects that come through Postgres."""
    with trio.move_on_after(seconds):
        while True:
            result = probe()
            if result := await result if inspect.isawaitable(result) else result:
                return result
            await trio.sleep(0.02)
    raise AssertionError(f"Gave up waiting for {what or inspect.getsource(probe).strip()}")


def rows_of(content, sheet=0):
    """A spreadsheet's rows, as dictionaries by column title."""
    header, *rows = openpyxl.load_workbook(io.BytesIO(content)).worksheets[sheet].values
    return [dict(zip(header, row, strict=True)) for row in rows]


class Stage:
    """A database, a provider and perhaps a WAHA, and ways to run Leadline against them."""

    def __init__(self, database, folder, provider, waha=None):
        self.database = database
        self.folder = folder
        self.provider = provider
        self.waha = waha
        self._heard = {}

    def environment(self, **given):
        settings = {
            "DATABASE_URL": self.database.url,
            "STATE_DIRECTORY": self.folder / "state",
            "EXTERNAL_API_URL": self.provider.url,
            "SCRAPER_API_KEY": self.provider.key,
            "RETRY_DELAY_MS": 20,
            "DRAIN_SECONDS": 0,
        }
        if self.waha:
            settings |= {
                "WHATSAPP_GATEWAY": "waha",
                "WHATSAPP_URL": self.waha.url,
                "WHATSAPP_API_KEY": self.waha.key,
                "ADMINS": f"+{ADMIN}",
                "ACCESS": "open",
                "RATE_LIMIT_MESSAGE_DELAY_MS": 0,
                "RATE_LIMIT_MESSAGES_PER_MINUTE": 6000,
                "RATE_LIMIT_INITIAL_BACKOFF_MS": 20,
            }
        return {name: str(value) for name, value in (settings | given).items()}

    @asynccontextmanager
    async def tree(self, **given):
        """The daemon's tree in this process. Leaving the block drains it. No service may have crashed."""
        given.setdefault("DATABASE_POOL_SIZE", 3)  # Warming ten connections would double a short test's work.
        settings, stop, before = settings_of(**self.environment(**given)), Stop(), restarts()
        async with open_tree(settings, stop, Role()) as branches:
            yield branches
        assert not stop.exit_code
        assert restarts() == before

    def daemon(self, **given):
        """``leadline run`` as a real process, for ``async with``."""
        return Daemon.start(self.environment(**given), self.folder)

    async def command(self, *words, stdin=b"", **given):
        return await run_command(
            *words, environment=self.environment(**given), folder=self.folder, stdin=stdin
        )

    async def wait_for(self, sql, *args, seconds=PATIENCE):
        """Wait until the statement's first value is true, and return it."""
        return await eventually(lambda: self.database.fetchval(sql, *args), sql, seconds)

    # Bulk work

    async def add_client(self, tag="client_a", zips=("80302",)):
        await self.database.execute(
            "INSERT INTO client_details (client_tag, zip_codes) VALUES ($1, $2)", tag, zips
        )

    async def add_queries(self, *texts, tag="client_a", region="US"):
        rows = await self.database.fetch(
            "INSERT INTO client_queries (client_tag, query, status, region, latitude, longitude) "
            "SELECT $1, unnest($2::text[]), 'auto_queued', $3, 40.0176, -105.2797 RETURNING id",
            tag,
            texts,
            region,
        )
        return [row["id"] for row in rows]

    async def wait_completed(self, count, seconds=PATIENCE):
        sql = "SELECT count(*) >= $1 FROM client_queries WHERE status = 'auto_completed'"
        await self.wait_for(sql, count, seconds=seconds)

    # Chat

    async def hear(self, chat):
        """The next message to *chat* that this test has not looked at, other than an acknowledgement."""
        while True:
            count = self._heard[chat] = self._heard.get(chat, 0) + 1
            sent = (await self.waha.wait_sent(count, chat))[count - 1]
            if not is_acknowledgement(sent):
                return sent

    async def tell(self, sender, text, **details):
        """Write to the bot, and wait until it has acted on the message."""
        await self.waha.wait_connected(details.get("session", "default"))
        id = await self.waha.say(sender, text, **details)
        await self.wait_for("SELECT true FROM leadline.inbox WHERE message_id = $1 AND message IS NULL", id)

    async def ask(self, sender, text, **details):
        """Write to the bot, and return the text of its next message."""
        await self.tell(sender, text, **details)
        return (await self.hear(details.get("group") or sender)).text

    async def order(self, sender, text="dentists in 80302"):
        """Place an order and confirm it, without waiting for what follows."""
        await self.ask(sender, text)
        await self.tell(sender, "START")
