"""Every operation of the API, and its place on ``HTTP_LISTEN``."""

from starlette.routing import Route

from config.settings import Settings
from daemon.observe.health import Health
from daemon.web.api import book, clients, orders, queries, schedules, status
from daemon.web.api.operation import PREFIX
from daemon.web.api.serving import Api

OPERATIONS = [
    *orders.OPERATIONS,
    *schedules.OPERATIONS,
    *book.OPERATIONS,
    *clients.OPERATIONS,
    *queries.OPERATIONS,
    *status.OPERATIONS,
]


def api_route(settings: Settings, health: Health) -> Route:
    return Route(PREFIX + "{rest:path}", Api(OPERATIONS, settings, health.ready_database))
