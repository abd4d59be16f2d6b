"""What the release stored opens whole, and its work carries on. make_release_state.py tells what that is."""

import csv
import json
import shutil
from contextlib import asynccontextmanager
from datetime import UTC, date, datetime, timedelta

import pytest

from nursery_tasks.database.embedded import embedded_server
from nursery_tasks.database.migrate import migrate
from nursery_tasks.database.pool import open_database
from nursery_tasks.places.sources.gate_evidence import STOCK_CANARY
from tests.fakes.harness import eventually, rows_of
from tests.fakes.process import run_command
from tests.upgrade import observe, world
from tests.upgrade.world import CLIENT, SETTINGS, captured, names, trade_of

KILLED_SHELL_ORDER = 3
EVERY_PAGE = [0, 3, 6, 9]  # The empty page at the end is paid for too.


@pytest.fixture(scope="module")
def stored(postgres):
    """The release's rows, by table."""
    with postgres.scratch("template0") as url:
        world.load_database(postgres, url)
        return world.read_rows(postgres, url)


@asynccontextmanager
async def in_place(postgres, folder):
    """The first command migrates it."""
    (folder / "state").mkdir()
    shutil.copy(world.CAPTURED / "sessions.json", folder / "state")
    with postgres.scratch("template0") as url:
        world.load_database(postgres, url)
        async with world.open_stage(url, folder) as stage:
            yield stage


@asynccontextmanager
async def restored(_postgres, folder, flags=("--resume",)):
    async with embedded_server(folder / "state") as server:
        environment = {"STATE_DIRECTORY": str(folder / "state")}
        done = await run_command("restore", world.BACKUP, *flags, environment=environment, folder=folder)
        assert done.returncode == 0, done.stderr
        async with world.open_stage(server.url, folder) as stage:
            # A data folder is too large to commit. The release's is found only under these names.
            assert (folder / "state/postgres/PG_VERSION").is_file()
            assert (
                await stage.database.fetchval("SELECT user || '/' || current_database()")
                == "leadline/leadline"
            )
            yield stage


both_ways_in = pytest.mark.parametrize("way_in", [in_place, restored])


def cut_to(old, new):
    """*new* without the keys that *old* lacks: a later version may add columns and keys."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: cut_to(old[key], new[key]) for key in old if key in new}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return list(map(cut_to, old, new))
    return new


def lost_rows(before, after):
    """Those of *before* that are gone or changed, and the tables that have gained rows."""
    lost = []
    for table in before.keys() - {"leadline.migrations", "leadline.leases"}:
        if len(after[table]) > len(before[table]):
            lost.append((table, "has more rows"))
        for row in before[table]:
            if table == "leadline.orders" and row["id"] == KILLED_SHELL_ORDER:
                # Only the release has the state 'shell'. That `--more` goes on from it is tested below.
                row = {key: row[key] for key in row.keys() - {"state", "ending", "leads"}}
            if not any(cut_to(row, now) == row for now in after[table]):
                lost.append((table, row))
    return lost


def with_killed_order_stopped(reports):
    """Of a shell order that was killed, the release's `why` prints the bare name of its state."""
    return json.loads(reports.replace("shell): shell.", "shell): partial, because it was stopped."))


def files_to(stage, person):
    return [sent for sent in stage.waha.sent_to(person) if sent.file_name]


def leads_to(stage, person):
    """The names in each file."""
    return [sorted(row["Name"] for row in rows_of(sent.file_bytes)) for sent in files_to(stage, person)]


def pages_asked(stage):
    """Canaries aside: an order that ends on a full page checks that the empty one after it is honest."""
    pages, canaries = {}, 0
    for call in stage.provider.calls:
        trade, offset = trade_of(call.params), int(call.params["offset"])
        if call.params["query"] == STOCK_CANARY.text or (offset == 0 and 0 in pages.get(trade, ())):
            canaries += 1
        else:
            pages.setdefault(trade, []).append(offset)
    assert canaries <= len(pages.keys() - {"retrying", "claimed", "queued"})
    return pages


async def say_and_wait(stage, *messages):
    for person, text in messages:
        await stage.tell(person, text)
    await observe.wait_idle(stage)


async def order_from_the_shell(stage, *lines, **given):
    """The names in each order's file."""
    lines = [f"order {line} --yes --force --out {number}.csv" for number, line in enumerate(lines)]
    found = []
    for number, (code, _, errors) in enumerate(await observe.run_commands(stage, lines, **given)):
        assert code == 0, errors
        text = (stage.folder / f"{number}.csv").read_text(encoding="utf-8-sig")
        found.append(sorted(row["Name"] for row in csv.DictReader(text.splitlines())))
    return found


async def assert_bulk_is_complete(stage):
    rows = await stage.database.fetch(
        "SELECT query, status, array_remove(array_agg(name ORDER BY name), NULL) FROM client_queries AS q "
        "LEFT JOIN client_query_results ON client_query_id = q.id GROUP BY q.id"
    )
    assert {query.split()[0]: (status, list(leads)) for query, status, leads in rows} == {
        "parked": ("auto_error", []),
        **{
            trade: ("auto_completed", names(trade))
            for trade in ("locksmiths", "retrying", "claimed", "queued")
        },
    }


@both_ways_in
@pytest.mark.slow
async def test_every_row_is_kept_and_the_reports_are_the_releases(way_in, postgres, stored, tmp_path):
    day = date.fromisoformat(captured("facts")["day"])
    yesterday = datetime.now(UTC).date() - timedelta(days=1)
    async with way_in(postgres, tmp_path) as stage:
        done = await stage.command("migrate")
        assert done.returncode == 0, done.stderr
        assert lost_rows(stored, world.read_rows(postgres, stage.database.url)) == []
        await assert_books_hold_what_was_given(stage, stored)

        world.move_times(postgres, stage.database.url, yesterday - day)
        reports = await observe.reports(stage, yesterday)
    expected = with_killed_order_stopped(json.dumps(captured("reports")).replace(str(day), str(yesterday)))
    reports = with_killed_order_stopped(json.dumps(reports))
    assert cut_to(expected, reports) == expected


@both_ways_in
@pytest.mark.slow
async def test_the_work_carries_on(way_in, postgres, stored, tmp_path):
    files = {row["name"]: bytes.fromhex(row["content"][2:]) for row in stored["leadline.files"]}
    async with way_in(postgres, tmp_path) as stage:
        world.make_recent(postgres, stage.database.url)
        async with stage.daemon(**SETTINGS) as daemon:
            await observe.wait_idle(stage)
            await assert_open_work_is_finished(stage, files)
            await assert_conversations_go_on(stage, files)
            await assert_the_shell_goes_on(stage)
            await assert_sessions_file_is_current(stage)
            assert await daemon.stop() == 0
        assert [entry for entry in daemon.entries if entry.get("level") in ("error", "critical")] == []


async def assert_books_hold_what_was_given(stage, stored):
    gone = {row["file_id"] for row in stored["leadline.outbox"] if row["state"] == "sent"} - {None}
    orders = [row for row in stored["leadline.orders"] if row["delivered_at"] or row["file_id"] in gone]
    sent = {row["id"]: row["client_tag"] for row in orders}
    by_order = {
        (sent[row["order_id"]], row["place"]["name"])
        for row in stored["leadline.order_places"]
        if row["verdict"] == "new" and sent.get(row["order_id"])
    }
    by_bulk = {(row["client_tag"], row["name"]) for row in stored["public.client_query_results"]}
    rows = await stage.database.fetch(
        "SELECT client_tag, fields->>'name' FROM leadline.book"
        " LEFT JOIN leadline.deliveries USING (order_id) WHERE sent IS NOT false"
    )
    assert by_order and by_bulk
    assert sorted(map(tuple, rows)) == sorted(by_order | by_bulk)
    ((in_books, charged, limited),) = await stage.database.fetch(
        "SELECT (SELECT count(*) FROM leadline.book), (SELECT -sum(leads) FROM leadline.entries),"
        " (SELECT count(leads) FROM leadline.balances)"
    )
    assert (charged, limited) == (in_books, 0)


@pytest.mark.parametrize("pruned", [False, True])
async def test_a_business_that_the_release_gave_by_two_routes_is_in_the_book_once(postgres, pruned):
    given_twice = """
        INSERT INTO client_query_results (client_tag, name, website, created_at)
        SELECT client_tag, 'Again', place->>'website', finished_at + interval '1 hour'
        FROM leadline.order_places JOIN leadline.orders ON id = order_id
        WHERE verdict = 'new' AND delivered_at IS NOT NULL AND client_tag IS NOT NULL
        ON CONFLICT DO NOTHING RETURNING 1
    """
    with postgres.scratch("template0") as url:
        world.load_database(postgres, url)
        by_bulk = int(postgres.psql("SELECT count(*) FROM client_query_results", url))
        assert postgres.psql(given_twice, url)
        if pruned:
            postgres.psql("DELETE FROM leadline.order_places", url)
        async with open_database(url) as database:
            await database.connect()
            await migrate(database)
            by_order = await database.fetchval(
                "SELECT sum(leads) FROM leadline.orders JOIN leadline.deliveries ON order_id = id"
                " WHERE client_tag IS NOT NULL AND (sent OR on_its_way)"
            )
            routes = await database.fetch("SELECT route, count(*) FROM leadline.book GROUP BY 1")
    assert dict(routes) == {"order": by_order, "bulk": by_bulk}


async def assert_open_work_is_finished(stage, files):
    assert pages_asked(stage) == {
        "plumbers": [6, 9],
        **dict.fromkeys(("roofers", "retrying", "claimed", "queued"), EVERY_PAGE),
    }
    trades = [trade_of(call.params) for call in stage.provider.calls]
    # The stored limit is one order at a time, and the running one is first.
    assert [trade for trade in trades if trade in ("plumbers", "roofers")][:2] == ["plumbers"] * 2
    assert leads_to(stage, world.KILLED) == [names("plumbers")]
    assert leads_to(stage, world.WAITING) == [names("roofers", range(8))]  # The last is on their list.
    assert [sent.file_bytes for sent in stage.waha.sent_to(world.FILE_WAITS)] == [files["gyms-80302.xlsx"]]
    (answer,) = stage.waha.sent_to(world.UNANSWERED)
    assert "cafes in 80302" in answer.text
    for person in (world.OF_CLIENT, world.NO_CLIENT, world.HAS_MORE, world.HAS_DRAFT):
        assert stage.waha.sent_to(person) == []
    await assert_bulk_is_complete(stage)


async def assert_conversations_go_on(stage, files):
    stage.provider.calls.clear()
    newcomer = "15555550150"
    await say_and_wait(
        stage,
        (world.HAS_DRAFT, "START"),
        (world.HAS_MORE, "MORE"),
        (world.NO_CLIENT, "RESEND"),
        (world.OF_CLIENT, "RESEND"),
        (newcomer, captured("facts")["unused_code"]),
    )
    await say_and_wait(stage, (world.HAS_MORE, "MORE"))
    assert leads_to(stage, world.HAS_DRAFT) == [names("florists", range(8))]  # The last was forgotten.
    assert leads_to(stage, world.HAS_MORE) == [names("bakers", range(4, 8)), names("bakers", [8])]
    assert pages_asked(stage) == {"florists": EVERY_PAGE, "bakers": [6, 9]}
    for person, name in ((world.NO_CLIENT, "vets-80302.xlsx"), (world.OF_CLIENT, "dentists-80302.xlsx")):
        assert [(sent.file_name, sent.file_bytes) for sent in files_to(stage, person)] == [
            (name, files[name])
        ]

    # Both are the client's people, so its territory is the place.
    sent_before, on_its_list, new, other = (
        world.businesses({"query": trade})[-1] for trade in ("dentists", "painters", "new", "other")
    )
    stage.provider.answer = lambda _: [sent_before, on_its_list, new]
    await say_and_wait(stage, (world.OF_CLIENT, "dentists"), (world.OF_CLIENT, "START"))
    assert leads_to(stage, world.OF_CLIENT)[1:] == [[new["name"]]]
    stage.provider.answer = lambda _: [on_its_list, other]
    await say_and_wait(stage, (newcomer, "dentists, fresh"), (newcomer, "START"))
    assert leads_to(stage, newcomer) == [[other["name"]]]


async def assert_the_shell_goes_on(stage):
    stage.provider.calls.clear()
    stage.provider.answer = lambda params: world.businesses(
        params, world.FOUND + (trade_of(params) == "tailors")
    )
    painters, tailors = await order_from_the_shell(stage, f"--more --client {CLIENT}", "'tailors in 80302'")
    assert painters == names("painters", range(8))  # The last is on the client's list.
    assert pages_asked(stage)["painters"] == [6, 9]
    assert tailors == names("tailors", [9])


async def assert_sessions_file_is_current(stage):
    path = stage.folder / "state/sessions.json"
    idle = {person: {"currentStep": "main_menu", "status": "idle"} for person in captured("sessions")}
    await eventually(lambda: cut_to(idle, json.loads(path.read_bytes())) == idle)


@pytest.mark.slow
async def test_a_plain_restore_closes_the_chats_work_and_runs_the_rest(postgres, tmp_path):
    async with restored(postgres, tmp_path, flags=()) as stage:
        world.make_recent(postgres, stage.database.url)
        async with stage.daemon(**SETTINGS):
            await say_and_wait(stage, (world.HAS_DRAFT, "START"))
        assert {sent.chat for sent in stage.waha.sent} == {f"{world.HAS_DRAFT}@c.us"}
        assert leads_to(stage, world.HAS_DRAFT) == [names("florists", range(8))]
        assert pages_asked(stage) == dict.fromkeys(("florists", "retrying", "claimed", "queued"), EVERY_PAGE)
        await assert_bulk_is_complete(stage)
        charged = await stage.database.fetch(
            "SELECT request->'trades'->>0 FROM leadline.orders WHERE charged"
        )
        assert {trade for (trade,) in charged} == {
            "tailors",
            "barbers",
            "dentists",
            "vets",
            "bakers",
            "florists",
        }

        found = await order_from_the_shell(stage, "'dentists in 80302'", PLACES_SOURCE="overture")
        assert found == [names("smiles", range(3))]
