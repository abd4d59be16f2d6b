"""For the operator: what ``leadline status`` shows."""

from attrs import asdict, frozen

from daemon.observe.heartbeat import DaemonStatus, read_daemons
from daemon.web.api.operation import Call, Operation
from nursery_tasks.reports.overview import Overview, read_overview


@frozen
class ServiceStatus(Overview):
    daemons: list[DaemonStatus]


async def get_status(call: Call) -> ServiceStatus:
    """The queues, the provider, each WhatsApp instance, recent alerts and each daemon."""
    overview = await read_overview(call.database, call.settings)
    return ServiceStatus(**asdict(overview, recurse=False), daemons=await read_daemons(call.database))


OPERATIONS = [Operation("GET", "/status", get_status, operator_only=True)]
