"""Builds the branches and hands the tree their services. Nothing here runs by itself."""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import structlog
import trio
from attrs import evolve, frozen

from config.load import SettingsError
from config.settings import Settings
from config.values import TERMINAL
from daemon.startup import prepare, warn_of_exposed_tables
from nursery_tasks.chat.admin.audit import Audit
from nursery_tasks.chat.alerts import Alerts
from nursery_tasks.chat.inbox import Inbox
from nursery_tasks.chat.janitor import keep_house
from nursery_tasks.chat.notices import OrderNotices
from nursery_tasks.chat.sessions_file import SessionsFile
from nursery_tasks.database.controls import Controls
from nursery_tasks.database.listener import Listener
from nursery_tasks.database.ownership import Ownership, Service
from nursery_tasks.database.pool import Database, DatabaseAway, Refused, patiently
from nursery_tasks.emails.cache import CachedReader
from nursery_tasks.emails.worker import SiteWorker
from nursery_tasks.maps_fetch.fetch_loop import FetchLoop
from nursery_tasks.maps_fetch.workers import Workers
from nursery_tasks.orders.desk import Desk
from nursery_tasks.places.gate import Gate
from nursery_tasks.places.source import open_source
from nursery_tasks.send_pump.outbox import StoredOutbox
from nursery_tasks.send_pump.pump import Pump
from nursery_tasks.send_pump.side_door import serve_side_door
from nursery_tasks.send_pump.statistics import log_statistics
from nursery_tasks.whatsapp.gateway import Gateway
from nursery_tasks.whatsapp.gateways import open_gateways
from nursery_tasks.whatsapp.gateways.builtin.gateway import Builtin
from nursery_tasks.whatsapp.gateways.cloud.store import StatusRelay
from nursery_tasks.whatsapp.link import Link
from nursery_tasks.whatsapp.socket import Socket

log = structlog.get_logger()

Services = dict[str, Service]


@frozen
class Role:
    """What this process is for, beyond its settings."""

    terminal: Gateway | None = None
    bulk: bool = True
    samples: bool = False


class Branches:
    def __init__(self, settings: Settings, database: Database, holder: str, role: Role) -> None:
        self.settings = settings
        self.database = database
        self.role = role
        self.restarts: Counter[str] = Counter()
        self.listener = listener = Listener(database)
        self.controls = Controls(database, listener, settings)
        self.gate = Gate(open_source(settings, database), database, listener, settings)
        self.ownership = Ownership(database, listener, holder, settings.lease_seconds)
        self.workers = Workers(database, listener, self.gate, settings)
        gateways = {TERMINAL: role.terminal} if role.terminal else open_gateways(settings)
        self.pumps = {instance: self._pump(Link(instance, gateway)) for instance, gateway in gateways.items()}
        notices = OrderNotices(settings.notify_on_start, role.samples)
        self.reader = CachedReader(database, settings) if settings.find_emails else None
        self.sites = (
            SiteWorker(database, listener, self.controls, self.reader, settings)
            if self.reader and role.bulk
            else None
        )
        self.desk = Desk(
            database, listener, self.gate, self.reader, self.controls, notices, self._show_typing, settings
        )
        self.sessions_file = SessionsFile(database, listener, settings.state_directory)

    async def load(self) -> None:
        """Wait for the database, migrate it, and learn of a pause or a changed limit before work starts."""
        await patiently(prepare, self.database)
        await patiently(warn_of_exposed_tables, self.database)
        await patiently(self.controls.refresh)
        await patiently(self.gate.refresh)
        if self.role.bulk:
            await patiently(self.workers.report_backlog)
        if self.sites:
            try:
                await patiently(self.sites.adopt_table)
            except Refused as refusal:
                raise SettingsError(f"FIND_EMAILS cannot use email_scraper_node: {refusal}") from None

    def coordination(self) -> Services:
        services: Services = {
            "listener": self.listener.run,
            "controls": self.controls.run,
            "provider gate": self.gate.run,
            "admin log": Audit(self.database, self.listener).run,
        }
        return (
            services
            | self._bulk(
                {"lease keeper": self.workers.jobs.keep_leases, "result writer": self.workers.writer.run}
            )
            | ({"site lease keeper": self.sites.jobs.keep_leases} if self.sites else {})
            | ({"chat lease": self.ownership.run} if self.pumps else {})
        )

    def bridges(self) -> Services:
        return self._chat(
            {
                f"bridge {instance}": gateway.bridge.keep_running
                for instance, pump in self.pumps.items()
                if isinstance(gateway := pump.link.gateway, Builtin)
            }
        )

    def sockets(self) -> Services:
        max_age = self.settings.catch_up_seconds
        return self._per_instance(
            "socket",
            lambda pump: Socket(pump.link, self.database, self.listener, pump.acknowledge, max_age).run,
        )

    def send_pumps(self) -> Services:
        extras: Services = {}
        if self.settings.rate_limits.fallback_enabled and not self.role.terminal:
            extras["side door"] = partial(serve_side_door, self.settings.state_directory, self.pumps)
        if self.settings.gateway == "cloud" and not self.role.terminal:
            for instance, pump in self.pumps.items():
                relay = StatusRelay(
                    instance, self.database, self.listener, pump.wait_running, pump.acknowledge
                )
                extras[f"statuses {instance}"] = relay.run
        if self.settings.debug:
            extras["queue statistics"] = partial(log_statistics, self.database, list(self.pumps))
        return self._per_instance("pump", lambda pump: pump.run) | self._chat(extras)

    def inbox(self) -> Services:
        return self._chat(
            {
                "inbox": Inbox(self.database, self.listener, self.pumps, self.settings).run,
                "sessions.json": self.sessions_file.run,
                "alerts": Alerts(self.database, self.gate, self.pumps, self.settings).run,
            }
        )

    def work(self) -> Services:
        return (
            self._chat({"orders": self.desk.hold_orders})
            | self._bulk({"queries": self.workers.jobs.crew.run})
            | ({"sites": self.sites.jobs.crew.run} if self.sites else {})
        )

    def intake(self) -> Services:
        fetch_loop = FetchLoop(self.workers, self.gate, self.controls, self.listener.subscribe("queries"))
        return (
            self._chat(
                {
                    "order desk": self.desk.follow,
                    "dispatcher": self.desk.admission.dispatch,
                    "janitor": partial(keep_house, self.database),
                }
            )
            | self._bulk({"fetch loop": fetch_loop.run, "rescuer": self.workers.sweep})
            | ({"site loop": self.sites.fetch, "site rescuer": self.sites.sweep} if self.sites else {})
        )

    async def finish_work(self) -> None:
        await self.workers.finish()
        await self.desk.admission.crew.wait_idle()
        if self.sites:
            await self.sites.jobs.crew.wait_idle()

    async def hand_back(self) -> None:
        """Orders need no handing back: their rows say where the next daemon goes on."""
        queries, orders = self.workers.statistics().active, self.desk.admission.crew.busy
        if queries or orders:
            log.warning(f"Leaving {queries} queries and {orders} orders for the next daemon.")
        await self.workers.jobs.hand_back()
        if self.sites:
            await self.sites.jobs.hand_back()

    async def flush_pumps(self) -> None:
        async with trio.open_nursery() as nursery:
            for pump in self.pumps.values():
                nursery.start_soon(pump.flush)

    async def close(self) -> None:
        if self.ownership.held:
            with suppress(DatabaseAway):
                await self.sessions_file.export()
            await self.ownership.release()
        await self.gate.source.aclose()
        if self.reader:
            await self.reader.aclose()
        for pump in self.pumps.values():
            await pump.link.gateway.aclose()

    def _bulk(self, services: Services) -> Services:
        return services if self.role.bulk else {}

    def _chat(self, services: Services) -> Services:
        return (
            {name: self.ownership.only(service) for name, service in services.items()} if self.pumps else {}
        )

    def _per_instance(self, kind: str, service_of: Callable[[Pump], Service]) -> Services:
        services = {f"{kind} {instance}": service_of(pump) for instance, pump in self.pumps.items()}
        # A terminal can only be served from here, whichever daemon owns the rest of the chat side.
        return services if self.role.terminal else self._chat(services)

    def _pump(self, link: Link) -> Pump:
        limits = self.settings.rate_limits
        return Pump(
            link,
            StoredOutbox(self.database, link.instance),
            self.listener.subscribe(f"outbox:{link.instance}"),
            evolve(limits, enabled=False) if self.role.terminal else limits,
            in_doubt_for=0 if self.role.terminal else self.settings.gateway_timeout,
            poll_seconds=lambda: self.listener.poll_seconds,
        )

    def _show_typing(self, instance: str, chat: str) -> None:
        if pump := self.pumps.get(instance):
            pump.show_typing(chat)
