"""A schedule that is changed neither loses a run nor gains one."""

from datetime import timedelta

import pytest

from nursery_tasks.chat.ordering_by_text import Asked
from nursery_tasks.chat.scheduling_by_text import When, read_change
from nursery_tasks.files.formats import Layout
from nursery_tasks.orders.refusals import OrderRefused
from nursery_tasks.runtime.bad_input import BadInput
from nursery_tasks.schedules.registry import change_schedule, find_schedule, pause_schedule
from tests.fakes.harness import settings_of
from tests.fakes.schedules import add, make_due


@pytest.fixture
async def database(database):
    await database.execute("INSERT INTO client_details (client_tag, zip_codes) VALUES ('acme', '{80302}')")
    await add(database)
    return database


async def change(database, text="", max_calls=None, **when):
    old, settings = await find_schedule(database, 1), settings_of()
    wanted = await read_change(database, old, Asked(text, confirmed=True), When(**when), max_calls, settings)
    return old, await database.transaction(change_schedule, 1, wanted, settings)


async def test_a_new_order_keeps_the_due_run_the_budget_and_the_files_shape(database):
    await database.execute(
        """UPDATE leadline.schedules SET request = request || '{"layout": "hubspot", "format": "csv"}'"""
    )
    await make_due(database, "1 hour")
    await change(database, max_calls=7)
    old, new = await change(database, "plumbers in 80302")
    assert (new.request.trades, new.request.fresh, new.request.layout) == (
        ("plumbers",),
        True,
        Layout.HUBSPOT,
    )
    assert (new.next_run_at, new.recurrence, new.max_calls) == (old.next_run_at, old.recurrence, 7)


async def test_a_new_zone_keeps_the_day_and_the_wall_clock(database):
    old, new = await change(database, time_zone="Asia/Tokyo")
    assert (old.next_run_at - new.next_run_at, new.zone_fixed) == (timedelta(hours=9), True)


async def test_new_times_begin_from_now_and_leave_a_pause(database):
    await database.transaction(pause_schedule, 1)
    await make_due(database, "3 days")
    old, new = await change(database, every="Friday at 9:15")
    assert f"{new.next_run_at:%A %H:%M}" == "Friday 09:15"
    assert new.next_run_at > old.created_at
    assert (new.paused, new.request) == (True, old.request)


@pytest.mark.parametrize(
    ("given", "error"),
    [
        ({}, BadInput),
        ({"text": "vets in 10001"}, OrderRefused),
        ({"text": "vets every day", "every": "Monday"}, BadInput),
    ],
)
async def test_a_refused_change_changes_nothing(database, given, error):
    before = await find_schedule(database, 1)
    with pytest.raises(error):
        await change(database, **given)
    assert await find_schedule(database, 1) == before


async def test_it_cannot_become_the_twin_of_another(database):
    await add(database, max_calls=7)
    with pytest.raises(BadInput, match="Schedule 2 does just that"):
        await change(database, max_calls=7)
