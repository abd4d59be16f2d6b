"""The documented queue: its limit, its notice, its states, and what a restart does to it."""

import json

import trio
from attrs import evolve

from nursery_tasks.chat import notifiers
from nursery_tasks.chat.session import mutate_user_session
from nursery_tasks.clients.accounts import identify
from tests.fakes import provider as faults
from tests.fakes.harness import ADMIN, BUSY, besides_acknowledgements, eventually, is_acknowledgement, rows_of
from tests.fakes.provider import business

PEOPLE = A, B, C, D, E = [f"1555555010{n}" for n in range(1, 6)]
TRADES = dict(zip(PEOPLE, ["dentists", "plumbers", "bakeries", "florists", "lawyers"], strict=True))
QUEUED = {"status": "waiting", "currentStep": "queued_for_scraping"}
RUNNING = {"status": "running", "currentStep": "scraping_in_progress"}
IDLE = {"status": "idle", "currentStep": "main_menu"}


async def order(chat, *people):
    for person in people:
        await chat.order(person, f"{TRADES[person]} in 80302")


def hold_for(chat, person):
    return chat.provider.hold(lambda params: params["query"].startswith(TRADES[person]))


def started(chat):
    trades = [call.params["query"].split()[0] for call in chat.provider.calls if call.params["offset"] == "0"]
    return [person for trade in dict.fromkeys(trades) for person in PEOPLE if TRADES[person] == trade]


async def wait_session(chat, person, state):
    path = chat.folder / "state/sessions.json"
    await eventually(
        lambda: path.exists() and json.loads(path.read_text()).get(f"{person}@c.us") == state, state
    )


async def charges(chat):
    return await chat.database.fetchval("SELECT count(*) FROM leadline.orders WHERE charged")


async def test_three_start_at_once_and_the_rest_follow_in_order_with_one_notice_and_none_on_starting(chat):
    holds = {person: hold_for(chat, person) for person in PEOPLE}
    async with chat.tree():
        await order(chat, *PEOPLE)
        assert [(await chat.hear(person)).text for person in (D, E)] == [BUSY, BUSY]
        await chat.provider.wait_calls(3)
        assert sorted(started(chat)) == [A, B, C]
        holds[B].release()
        await chat.provider.wait_until(lambda: len(started(chat)) == 4)
        assert started(chat)[3] == D
        for hold in holds.values():
            hold.release()
        for person in PEOPLE:
            assert (await chat.hear(person)).file_name == f"{TRADES[person]}-80302.xlsx"
    assert [len(besides_acknowledgements(chat.waha.sent_to(person))) for person in PEOPLE] == [2, 2, 2, 3, 3]


async def test_a_queued_person_gets_the_notice_again_but_status_stop_and_admin_get_through(chat):
    hold_for(chat, A)
    async with chat.tree(SCRAPE_LIMIT=1):
        await order(chat, A, B, C)
        await chat.order(ADMIN)
        for person in (B, C, ADMIN):
            assert (await chat.hear(person)).text == BUSY
        assert [await chat.ask(C, text) for text in ("hello?", "START", "vets in 10001")] == [BUSY] * 3
        assert await chat.database.fetchval("SELECT count(*) FROM leadline.orders") == 4
        assert "number 2 in line" in await chat.ask(C, "STATUS")
        assert "cancelled" in await chat.ask(B, "STOP")
        assert "number 1 in line" in await chat.ask(C, "STATUS")
        assert await chat.ask(ADMIN, "admin limit 3") == "The limit is now 3."
        assert (await chat.hear(C)).file_name
    assert B not in started(chat)


async def test_start_is_acknowledged_while_the_order_runs_and_the_busy_notice_serves_those_who_wait(chat):
    first, second = hold_for(chat, A), hold_for(chat, B)
    async with chat.tree(SCRAPE_LIMIT=1):
        await order(chat, A, B)
        assert (await chat.waha.wait_sent(2, A))[1].text == "Your search has started: dentists in 80302."
        assert (await chat.hear(B)).text == BUSY
        first.release()
        await wait_session(chat, B, RUNNING)
        assert await chat.database.fetchval("SELECT count(*) FROM leadline.outbox WHERE chat ^@ $1", B) == 2
        second.release()
        assert all([(await chat.hear(person)).file_name for person in (A, B)])
    assert [len(chat.waha.sent_to(person)) for person in (A, B)] == [3, 3]


async def test_an_acknowledgement_that_is_unsent_when_the_file_is_ready_is_dropped(chat, monkeypatch):
    monkeypatch.setattr(notifiers, "ACKNOWLEDGE_AFTER_SECONDS", 3600)
    async with chat.tree():
        await order(chat, A)
        await chat.hear(A)
    assert [sent.file_name for sent in chat.waha.sent] == [None, "dentists-80302.xlsx"]


async def test_notify_on_start_gives_every_order_one_notice_even_after_a_wait(chat):
    hold = hold_for(chat, A)
    async with chat.tree(NOTIFY_ON_START="true", SCRAPE_LIMIT=1):
        await order(chat, A, B)
        assert (await chat.hear(B)).text == BUSY
        hold.release()
        assert all([(await chat.hear(person)).file_name for person in (A, B)])
    assert [sum(map(is_acknowledgement, chat.waha.sent_to(person))) for person in (A, B)] == [1, 1]
    assert not await chat.database.fetch("SELECT FROM leadline.outbox WHERE state <> 'sent'")


async def test_sessions_json_shows_queued_started_and_then_idle_however_it_ends(chat):
    first, _ = hold_for(chat, A), hold_for(chat, B)
    chat.provider.fail(faults.html_page(), when=lambda params: params["query"].startswith(TRADES[C]))
    async with chat.tree(SCRAPE_LIMIT=1):
        await order(chat, A, B, C)
        await wait_session(chat, A, RUNNING)
        await wait_session(chat, B, QUEUED)
        assert [call.chat for call in await eventually(lambda: chat.waha.typing)] == [f"{A}@c.us"]
        first.release()
        await wait_session(chat, A, IDLE)
        await wait_session(chat, B, RUNNING)
        await chat.tell(B, "STOP")
        for person in (B, C):
            await wait_session(chat, person, IDLE)
    states = await chat.database.fetchval("SELECT array_agg(state ORDER BY id) FROM leadline.orders")
    assert (states, await charges(chat)) == (["done", "stopped", "failed"], 1)


async def test_the_limit_survives_a_restart_and_lowering_it_cancels_nothing(chat):
    hold = chat.provider.hold()
    async with chat.tree() as tree:
        await order(chat, A, B)
        await chat.provider.wait_calls(2)
        await chat.ask(ADMIN, "ADMIN LIMIT 1")
        await eventually(lambda: tree.orders.admission.get_limit() == 1)
        hold.release()
        assert all([(await chat.hear(person)).file_name for person in (A, B)])
    chat.provider.hold()
    async with chat.tree(SCRAPE_LIMIT=9):
        await order(chat, C, D)
        assert (await chat.hear(D)).text == BUSY


async def test_start_checks_the_draft_the_quota_and_the_queue_before_taking_a_slot(chat):
    async with chat.tree(DAILY_LIMIT=1, SCRAPE_LIMIT=1, QUEUE_LIMIT=1):
        await chat.ask(A, "START")
        await order(chat, A)
        await chat.hear(A)
        await chat.order(A, "vets in 80302")
        assert "used today's order" in (await chat.hear(A)).text
        hold = chat.provider.hold()
        await order(chat, B, C, D)
        assert "queue is full" in (await chat.hear(D)).text
        assert await charges(chat) == 3
        hold.release()
        await chat.hear(B)
        await chat.tell(D, "START")
        await chat.waha.wait_until(lambda: chat.waha.sent_to(D)[-1].file_name)


async def test_a_hung_order_ends_at_its_deadline_refunded_and_the_next_one_runs(chat):
    hold_for(chat, A)
    async with chat.tree(SCRAPE_LIMIT=1, ORDER_SECONDS=1):
        await order(chat, A, B)
        assert "ran out of time" in (await chat.hear(A)).text
        await chat.waha.wait_until(lambda: chat.waha.sent_to(B)[-1].file_name)
    assert await charges(chat) == 1


async def test_after_sigkill_running_orders_resume_first_repeating_no_finished_search(chat):
    chat.provider.answer = lambda params: [business(f"{params['query']} {n}") for n in range(25)]
    hold = chat.provider.hold(lambda params: params["offset"] == "20")
    async with chat.daemon(SCRAPE_LIMIT=1, MAPS_PAGE_SIZE=10) as daemon:
        await order(chat, A, B, C)
        await chat.provider.wait_calls(3)
        assert "0 of about 1. Leads so far: 20." in await chat.ask(A, "STATUS")
        for person in (B, C):
            await chat.hear(person)
        await wait_session(chat, A, RUNNING)
        await daemon.kill()
    hold.release()
    async with chat.tree(SCRAPE_LIMIT=1, MAPS_PAGE_SIZE=10):
        for person in (A, B, C):
            assert len(rows_of((await chat.hear(person)).file_bytes)) == 25
            await wait_session(chat, person, IDLE)
    assert [call.params["offset"] for call in chat.provider.calls[:5]] == ["0", "10", "20", "20", "30"]
    assert (started(chat), await charges(chat)) == ([A, B, C], 3)


async def test_a_stale_running_state_with_no_order_is_reset_at_start(chat):
    await identify(chat.database, [f"{A}@c.us"])
    (chat.folder / "state").mkdir()
    (chat.folder / "state/sessions.json").write_text(json.dumps({f"{A}@c.us": RUNNING}))
    async with chat.tree():
        await wait_session(chat, A, IDLE)


async def test_concurrent_session_updates_lose_nothing(database):
    account = await identify(database, [f"{A}@c.us"])
    async with trio.open_nursery() as nursery:
        for _ in range(30):
            count = lambda session: evolve(session, wrong_codes=session.wrong_codes + 1)  # noqa: E731
            nursery.start_soon(database.transaction, mutate_user_session, account.id, count)
    session = await database.transaction(mutate_user_session, account.id, {"language": "fr"})
    assert (session.wrong_codes, session.language) == (30, "fr")


async def test_an_order_neither_waits_behind_the_bulk_backlog_nor_touches_its_tables(chat):
    chat.provider.hold(lambda params: params["query"] == "bulk")
    await chat.add_client()
    await chat.add_queries(*["bulk"] * 50)
    async with chat.tree(MAX_CONCURRENCY=20, API_CALL_DELAY=150):
        await chat.provider.wait_calls(1)
        for person in (A, B):
            await chat.order(person)
        for person in (A, B):
            assert len(rows_of((await chat.hear(person)).file_bytes)) == 3
        assert sum(call.params["query"] == "bulk" for call in chat.provider.calls) < 20
    assert not await chat.database.fetch("SELECT FROM client_query_results")
