"""Builds the branches (the chat side, bulk queries, site reading) and says in which layer each service runs.

Nothing here runs by itself: ``daemon.tree`` starts the layers.
"""

from contextlib import suppress
from functools import partial

import structlog
import trio
from attrs import define, evolve, field, frozen

from config.load import SettingsError
from config.settings import Settings
from config.values import TERMINAL
from daemon.startup import prepare, warn_of_exposed_tables
from nursery_tasks.chat.admin.audit import Audit
from nursery_tasks.chat.alerts import Alerts
from nursery_tasks.chat.inbox import Inbox
from nursery_tasks.chat.janitor import keep_house, keep_pruning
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


@define
class Layers:
    """The services of each layer, by name."""

    coordination: Services = field(factory=dict)
    bridges: Services = field(factory=dict)
    sockets: Services = field(factory=dict)
    send_pumps: Services = field(factory=dict)
    inbox: Services = field(factory=dict)
    work: Services = field(factory=dict)
    intake: Services = field(factory=dict)


class Branches:
    def __init__(self, settings: Settings, database: Database, holder: str, role: Role) -> None:
        self.settings = settings
        self.database = database
        self.role = role
        self.listener = listener = Listener(database)
        self.controls = Controls(database, listener, settings)
        self.gate = Gate(open_source(settings, database), database, listener, settings)
        self.reader = CachedReader(database, settings) if settings.find_emails else None

        self.workers = Workers(database, listener, self.gate, settings)
        self.sites = (
            SiteWorker(database, listener, self.controls, self.reader, settings)
            if self.reader and role.bulk
            else None
        )

        self.ownership = Ownership(database, listener, holder, settings.lease_seconds)
        gateways = {TERMINAL: role.terminal} if role.terminal else open_gateways(settings)
        self.pumps = {instance: self._pump(Link(instance, gateway)) for instance, gateway in gateways.items()}
        notices = OrderNotices(settings.notify_on_start, role.samples)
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

    def layers(self) -> Layers:
        layers = Layers()
        layers.coordination |= {
            "listener": self.listener.run,
            "controls": self.controls.run,
            "provider gate": self.gate.run,
            "admin log": Audit(self.database, self.listener).run,
        }
        if self.role.bulk:
            self._add_bulk(layers)
        if self.sites:
            self._add_sites(layers, self.sites)
        if self.pumps:
            self._add_chat_side(layers)
        else:
            layers.intake["janitor"] = partial(keep_pruning, self.database)
        for pump in self.pumps.values():
            self._add_instance(layers, pump)
        return layers

    def _add_bulk(self, layers: Layers) -> None:
        workers = self.workers
        fetch_loop = FetchLoop(workers, self.gate, self.controls, self.listener.subscribe("queries"))
        layers.coordination |= {"lease keeper": workers.jobs.keep_leases, "result writer": workers.writer.run}
        layers.work["queries"] = workers.jobs.crew.run
        layers.intake |= {"fetch loop": fetch_loop.run, "rescuer": workers.sweep}

    def _add_sites(self, layers: Layers, sites: SiteWorker) -> None:
        layers.coordination["site lease keeper"] = sites.jobs.keep_leases
        layers.work["sites"] = sites.jobs.crew.run
        layers.intake |= {"site loop": sites.fetch, "site rescuer": sites.sweep}

    def _add_chat_side(self, layers: Layers) -> None:
        """Of several daemons, only the one that holds the chat lease runs these."""
        database, settings, owned = self.database, self.settings, self.ownership.only
        layers.coordination["chat lease"] = self.ownership.run
        if settings.rate_limits.fallback_enabled and not self.role.terminal:
            side_door = partial(serve_side_door, settings.state_directory, self.pumps)
            layers.send_pumps["side door"] = owned(side_door)
        if settings.debug:
            layers.send_pumps["queue statistics"] = owned(partial(log_statistics, database, list(self.pumps)))
        layers.inbox |= {
            "inbox": owned(Inbox(database, self.listener, self.pumps, settings).run),
            "sessions.json": owned(self.sessions_file.run),
            "alerts": owned(Alerts(database, self.gate, self.pumps, settings).run),
        }
        layers.work["orders"] = owned(self.desk.hold_orders)
        layers.intake |= {
            "order desk": owned(self.desk.follow),
            "dispatcher": owned(self.desk.admission.dispatch),
            "janitor": owned(partial(keep_house, database)),
        }

    def _add_instance(self, layers: Layers, pump: Pump) -> None:
        def owned(service: Service) -> Service:
            # A terminal can only be served from here, whichever daemon owns the rest of the chat side.
            return service if self.role.terminal else self.ownership.only(service)

        link, instance = pump.link, pump.link.instance
        if self.settings.gateway == "builtin" and not self.role.terminal:
            # Each gateway's libraries are loaded only when it is in use.
            from nursery_tasks.whatsapp.gateways.builtin.gateway import Builtin

            assert isinstance(link.gateway, Builtin)
            layers.bridges[f"bridge {instance}"] = owned(link.gateway.bridge.keep_running)
        socket = Socket(link, self.database, self.listener, pump.acknowledge, self.settings.catch_up_seconds)
        layers.sockets[f"socket {instance}"] = owned(socket.run)
        layers.send_pumps[f"pump {instance}"] = owned(pump.run)
        if self.settings.gateway == "cloud" and not self.role.terminal:
            from nursery_tasks.whatsapp.gateways.cloud.store import StatusRelay

            relay = StatusRelay(instance, self.database, self.listener, pump.wait_running, pump.acknowledge)
            layers.send_pumps[f"statuses {instance}"] = owned(relay.run)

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
