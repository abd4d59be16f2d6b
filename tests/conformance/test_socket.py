"""The socket and the inbox, in the real tree against the stand-in for WAHA."""

import json
import time
from functools import partial, partialmethod

import pytest
import trio

from nursery_tasks.chat import handler
from nursery_tasks.runtime.backoff import Backoff
from nursery_tasks.whatsapp import socket
from nursery_tasks.whatsapp.gateway import Fault, GatewayError, LinkState
from nursery_tasks.whatsapp.gateways import waha, websocket
from tests.fakes.harness import ADMIN, eventually
from tests.fakes.waha import Session

ANA, BEN = "15555550101@c.us", "15555550102@c.us"
LID = "100000000000101@lid"
GROUP = "120363000000000001@g.us"
ADMINS_ONLY = "That command is for admins only."
ADMIN_HELP = "ADMIN HELP: this list"


@pytest.fixture(autouse=True)
def quick_reconnects(monkeypatch):
    monkeypatch.setattr(socket, "RECONNECT", Backoff(first=0.01, maximum=0.05))


@pytest.fixture
def acted(logs):
    """The ids of the messages acted on so far, in order."""
    return lambda: [entry["message_id"] for entry in logs if entry["event"].startswith("Message received")]


@pytest.fixture
def tell(chat, acted):
    """``chat.tell``, which also waits for the log entry that follows the commit."""

    async def tell(sender, text, *, id, **details):
        await chat.tell(sender, text, id=id, **details)
        await eventually(lambda: id in acted())

    return tell


async def link_of(tree, state=LinkState.WORKING, instance="default"):
    link = tree.pumps[instance].link
    await eventually(lambda: link.state is state)
    return link


async def say_unheard(chat, sender, text, **details):
    """The message reaches the gateway's history and no socket."""
    return await chat.waha.say(sender, text, copies=0, **details)


async def first_ran_long_ago(chat):
    sql = (
        "INSERT INTO leadline.instances (name, first_seen_at) VALUES ('default', now() - interval '30 days')"
    )
    await chat.database.execute(sql)


async def count(chat, table):
    return await chat.database.fetchval(f"SELECT count(*) FROM leadline.{table}")


# The connection


async def test_it_reconnects_after_every_drop(chat):
    async with chat.tree():
        for _ in range(3):
            assert await chat.ask(ANA, "help")
            await chat.waha.drop_sockets()
        assert await chat.ask(ANA, "help")
        assert chat.waha.connections == 4


async def test_a_bad_key_is_told_from_an_outage_and_both_heal(chat, logs):
    key = chat.waha.key
    async with chat.tree() as tree:
        await link_of(tree)
        await chat.waha.go_down()
        await chat.wait_for("SELECT link = 'unreachable' FROM leadline.instances")
        chat.waha.key = "another-key"
        await chat.waha.come_up()
        await chat.wait_for("SELECT link = 'key_rejected' FROM leadline.instances")
        chat.waha.key = key
        assert await chat.ask(ANA, "help")
    assert "rejected WHATSAPP_API_KEY" in str(logs)
    assert key not in str(logs)


async def test_an_open_but_dead_socket_is_replaced_and_nothing_is_lost(chat, monkeypatch, logs):
    monkeypatch.setattr(
        waha.Waha, "__init__", partialmethod(waha.Waha.__init__, ping_seconds=0.05, answer_seconds=1)
    )
    async with chat.tree():
        await chat.ask(ANA, "help")
        chat.waha.deafen_sockets()
        await chat.waha.say(BEN, "help")
        assert await chat.hear(BEN)
    assert "open but does not answer" in str(logs)


async def test_a_working_gateway_that_sends_no_events_is_still_heard(chat, monkeypatch):
    monkeypatch.setattr("daemon.instances.Socket", partial(socket.Socket, recheck_seconds=0.1))
    async with chat.tree():
        await chat.ask(ANA, "help")
        await say_unheard(chat, BEN, "help")
        assert await chat.hear(BEN)
        await chat.wait_for("SELECT last_event_at IS NOT NULL FROM leadline.instances")
        assert chat.waha.connections == 1


@pytest.mark.parametrize("status", ["PASSKEY_REQUIRED", "PASSKEY_CONFIRMATION_REQUIRED"])
async def test_a_passkey_state_is_shown_and_the_session_is_left_alone(chat, status):
    await chat.waha.set_status(status)
    async with chat.tree():
        await chat.wait_for("SELECT link = 'unpaired' AND link_detail ~ 'passkey' FROM leadline.instances")
    assert not [path for method, path, *_ in chat.waha.requests if method != "GET" and "/sessions" in path]


async def test_one_failing_instance_disturbs_no_other(chat):
    chat.waha.sessions |= {"second": Session(), "broken": Session(status="FAILED")}
    async with chat.tree(WHATSAPP_INSTANCES="broken,default,missing,second") as tree:
        await link_of(tree, LinkState.UNPAIRED, "broken")
        await link_of(tree, LinkState.UNPAIRED, "missing")
        for session in ("default", "second"):
            await link_of(tree, instance=session)
            await chat.waha.drop_sockets("broken")
            # An id is a repeat only within its instance.
            await chat.waha.say(ANA, "help", session, id="3EB0AA")
            assert (await chat.hear(ANA)).session == session


# Catching up


@pytest.mark.parametrize("engine", ["GOWS", "NOWEB", "WEBJS"])
async def test_a_gap_is_caught_up_before_live_messages(chat, acted, tell, engine):
    chat.waha.engine = engine
    async with chat.tree():
        await tell(ANA, "help", id="before")
        await chat.waha.go_down()
        missed = [await chat.waha.say(ANA, "help") for _ in range(3)]
        await chat.waha.come_up()
        await tell(ANA, "help", id="live")
    assert acted() == ["before", *missed, "live"]


async def test_live_messages_wait_while_the_history_stumbles(chat, acted, tell, monkeypatch):
    history, failures = waha.Waha.history, [1, 2]

    def stumbling(self, since):
        if failures and failures.pop():
            raise GatewayError(Fault.UNKNOWN, "WAHA answered HTTP 500")
        return history(self, since)

    monkeypatch.setattr(waha.Waha, "history", stumbling)
    await first_ran_long_ago(chat)
    missed = await chat.waha.say(ANA, "dentists in 80302")
    async with chat.tree():
        await tell(ANA, "help", id="live")
    assert acted() == [missed, "live"]


async def test_a_gateway_with_no_history_still_serves_live_messages(chat, logs):
    chat.waha.engine, chat.waha.sessions["default"].config = "NOWEB", {}
    async with chat.tree():
        assert await chat.ask(ANA, "help")
    assert "so messages sent during a gap wait" in str(logs)


async def test_a_restart_catches_up_and_repeats_nothing(chat, acted, tell):
    async with chat.tree():
        await tell(ANA, "help", id="before")
    missed = await chat.waha.say(ANA, "help")
    async with chat.tree():
        await tell(ANA, "help", id="live")
    assert acted() == ["before", missed, "live"]


async def test_history_counts_up_to_the_maximum_age_and_a_live_message_whatever_its_stamp(chat, acted, tell):
    await first_ran_long_ago(chat)
    await chat.waha.say(ANA, "help", timestamp=time.time() - 20 * 86400)
    await chat.waha.say(ANA, "help", timestamp=time.time() - 120, id="stored")
    stamps = {"behind": time.time() - 7 * 3600, "ahead": time.time() + 7 * 3600, "long ago": 1}
    async with chat.tree():
        for id, stamp in stamps.items():
            await tell(ANA, "help", timestamp=stamp, id=id)
        assert "stamped 7.0 hours ago" in (await chat.hear(ADMIN)).text
    assert acted() == ["stored", *stamps]


async def test_the_admins_hear_when_more_was_missed_than_can_be_read_back(chat, monkeypatch):
    monkeypatch.setattr(waha.Waha, "__init__", partialmethod(waha.Waha.__init__, history_pages=2))
    monkeypatch.setattr(waha, "PAGE_SIZE", 2)
    await first_ran_long_ago(chat)
    for _ in range(5):
        await chat.waha.say(ANA, "help")
    async with chat.tree():
        assert "The oldest get no reply" in (await chat.hear(ADMIN)).text


async def test_history_from_before_the_first_run_is_never_answered(chat, acted, tell):
    await chat.waha.say(ANA, "help", timestamp=time.time() - 10)
    for id in ("first", "second"):
        async with chat.tree():
            await tell(BEN, "help", id=id)
    assert acted() == ["first", "second"]


async def test_a_burst_larger_than_every_buffer_is_handled_once_and_in_order(chat, acted, monkeypatch):
    monkeypatch.setattr(socket, "_BUFFERED_EVENTS", 5)
    monkeypatch.setattr("nursery_tasks.chat.inbox._BATCH", 7)
    monkeypatch.setattr(waha, "PAGE_SIZE", 10)
    await first_ran_long_ago(chat)
    said = [await chat.waha.say((ANA, BEN)[n % 2], "help", timestamp=time.time() - 5) for n in range(35)]
    async with chat.tree():
        await chat.waha.wait_connected()
        said += [await chat.waha.say((ANA, BEN)[n % 2], "help") for n in range(35)]
        await eventually(lambda: len(acted()) >= len(said))
    assert sorted(acted()) == sorted(said)
    for theirs in (said[:35:2] + said[35::2], said[1:35:2] + said[36::2]):
        assert [id for id in acted() if id in theirs] == theirs


# Once only


async def test_copies_under_either_alias_and_in_the_history_are_answered_once(chat, acted, tell):
    async with chat.tree() as tree:
        link = await link_of(tree)
        await tell(ANA, "help", id="3EB0AA", copies=3)
        await chat.waha.say(LID, "help", id="3EB0AA", alias=ANA)
        await eventually(lambda: link.skipped["repeat"] >= 3)
        await chat.waha.drop_sockets()
        await tell(BEN, "help", id="last")
    assert acted() == ["3EB0AA", "last"]
    assert [sent.chat for sent in chat.waha.sent] == [ANA, BEN]


async def test_a_failing_transaction_leaves_only_an_apology(chat, monkeypatch):
    enqueue = handler.enqueue

    async def fail_once(*args, **options):
        monkeypatch.setattr(handler, "enqueue", enqueue)
        await enqueue(*args, **options)
        raise RuntimeError("at the last step")

    async with chat.tree():
        monkeypatch.setattr(handler, "enqueue", fail_once)
        assert "Something went wrong" in await chat.ask(ADMIN, "ADMIN INVITE")
        assert [await count(chat, table) for table in ("accounts", "access_codes", "outbox")] == [0, 0, 1]
        assert "80302" in await chat.ask(ANA, "dentists in 80302")


async def test_a_connection_lost_mid_transaction_leaves_the_message_for_another_try(chat, monkeypatch):
    enqueue = handler.enqueue

    async def die_once(connection, *args, **options):
        monkeypatch.setattr(handler, "enqueue", enqueue)
        await enqueue(connection, *args, **options)
        await connection.execute("SELECT pg_terminate_backend(pg_backend_pid())")

    async with chat.tree():
        monkeypatch.setattr(handler, "enqueue", die_once)
        assert await chat.ask(ADMIN, "ADMIN INVITE")
        assert handler.enqueue is enqueue
        assert (await count(chat, "access_codes"), await count(chat, "outbox")) == (1, 1)


# Aliases


async def aliases(chat):
    rows = await chat.database.fetch("SELECT array_agg(alias) FROM leadline.aliases GROUP BY account_id")
    return sorted(sorted(row[0]) for row in rows)


async def test_somebody_with_no_phone_gets_their_leads(chat):
    async with chat.tree():
        await chat.order(LID)
        await chat.waha.wait_until(lambda: any(sent.file_name for sent in chat.waha.sent_to(LID)))
    assert await aliases(chat) == [[LID]]
    assert len(chat.waha.lookups) == 1


async def test_a_device_suffix_is_the_same_person(chat):
    async with chat.tree():
        await chat.tell(ANA, "help")
        await chat.tell("15555550101:12@s.whatsapp.net", "help")
    assert await aliases(chat) == [[ANA]]
    assert {sent.chat for sent in chat.waha.sent} == {ANA}


async def test_a_phone_found_by_look_up_brings_its_rights_and_is_remembered(chat):
    chat.waha.phones[LID] = f"{ADMIN}@c.us"
    for _ in range(2):
        async with chat.tree():
            assert ADMIN_HELP in await chat.ask(LID, "ADMIN HELP")
    assert len(chat.waha.lookups) == 1


async def test_lid_digits_equal_to_an_admins_phone_give_no_rights(chat):
    async with chat.tree():
        assert await chat.ask(f"{ADMIN}@lid", "ADMIN PAUSE") == ADMINS_ONLY


async def test_an_admin_may_be_listed_by_lid(chat):
    async with chat.tree(ADMINS=LID):
        assert ADMIN_HELP in await chat.ask(LID, "ADMIN HELP")
        assert await chat.ask(LID.replace("@lid", "@c.us"), "ADMIN HELP") == ADMINS_ONLY


async def test_a_late_mapping_merges_the_quota_and_the_conversation(chat):
    async with chat.tree(DAILY_LIMIT=2):
        for alias in (ANA, LID):
            await chat.order(alias)
            await chat.waha.wait_until(lambda alias=alias: any(s.file_name for s in chat.waha.sent_to(alias)))
        await chat.tell(LID, "plumbers in 80302")
        await chat.tell(ANA, "START", alias=LID)
        assert await aliases(chat) == [[LID, ANA]]
        assert await count(chat, "orders") == 2
        assert "plumbers" in str(await chat.database.fetchval("SELECT session FROM leadline.accounts"))


async def test_a_merge_during_two_running_orders_delivers_both(chat, monkeypatch):
    merged = trio.Event()
    async with chat.tree() as tree:
        provider = type(tree.gate.source)
        search = provider.search

        async def held(*args, **options):
            await merged.wait()
            return await search(*args, **options)

        monkeypatch.setattr(provider, "search", held)
        await chat.order(ANA, "dentists in 80302")
        await chat.order(LID, "plumbers in 80302")
        await chat.wait_for("SELECT count(*) = 2 FROM leadline.orders WHERE state = 'running'")
        await chat.tell(LID, "STATUS", alias=ANA)
        merged.set()
        assert await aliases(chat) == [[LID, ANA]]
        await chat.waha.wait_until(lambda: sum(bool(sent.file_name) for sent in chat.waha.sent) == 2)


async def test_a_merge_keeps_the_code_that_is_still_in_force(chat):
    async with chat.tree(ACCESS="code"):
        for alias in (ANA, LID):
            await chat.tell(alias, await chat.ask(ADMIN, "ADMIN INVITE"))
        await chat.wait_for("SELECT count(code_id) = 2 FROM leadline.accounts")
        await chat.ask(ADMIN, "ADMIN REVOKE 2")
        await chat.tell(LID, "help", alias=ANA)
        assert await chat.database.fetchval(
            "SELECT array_agg(code_id) FILTER (WHERE code_id > 0) FROM leadline.accounts"
        ) == [1]


async def test_order_holds_across_a_persons_aliases(chat, acted, tell):
    async with chat.tree():
        await tell(LID, "help", alias=ANA, id="both")
    said = [await chat.waha.say(alias, "help") for alias in (LID, ANA) * 4]
    async with chat.tree():
        await eventually(lambda: len(acted()) == 9)
    assert acted()[1:] == said


async def test_a_slow_look_up_holds_back_only_its_author(chat, acted, tell, monkeypatch):
    answered = trio.Event()

    async def slow(self, lid):
        await answered.wait()

    monkeypatch.setattr(waha.Waha, "phone_id", slow)
    monkeypatch.setattr("nursery_tasks.chat.inbox._LOOK_UP_SECONDS", 60)
    async with chat.tree() as tree:
        await link_of(tree)
        said = [await chat.waha.say(LID, "help"), await chat.waha.say(LID, "help", alias=ANA)]
        await tell(BEN, "help", id="other")
        answered.set()
        await eventually(lambda: len(acted()) == 3)
    assert acted() == ["other", *said]


# What is not for us


async def test_own_messages_stories_channels_and_group_chatter_get_no_answer(chat):
    async with chat.tree() as tree:
        link = await link_of(tree)
        await chat.waha.say(ANA, "help", from_me=True)
        await chat.waha.push("message", chat.waha.sessions["default"].history[-1][1])
        await chat.waha.say(ANA, "help", group="status@broadcast")
        await chat.waha.say("120363000000000002@newsletter", "help")
        await chat.tell(ANA, "dentists in 80302", group=GROUP)
        await chat.tell(ANA, "ADMIN PAUSE", group=GROUP)
        await chat.waha.drop_sockets()  # The history holds them too.
        await chat.ask(BEN, "help")
    assert [sent.chat for sent in chat.waha.sent] == [BEN]
    assert (link.skipped["own"], link.skipped["broadcast"]) == (1, 2)
    assert await aliases(chat) == [[BEN]]


async def test_a_disappearing_message_is_read(chat):
    async with chat.tree():
        assert "80302" in await chat.ask(ANA, "dentists in 80302", disappearing=True)


async def test_bad_frames_are_counted_logged_and_skipped(chat, logs):
    async with chat.tree() as tree:
        link = await link_of(tree)
        for frame in ("{", b"\xff\x00", "[]", "[" * 5000, json.dumps("x" * websocket.MAX_FRAME)):
            await chat.waha.push_raw(frame)
        await chat.waha.push("message", {"from": 7})
        await chat.waha.push_raw(json.dumps({"event": "call.received", "session": "default"}))
        assert await chat.ask(ANA, "he\x00lp \ud800", name="\x00\ud800")
        assert chat.waha.connections == 1
    counts = {"malformed": 5, "oversized": 1, "unknown_event": 1}
    assert {reason: link.skipped[reason] for reason in counts} == counts
    assert set(counts) <= {entry.get("reason") for entry in logs if entry["level"] == "info"}


async def test_a_frame_too_large_to_buffer_costs_only_the_connection(chat, monkeypatch):
    monkeypatch.setattr(websocket, "MAX_BUFFERED", 10_000)
    async with chat.tree() as tree:
        link = await link_of(tree)
        await chat.waha.push_raw("x" * 20_000)
        await chat.waha.say(ANA, "help")
        assert await chat.hear(ANA)
    assert link.skipped["oversized"] == 1
