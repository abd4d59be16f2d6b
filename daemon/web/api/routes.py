"""Every operation of the API, and its place on ``HTTP_LISTEN``."""

from starlette.routing import Route

from config.settings import Settings
from daemon.observe.health import Health, Phase
from daemon.web.api import book, clients, orders, queries, schedules, status
from daemon.web.api.operation import PREFIX
from daemon.web.api.serving import Api
from nursery_tasks.database.pool import Database

OPERATIONS = [
    *orders.OPERATIONS,
    *schedules.OPERATIONS,
    *book.OPERATIONS,
    *clients.OPERATIONS,
    *queries.OPERATIONS,
    *status.OPERATIONS,
]


def api_route(settings: Settings, health: Health) -> Route:
    def database() -> Database | None:
        """A draining daemon still answers: what it stores is for whichever daemon runs next."""
        return health.branches.database if health.branches and health.phase is not Phase.STARTING else None

    return Route(PREFIX + "{rest:path}", Api(OPERATIONS, settings, database))
