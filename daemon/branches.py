"""Builds the branches (chat, orders, bulk queries, site reading) and puts each service in its layer.

Nothing here runs by itself: ``daemon.tree`` starts the layers.
"""

from collections.abc import Mapping
from contextlib import suppress
from functools import partial

import structlog
from attrs import frozen

from config.load import SettingsError
from config.settings import Settings
from config.values import TERMINAL
from daemon.instances import Instances
from daemon.layers import Layers
from daemon.startup import prepare, warn_of_exposed_tables
from nursery_tasks.chat.admin.audit import Audit
from nursery_tasks.chat.alerts import Alerts
from nursery_tasks.chat.deliveries import keep_settling
from nursery_tasks.chat.handover import keep_ending_quiet_ones
from nursery_tasks.chat.inbox import Inbox
from nursery_tasks.chat.notifiers import ChatNotifier, notifiers
from nursery_tasks.chat.scheduled_runs import has_window, run_notifiers
from nursery_tasks.chat.sessions_file import SessionsFile
from nursery_tasks.database.controls import Controls
from nursery_tasks.database.listener import Listener
from nursery_tasks.database.named_lease import NamedLease
from nursery_tasks.database.pool import Database, DatabaseAway, Refused, patiently
from nursery_tasks.database.pruning import keep_pruning
from nursery_tasks.emails.cache import CachedReader
from nursery_tasks.emails.worker import SiteWorker
from nursery_tasks.maps_fetch.fetch_loop import FetchLoop
from nursery_tasks.maps_fetch.workers import Workers
from nursery_tasks.orders.lifecycle import ANY_RUNNER, runner_for
from nursery_tasks.orders.queue import OrderQueue
from nursery_tasks.places.sources.gate import Gate
from nursery_tasks.places.sources.registry import open_source
from nursery_tasks.schedules.scheduler import Scheduler
from nursery_tasks.webhooks.sender import Sender
from nursery_tasks.whatsapp.gateway import Gateway

log = structlog.get_logger()


@frozen
class Role:
    """What this process is for, beyond its settings."""

    terminal: Gateway | None = None
    bulk: bool = True
    gateways: Mapping[str, Gateway] | None = None  # by instance, in place of those that the settings name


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

        self.chat_lease = NamedLease("chat", database, listener, holder, settings.lease_seconds)
        # Orders run where the chats are, so that they search as the bot has said that they will.
        self.order_lease = NamedLease(
            "orders", database, listener, holder, settings.lease_seconds, follows="chat"
        )
        self.instances = Instances(
            settings, database, listener, {TERMINAL: role.terminal} if role.terminal else role.gateways
        )
        self.pumps = self.instances.pumps
        chat = ChatNotifier(
            settings.samples, settings.notify_on_start, self.instances.show_typing, has_window(settings)
        )
        runners = [ANY_RUNNER, runner_for(settings)]
        self.orders = OrderQueue(
            database, listener, self.controls, self.gate, self.reader, settings, notifiers(chat), runners
        )
        self.scheduler = Scheduler(
            database, listener, self.controls, settings, run_notifiers(settings, self.pumps)
        )
        self.webhooks = Sender(database, listener, settings)
        self.sessions_file = SessionsFile(database, listener, settings.state_directory)

    async def load(self) -> None:
        """Wait for the database, migrate it, and learn of a pause or a changed limit before work starts."""
        await patiently(prepare, self.database)
        await patiently(warn_of_exposed_tables, self.database)
        await patiently(self.controls.refresh)
        await patiently(self.gate.turns.refresh)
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
            workers = self.workers
            fetch_loop = FetchLoop(
                workers, self.gate.turns, self.controls, self.listener.subscribe("queries")
            )
            layers.coordination["lease keeper"] = workers.jobs.keep_leases
            layers.work["queries"] = workers.jobs.nursery.run
            layers.intake |= {"fetch loop": fetch_loop.run, "rescuer": workers.sweep}
        if sites := self.sites:
            layers.coordination["site lease keeper"] = sites.jobs.keep_leases
            layers.work["sites"] = sites.jobs.nursery.run
            layers.intake |= {"site loop": sites.fetch, "site rescuer": sites.sweep}
        if self.pumps:
            self._add_chat_side(layers)
        self._add_orders(layers)
        return layers

    def _add_chat_side(self, layers: Layers) -> None:
        """Of several daemons, only the one that holds the chat lease runs these."""
        database, settings, owned = self.database, self.settings, self.chat_lease.only
        layers.coordination["chat lease"] = self.chat_lease.run
        self.instances.add_services(layers, self.chat_lease)
        layers.inbox |= {
            "inbox": owned(Inbox(database, self.listener, self.pumps, settings).run),
            "sessions.json": owned(self.sessions_file.run),
            "alerts": owned(Alerts(database, self.gate.turns, self.pumps, settings).run),
        }
        layers.intake["deliveries"] = owned(partial(keep_settling, database))
        layers.intake["handovers"] = owned(partial(keep_ending_quiet_ones, database))

    def _add_orders(self, layers: Layers) -> None:
        owned = self.order_lease.only
        layers.coordination["order lease"] = self.order_lease.run
        layers.work["webhook requests"] = owned(self.webhooks.nursery.run)
        layers.work["orders"] = owned(self.orders.hold_orders)
        layers.intake |= {
            "order queue": owned(self.orders.follow),
            "dispatcher": owned(self.orders.admission.dispatch),
            "scheduler": owned(self.scheduler.run),
            "webhooks": owned(self.webhooks.follow),
            "pruning": owned(partial(keep_pruning, self.database)),
        }

    async def finish_work(self) -> None:
        await self.workers.finish()
        await self.webhooks.finish()
        await self.orders.admission.nursery.wait_idle()
        if self.sites:
            await self.sites.jobs.nursery.wait_idle()

    async def hand_back(self) -> None:
        """Orders need no handing back: their rows say where the next daemon goes on."""
        queries, orders = self.workers.statistics().active, self.orders.admission.nursery.busy
        if queries or orders:
            log.warning("Leaving work for the next daemon.", queries=queries, orders=orders)
        await self.workers.jobs.hand_back()
        if self.sites:
            await self.sites.jobs.hand_back()

    async def close(self) -> None:
        if self.chat_lease.held:
            with suppress(DatabaseAway):
                await self.sessions_file.export()
            await self.chat_lease.release()
        if self.order_lease.held:
            await self.order_lease.release()
        await self.gate.aclose()
        if self.reader:
            await self.reader.aclose()
        await self.instances.aclose()
