"""A client's orders that repeat. One is added or changed in two steps, so that its cost is seen first."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import Annotated
from zoneinfo import ZoneInfo

from attrs import asdict, field, frozen
from msgspec import Meta

from daemon.web.console.clients.tab import After, Client, ClientPath, ItemPath, Words, find_client
from daemon.web.console.forms import BadFields, about
from daemon.web.console.pages import ROWS, Action, Done, NotFound, Page, View, Visit, paged, url
from nursery_tasks.chat.ordering_by_text import FIELDS, Asked, Unclear, warnings_of
from nursery_tasks.chat.schedule_records import order_text, run_record, schedule_record, times_text
from nursery_tasks.chat.scheduling_by_text import (
    Wanted,
    When,
    add_wanted,
    read_change,
    read_times,
    read_wanted,
    read_zone,
    run_now,
    zone_of_wanted,
)
from nursery_tasks.chat.texts import in_full
from nursery_tasks.clients.quotas import client_quota
from nursery_tasks.orders.lifecycle import MAX_CALLS
from nursery_tasks.orders.preview import figures_of, preview_order
from nursery_tasks.orders.refusals import OrderRefused, refusal_sentence, refusals_in_words
from nursery_tasks.orders.request import Request
from nursery_tasks.schedules import registry
from nursery_tasks.schedules.outlook import hindrances
from nursery_tasks.schedules.recurrence import Recurrence, next_runs, read_cron
from nursery_tasks.schedules.schedule import Change, Schedule, reason_text

_NAMES = FIELDS | {"every": "“Repeat every”", "cron": "a cron expression", "near": "a place"}


@frozen
class Plan:
    text: Annotated[str, Meta(max_length=2000)] = ""
    every: Words | None = None
    cron: Words | None = None
    time_zone: Words | None = None
    max_calls: Annotated[int, Meta(ge=1, le=MAX_CALLS)] | None = None
    to: Words | None = None
    choice: list[int] = field(factory=list)

    @property
    def asked(self) -> Asked:
        return Asked(self.text, choices=tuple(self.choice), confirmed=True)

    def when(self) -> When:
        for name, read in (("every", read_times), ("cron", read_cron), ("time_zone", read_zone)):
            if typed := getattr(self, name):
                with about(name):
                    read(typed)
        return When(self.cron, self.every, self.time_zone)


async def show_schedules(visit: Visit, path: ClientPath, query: After) -> View:
    client, now = await find_client(visit, path), datetime.now(UTC)
    found = await registry.list_schedules(visit.database, client.tag, None, query.after, ROWS + 1)
    records, next = paged({one.id: schedule_record(one, now) for one in found})
    quota = await client_quota(visit.database, client.tag, visit.settings)
    return client.view("schedules", schedules=records, next=next, quota=quota)


async def show_schedule(visit: Visit, path: ItemPath) -> View:
    client, schedule = await _find(visit, path)
    runs = await registry.list_runs(visit.database, schedule.id)
    return client.view(
        "schedule",
        schedule=schedule_record(schedule, datetime.now(UTC)),
        recipient=schedule.recipient,
        waits=schedule.waiting_for and reason_text(schedule.waiting_for),
        hindrances=await hindrances(visit.database, schedule, visit.settings),
        runs=[run_record(run, schedule.time_zone) for run in runs],
    )


async def show_new_schedule(visit: Visit, path: ClientPath, query: Plan) -> View:
    client, outlook = await find_client(visit, path), dict[str, object]()
    if query != Plan():
        with _reading(visit, client, outlook):
            wanted = await _wanted(visit, client, query)
            zone = await visit.database.transaction(
                zone_of_wanted, wanted, client.tag, visit.settings, query.to
            )
            runs = next_runs(wanted.recurrence, zone, datetime.now(UTC))
            outlook |= await _outlook(
                visit, client, wanted.request, wanted.recurrence, zone, runs, query.max_calls
            )
    return client.view("plan", plan=asdict(query), schedule=None, **outlook)


async def show_schedule_change(visit: Visit, path: ItemPath, query: Plan) -> View:
    (client, old), now, outlook = await _find(visit, path), datetime.now(UTC), dict[str, object]()
    if query != Plan():
        with _reading(visit, client, outlook):
            new = old.changed(await _change(visit, old, query), now)
            runs = new.next_runs(now)
            outlook |= await _outlook(
                visit, client, new.request, new.recurrence, new.time_zone, runs, new.max_calls
            )
    return client.view("plan", plan=asdict(query), schedule=schedule_record(old, now), **outlook)


async def add_schedule(visit: Visit, path: ClientPath, form: Plan) -> Done:
    client = await find_client(visit, path)
    with refusals_in_words(client.tag, visit.settings):
        wanted = await _wanted(visit, client, form)
        added = await visit.database.transaction(
            add_wanted, wanted, client.tag, visit.settings, form.to, form.max_calls
        )
    return Done(f"Schedule {added.id} is set.", url("/clients", client.tag, "schedules", added.id))


async def change_schedule(visit: Visit, path: ItemPath, form: Plan) -> Done:
    client, old = await _find(visit, path)
    with refusals_in_words(client.tag, visit.settings):
        change = await _change(visit, old, form)
        await visit.database.transaction(registry.change_schedule, old.id, change, visit.settings)
    return Done(f"Schedule {old.id} is changed.", url("/clients", client.tag, "schedules", old.id))


async def pause_schedule(visit: Visit, path: ItemPath) -> Done:
    await visit.database.transaction(registry.pause_schedule, path.id)
    return Done(f"Schedule {path.id} is paused.")


async def resume_schedule(visit: Visit, path: ItemPath) -> Done:
    await visit.database.transaction(registry.resume_schedule, path.id)
    return Done(f"Schedule {path.id} runs again. The runs that it missed are not made up for.")


async def run_schedule(visit: Visit, path: ItemPath) -> Done:
    client, schedule = await _find(visit, path)
    with refusals_in_words(client.tag, visit.settings):
        order_id = await visit.once(int, lambda connection: run_now(connection, schedule.id, visit.settings))
    return Done(f"Schedule {schedule.id} has placed order {order_id}.")


async def remove_schedule(visit: Visit, path: ItemPath) -> Done:
    await visit.database.transaction(registry.remove_schedule, path.id)
    return Done(f"Schedule {path.id} is removed. Its orders stay.", url("/clients", path.tag, "schedules"))


async def _find(visit: Visit, path: ItemPath) -> tuple[Client, Schedule]:
    client = await find_client(visit, path)
    try:
        return client, await registry.find_schedule(visit.database, path.id, client.tag)
    except registry.NoSuchSchedule:
        raise NotFound(f"schedule {path.id} of {client.tag}") from None


async def _wanted(visit: Visit, client: Client, plan: Plan) -> Wanted:
    return await read_wanted(visit.database, plan.asked, plan.when(), client.tag, visit.settings, _NAMES)


async def _change(visit: Visit, old: Schedule, plan: Plan) -> Change:
    return await read_change(
        visit.database, old, plan.asked, plan.when(), plan.max_calls, visit.settings, _NAMES
    )


@contextmanager
def _reading(visit: Visit, client: Client, outlook: dict[str, object]) -> Iterator[None]:
    """A place that may be several becomes a question, and other doubts about the text show beside it."""
    try:
        yield
    except OrderRefused as refusal:
        raise BadFields(text=refusal_sentence(refusal, client.tag, visit.settings)) from None
    except Unclear as unclear:
        if not unclear.choices:
            raise BadFields(text=str(unclear)) from None
        outlook["choices"] = list(map(in_full, unclear.choices))


async def _outlook(
    visit: Visit,
    client: Client,
    request: Request,
    recurrence: Recurrence,
    zone: str,
    runs: list[datetime],
    max_calls: int | None,
) -> dict[str, object]:
    settings, preview = visit.settings, None
    request = await registry.checked_request(visit.database, client.tag, request, settings)
    with suppress(OrderRefused):  # With no credit there is no estimate, but the schedule can wait for some.
        preview = await preview_order(visit.database, request, client.tag, settings, max_calls)
    return {
        "order": order_text(request),
        "when": times_text(recurrence),
        "zone": zone,
        "runs": [run.astimezone(ZoneInfo(zone)) for run in runs],
        "figures": preview and figures_of(preview, settings.currency),
        "warnings": warnings_of(request, preview.clipped if preview else ()),
    }


ROUTES = [
    Page("/clients/{tag}/schedules", show_schedules),
    Page("/clients/{tag}/schedules/new", show_new_schedule),
    Page("/clients/{tag}/schedules/{id}", show_schedule),
    Page("/clients/{tag}/schedules/{id}/change", show_schedule_change),
    Action("/clients/{tag}/schedules", add_schedule),
    Action("/clients/{tag}/schedules/{id}", change_schedule),
    Action("/clients/{tag}/schedules/{id}/pause", pause_schedule),
    Action("/clients/{tag}/schedules/{id}/resume", resume_schedule),
    Action("/clients/{tag}/schedules/{id}/run", run_schedule),
    Action("/clients/{tag}/schedules/{id}/remove", remove_schedule),
]
