"""Builds each WhatsApp instance: its gateway, its socket and its pump."""

from collections.abc import Mapping
from functools import partial

import trio
from attrs import evolve

from config.gateways import GATEWAYS
from config.settings import Settings
from config.values import TERMINAL
from daemon.layers import Layers
from nursery_tasks.database.listener import Listener
from nursery_tasks.database.named_lease import NamedLease, Service
from nursery_tasks.database.pool import Database
from nursery_tasks.send_pump.fallback_socket import serve_fallback_socket
from nursery_tasks.send_pump.outbox import StoredOutbox
from nursery_tasks.send_pump.pump import Pump
from nursery_tasks.send_pump.statistics import log_statistics
from nursery_tasks.whatsapp.gateway import Gateway, Wiring
from nursery_tasks.whatsapp.gateways import open_gateways
from nursery_tasks.whatsapp.link import Link
from nursery_tasks.whatsapp.pairings import Pairings
from nursery_tasks.whatsapp.socket import Socket


class Instances:
    def __init__(
        self,
        settings: Settings,
        database: Database,
        listener: Listener,
        gateways: Mapping[str, Gateway] | None,
    ) -> None:
        self._settings = settings
        self._database = database
        self._listener = listener
        gateways = gateways or open_gateways(settings)
        self.pumps = {instance: self._pump(Link(instance, gateway)) for instance, gateway in gateways.items()}

    def add_services(self, layers: Layers, lease: NamedLease) -> None:
        settings = self._settings
        if settings.rate_limits.fallback_enabled and any(
            pump.link.gateway.traits.remote for pump in self.pumps.values()
        ):
            serve = partial(serve_fallback_socket, settings.state_directory, self.pumps)
            layers.send_pumps["fallback socket"] = lease.only(serve)
        if settings.debug:
            layers.send_pumps["queue statistics"] = lease.only(
                partial(log_statistics, self._database, list(self.pumps))
            )
        if GATEWAYS[settings.gateway].pairs and TERMINAL not in self.pumps:
            gateways = {instance: pump.link.gateway for instance, pump in self.pumps.items()}
            pairings = Pairings(gateways, self._database, self._listener, settings)
            layers.sockets["pairings"] = lease.only(pairings.run)
        for pump in self.pumps.values():
            self._add_instance(layers, pump, lease)

    def show_typing(self, instance: str, chat: str) -> None:
        if pump := self.pumps.get(instance):
            pump.show_typing(chat)

    async def flush(self) -> None:
        async with trio.open_nursery() as nursery:
            for pump in self.pumps.values():
                nursery.start_soon(pump.flush)

    async def aclose(self) -> None:
        for pump in self.pumps.values():
            await pump.link.gateway.aclose()

    def _add_instance(self, layers: Layers, pump: Pump, lease: NamedLease) -> None:
        link, instance = pump.link, pump.link.instance

        def owned(service: Service) -> Service:
            return lease.only(service) if link.gateway.traits.leased else service

        socket = Socket(
            link, self._database, self._listener, pump.acknowledge, self._settings.catch_up_seconds
        )
        layers.sockets[f"socket {instance}"] = owned(socket.run)
        layers.send_pumps[f"pump {instance}"] = owned(pump.run)
        wiring = Wiring(self._database, self._listener, pump.wait_running, pump.acknowledge)
        for service in link.gateway.services(wiring):
            layer = layers.send_pumps if service.feeds_pump else layers.bridges
            layer[f"{service.name} {instance}"] = owned(service.run)

    def _pump(self, link: Link) -> Pump:
        limits, traits = self._settings.rate_limits, link.gateway.traits
        return Pump(
            link,
            StoredOutbox(self._database, link.instance, traits.needs_receipt),
            self._listener.subscribe(f"outbox:{link.instance}"),
            limits if traits.paced else evolve(limits, enabled=False),
            in_doubt_for=self._settings.gateway_timeout if traits.remote else 0,
            poll_seconds=lambda: self._listener.poll_seconds,
        )
