"""Every page and action of the console, and its place on ``HTTP_LISTEN``."""

from starlette.routing import Route

from config.settings import Settings
from daemon.observe.health import Health
from daemon.web.console import (
    bulk,
    clients,
    maps,
    new_order,
    order_map,
    orders,
    overview,
    pages,
    sign_in,
    whatsapp,
)
from daemon.web.console.rendering import compile_templates
from daemon.web.console.serving import Console
from nursery_tasks.clients.console_sessions import PREFIX

ROUTES: list[pages.Route] = [
    *sign_in.ROUTES,
    *overview.ROUTES,
    *clients.ROUTES,
    *maps.ROUTES,
    *bulk.ROUTES,
    *whatsapp.ROUTES,
    *new_order.ROUTES,
    *orders.ROUTES,
    *order_map.ROUTES,
]


def console_route(settings: Settings, health: Health) -> Route:
    compile_templates()
    return Route(PREFIX + "{rest:path}", Console(ROUTES, settings, health.ready_database))
