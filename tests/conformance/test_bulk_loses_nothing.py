"""No work is lost and no call is paid for twice, whatever fails."""

import signal
from collections import Counter
from itertools import pairwise

import pytest
import trio

from nursery_tasks.database.pool import patiently
from nursery_tasks.maps_fetch.claims import Claims
from nursery_tasks.maps_fetch.query import Completed, Failed
from nursery_tasks.maps_fetch.writer import Writer
from nursery_tasks.places.sources.gate_evidence import STOCK_CANARY
from nursery_tasks.runtime.backoff import Backoff
from tests.fakes import provider as faults
from tests.fakes.harness import eventually, settings_of
from tests.fakes.provider import business

ALL_PARKED = "SELECT bool_and(status = 'auto_error' AND leadline_due_at = 'infinity') FROM client_queries"
PAUSED = "SELECT paused_because FROM leadline.provider"
EXPIRE = (
    "UPDATE client_queries SET leadline_due_at = now() - interval '1 second' WHERE status = 'auto_processing'"
)


@pytest.fixture
async def bulk(stage):
    await stage.add_client()
    return stage


def calls_per_query(stage):
    return Counter(call.params["query"] for call in stage.provider.calls)


def lead(query, website):
    return {"client_query_id": query.id, "client_tag": query.client_tag, "website": website}


async def test_attempts_grow_apart_then_park_and_requeueing_additions_starts_afresh(bulk):
    bulk.provider.fail(faults.status(500), times=5, when=lambda params: params["query"] == "dentists")
    await bulk.add_queries("dentists")
    async with bulk.tree(MAX_ATTEMPTS=3, RETRY_DELAY_MS=100):
        await bulk.wait_for(ALL_PARKED)
        first, second = (later.time - earlier.time for earlier, later in pairwise(bulk.provider.calls[:3]))
        assert (first >= 0.09, second >= 0.18) == (True, True)
        await bulk.database.execute("UPDATE client_queries SET status = 'auto_queued'")
        await bulk.wait_completed(1)
    assert calls_per_query(bulk) == {"dentists": 6, STOCK_CANARY.text: 1}


async def test_a_late_finisher_cannot_overwrite_a_rescued_query(bulk, nursery):
    claims, writer = Claims(bulk.database, settings_of()), Writer(bulk.database)
    await bulk.add_queries("dentists")
    (late,) = await claims.claim(1)
    assert await claims.rescue([]) == 0
    await bulk.database.execute(EXPIRE)
    assert await claims.rescue([late]) == 0
    assert await claims.rescue([]) == 1
    (current,) = await claims.claim(1)
    assert await claims.renew([late, current]) == [late]
    assert await writer.store(late, Completed(1, [lead(late, "late.example")], {}, calls=1)) is None
    assert await writer.store(late, Failed("late", 0)) is None
    assert (
        await writer.store(current, Completed(1, [lead(current, "current.example")], {}, calls=1))
    ).kept == 1
    assert await bulk.database.fetchval("SELECT array_agg(url) FROM email_scraper_node") == [
        "current.example"
    ]


async def test_an_answer_that_comes_late_is_kept_if_nobody_has_claimed_the_query_since(bulk, nursery):
    claims, writer = Claims(bulk.database, settings_of()), Writer(bulk.database)
    await bulk.add_queries("dentists")
    (query,) = await claims.claim(1)
    await bulk.database.execute(EXPIRE)
    await claims.rescue([])
    assert (await writer.store(query, Completed(1, [lead(query, "a.example")], {}, calls=1))).kept == 1


async def test_a_query_that_kills_its_worker_every_time_is_parked(bulk):
    claims = Claims(bulk.database, settings_of(MAX_ATTEMPTS=2))
    await bulk.add_queries("poison")
    for _ in range(2):
        assert await claims.claim(1)
        await bulk.database.execute(EXPIRE)
        await claims.rescue([])
    assert not await claims.claim(1)
    assert await bulk.database.fetchval(ALL_PARKED)


async def test_a_call_longer_than_the_lease_is_not_taken_by_another_daemon(bulk):
    hold = bulk.provider.hold()
    await bulk.add_queries("slow")
    async with bulk.tree(LEASE_SECONDS=2), bulk.tree(LEASE_SECONDS=1, MAX_CONCURRENCY=0):
        await bulk.provider.wait_calls(1)
        first_end = await bulk.database.fetchval("SELECT leadline_due_at FROM client_queries")
        await bulk.wait_for("SELECT now() > $1::timestamptz + interval '0.5 s'", first_end)
        assert await bulk.database.fetchval("SELECT api_status IS NULL FROM client_queries")
        hold.release()
        await bulk.wait_completed(1)
    assert len(bulk.provider.calls) == 1


async def test_after_sigkill_only_the_calls_in_flight_are_repeated(bulk):
    hold = bulk.provider.hold()
    hold.let_through(40)
    await bulk.add_queries(*map(str, range(100)))
    async with bulk.daemon(MAX_CONCURRENCY=5, LEASE_SECONDS=2) as daemon:
        await bulk.provider.wait_calls(45)
        await daemon.kill()
    hold.release()
    async with bulk.tree(LEASE_SECONDS=2):
        await bulk.wait_completed(100)
    assert len(bulk.provider.calls) == 105
    assert await bulk.database.fetchval("SELECT count(*) FROM email_scraper_node") == 300


async def test_a_second_signal_hands_the_rows_back_with_their_attempts(bulk):
    bulk.provider.hold()
    await bulk.add_queries("a", "b")
    async with bulk.daemon(DRAIN_SECONDS=3600) as daemon:
        await bulk.provider.wait_calls(2)
        daemon.process.send_signal(signal.SIGTERM)
        await daemon.wait_logged("SIGTERM")
        assert await daemon.stop() == 0
    rows = await bulk.database.fetch("SELECT status, leadline_attempts FROM client_queries")
    assert list(map(tuple, rows)) == [("auto_queued", 0)] * 2


async def test_the_drain_has_a_deadline_and_starts_no_call_that_was_waiting_its_turn(bulk):
    bulk.provider.hold()
    await bulk.add_queries(*"abcde")
    async with bulk.tree(DRAIN_SECONDS=0.2, API_CALL_DELAY=60_000):
        await bulk.provider.wait_calls(1)
    assert await bulk.database.fetchval("SELECT bool_and(status = 'auto_queued') FROM client_queries")
    assert len(bulk.provider.calls) == 1


async def test_a_lost_database_connection_is_retried_and_the_paid_answer_kept(bulk, postgres):
    hold = bulk.provider.hold()
    await bulk.add_queries(*"abc")
    name = await bulk.database.fetchval("SELECT current_database()")
    async with bulk.tree() as tree:
        await bulk.provider.wait_calls(3)
        postgres.psql(
            f"ALTER DATABASE {name} ALLOW_CONNECTIONS false;"
            f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '{name}'"
        )
        hold.release()
        await eventually(lambda: tree.database.away and not bulk.provider.in_flight)
        postgres.psql(f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")
        await patiently(bulk.add_queries, "d")
        await bulk.wait_completed(4)
    assert set(calls_per_query(bulk).values()) == {1}


async def test_daemons_share_the_queue_and_overlapping_results(bulk):
    shared = [business(f"Shared {n}") for n in range(20)]
    bulk.provider.answer = lambda params: (
        [*shared[:: 1 if int(params["query"]) % 2 else -1], business(params["query"])]
    )
    async with bulk.tree(MAX_CONCURRENCY=10) as one, bulk.tree(MAX_CONCURRENCY=10) as other:
        hold = bulk.provider.hold()
        await bulk.add_queries(*map(str, range(100)))
        await bulk.provider.wait_calls(20)
        hold.release()
        await bulk.wait_completed(100)
    assert set(calls_per_query(bulk).values()) == {1}
    assert min(one.workers.statistics().processed, other.workers.statistics().processed) >= 10
    assert await bulk.database.fetchval("SELECT count(*) FROM client_query_results") == 120


async def test_one_clients_backlog_does_not_starve_another(bulk):
    await bulk.add_queries(*["big"] * 20_000)
    for tag in ("a_small", "z_small"):
        await bulk.add_queries(*["small"] * 10, tag=tag)
    for at_once in (1, 30):
        claims = Claims(bulk.database, settings_of())
        taken = [query for _ in range(30 // at_once) for query in await claims.claim(at_once)]
        assert Counter(query.client_tag for query in taken) == {"a_small": 10, "client_a": 10, "z_small": 10}
        await bulk.database.execute(
            "UPDATE client_queries SET status = 'auto_queued' WHERE status <> 'auto_queued'"
        )


async def test_an_insert_wakes_an_idle_loop(bulk, monkeypatch):
    monkeypatch.setattr("nursery_tasks.database.leases.IDLE", Backoff(3600, 3600))
    async with bulk.tree() as tree:
        await eventually(lambda: tree.listener.hearing)
        for count in (1, 2, 3):
            await bulk.add_queries(str(count))
            await bulk.wait_completed(count)


@pytest.mark.parametrize(
    "fault",
    [
        faults.status(429),
        faults.status(403, {"message": "You are not subscribed to this API."}),
        faults.status(200, {"status": "failed", "message": "Insufficient credits"}),
        faults.status(503),
    ],
    ids=["throttled", "key", "credit", "outage"],
)
async def test_a_refusing_provider_is_paused_probed_singly_and_costs_no_attempt(bulk, fault):
    bulk.provider.fail(fault, when=lambda _: True)
    await bulk.add_queries(*map(str, range(40)))
    async with bulk.tree(MAX_ATTEMPTS=1, MAX_CONCURRENCY=5):
        await bulk.wait_for("SELECT failed_probes >= 2 FROM leadline.provider")
        before, bulk.provider.peak = len(bulk.provider.calls), 0
        await bulk.provider.wait_calls(before + 2)
        assert bulk.provider.peak == 1
        bulk.provider.recover()
        await bulk.wait_completed(40)
    assert await bulk.database.fetchval(PAUSED) is None


async def test_retry_after_holds_every_daemon_and_outlasts_a_restart(bulk):
    bulk.provider.fail(faults.status(429, retry_after=1.5))
    await bulk.add_queries("first")
    async with bulk.tree():
        await bulk.wait_for(PAUSED)
    async with bulk.tree(), bulk.tree():
        await bulk.add_queries("second", "third")
        await bulk.wait_completed(3)
    refused, *later = bulk.provider.calls
    assert len(later) == 3
    assert later[0].time - refused.time >= 1.5


async def test_many_queries_that_always_fail_are_still_parked(bulk):
    bulk.provider.fail(faults.status(500), when=lambda params: params["query"].startswith("bad"))
    await bulk.add_queries(*(f"bad {n}" for n in range(12)), *(f"good {n}" for n in range(5)))
    async with bulk.tree(MAX_ATTEMPTS=2, MAX_CONCURRENCY=1):
        await bulk.wait_completed(5)
        await bulk.wait_for(f"{ALL_PARKED} WHERE query LIKE 'bad%'")


async def test_the_call_delay_spaces_calls_across_daemons(bulk):
    async with (
        bulk.tree(API_CALL_DELAY=100, MAX_CONCURRENCY=3),
        bulk.tree(API_CALL_DELAY=100, MAX_CONCURRENCY=3),
    ):
        began = trio.current_time()
        await bulk.add_queries(*"abcdefgh")
        await bulk.wait_completed(8)
    assert all(call.time - began >= 0.1 * n for n, call in enumerate(bulk.provider.calls))


async def test_the_daily_cap_holds_across_restarts_until_the_day_changes(bulk):
    await bulk.add_queries(*"abcde")
    for _ in range(2):
        async with bulk.tree(API_CALLS_PER_DAY=3) as tree:
            await bulk.wait_completed(3)
            await eventually(lambda: "API_CALLS_PER_DAY" in (tree.gate.turns.closed_because or ""))
    assert len(bulk.provider.calls) == 3
    async with bulk.tree(API_CALLS_PER_DAY=3):
        await bulk.database.execute("UPDATE leadline.provider SET day = day - 1; NOTIFY leadline, 'provider'")
        await bulk.wait_completed(5)


async def test_one_bad_record_costs_only_itself(bulk):
    await bulk.database.execute("ALTER TABLE client_query_results ADD CHECK (name <> 'Refused by the table')")
    bulk.provider.answer = lambda _: [
        business("Good"),
        business("Nul\x00 and \ud800 surrogate", rating=float("nan"), review_count=10**30, types=[None, {}]),
        business("Long website", website="https://a.example/" + "é" * 3000),
        business("Wrong types", phone_number={}, city=[], rating="4.5", types="Dentist"),
        business("Refused by the table"),
        None,
        "text",
    ]
    await bulk.add_queries("dentists")
    async with bulk.tree():
        await bulk.wait_completed(1)
    names = await bulk.database.fetchval("SELECT array_agg(name ORDER BY name) FROM client_query_results")
    assert names == ["Good", "Nul and  surrogate", "Wrong types"]
    dropped = await bulk.database.fetchval("SELECT leadline_dropped FROM client_queries")
    assert (dropped, len(bulk.provider.calls)) == ({"bad_record": 3, "bad_website": 1}, 1)


@pytest.mark.parametrize(
    ("fault", "limit_ms", "reason"),
    [(faults.huge_body(), 120_000, "Reply larger than"), (faults.slow_drip(), 300, "Timeout")],
    ids=["huge", "endless"],
)
async def test_a_reply_has_a_size_cap_and_a_total_deadline(bulk, fault, limit_ms, reason):
    bulk.provider.fail(fault)
    await bulk.add_queries("dentists")
    async with bulk.tree(MAX_ATTEMPTS=1, API_TIMEOUT_MS=limit_ms):
        assert (await bulk.wait_for("SELECT api_status FROM client_queries")).startswith(reason)


async def test_paging_goes_past_short_pages_and_retries_only_the_page_that_failed(bulk):
    bulk.provider.short_pages = True
    bulk.provider.answer = lambda _: [business(str(n)) for n in range(40)]
    for fault in (faults.failed(), faults.status(429)):
        bulk.provider.fail(fault, times=1, when=lambda params: params["offset"] == "40")
    await bulk.add_queries("dentists")
    async with bulk.tree(MAPS_PAGE_SIZE=20):
        await bulk.wait_completed(1)
    assert [call.params["offset"] for call in bulk.provider.calls] == ["0", "20", "40", "40", "40", "60"]
    assert await bulk.database.fetchval("SELECT (length, leadline_kept) FROM client_queries") == (40, 40)


async def test_a_query_that_cannot_be_searched_is_parked_unpaid(bulk):
    await bulk.add_queries(" ", None, "far north")
    await bulk.database.execute("UPDATE client_queries SET latitude = 'NaN' WHERE id = 3")
    async with bulk.tree():
        await bulk.wait_for(ALL_PARKED)
    assert not bulk.provider.calls
