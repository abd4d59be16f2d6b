"""A short chaos run, and proof that each of its rules can fail."""

import subprocess
from collections import Counter

import pytest
from attrs import evolve

from tests.chaos.checker import (
    PARTIAL,
    REFUND,
    ROBOTS,
    RULES,
    Client,
    Exit,
    Kept,
    Message,
    Order,
    Person,
    Post,
    Query,
    Record,
    Run,
    Schedule,
    check,
    files_of,
)
from tests.chaos.faults import FAULTS, WITHOUT_DISKS
from tests.chaos.run import ROOT, experiment
from tests.chaos.schedule import LONG, make_schedule
from tests.chaos.timing import DEFAULT, HURRIED
from tests.chaos.unfenced import copy_without_fencing
from tests.chaos.world import processes_in
from tests.fakes.harness import settings_of

DONE = Query("auto_completed", "auto_ok", parked=False, found=3, kept=2, stored=2)
PARKED = Query("auto_error", "API Error 500", parked=True, found=None, kept=None, stored=0)
ASKED = Message("ann", 0, "Reply START")
FILE = Message("ann", 1, "2 leads", (("a",), ("b",)))
SORRY = Message("ann", 2, f"This {REFUND}.")
REFUNDED = [Order("ann", finished=True, charged=False)]
PREPAID = Client(["a", "b"], bulk_leads=0, credit=5, balance=3, entries=[("credit", 5), ("charge", -2)])
BULK = Client(["a"], bulk_leads=1, credit=None, balance=None, entries=[("charge", -1)])
ORDERED = Kept(1, "api", whole=True, leads=["a", "b"])
SCHEDULED = [Kept(2, "daily", whole=True, leads=["c"]), Kept(3, "daily", whole=True, leads=[])]
# The first run is an hour late, and the third finds the second still going.
RUNS = [Run(0, 3610, 2, None), Run(3660, 3661, 3, None), Run(3720, 3720, None, "still_running")]
SCHEDULE = Schedule(first=0, runs=RUNS, next=3780, until=3750)
ENDED = Post(None, "msg_1", (("api", "order.finished", 1),), accepted=True)
ADDED = Post("bulk", "msg_2", (("bulk", "leads.added", "a"),), accepted=True)
LOW = Post("bulk", "msg_3", (("bulk", "balance.low", None),), accepted=True)
SPENT = evolve(BULK, credit=1, balance=0, entries=[("credit", 1), ("charge", -1)])
CALM = Record(
    queries={1: DONE, 2: PARKED},
    results=[("a",), ("b",)],
    handed_on=["a", "b"],
    customers=["ann"],
    orders=[Order("ann", finished=True, charged=True)],
    messages=[ASKED, FILE],
    per_minute=3,
    gap=0.5,
    exits=[Exit("SIGTERM", 0, "Goodbye."), Exit("SIGKILL", -9, "Ready.")],
    crashes=[],
    processes_left=[],
    answers={"api": [1, 1, 1]},
    schedules={"daily": SCHEDULE},
    kept=[ORDERED, *SCHEDULED],
)


def alerts(*times):
    return [Message("admin", time, "The provider is paused") for time in times]


def anns(messages=CALM.messages, **change):
    return {
        "messages": messages,
        "people": {"ann": Person("acme", twin="ann")},
        "clients": {"acme": evolve(PREPAID, **change)},
    }


def schedule(kept=SCHEDULED, **change):
    return {"schedules": {"daily": evolve(SCHEDULE, **change)}, "kept": [ORDERED, *kept]}


def ended(*posts):
    return {"endpoints": [None], "endings": ENDED.causes, "posts": posts}


def added(*posts, client=BULK):
    return {"endpoints": ["bulk"], "clients": {"bulk": client}, "posts": posts}


DOCTORED = {
    "run_finished": [{"unfinished": "still busy"}],
    "queries_completed_or_parked": [
        {"queries": {1: DONE, 2: evolve(PARKED, parked=False)}},
        {"queries": {1: DONE, 2: evolve(PARKED, reason=None)}},
    ],
    "results_equal_a_fault_free_run": [
        {"queries": {1: DONE}},
        {"queries": {1: PARKED, 2: PARKED}},
        {"queries": {1: evolve(DONE, kept=0), 2: PARKED}},
        {"results": [("a",)]},
        {"results": [("a",), ("b",), ("b",)]},
        {"handed_on": ["a"]},
        {"messages": [ASKED, evolve(FILE, rows=(("a",),))]},
        {"messages": [ASKED, evolve(FILE, text=PARTIAL, rows=(("c",),))]},
        {"messages": [ASKED, FILE, evolve(FILE, chat="bob", time=2)]}
        | {"people": dict.fromkeys(["ann", "bob"], Person("acme", twin="ann"))},
    ],
    "orders_delivered_once_or_refunded": [
        {"orders": []},
        {"orders": CALM.orders * 2},
        {"orders": [Order("ann", finished=False, charged=True)]},
        {"messages": [ASKED]},
        {"messages": [ASKED, FILE, evolve(FILE, time=2, text="Again")]},
        {"messages": [ASKED, SORRY]},
        {"messages": [ASKED], "orders": REFUNDED},
        {"messages": [ASKED, FILE, SORRY], "orders": REFUNDED},
    ],
    "no_book_holds_a_business_twice": [anns(book=["a", "a"])],
    "balances_equal_entries_and_deliveries": [
        anns(balance=4),
        anns(book=["a"]),
        anns(entries=[("credit", 6), ("charge", -2)]),
        anns(balance=1, entries=[*PREPAID.entries, ("charge", -2)]),
        anns(balance=5, entries=[*PREPAID.entries, ("refund", 2)]),
        anns(credit=1, balance=-1, entries=[("credit", 1), ("charge", -2)]),
        anns([ASKED, SORRY]) | {"orders": REFUNDED},
        {"clients": {"bulk": evolve(BULK, bulk_leads=2)}},
        {"clients": {"bulk": evolve(BULK, balance=0)}},
        {"clients": {"api": evolve(BULK, bulk_leads=0)}},
    ],
    "an_idempotency_key_gives_one_order": [
        {"kept": SCHEDULED},
        {"kept": [ORDERED, Kept(4, "api", whole=True, leads=[]), *SCHEDULED]},
        {"answers": {"api": [1, 4, 1]}},
        {"answers": {"api": [1, '{"code": "crashed"}', 1]}},
        {"answers": {"api": []}},
    ],
    "each_due_time_runs_once": [
        schedule(runs=[*RUNS, RUNS[2]]),
        schedule(runs=[RUNS[0], RUNS[2]], kept=SCHEDULED[:1]),
        schedule(runs=RUNS[:2]),
        schedule(runs=RUNS[:2], next=3720),
        schedule(runs=[RUNS[0], Run(60, 3611, 3, None)], next=3660, until=3650),
        schedule(runs=[*RUNS[:2], Run(3720, 3720, None, "no_credit")]),
        schedule(runs=[*RUNS[:2], Run(3720, 3720, None, None)]),
        schedule(runs=[*RUNS[:2], evolve(RUNS[2], ran=3719)], next=3720, until=3700),
        schedule(first=-60),
        schedule(kept=[*SCHEDULED, Kept(4, "daily", whole=True, leads=[])]),
        schedule(kept=SCHEDULED[:1]),
    ],
    "kept_lists_equal_a_fault_free_run": [
        {"kept": [evolve(ORDERED, leads=["a"]), *SCHEDULED]},
        {"kept": [evolve(ORDERED, whole=False, leads=["z"]), *SCHEDULED]},
        schedule(kept=[SCHEDULED[0], evolve(SCHEDULED[1], leads=["c"])]),
        schedule(kept=[evolve(SCHEDULED[0], whole=False, leads=[]), SCHEDULED[1]]),
    ],
    "every_cause_has_its_event": [
        ended(),
        ended(evolve(ENDED, accepted=False)),
        ended(evolve(ENDED, causes=(("api", "order.failed", 1),))),
        added(),
        added(evolve(ADDED, endpoint=None)),
        added(ADDED, evolve(ENDED, endpoint="bulk")) | {"endings": ENDED.causes},
        added(ADDED, Post("bulk", "msg_4", (("bulk", "leads.added", "z"),), accepted=False)),
        added(ADDED, client=SPENT),
        added(ADDED, LOW),
    ],
    "events_are_signed_and_keep_their_ids": [
        ended(ENDED, evolve(ENDED, causes=None)),
        ended(evolve(ENDED, id="msg_0", accepted=False), ENDED),
        added(ADDED, evolve(LOW, id=ADDED.id), client=SPENT),
    ],
    "no_message_sent_twice": [{"messages": [ASKED, FILE, evolve(ASKED, time=2)]}],
    "auto_responders_get_silence": [
        {"messages": [ASKED, FILE, *(Message(f"{ROBOTS}0001", 100 * n, "Pardon?") for n in range(1, 7))]}
    ],
    "send_pace_kept": [
        {"messages": [ASKED, FILE, *alerts(2, 59.9)]},
        {"messages": [ASKED, FILE, *alerts(100, 130, 140, 159)]},
        {"messages": [ASKED, evolve(FILE, time=0.4)]},
    ],
    "daemons_end_only_when_told": [
        {"exits": [Exit(None, 0, "Goodbye.")]},
        {"exits": [Exit("SIGTERM", 1, "Goodbye.")]},
        {"exits": [Exit("SIGTERM", 0, "Ready.")]},
    ],
    "no_task_crashed": [{"crashes": ["pump crashed"]}],
    "no_process_left": [{"processes_left": ["42 postgres"]}],
}


async def test_the_guarantees_hold_under_one_fault_of_each_kind():
    run, calm = await experiment(len(WITHOUT_DISKS), 1, HURRIED)
    assert check(run, calm) == {}
    # Of two people of one client who order the same, only one gets a file.
    lists = {calm.people.get(chat, chat) for chat in calm.customers}
    assert len(calm.customers) > len(files_of(calm)) == len(lists) > 0
    assert any(client.balance == 0 for client in calm.clients.values())
    assert calm.results
    assert any(query.parked for query in calm.queries.values())
    assert calm.spoiled_calls == 0
    # Without faults only canaries repeat a search: at most one for each try of a query that always fails.
    parked = sum(query.parked for query in calm.queries.values())
    assert calm.repeated_calls <= parked * settings_of().max_attempts
    # The faults really struck, and not every order took the easy way out, a refund.
    assert run.spoiled_calls
    assert files_of(run)
    assert all(order.whole for order in calm.kept)
    assert any(order.whole and order.leads for order in run.kept)
    assert any(not post.accepted for post in run.posts)
    kinds = {kind for post in run.posts for _, kind, _ in post.causes}
    assert kinds >= {"order.finished", "order.failed", "leads.added"}
    assert Counter(exit.signal for exit in run.exits) == {"SIGKILL": 1, "SIGTERM": 3}


@pytest.mark.parametrize(
    ("rule", "change"), [(rule.__name__, change) for rule in RULES for change in DOCTORED[rule.__name__]]
)
def test_a_doctored_record_breaks_its_rule_and_no_other(rule, change):
    assert list(check(evolve(CALM, **change), CALM)) == [rule]


@pytest.mark.parametrize(
    "change",
    [
        {},
        anns(),
        {"clients": {"bulk": BULK}},
        {"messages": [ASKED, SORRY], "orders": REFUNDED},
        {"messages": [ASKED, evolve(FILE, text=PARTIAL, rows=(("a",),))]},
        {"messages": [ASKED, FILE, *alerts(2, 60)]},
        {"kept": [evolve(ORDERED, whole=False, leads=["a"]), *SCHEDULED]},
        schedule(kept=[evolve(SCHEDULED[0], whole=False, leads=[]), evolve(SCHEDULED[1], leads=["c"])]),
        ended(evolve(ENDED, accepted=False), ENDED, ENDED),
        added(ADDED, LOW, client=SPENT),
    ],
)
def test_an_honest_outcome_passes(change):
    assert check(evolve(CALM, **change), CALM) == {}


def test_the_run_without_faults_is_checked_too():
    breaches = check(CALM, evolve(CALM, crashes=["pump crashed"]))
    assert breaches == {"no_task_crashed": ["without faults: pump crashed"]}


def test_a_seed_fixes_the_schedule_and_every_kind_has_its_turn():
    schedule = make_schedule(FAULTS, 2 * len(FAULTS), 1, HURRIED)
    assert (
        schedule
        == make_schedule(FAULTS, len(schedule), 1, HURRIED)
        != make_schedule(FAULTS, len(schedule), 2, HURRIED)
    )
    assert Counter(fault.kind for fault in schedule) == dict.fromkeys(FAULTS, 2)


def test_a_process_left_in_the_folder_is_found(tmp_path):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, cwd=tmp_path) as stray:
        assert processes_in(tmp_path) == [f"{stray.pid} cat"]
    assert processes_in(tmp_path) == []


def test_the_fences_can_still_be_found_and_removed(tmp_path):
    copy = copy_without_fencing(ROOT, tmp_path)
    assert "leadline_claim = done.claim" not in (copy / "nursery_tasks/maps_fetch/writer.sql").read_text()


def test_at_the_default_settings_long_faults_are_rarer_but_none_is_left_out():
    kinds = [fault.kind for fault in make_schedule(FAULTS, 200, 1, DEFAULT)]
    assert DEFAULT.settings == {}
    assert set(kinds) == set(FAULTS)
    assert {kinds.count(kind) for kind in LONG} == {3}
