"""The pump with the real outbox and the WAHA stand-in."""

import json
from itertools import pairwise
from pathlib import Path

import pytest
from starlette.responses import JSONResponse

from daemon.cli import send
from nursery_tasks.database.pool import Refused
from nursery_tasks.database.pruning import prune
from nursery_tasks.files.document import Document, store_file
from nursery_tasks.send_pump.outbox import MAX_WAITING_REPLIES, enqueue
from nursery_tasks.send_pump.pacing import Priority
from nursery_tasks.send_pump.statistics import get_queue_stats
from tests.fakes.harness import ADMIN

PERSON = "15555550101"
CHAT = f"{PERSON}@c.us"
ALL_IN = "SELECT bool_and(state = $1) FROM leadline.outbox"


def queue(chat, text="hello", to=CHAT, instance="default", **options):
    return enqueue(chat.database, instance, to, text, Priority.OUTGOING, **options)


async def test_a_message_is_queued_only_if_its_cause_commits(chat):
    async def fail_after_queueing(connection):
        await enqueue(connection, "default", CHAT, "never", Priority.REPLY)
        await connection.execute("SELECT 1 / 0")

    with pytest.raises(Refused):
        await chat.database.transaction(fail_after_queueing)
    assert not await chat.database.fetch("SELECT FROM leadline.outbox")


async def test_a_file_queued_with_no_daemon_goes_under_its_stored_id(chat):
    file_id = await store_file(chat.database, Document("a.bin", "application/octet-stream", b"\x00\xff"))
    message_id = await queue(chat, "caption", file_id=file_id)
    async with chat.tree():
        (sent,) = await chat.waha.wait_sent(1)
    assert (sent.id, sent.text, sent.file_bytes) == (message_id, "caption", b"\x00\xff")


async def test_each_instance_has_its_own_named_queue_and_window(chat):
    chat.waha.sessions["second"] = type(chat.waha.sessions["default"])()
    for instance in ("default", "second"):
        for number in range(3):
            await queue(chat, to=f"1555555020{number}@c.us", instance=instance)
    async with chat.tree(WHATSAPP_INSTANCES="default,second", RATE_LIMIT_MESSAGES_PER_MINUTE=2) as tree:
        await chat.waha.wait_sent(4)
        assert [pump.name for pump in tree.pumps.values()] == ["baileys:default", "baileys:second"]
    assert sorted(sent.session for sent in chat.waha.sent) == ["default", "default", "second", "second"]


async def test_reconnects_stack_no_second_pump(chat):
    for number in range(6):
        await queue(chat, str(number))
    async with chat.tree(RATE_LIMIT_MESSAGE_DELAY_MS=150, RATE_LIMIT_JITTER_FACTOR=0):
        for count in (1, 3):
            await chat.waha.wait_sent(count)
            await chat.waha.drop_sockets()
        sent = await chat.waha.wait_sent(6)
    assert [message.text for message in sent] == list("012345")
    assert min(later.time - earlier.time for earlier, later in pairwise(sent)) >= 0.15


@pytest.mark.parametrize(
    "fault",
    [
        "rate-overlimit",
        "Too Many Requests",
        "You hit the RATE LIMIT",
        JSONResponse({}, 429),
        JSONResponse({"statusCode": 500, "exception": {"message": "refused", "data": 429}}, 500),
    ],
    ids=["overlimit", "too many", "rate limit", "status", "data"],
)
async def test_each_rate_limit_signal_starts_a_backoff_that_outlives_the_daemon(chat, fault):
    chat.waha.fail_sends(fault)
    await queue(chat)
    async with chat.tree(RATE_LIMIT_INITIAL_BACKOFF_MS=400, RATE_LIMIT_BACKOFF_JITTER_FACTOR=0) as tree:
        await chat.wait_for("SELECT (pace->'hits')::int = 1 FROM leadline.instances")
        tree.pumps["default"].link.change("connecting")  # so that the drain does not wait to send it
    async with chat.tree():
        await chat.waha.wait_sent(1)
    refused, sent = chat.waha.tries
    assert sent.time - refused.time >= 0.4


async def test_a_users_own_words_in_an_error_are_no_rate_limit(chat):
    chat.waha.fail_sends("no_lid")
    await queue(chat, "too many requests, rate limit, rate-overlimit, error 463")
    async with chat.tree():
        await chat.wait_for(ALL_IN, "failed")
    assert await chat.database.fetchval("SELECT (pace->'hits')::int FROM leadline.instances") == 0


async def test_error_463_is_never_retried_and_alerts_the_admins_once(chat):
    chat.waha.fail_sends("463", "463")
    await queue(chat)
    await queue(chat, to="15555550102@c.us")
    async with chat.tree():
        assert "463" in (await chat.hear(ADMIN)).text
    assert [call.chat for call in chat.waha.tries] == [CHAT, "15555550102@c.us", f"{ADMIN}@c.us"]
    assert await chat.database.fetchval("SELECT min(priority) FROM leadline.outbox") == Priority.CRITICAL


@pytest.mark.parametrize(
    ("fault", "tries"), [("hang_after", 1), ("drop_after", 1), ("hang_before", 2), ("drop_before", 2)]
)
async def test_a_time_out_never_sends_twice(chat, fault, tries):
    chat.waha.auto_ack = False
    chat.waha.fail_sends(fault)
    await queue(chat, "first")
    await queue(chat, "second")
    async with chat.tree(WHATSAPP_TIMEOUT_MS=500):
        await chat.wait_for(ALL_IN, "sent")
    assert ([sent.text for sent in chat.waha.sent], len(chat.waha.tries)) == (["first", "second"], tries + 1)


async def test_a_kill_in_the_middle_of_a_send_neither_repeats_it_nor_forgets_the_window(chat):
    chat.waha.auto_ack = False
    chat.waha.fail_sends("hang_after")
    await queue(chat, "first")
    await queue(chat, "second", to="15555550102@c.us")
    async with chat.daemon(RATE_LIMIT_MESSAGES_PER_MINUTE=1) as daemon:
        await chat.waha.wait_sent(1)
        await daemon.kill()
    async with chat.tree(RATE_LIMIT_MESSAGES_PER_MINUTE=1):
        await chat.wait_for("SELECT state = 'sent' FROM leadline.outbox WHERE text = 'first'")
    assert len(chat.waha.tries) == 1


async def test_accepted_and_delivered_are_told_apart_and_a_late_refusal_is_recorded(chat, logs):
    chat.waha.auto_ack = False
    for _ in range(3):
        await queue(chat)
    async with chat.tree(DEBUG="true"):
        await chat.wait_for(ALL_IN, "sent")
        delivered, refused, _ = chat.waha.sent
        await chat.waha.ack(delivered)
        await chat.waha.ack(refused, -1)
        await chat.wait_for("SELECT true FROM leadline.outbox WHERE state = 'failed'")
    counts = await get_queue_stats(chat.database, "default")
    assert (counts.completed, counts.delivered, counts.failed) == (2, 1, 1)
    verbose = next(
        entry
        for entry in logs
        if (entry["event"], entry.get("queue")) == ("Queue statistics.", "baileys:default")
    )
    assert verbose["level"] == "debug"
    assert {"waiting", "active", "completed", "failed", "delayed"} <= verbose.keys()


async def test_stories_and_channels_are_refused_by_the_pump_too(chat):
    for to in ("status@broadcast", "120363000000000001@newsletter"):
        await queue(chat, to=to)
    async with chat.tree():
        await chat.wait_for(ALL_IN, "failed")
    assert not chat.waha.tries


async def test_replies_merge_while_unsent_and_are_bounded_per_chat(chat):
    assert [bool(await queue(chat, "busy", mergeable=True)) for _ in range(3)] == [True, False, False]
    queued = [await queue(chat, str(number), mergeable=True) for number in range(2 * MAX_WAITING_REPLIES)]
    assert sum(map(bool, queued)) == MAX_WAITING_REPLIES - 1


async def test_old_sent_rows_and_their_files_are_pruned_and_waiting_ones_are_not(chat):
    for text in ("old", "recent", "waiting"):
        await queue(chat, text, file_id=await store_file(chat.database, Document(text, "text/plain", b"x")))
    await chat.database.execute(
        "UPDATE leadline.outbox SET state = 'sent' WHERE text <> 'waiting';"
        "UPDATE leadline.outbox SET due_at = now() - interval '8 days' WHERE text <> 'recent'"
    )
    await prune(chat.database)
    assert await chat.database.fetchval("SELECT array_agg(name ORDER BY id) FROM leadline.files") == [
        "recent",
        "waiting",
    ]


async def test_send_waits_for_its_message_and_status_counts_it(chat):
    (chat.folder / "list.xlsx").write_bytes(b"content")
    async with chat.tree():
        sent = await chat.command("send", "+1 555 555 0101", "Your list", "--file", "list.xlsx")
        chat.waha.fail_sends("no_lid")
        refused = await chat.command("send", CHAT, "hello")
        status = await chat.command("status", "--json")
    assert (sent.returncode, sent.stdout) == (0, "Sent.\n")
    assert (chat.waha.sent[0].file_name, chat.waha.sent[0].file_bytes) == ("list.xlsx", b"content")
    assert (refused.returncode, refused.stderr[:9]) == (1, "Not sent:")
    (instance,) = json.loads(status.stdout)["instances"]
    assert instance["link"] == "working"
    assert instance["queue"] == {
        "waiting": 0,
        "active": 0,
        "completed": 1,
        "failed": 1,
        "delayed": 0,
        "delivered": 1,
    }


async def test_a_time_out_leaves_it_queued_or_with_fallback_off_withdraws_it(chat):
    waited = await chat.command("send", PERSON, "stays", RATE_LIMIT_QUEUE_TIMEOUT_MS=100)
    strict = await chat.command(
        "send", PERSON, "goes", RATE_LIMIT_QUEUE_TIMEOUT_MS=100, RATE_LIMIT_FALLBACK_ENABLED="false"
    )
    assert (waited.returncode, strict.returncode) == (0, 75)
    async with chat.tree():
        await chat.waha.wait_sent(1)
    assert [sent.text for sent in chat.waha.sent] == ["stays"]


async def test_with_the_database_away_send_goes_through_memory_unless_fallback_is_off(chat, postgres):
    name = await chat.database.fetchval("SELECT current_database()")
    long_path = chat.folder / ("long" * 30)
    async with chat.tree(STATE_DIRECTORY=long_path):
        await chat.ask(ADMIN, "hello")
        postgres.psql(
            f"ALTER DATABASE {name} ALLOW_CONNECTIONS false;"
            f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '{name}'"
        )
        away = {"DATABASE_URL": f"postgresql:///leadline?host={chat.folder}", "STATE_DIRECTORY": long_path}
        strict = await chat.command("send", PERSON, "strict", **away, RATE_LIMIT_FALLBACK_ENABLED="false")
        lenient = await chat.command("send", PERSON, "lenient", **away)
        postgres.psql(f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")
    assert (strict.returncode, lenient.returncode) == (69, 0)
    assert [sent.text for sent in chat.waha.sent_to(PERSON)] == ["lenient"]


@pytest.mark.parametrize(
    ("name", "media_type"),
    [("a.CSV", "text/csv"), ("data:,a.csv", "text/csv"), ("a.csv.gz", "application/octet-stream")],
)
def test_a_file_is_sent_as_what_it_is(name, media_type):
    assert send._media_type(Path(name)) == media_type


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["status@broadcast", "hi"], "not a phone number"),
        ([PERSON, "hi", "--file", "missing.xlsx"], "No such file"),
        ([PERSON, "hi", "--instance", "other"], "There are: default"),
    ],
)
async def test_send_names_what_is_wrong_and_queues_nothing(chat, words, cause):
    done = await chat.command("send", *words)
    assert (done.returncode, cause in done.stderr) == (65, True)
    assert not await chat.database.fetch("SELECT FROM leadline.outbox")
