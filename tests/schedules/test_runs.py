"""Each due time ends in one order or one stated reason, whatever else is going on."""

import pytest
import trio

from nursery_tasks.chat.forgetting import forget_person
from nursery_tasks.chat.notifiers import notifiers
from nursery_tasks.clients import accounts
from nursery_tasks.clients.credit import add_credit, read_balance
from nursery_tasks.clients.profiles import archive_client, set_profile
from nursery_tasks.clients.renaming import rename_client
from nursery_tasks.database.controls import Controls, set_control
from nursery_tasks.database.listener import Listener
from nursery_tasks.database.pruning import prune
from nursery_tasks.orders.lifecycle import cancel_order
from nursery_tasks.orders.status import read_file
from nursery_tasks.schedules import registry, runs
from nursery_tasks.schedules.notifier import ScheduleNotifier
from nursery_tasks.schedules.recurrence import Recurrence
from nursery_tasks.schedules.registry import find_schedule, list_runs, list_schedules
from nursery_tasks.schedules.runs import CannotRunNow, run_if_due, run_schedule
from nursery_tasks.schedules.schedule import Wait
from nursery_tasks.schedules.scheduler import Scheduler
from tests.fakes.harness import rows_of, settings_of
from tests.fakes.people import add_person
from tests.fakes.provider import business
from tests.fakes.schedules import add, make_due

ANN = "15555550101@c.us"


@pytest.fixture
async def database(database):
    await database.execute("INSERT INTO client_details (client_tag, zip_codes) VALUES ('acme', '{80302}')")
    return database


class Noting(ScheduleNotifier):
    def __init__(self):
        self.reason, self.heard = None, []

    async def wait_for(self, connection, schedule):
        return self.reason

    async def waiting(self, connection, schedule, reason):
        self.heard.append(reason)

    async def refused(self, connection, schedule, refusal):
        self.heard.append(refusal.code)


async def look(database, notifier=None, **given):
    """One turn of the scheduler, as if every pause before a retry were over."""
    settings, listener = settings_of(**given), Listener(database)
    controls = Controls(database, listener, settings)
    await controls.refresh()
    await database.execute("UPDATE leadline.schedules SET retry_at = NULL")
    told = dict.fromkeys(["chat", "schedule"], notifier) if notifier else {}
    await Scheduler(database, listener, controls, settings, told).run_due()


async def open_orders(database):
    """The schedule of each."""
    return await database.fetchval(
        "SELECT ARRAY(SELECT schedule_id FROM leadline.orders WHERE finished_at IS NULL ORDER BY id)"
    )


async def end_orders(database):
    for (order_id,) in await database.fetch("SELECT id FROM leadline.orders"):
        await database.transaction(cancel_order, order_id, notifiers())


async def outcomes(database, id):
    return [run.skipped or "order" for run in reversed(await list_runs(database, id))]


async def alerts(database):
    return [tuple(row) for row in await database.fetch("SELECT text, times FROM leadline.incidents")]


async def test_each_run_searches_afresh_and_brings_only_new_leads_within_the_balance(stage):
    database, names = stage.database, ["a", "b"]
    stage.provider.answer = lambda params: [business(name) for name in names]
    await database.transaction(add_credit, "acme", 3)
    id = await add(database)

    async def run():
        await make_due(database)
        await stage.wait_for("SELECT next_run_at > now() FROM leadline.schedules")
        await stage.wait_for("SELECT bool_and(finished_at IS NOT NULL) FROM leadline.orders")
        file = await read_file(database, (await find_schedule(database, id)).last_run.order_id)
        return file and [row["Name"] for row in rows_of(file.content)]

    async with stage.tree(), stage.tree(STATE_DIRECTORY=stage.folder / "second"):
        assert await run() == ["a", "b"]
        assert await run() is None
        names += ["c", "d"]
        assert await run() == ["c"]
        assert await run() is None
    assert await outcomes(database, id) == ["order", "order", "order", "no_credit"]
    assert await read_balance(database, "acme") == 0


async def test_rivals_place_one_order_for_all_the_times_that_downtime_missed(database):
    id = await add(database, recurrence=Recurrence("17 3 1 * *"))
    await make_due(database, "1 year")
    async with trio.open_nursery() as nursery:
        for _ in range(5):
            nursery.start_soon(database.transaction, run_if_due, id, settings_of(), {})
    assert await open_orders(database) == [id]
    assert await outcomes(database, id) == ["order"]


async def test_a_crash_loses_no_due_time_and_holds_up_no_other_schedule(database, monkeypatch):
    first, second, record = await add(database), await add(database, client=None), runs._record

    async def crashing(connection, schedule, *rest):
        await record(connection, schedule, *rest)
        assert schedule.id != first, "out of luck"

    await make_due(database)
    with monkeypatch.context() as patch:
        patch.setattr(runs, "_record", crashing)
        await look(database)
    assert await open_orders(database) == [second]
    assert (await find_schedule(database, first)).waiting_for is Wait.FAULT
    assert "out of luck" in (await alerts(database))[0][0]
    await look(database)
    assert await open_orders(database) == [second, first]


async def test_schedules_leave_a_slot_free_take_turns_and_wait_out_a_pause(database):
    await add_person(database, ANN, "acme")
    a, b = await add(database, "a"), await add(database, "b")
    c, d = await add(database, client=None), await add(database, person=ANN)
    await make_due(database)
    await set_control(database, "paused", True)
    await look(database)
    assert await open_orders(database) == []
    await set_control(database, "paused", False)
    for placed in ([a, c], [b, d], []):
        await look(database, SCRAPE_LIMIT=3)
        assert await open_orders(database) == placed
        await end_orders(database)


async def test_runs_do_not_pile_up_behind_one_that_has_not_ended(database):
    id = await add(database)
    for _ in range(2):
        await make_due(database)
        await look(database, SCRAPE_LIMIT=1)
    with pytest.raises(CannotRunNow, match="has not ended"):
        await database.transaction(run_schedule, id, settings_of(), {})
    assert await outcomes(database, id) == ["order", "still_running"]
    assert await open_orders(database) == [id]


async def test_a_run_waits_for_the_quota_and_the_admins_hear_once(database):
    first, second, notifier = await add(database, "a"), await add(database, "b"), Noting()
    await make_due(database)
    await look(database, DAILY_LIMIT=1)
    await database.execute("UPDATE leadline.orders SET state = 'done', finished_at = now()")
    for _ in range(2):
        await look(database, notifier, DAILY_LIMIT=1)
    assert notifier.heard == [Wait.QUOTA]
    ((text, times),) = await alerts(database)
    assert (times, "leadline admin quota '#1' " in text) == (1, True)
    await database.execute("UPDATE leadline.orders SET created_at = now() - interval '2 days'")
    await look(database, DAILY_LIMIT=1)
    assert [await outcomes(database, id) for id in (first, second)] == [["order"], ["order"]]
    assert (await find_schedule(database, second)).waiting_for is None


async def test_a_run_waits_for_room_in_the_queue_and_for_its_persons_order(database):
    await add_person(database, ANN, "acme")
    mine, kept = await add(database, person=ANN), await add(database)
    await database.transaction(run_schedule, mine, settings_of(), {})
    await database.execute("UPDATE leadline.orders SET schedule_id = NULL")
    await make_due(database)
    await look(database, SCRAPE_LIMIT=1, QUEUE_LIMIT=0)
    assert [one.waiting_for for one in await list_schedules(database)] == [Wait.OWN_ORDER, Wait.QUEUE]
    await end_orders(database)
    await look(database)
    assert await open_orders(database) == [mine, kept]


async def test_nothing_is_placed_while_the_origin_could_not_receive_it(database):
    id, notifier = await add(database), Noting()
    notifier.reason = Wait.WINDOW
    await make_due(database)
    await look(database, notifier)
    with pytest.raises(CannotRunNow, match="24-hour"):
        await database.transaction(run_schedule, id, settings_of(), {"schedule": notifier})
    assert (await open_orders(database), notifier.heard) == ([], [Wait.WINDOW])
    assert await alerts(database) == []
    await make_due(database, "2 days")
    for _ in range(2):
        await database.transaction(run_if_due, id, settings_of(), {"schedule": notifier})
    assert [(times, "over a day late" in text) for text, times in await alerts(database)] == [(1, True)]


@pytest.mark.parametrize(
    ("change", "reason", "heard", "alerted"),
    [
        ("INSERT INTO leadline.balances (client_tag, leads) VALUES ('acme', 0)", "no_credit", 1, 1),
        ("UPDATE client_details SET zip_codes = '{10001}'", "outside_territory", 1, 1),
        ("DELETE FROM client_details", "no_territory", 1, 1),
        (
            "INSERT INTO leadline.client_profiles (client_tag, archived_at) VALUES ('acme', now())",
            "archived",
            1,
            0,
        ),
        ("UPDATE leadline.accounts SET blocked = true", "no_access", 0, 1),
        ("UPDATE leadline.access_codes SET revoked_at = now()", "no_access", 0, 1),
        ("UPDATE leadline.access_codes SET client_tag = 'other'", "no_access", 0, 1),
    ],
)
async def test_a_refused_run_is_recorded_each_time_and_told_once(database, change, reason, heard, alerted):
    await add_person(database, ANN, "acme")
    id, notifier = await add(database, person=ANN), Noting()
    await database.execute(change)
    for _ in range(2):
        await make_due(database)
        await look(database, notifier)
    assert await outcomes(database, id) == [reason, reason]
    assert notifier.heard == [reason] * heard
    assert [times for _, times in await alerts(database)] == [1] * alerted


async def test_a_pause_is_not_made_up_for_and_a_run_by_hand_moves_only_a_time_that_is_due(database):
    id = await add(database)
    planned = (await database.transaction(registry.pause_schedule, id)).next_run_at
    await make_due(database, "1 day")
    await look(database)
    assert (await database.transaction(registry.resume_schedule, id)).next_run_at == planned
    for due in (False, True):
        if due:
            await make_due(database)
        await database.transaction(run_schedule, id, settings_of(), {})
        await end_orders(database)
        await look(database)
        assert (await find_schedule(database, id)).next_run_at == planned
    assert [run.due_at is None for run in await list_runs(database, id)] == [False, True]


async def test_a_schedule_follows_its_clients_zone_unless_it_has_its_own(database):
    await add(database, "a")
    await add(database, "b", time_zone="UTC")
    await database.transaction(set_profile, "acme", {"time_zone": "Asia/Tokyo"})
    await look(database)
    found = [(one.time_zone, one.next_run_at.hour) for one in await list_schedules(database)]
    assert found == [("Asia/Tokyo", 18), ("UTC", 3)]


async def test_schedules_and_their_runs_are_bounded_and_a_repeat_adds_nothing(database, monkeypatch):
    monkeypatch.setattr(registry, "MAX_PER_CLIENT", 1)
    monkeypatch.setattr(runs, "KEPT_RUNS", 2)
    id = await add(database)
    assert await add(database) == id
    with pytest.raises(registry.TooManySchedules):
        await add(database, "plumbers")
    await database.transaction(archive_client, "acme", True)
    for _ in range(3):
        await make_due(database)
        await look(database)
    assert len(await list_runs(database, id)) == 2


async def test_schedules_outlast_renaming_merging_and_pruning_but_not_forgetting(database):
    await database.transaction(accounts.identify, ["77@lid"])
    await add_person(database, ANN, "acme")
    mine, kept = await add(database, person=ANN), await add(database)
    await database.transaction(accounts.identify, [ANN, "77@lid"])
    await database.transaction(rename_client, "acme", "apex")
    await database.execute("UPDATE leadline.accounts SET seen_at = now() - interval '1 year'")
    await prune(database)
    await make_due(database)
    await look(database)
    assert await open_orders(database) == [mine, kept]
    await database.transaction(forget_person, ANN, settings_of())
    assert [(one.id, one.client_tag) for one in await list_schedules(database)] == [(kept, "apex")]
