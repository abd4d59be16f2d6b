"""The whole service at a glance, read from the database, for ``ADMIN STATUS`` and ``leadline status``."""

from attrs import frozen

from config.settings import Settings
from nursery_tasks.database.controls import ControlValues, read_controls
from nursery_tasks.database.incidents import Incident, recent_incidents
from nursery_tasks.database.pool import Connection
from nursery_tasks.maps_fetch.backlog import OpenCounts, open_counts
from nursery_tasks.orders.status import OrderCounts, count_open
from nursery_tasks.places.sources.gate_turns import GateState, read_gate
from nursery_tasks.reports.people import Handovers, describe_handovers, read_handovers
from nursery_tasks.schedules.registry import ScheduleCounts, count_schedules
from nursery_tasks.send_pump.statistics import InstanceStatus, instance_statuses


@frozen
class Overview:
    controls: ControlValues
    orders: OrderCounts
    bulk: OpenCounts
    provider: GateState
    instances: list[InstanceStatus]
    alerts: list[Incident]
    handovers: Handovers
    schedules: ScheduleCounts


async def read_overview(
    connection: Connection, settings: Settings, most_waiting: int | None = None
) -> Overview:
    return Overview(
        await read_controls(connection, settings),
        await count_open(connection),
        await open_counts(connection, most_waiting),
        await read_gate(connection, settings),
        await instance_statuses(connection, settings.chat_instances or None),
        await recent_incidents(connection),
        await read_handovers(connection),
        await count_schedules(connection),
    )


def describe(overview: Overview, *, with_reasons: bool = True) -> list[str]:
    """The reasons are the provider's and the gateway's own words, which may quote a customer."""
    controls, orders, bulk, gate = overview.controls, overview.orders, overview.bulk, overview.provider
    why = f" ({gate.closed_because})" if with_reasons else ""
    return [
        *(["Paused: nothing new starts until ADMIN RESUME."] if controls.paused else []),
        f"Orders: limit {controls.limit}, {orders.running} running, {orders.waiting} waiting",
        f"Bulk: {bulk.queued} queued, {bulk.processing} running, {bulk.retrying} to retry, "
        f"{controls.workers} workers",
        *_describe_schedules(overview.schedules),
        f"Provider: paused{why}, next try in {gate.wait:.0f} s" if gate.closed_because else "Provider: ok",
        *(_describe_instance(instance, with_reasons) for instance in overview.instances),
        *describe_handovers(overview.handovers, with_names=with_reasons),
        *(
            f"Alert, {alert.raised_at:%d %b %H:%M} UTC: {alert if with_reasons else alert.kind}"
            for alert in overview.alerts
        ),
    ]


def _describe_schedules(counts: ScheduleCounts) -> list[str]:
    if not (counts.active or counts.waiting or counts.paused):
        return []
    upcoming = f"; next run {counts.next_run_at:%d %b %H:%M} UTC" if counts.next_run_at else ""
    return [f"Schedules: {counts.active} active, {counts.waiting} waiting, {counts.paused} paused{upcoming}"]


def _describe_instance(instance: InstanceStatus, with_reason: bool) -> str:
    queue, silence = instance.queue, instance.seconds_since_event
    why = f" ({instance.detail})" if instance.detail and with_reason else ""
    heard = "" if silence is None else f", last event {silence / 60:.0f} min ago"
    return (
        f"WhatsApp {instance.name}: {instance.link}{why}{heard}; "
        f"{queue.waiting} waiting, {queue.active} active, "
        f"{queue.completed} completed ({queue.delivered} delivered), "
        f"{queue.failed} failed, {queue.delayed} delayed"
    )
