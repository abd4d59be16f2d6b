"""The first page: what is wrong, what is running, the day's work, and the controls."""

from datetime import datetime
from decimal import Decimal
from typing import Annotated
from zoneinfo import ZoneInfo

from attrs import frozen
from msgspec import Meta

from config.settings import MAX_SCRAPE_LIMIT, MAX_WORKERS
from daemon.web.console.orders import wanted
from daemon.web.console.pages import Action, Done, Page, View, Visit
from nursery_tasks.database.controls import set_control
from nursery_tasks.places.sources.cost import amount_text, total
from nursery_tasks.reports.day import Hour, read_day
from nursery_tasks.reports.overview import read_overview
from nursery_tasks.reports.queue import read_queue
from nursery_tasks.reports.troubles import MAX_LISTED, MAX_PARKED, read_troubles
from nursery_tasks.webhooks.failures import retry_endpoint

_ORDERS_SHOWN = 8
_MOST_WAITING = 100_000  # bulk queries to count, since the page refreshes itself


@frozen
class Limit:
    limit: Annotated[int, Meta(ge=1, le=MAX_SCRAPE_LIMIT)]


@frozen
class Workers:
    workers: Annotated[int, Meta(ge=0, le=MAX_WORKERS)]


@frozen
class Webhook:
    id: int


@frozen
class Series:
    """One chart: a value for each hour."""

    label: str
    values: list[int] | list[Decimal]
    currency: str = ""

    def text(self, value: int | Decimal) -> str:
        return f"{amount_text(Decimal(value))} {self.currency}" if self.currency else f"{value:,}"


def _charts(hours: list[Hour]) -> list[Series]:
    currencies = sorted(total(*(hour.cost for hour in hours)))
    return [
        Series("Leads", [hour.leads for hour in hours]),
        Series("Provider calls", [hour.calls for hour in hours]),
        *(Series("Cost", [hour.cost.get(one, Decimal()) for hour in hours], one) for one in currencies),
    ]


async def show_overview(visit: Visit) -> View:
    database, zone = visit.database, visit.settings.time_zone
    now = datetime.now(ZoneInfo(zone))
    hours = await read_day(database, now.date(), zone)
    return View(
        "overview.html",
        overview=await read_overview(database, visit.settings, _MOST_WAITING),
        troubles=await read_troubles(database),
        queue=await read_queue(database, _ORDERS_SHOWN),
        now=now,
        hours=hours,
        charts=_charts(hours),
        wanted=wanted,
        max_parked=MAX_PARKED,
        most_waiting=_MOST_WAITING,
        max_listed=MAX_LISTED,
    )


async def pause(visit: Visit) -> Done:
    await set_control(visit.database, "paused", True)
    return Done("Paused. Running work finishes, and nothing new starts.")


async def resume(visit: Visit) -> Done:
    await set_control(visit.database, "paused", False)
    return Done("Resumed.")


async def set_limit(visit: Visit, form: Limit) -> Done:
    await set_control(visit.database, "limit", form.limit)
    return Done(f"The limit is now {form.limit}.")


async def set_workers(visit: Visit, form: Workers) -> Done:
    await set_control(visit.database, "workers", form.workers)
    return Done(f"Each daemon now runs up to {form.workers:,} bulk queries at once.")


async def retry_webhook(visit: Visit, path: Webhook) -> Done:
    events = await visit.database.transaction(retry_endpoint, path.id)
    return Done(f"Webhook {path.id} is being tried again. Events to send: {events:,}.")


ROUTES = [
    Page("/", show_overview),
    Action("/pause", pause),
    Action("/resume", resume),
    Action("/limit", set_limit),
    Action("/workers", set_workers),
    Action("/retry-webhook/{id}", retry_webhook),
]
