"""The documented settings, pace, priorities and backoff of the send pump, on a mock clock."""

import random
from itertools import pairwise

import pytest
import trio

from config.load import load_settings
from config.settings import RateLimits
from nursery_tasks.send_pump.memory_outbox import MAX_MESSAGES, OutboxFull
from nursery_tasks.send_pump.pacing import Pace, Priority, backoff_of
from nursery_tasks.whatsapp.gateway import Ack, Fault, LinkState
from tests.fakes.harness import settings_of
from tests.fakes.pump_rig import IN_DOUBT_FOR, WENT_OUT_UNANSWERED, Rig, busiest_minute

PRODUCTION = {
    "ENABLED": "true",
    "MESSAGES_PER_MINUTE": 40,
    "MESSAGE_DELAY_MS": 1500,
    "PRESENCE_PER_MINUTE": 60,
    "METADATA_PER_MINUTE": 30,
    "MAX_RETRIES": 5,
    "INITIAL_BACKOFF_MS": 5000,
    "MAX_BACKOFF_MS": 300000,
    "BACKOFF_MULTIPLIER": 2,
    "FALLBACK_ENABLED": "true",
    "QUEUE_TIMEOUT_MS": 30000,
    "JITTER_FACTOR": 0.5,
    "BACKOFF_JITTER_FACTOR": 0.25,
}


def gaps(times):
    return [later - earlier for earlier, later in pairwise(times)]


def test_the_production_block_loads_as_written_and_is_the_default():
    assert (
        settings_of(**{f"RATE_LIMIT_{name}": value for name, value in PRODUCTION.items()}).rate_limits
        == RateLimits()
    )


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("RATE_LIMIT_REDIS_URI", "redis://r"),
        ("CACHE_REDIS_URI", "redis://r"),
        ("RATE_LIMIT_ENABLED", "false"),
    ],
)
def test_redis_settings_and_switching_the_limiter_off_are_warned_about(name, value):
    (warning,) = load_settings({name: value}, None, searching=False).warnings
    assert warning.startswith(name)


async def test_switched_off_nothing_is_paced(autojump_clock):
    rig = Rig(enabled=False)
    for _ in range(100):
        rig.queue()
    await rig.run(0.001)
    assert len(rig.times) == 100


@pytest.mark.parametrize(("delay", "jitter", "low", "high"), [(1.5, 0.5, 0.75, 2.25), (2.5, 0.2, 2, 3)])
async def test_the_jittered_delay_lies_between_sends(autojump_clock, delay, jitter, low, high):
    rig = Rig(message_delay=delay, jitter_factor=jitter, messages_per_minute=6000)
    for _ in range(200):
        rig.queue()
    await rig.run(1000)
    spread = gaps(rig.times)
    assert low <= min(spread) < low + 0.1
    assert high - 0.1 < max(spread) <= high


async def test_the_window_slides_so_no_boundary_lets_a_double_burst_through(autojump_clock):
    rig = Rig(message_delay=0)
    async with rig.pump():
        await trio.sleep(59)
        for chat in range(100):
            rig.queue(chat)
        await trio.sleep(200)
    assert (len(rig.times), busiest_minute(rig.times)) == (100, 40)


async def test_each_kind_has_its_own_window_and_a_full_one_blocks_no_other(autojump_clock):
    rig = Rig(message_delay=0)
    for chat in range(50):
        rig.queue(chat)
    async with rig.pump() as pump, trio.open_nursery() as nursery:
        for chat in map(str, range(100, 200)):
            pump.show_typing(chat)
            nursery.start_soon(pump.group_name, chat)
        await trio.sleep(1)
        kinds = [kind for _, kind, _ in rig.gateway.transient_calls]
        assert (len(rig.times), kinds.count("presence"), kinds.count("metadata")) == (40, 60, 30)
        nursery.cancel_scope.cancel()


def test_backoff_doubles_within_its_jitter_and_is_capped_after_it():
    backoff, rng = backoff_of(RateLimits()), random.Random(0)
    ranges = {1: (3.75, 6.25), 2: (7.5, 12.5), 3: (15, 25), 4: (30, 50), 5: (60, 100), 6: (120, 200)}
    for hit, (low, high) in (ranges | {7: (225, 300), 10**6: (225, 300)}).items():
        delays = [backoff.delay(hit, rng) for _ in range(500)]
        assert low <= min(delays) < low * 1.02
        assert high * 0.98 < max(delays) <= high


def test_backoff_resets_on_a_success_five_minutes_after_the_last_hit():
    pace = (
        Pace()
        .after_throttling(0, RateLimits(), random.Random())
        .after_throttling(10, RateLimits(), random.Random())
    )
    assert (pace.after_success(309).hits, pace.after_success(310).hits) == (2, 0)


async def test_throttling_pauses_every_chat_and_kind_and_the_message_still_goes_once(autojump_clock):
    rig = Rig(backoff_jitter_factor=0)
    rig.gateway.faults += [Fault.THROTTLED] * 3
    rig.queue("a", "first")
    rig.queue("a", "second")
    async with rig.pump() as pump:
        await trio.sleep(1)
        await pump.group_name("group")
        await trio.sleep(100)
    assert gaps(rig.times)[:3] == pytest.approx([5, 10, 20])
    assert rig.gateway.transient_calls[0][0] >= rig.times[-2]
    assert rig.texts == ["first", "second"]


async def test_the_window_and_the_backoff_survive_a_crash_loop(autojump_clock):
    rig = Rig(message_delay=0, backoff_jitter_factor=0)
    rig.gateway.faults += [Fault.THROTTLED] * 2
    for chat in range(100):
        rig.queue(chat)
    for _ in range(300):
        await rig.run(0.5)
    assert gaps(rig.times)[:2] == pytest.approx([5, 10])
    assert (len(rig.texts), busiest_minute(rig.times)) == (100, 40)


@pytest.mark.parametrize(
    ("fault", "tries"),
    [(Fault.RETRY, 6), (Fault.THROTTLED, 6), (Fault.UNKNOWN, 6), (Fault.PERMANENT, 1), (Fault.RESTRICTED, 1)],
)
async def test_one_try_plus_five_and_none_for_what_can_never_work(autojump_clock, fault, tries):
    rig = Rig()
    rig.gateway.next_fault = lambda: fault
    message = rig.queue()
    await rig.run(5000)
    assert (len(rig.times), rig.state(message)) == (tries, "failed")
    assert {tried.id for _, tried in rig.gateway.tries} == {message}


async def test_a_gateway_that_is_down_uses_up_no_tries(autojump_clock):
    rig = Rig()
    rig.gateway.faults += [Fault.OFFLINE] * 20
    message = rig.queue()
    await rig.run(5000)
    assert rig.state(message) == "sent"


async def test_the_order_is_priority_then_arrival_across_all_five_levels(autojump_clock):
    assert {level.name: level for level in Priority} == {
        "CRITICAL": 1,
        "REPLY": 2,
        "OUTGOING": 3,
        "PRESENCE": 4,
        "METADATA": 5,
    }
    rig = Rig(message_delay=0)
    rig.gateway.latency = lambda: 0.1
    rig.link.change(LinkState.CONNECTING)
    async with rig.pump() as pump, trio.open_nursery() as nursery:
        nursery.start_soon(pump.group_name, "group")
        await trio.sleep(0.1)
        pump.show_typing("typed to")
        for chat, priority in enumerate(
            [Priority.OUTGOING, Priority.REPLY, Priority.REPLY, Priority.CRITICAL]
        ):
            await trio.sleep(0.1)
            rig.queue(chat, str(chat), priority)
        rig.link.change(LinkState.WORKING)
    assert rig.texts == ["3", "1", "2", "0"]
    assert [(at > rig.times[-1], kind) for at, kind, _ in rig.gateway.transient_calls] == [
        (True, "presence"),
        (True, "metadata"),
    ]


async def test_a_chat_keeps_its_order_through_retries_and_priorities_while_others_pass(autojump_clock):
    rig = Rig()
    rig.gateway.faults.append(Fault.RETRY)
    rig.queue("a", "a file", Priority.OUTGOING)
    rig.queue("a", "a reply", Priority.REPLY)
    rig.queue("b", "b", Priority.OUTGOING)
    await rig.run(60)
    assert rig.texts == ["b", "a file", "a reply"]


@pytest.mark.parametrize("delay", [0, 1.5])
async def test_one_noisy_chat_cannot_use_up_the_budget_of_the_others(autojump_clock, delay):
    rig = Rig(message_delay=delay)
    for _ in range(150):
        rig.queue("noisy")
    async with rig.pump():
        for chat in range(5):
            await trio.sleep(30)
            quiet = rig.queue(chat, priority=Priority.OUTGOING)
            await trio.sleep(2.3)
            assert rig.state(quiet) == "sent"


async def test_a_stream_of_replies_does_not_starve_a_file(autojump_clock):
    rig = Rig()
    async with rig.pump():
        for chat in range(120):
            rig.queue(chat)
            if chat == 5:
                file = rig.queue("waiting for a file", priority=Priority.OUTGOING)
            await trio.sleep(1)
    assert rig.state(file) == "sent"


async def test_look_ups_for_one_group_are_merged_cached_and_asked_again_when_old(autojump_clock):
    rig, answers = Rig(), []
    rig.gateway.latency = lambda: 1

    async def ask():
        answers.append(await pump.group_name("group"))

    async with rig.pump() as pump:
        async with trio.open_nursery() as nursery:
            for _ in range(10):
                nursery.start_soon(ask)
        await ask()
        assert (answers, len(rig.gateway.transient_calls)) == (["name of group"] * 11, 1)
        await trio.sleep(7200)
        await ask()
    assert len(rig.gateway.transient_calls) == 2


async def test_typing_is_never_shown_late_or_after_its_message(autojump_clock):
    rig = Rig()
    rig.link.change(LinkState.CONNECTING)
    async with rig.pump() as pump:
        pump.show_typing("stale")
        await trio.sleep(30)
        pump.show_typing("answered")
        rig.queue("answered")
        rig.link.change(LinkState.WORKING)
        await trio.sleep(30)
    assert (len(rig.times), rig.gateway.transient_calls) == (1, [])


async def test_the_pump_waits_while_the_link_is_down_and_old_messages_expire(autojump_clock):
    rig = Rig()
    async with rig.pump():
        rig.link.change(LinkState.UNPAIRED)
        old, fresh = rig.queue(life=100), rig.queue(life=10_000)
        await trio.sleep(1000)
        assert not rig.times
        rig.link.change(LinkState.WORKING)
        await trio.sleep(1)
    assert (rig.state(old), rig.state(fresh)) == ("expired", "sent")


@pytest.mark.parametrize(
    ("fault", "has_history", "state", "tries"),
    [
        (WENT_OUT_UNANSWERED, True, "sent", 1),
        (WENT_OUT_UNANSWERED, False, "unknown", 1),
        (Fault.UNKNOWN, True, "sent", 2),
        (Fault.UNKNOWN, False, "unknown", 1),
    ],
)
async def test_an_unknown_outcome_is_resent_only_when_the_history_shows_that_it_failed(
    autojump_clock, fault, has_history, state, tries
):
    rig = Rig()
    rig.gateway.faults.append(fault)
    rig.gateway.has_history = has_history
    message = rig.queue()
    await rig.run(1000)
    assert (rig.state(message), len(rig.times)) == (state, tries)
    assert all(gap >= IN_DOUBT_FOR - 1e-6 for gap in gaps(rig.times))


async def test_an_ack_settles_an_unknown_outcome(autojump_clock):
    rig = Rig()
    rig.gateway.faults.append(WENT_OUT_UNANSWERED)
    rig.gateway.has_history = False
    message = rig.queue()
    async with rig.pump() as pump:
        await trio.sleep(20)
        await pump.acknowledge(Ack(message, delivered=True))
    assert rig.state(message) == "sent"


async def test_with_the_store_away_the_fallback_is_paced_bounded_and_keeps_order(autojump_clock):
    rig = Rig()
    async with rig.pump() as pump:
        rig.queue("a", "sent")
        rig.queue("a", "stored")
        await trio.sleep(0.1)
        rig.store.away = True
        pump.send_from_memory(rig.message("a", "behind the stored one"), Priority.CRITICAL)
        for chat in range(MAX_MESSAGES - 1):
            pump.send_from_memory(rig.message(chat), Priority.OUTGOING)
        with pytest.raises(OutboxFull):
            pump.send_from_memory(rig.message(), Priority.OUTGOING)
        await trio.sleep(1000)
        assert len(rig.times) == MAX_MESSAGES
        rig.store.away = False
        await trio.sleep(10)
    assert list(filter(None, rig.texts)) == ["sent", "stored", "behind the stored one"]
    assert min(gaps(rig.times)) >= 0.75
    assert busiest_minute(rig.times) <= 40
