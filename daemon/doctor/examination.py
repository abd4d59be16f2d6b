"""Runs the checks in turn, each within a time bound, so that one failure hides no other."""

from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from functools import partial

import trio

from config.settings import Settings
from daemon.doctor.database import (
    check_listen,
    check_migrations,
    check_pause,
    check_row_security,
    check_server,
)
from daemon.doctor.settings import about_gateway
from nursery_tasks.database.embedded import EmbeddedServerError, embedded_server
from nursery_tasks.database.pool import Database, DatabaseAway, Refused, open_database
from nursery_tasks.database.postgres_cluster import DATA_FOLDER
from nursery_tasks.places.sources.registry import SOURCES
from nursery_tasks.places.sources.source import SearchFailed
from nursery_tasks.runtime.finding import Finding, Report
from nursery_tasks.runtime.text import redact
from nursery_tasks.whatsapp.gateway import GatewayError
from nursery_tasks.whatsapp.gateways import open_gateways

CHECK_SECONDS = 20.0


class Doctor:
    def __init__(self, settings: Settings, broken: set[str], report: Report) -> None:
        self._settings = settings
        self._broken = broken
        self._report = report
        self._source = source = SOURCES[settings.places_source]
        self._paid = source.traits.paid
        self._database_checks: dict[str, Callable[[Database], Awaitable[Finding]]] = {
            "migrations": check_migrations,
            "LISTEN": check_listen,
            "row-level security": check_row_security,
            **(
                {"provider pause": partial(check_pause, settings)}
                if self._paid
                else {"places": partial(source.check, settings, spend_a_call=False)}
            ),
        }

    async def examine(self, spend_a_call: bool) -> None:
        settings = self._settings
        unsettled = Finding("skip", "Its settings must be put right first.")
        if self._broken & {"DATABASE_URL", "STATE_DIRECTORY"}:
            self._report("database", unsettled)
        elif not await self._examine_database():
            for name in self._database_checks:
                self._report(name, Finding("skip", "It needs the database."))

        if not self._paid:
            unused = f"PLACES_SOURCE is {settings.places_source}: no provider is called."
            self._report("provider", Finding("skip", unused))
        elif self._broken & {"PLACES_SOURCE", "EXTERNAL_API_URL", "SCRAPER_API_KEY"}:
            self._report("provider", unsettled)
        else:
            await self._check(
                "provider",
                partial(self._source.check, settings, None, spend_a_call=spend_a_call),
                "Check EXTERNAL_API_URL, and that this machine can reach it.",
                CHECK_SECONDS + (settings.provider_timeout if spend_a_call else 0),
            )

        if about_gateway(self._broken):
            self._report("gateway", unsettled)
        elif not settings.chat_instances:
            self._report("gateway", Finding("skip", "WHATSAPP_GATEWAY is none: there is no chat."))
        for instance, gateway in open_gateways(settings).items():
            fix = "Check that the gateway is running at WHATSAPP_URL."
            await self._check(f"gateway {instance}", gateway.check, fix)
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
            if not await self._check("database", partial(check_server, database, settings), fix):
                return False
            for name, check in self._database_checks.items():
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
            detail = redact(finding.detail, self._settings.secrets())
            self._report(name, Finding(finding.status, detail, finding.fix))
        return not finding or finding.status != "fail"
