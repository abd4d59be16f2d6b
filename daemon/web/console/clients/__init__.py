"""The Clients pages: the list, and one module for each of a client's tabs."""

from daemon.web.console.clients import (
    balance,
    book,
    keys,
    listing,
    people,
    schedules,
    settings,
    suppression,
    territory,
    webhooks,
)

ROUTES = [
    route
    for tab in (listing, territory, people, book, balance, suppression, schedules, keys, webhooks, settings)
    for route in tab.ROUTES
]
