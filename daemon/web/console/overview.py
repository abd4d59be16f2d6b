"""The first page: what is wrong, what is running, and the controls."""

from typing import Annotated

from attrs import frozen
from msgspec import Meta

from config.settings import MAX_SCRAPE_LIMIT
from daemon.web.console.pages import Action, Done, Page, View, Visit
from nursery_tasks.database.controls import set_control
from nursery_tasks.reports.overview import read_overview


@frozen
class Limit:
    limit: Annotated[int, Meta(ge=1, le=MAX_SCRAPE_LIMIT)]


async def show_overview(visit: Visit) -> View:
    return View("overview.html", overview=await read_overview(visit.database, visit.settings))


async def pause(visit: Visit) -> Done:
    await set_control(visit.database, "paused", True)
    return Done("Paused. Running work finishes, and nothing new starts.")


async def resume(visit: Visit) -> Done:
    await set_control(visit.database, "paused", False)
    return Done("Resumed.")


async def set_limit(visit: Visit, form: Limit) -> Done:
    await set_control(visit.database, "limit", form.limit)
    return Done(f"The limit is now {form.limit}.")


ROUTES = [
    Page("/", show_overview),
    Action("/pause", pause),
    Action("/resume", resume),
    Action("/limit", set_limit),
]
