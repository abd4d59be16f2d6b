"""The checks behind ``leadline doctor``. They migrate nothing, take no lease and touch no message."""

import shlex
import stat
import uuid
from collections.abc import Awaitable, Callable, Mapping
from contextlib import AsyncExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Literal

import httpx
import trio
from attrs import frozen
from dotenv import dotenv_values

from config.load import SettingsError, load_settings, setting_names
from config.settings import Settings
from daemon.startup import exposed_tables, hidden_tables
from nursery_tasks.database.embedded import EmbeddedServerError, embedded_server
from nursery_tasks.database.migrate import SchemaTooNew, pending_migrations
from nursery_tasks.database.pool import Database, DatabaseAway, Refused, open_database
from nursery_tasks.database.postgres_cluster import DATA_FOLDER
from nursery_tasks.http_client import proxy_for
from nursery_tasks.places.gate import read_gate
from nursery_tasks.places.place import Search
from nursery_tasks.places.provider import AccountRefused, Provider, SearchFailed
from nursery_tasks.text import one_line, redact
from nursery_tasks.whatsapp.gateway import Gateway, GatewayError, KeyRejected
from nursery_tasks.whatsapp.gateways import open_gateways
from nursery_tasks.whatsapp.gateways.pairing import Pairable, Step

CHECK_SECONDS = 20.0
NOTIFY_SECONDS = 5.0
_MAX_TEXT = 1000
_TRIAL_SEARCH = Search(text="coffee in Denver, CO", country="us", limit=1)
_DATABASE_CHECKS = ("migrations", "LISTEN", "row-level security", "provider pause")


@frozen
class Finding:
    status: Literal["ok", "warn", "fail", "skip"]
    detail: str
    fix: str = ""


Report = Callable[[str, Finding], None]


def check_settings(
    environment: Mapping[str, str], env_file: Path | None, report: Report
) -> tuple[Settings | None, set[str]]:
    """Return the settings that can be used, and the names of those that cannot."""
    settings: Settings | None
    broken: set[str] = set()
    fix = f"Edit {env_file}." if env_file else "Run `leadline init`, or name your file with --env-file."
    try:
        loaded = load_settings(environment, env_file, searching=True)
    except SettingsError as error:
        for problem in error.problems:
            report("settings", Finding("fail", one_line(problem, _MAX_TEXT), fix))
        broken = {problem.partition(" ")[0] for problem in error.problems}
        settings = _without(broken, environment, env_file)
    else:
        settings = loaded.settings
        for finding in [Finding("warn", text, fix) for text in loaded.warnings] or [Finding("ok", "Valid.")]:
            report("settings", finding)
    with suppress(OSError):  # Already reported.
        if env_file and stat.S_ISREG(mode := env_file.stat().st_mode):
            report("settings file", _check_mode(env_file, stat.S_IMODE(mode)))
    return settings, broken


def _without(broken: set[str], environment: Mapping[str, str], env_file: Path | None) -> Settings | None:
    """One mistyped value should not hide what else is wrong."""
    if not broken <= set(setting_names()):
        return None
    left_out = broken | ({"WHATSAPP_GATEWAY"} if _about_gateway(broken) else set())
    with suppress(SettingsError, OSError, UnicodeError):
        in_file = dotenv_values(env_file, interpolate=False, encoding="utf-8-sig") if env_file else {}
        pairs = [*((name.upper(), value) for name, value in in_file.items()), *environment.items()]
        given = {
            name: value
            for name, value in pairs
            if value and value.strip() and name not in left_out and not name.startswith("SUPABASE_")
        }
        return load_settings(given, None, searching=False).settings
    return None


def _about_gateway(names: set[str]) -> bool:
    return any(name.startswith("WHATSAPP_") for name in names)


def _check_mode(path: Path, mode: int) -> Finding:
    if mode & 0o027:
        detail = f"{path} has mode {mode:04o}, which opens it to other users."
        return Finding("fail", detail, f"chmod 600 {shlex.quote(str(path))}")
    if mode & 0o040:
        return Finding("warn", f"{path} can be read by its group.", f"chmod 600 {shlex.quote(str(path))}")
    return Finding("ok", f"{path} is private.")


class Doctor:
    def __init__(self, settings: Settings, broken: set[str], report: Report) -> None:
        self._settings = settings
        self._broken = broken
        self._report = report

    async def examine(self, spend_a_call: bool) -> None:
        settings = self._settings
        unsettled = Finding("skip", "Its settings must be put right first.")
        if self._broken & {"DATABASE_URL", "STATE_DIRECTORY"}:
            self._report("database", unsettled)
        elif not await self._examine_database():
            for name in _DATABASE_CHECKS:
                self._report(name, Finding("skip", "It needs the database."))

        if self._broken & {"EXTERNAL_API_URL", "SCRAPER_API_KEY"}:
            self._report("provider", unsettled)
        else:
            await self._check(
                "provider",
                partial(_call_provider if spend_a_call else _reach_provider, settings),
                "Check EXTERNAL_API_URL, and that this machine can reach it.",
                CHECK_SECONDS + (settings.provider_timeout if spend_a_call else 0),
            )

        if _about_gateway(self._broken):
            self._report("gateway", unsettled)
        elif not settings.chat_instances:
            self._report("gateway", Finding("skip", "WHATSAPP_GATEWAY is none: only bulk queries run."))
        for instance, gateway in open_gateways(settings).items():
            fix = "Check that the gateway is running at WHATSAPP_URL."
            await self._check(f"gateway {instance}", partial(check_gateway, gateway, instance), fix)
            with trio.move_on_after(CHECK_SECONDS):
                await gateway.aclose()

    async def _examine_database(self) -> bool:
        """Return whether there was a database to examine."""
        settings = self._settings
        state, url = settings.state_directory, settings.database_url
        fix = (
            "Check the host, port, role and password in DATABASE_URL, and that Postgres is running."
            if url
            else f"Run as root or as the owner of {state}, and read postgres.log there."
        )
        async with AsyncExitStack() as stack:

            async def start_or_join() -> Finding | None:
                nonlocal url
                # Made now, perhaps by root, it could end up with the wrong owner.
                if not await trio.Path(state / DATA_FOLDER).exists():
                    return Finding("skip", f"None in {state} yet. The daemon creates it when it starts.")
                url = (await stack.enter_async_context(embedded_server(state))).url
                return None

            if not url:
                await self._check("database", start_or_join, fix)
            if not url:
                return False
            database = await stack.enter_async_context(open_database(url))
            if not await self._check("database", partial(_check_server, database, settings), fix):
                return False
            checks: list[Callable[[Database], Awaitable[Finding]]] = [
                _check_migrations,
                _check_listen,
                _check_row_security,
                partial(_check_pause, settings),
            ]
            for name, check in zip(_DATABASE_CHECKS, checks, strict=True):
                await self._check(name, partial(check, database), "Connect as the role that owns the tables.")
        return True

    async def _check(
        self, name: str, check: Callable[[], Awaitable[Finding | None]], fix: str, seconds: float = 0
    ) -> bool:
        """Report what *check* finds, or how it failed, with *fix*. Return whether it passed."""
        seconds = seconds or CHECK_SECONDS
        finding: Finding | None = Finding("fail", f"No answer in {seconds:g} s.", fix)
        try:
            with trio.move_on_after(seconds):
                finding = await check()
        except (DatabaseAway, Refused, EmbeddedServerError, GatewayError, SearchFailed, OSError) as error:
            finding = Finding("fail", str(error), fix)
        except Exception as error:  # The later checks must still run. An unknown text may hold a secret.
            finding = Finding("fail", f"Unexpected {type(error).__name__}.", fix)
        if finding:
            detail = one_line(redact(finding.detail, self._settings.secrets()), _MAX_TEXT)
            self._report(name, Finding(finding.status, detail, finding.fix))
        return not finding or finding.status != "fail"


async def _check_server(database: Database, settings: Settings) -> Finding:
    await database.connect()
    major = int(await database.fetchval("SHOW server_version_num")) // 10_000
    if major < 14:
        return Finding("fail", f"Postgres {major} is too old.", "Upgrade it to 14 or later.")
    if await database.fetchval("SHOW transaction_read_only") == "on":
        return Finding("fail", "It is read-only.", "Point DATABASE_URL at a server that takes writes.")
    where = "at DATABASE_URL" if settings.database_url else f"embedded in {settings.state_directory}"
    return Finding("ok", f"Postgres {major}, {where}{', behind a pooler' * database.behind_pooler}.")


async def _check_migrations(database: Database) -> Finding:
    try:
        pending = ", ".join(file.stem for file in await pending_migrations(database))
    except SchemaTooNew as error:
        return Finding("fail", str(error), "Install the version that your other daemons run.")
    if pending:
        return Finding("warn", f"Not applied yet: {pending}.", "Run `leadline migrate`, or start the daemon.")
    return Finding("ok", "Up to date.")


async def _check_listen(database: Database) -> Finding:
    channel, heard = f"leadline_doctor_{uuid.uuid4().hex}", trio.Event()  # No daemon listens to it.
    with suppress(Refused):
        connection = await database.listen(channel, lambda _topic: heard.set(), lambda: None)
        try:
            await database.execute("SELECT pg_notify($1, '')", channel)
            with trio.move_on_after(NOTIFY_SECONDS):
                await heard.wait()
                return Finding("ok", "Notifications arrive.")
        finally:
            connection.terminate()
    return Finding(
        "warn",
        "Notifications do not arrive, so the daemon polls twice a second.",
        "Point DATABASE_URL at Postgres itself, or at a pooler in session mode.",
    )


async def _check_row_security(database: Database) -> Finding:
    if hidden := await hidden_tables(database):
        return Finding(
            "fail",
            f"It hides rows of {', '.join(hidden)} from the role in DATABASE_URL.",
            "Connect as the tables' owner, or give the role BYPASSRLS or a policy FOR ALL USING (true).",
        )
    if exposed := await exposed_tables(database):
        return Finding(
            "warn",
            f"Anyone with the Supabase project's public key can reach {', '.join(exposed)}.",
            "For each: ALTER TABLE ... ENABLE ROW LEVEL SECURITY.",
        )
    return Finding("ok", "No rows are hidden.")


async def _check_pause(settings: Settings, database: Database) -> Finding:
    if not await database.fetchval("SELECT to_regclass('leadline.provider') IS NOT NULL"):
        return Finding("skip", "It needs the migrations.")
    reason = (await read_gate(database, settings)).closed_because
    if not reason:
        return Finding("ok", "Not paused.")
    if "API_CALLS_PER_DAY" in reason:
        return Finding("warn", f"Paused: {reason}.", "Wait for midnight, or raise API_CALLS_PER_DAY.")
    fix = "Check your key and credit at the provider. A running daemon resumes once a search succeeds."
    return Finding("fail", f"Paused: {reason}", fix)


async def _reach_provider(settings: Settings) -> Finding:
    url = httpx.URL(settings.provider_url)
    if proxy := proxy_for(url):
        url = httpx.URL(proxy)
    port = url.port or (443 if url.scheme == "https" else 80)
    await (await trio.open_tcp_stream(url.host, port)).aclose()
    who = f"{'The proxy ' if proxy else ''}{url.host}:{port}"
    return Finding("ok", f"{who} takes connections. To test the key, add --spend-a-call.")


async def _call_provider(settings: Settings) -> Finding:
    provider = Provider(settings)
    try:
        records = await provider.call(_TRIAL_SEARCH)
    except AccountRefused as refusal:
        slower = "Wait, or check your plan's quota. API_CALL_DELAY slows the daemon's calls."
        fix = slower if refusal.throttled else "Check SCRAPER_API_KEY, and your credit at the provider."
        return Finding("fail", str(refusal), fix)
    finally:
        await provider.aclose()
    if not records:
        return Finding("warn", "The call worked, but found nothing.", "Check the provider's status.")
    return Finding("ok", "One call was made, and it found businesses.")


async def check_gateway(gateway: Gateway, instance: str) -> Finding:
    """Only asks. Opening the event stream could take messages away from the daemon."""
    if not isinstance(gateway, Pairable):
        return Finding("skip", "This gateway has no check.")
    try:
        step = await gateway.pairing_step()
    except KeyRejected:
        return Finding("fail", "It rejected the key.", "Set WHATSAPP_API_KEY to the gateway's own API key.")
    if step is Step.LINKED:
        return Finding("ok", "A phone is linked.")
    if step is Step.STARTING:
        return Finding("fail", "Its session is still starting.", "Try again soon, or read the gateway's log.")
    return Finding("fail", "No phone is linked.", f"Run `leadline pair --instance {instance}`.")
