"""Each kind of fault: it strikes, lasts a while, and is undone. Faults on different parts overlap."""

import math
import signal
from contextlib import asynccontextmanager, contextmanager, suppress
from functools import partial

import psutil
import trio

from nursery_tasks.database.pool import patiently
from tests.chaos.checker import MAX_ROBOT_REPLIES, ROBOTS
from tests.chaos.disks import filled
from tests.fakes import provider
from tests.fakes.harness import eventually

_GARBAGE = (
    provider.html_page(),
    provider.failed(),
    provider.status(200, b"\xff\x00\xfe"),
    provider.status(200, '{"status":"ok","data":[{"name":"cut sh'),
    provider.status(200, {"status": "ok", "data": "nothing"}),
)
_AIM_SECONDS = 5
_MEETING_SECONDS = 20
_SILENCE_SECONDS = 10
_GROUP = "120363000000000001@g.us"
# An order that cannot be read. It has an account of its own, so that every customer still has one order.
_POISON = """
WITH account AS (INSERT INTO leadline.accounts (name) VALUES ('poisoned') RETURNING id)
INSERT INTO leadline.orders (account_id, origin, instance, chat, language, request, runner)
SELECT id, 'chat', 'default', (15555560000 + id) || '@c.us', 'en', '{"areas": 5}', 'any' FROM account
RETURNING pg_notify('leadline', 'orders')
"""
_CLAIMS = "SELECT array_agg(leadline_claim) FROM client_queries WHERE status = 'auto_processing'"
# Rescued rows wait behind the whole backlog, so they are queued again, as an operator might do.
_HURRY_TAKEOVER = """
WITH hurried AS (
    UPDATE client_queries SET status = 'auto_queued'
    WHERE leadline_claim = ANY ($1::uuid[]) AND status = 'auto_error'
)
SELECT true FROM client_queries WHERE leadline_claim = ANY ($1)
"""
_CUT_CONNECTIONS = """
SELECT pg_terminate_backend(pid) FROM pg_stat_activity
WHERE datname = current_database() AND backend_type = 'client backend' AND pid <> pg_backend_pid()
"""


@asynccontextmanager
async def _victim(world, fault):
    drawn, other = world.machines[fault.daemon], world.machines[1 - fault.daemon]
    machine = other if drawn.busy.locked() and not other.busy.locked() else drawn
    async with machine.busy:
        await machine.wait_ready()
        # A daemon with nothing in hand has nothing to lose.
        calls = world.stage.provider
        with suppress(AssertionError):
            await calls.wait_until(lambda: calls.in_flight >= 4, seconds=_AIM_SECONDS)
        yield machine


@contextmanager
def _frozen(parent):
    """*parent* stops first, so that it forks no child that we would miss."""
    processes = [parent]
    try:
        parent.suspend()
        processes += parent.children()
        _signal_all(processes, signal.SIGSTOP)
        yield
    finally:
        _signal_all(processes, signal.SIGCONT)


def _signal_all(processes, number):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(number)


async def _wait_for_more(count):
    """Work comes in bursts between the other faults, and a fault that meets none proves nothing."""
    before = count()
    with trio.move_on_after(_MEETING_SECONDS):
        while count() == before:  # noqa: ASYNC110
            await trio.sleep(0.25)


async def _spoil(world, fault, *responses):
    """From a few calls to more than it takes to pause the provider."""
    await world.stage.provider.spoil(responses, (0.3 + 1.5 * fault.strength) * world.stretch)


async def sigkill(world, fault):
    async with _victim(world, fault) as machine:
        await machine.end(signal.SIGKILL)


async def sigterm(world, fault):
    async with _victim(world, fault) as machine:
        await machine.end(signal.SIGTERM)


async def _wait_taken_over(world, fault):
    """Until the other daemon has the victim's queries, so that its late writes meet the fence."""
    ask = partial(patiently, world.stage.database.fetchval)
    with trio.move_on_after(1.5 * world.lease + 9):
        claims = await ask(_CLAIMS)
        await trio.sleep(world.lease + 1 + 2 * fault.strength)
        while await ask(_HURRY_TAKEOVER, claims):  # noqa: ASYNC110
            await trio.sleep(0.2)


async def sigstop_past_the_lease(world, fault):
    async with _victim(world, fault) as machine:
        with _frozen(psutil.Process(machine.daemon.process.pid)):
            await _wait_taken_over(world, fault)


async def partition_from_postgres(world, fault):
    """It still reaches the gateway, the provider and the receiver, and still takes requests."""
    async with _victim(world, fault) as machine:
        with machine.link.silent():
            await _wait_taken_over(world, fault)
            if fault.strength < 0.5:
                machine.link.cut()


async def daemons_disk_full(world, fault):
    def files_held_up():
        lives = (life for machine in world.machines for life in machine.lives)
        return sum(entry.get("subject") == "disk" for life in lives for entry in life.entries)

    async with filled(world.daemons_disk):
        await _wait_for_more(files_held_up)
        await trio.sleep(4 * fault.strength)


async def postgres_disk_full(world, fault):
    """Postgres refuses what needs a new page. If that is its write-ahead log, it goes down."""
    async with world.server.busy:
        async with filled(world.server.folder):
            await trio.sleep(1 + 3 * fault.strength)
        with trio.move_on_after(2) as down:
            await trio.sleep(0.5)
            await patiently(world.stage.database.fetchval, "SELECT 1")
        if down.cancelled_caught:
            await world.server.stop()
            await world.server.start()


async def postgres_restart(world, fault):
    async with world.server.busy:
        await world.server.stop()
        await trio.sleep(fault.strength)
        await world.server.start()


async def postgres_crash(world, fault):
    """An immediate shutdown: no checkpoint, and recovery from the write-ahead log."""
    async with world.server.busy:
        world.server.postmaster.send_signal(signal.SIGQUIT)
        await world.server.stop()
        await world.server.start()


async def postgres_freeze(world, fault):
    async with world.server.busy:
        with _frozen(world.server.postmaster):
            await trio.sleep(world.lease * (0.25 + 1.25 * fault.strength))


async def postgres_sockets_dropped(world, fault):
    await patiently(world.stage.database.execute, _CUT_CONNECTIONS)


async def gateway_socket_dropped(world, fault):
    await world.stage.waha.drop_sockets()


async def gateway_send_dropped(world, fault):
    world.stage.waha.fail_sends("drop_before" if fault.strength < 0.5 else "drop_after")


async def provider_sockets_dropped(world, fault):
    await _spoil(world, fault, provider.drop())


async def provider_429(world, fault):
    await _spoil(world, fault, provider.status(429, retry_after=1))


async def provider_500(world, fault):
    await _spoil(world, fault, provider.status(500))


async def provider_hang(world, fault):
    await _spoil(world, fault, provider.hang(), provider.slow_drip(0.2))


async def provider_garbage(world, fault):
    await _spoil(world, fault, *_GARBAGE)


async def provider_outage(world, fault):
    """Far longer than a query's retries."""
    await world.stage.provider.spoil([provider.status(503)], (3 + 3 * fault.strength) * world.stretch)


async def provider_silence(world, fault):
    """Empty answers to everything, until a daemon has noticed. A shorter spell is beyond the guarantees."""
    ask = partial(patiently, world.stage.database.fetchval)
    await eventually(partial(ask, "SELECT canary IS NOT NULL FROM leadline.provider"), seconds=math.inf)
    with world.stage.provider.spoiling([provider.empty()]):
        await eventually(partial(ask, "SELECT upper_inf(silence) FROM leadline.provider"), seconds=math.inf)
        await trio.sleep(fault.strength)


async def _fail_hooks(world, fault, how):
    with world.hooks.failing(how):
        await trio.sleep((0.5 + 2 * fault.strength) * world.stretch)


async def receiver_500(world, fault):
    await _fail_hooks(world, fault, "500")


async def receiver_hang(world, fault):
    await _fail_hooks(world, fault, "hang")


async def receiver_drop(world, fault):
    await _fail_hooks(world, fault, "drop")


async def poisoned_row(world, fault):
    await patiently(world.stage.database.execute, _POISON)


async def receipts_lost(world, fault):
    world.stage.waha.auto_ack = False
    await trio.sleep(1 + 3 * fault.strength)
    world.stage.waha.auto_ack = True


async def crowd_of_strangers(world, fault):
    """In a group, since answers to so many would use up the send pace."""
    for number in range(50 + round(200 * fault.strength)):
        await world.stage.waha.say(f"1555557{number:04}", "hi", group=_GROUP)


async def auto_responder(world, fault):
    """Answers each message with the same away text, until the bot stays silent."""
    waha, chat = world.stage.waha, f"{ROBOTS}{round(fault.at * 10):04}@c.us"
    for heard in range(1, 2 * MAX_ROBOT_REPLIES):
        await waha.say(chat, "Thank you for your message. We will get back to you shortly.")
        with trio.move_on_after(_SILENCE_SECONDS) as silence:
            await eventually(lambda heard=heard: len(waha.sent_to(chat)) >= heard, seconds=math.inf)
        if silence.cancelled_caught:
            return


FAULTS = {
    strike.__name__: strike
    for strike in (
        sigkill,
        sigterm,
        sigstop_past_the_lease,
        partition_from_postgres,
        daemons_disk_full,
        postgres_disk_full,
        postgres_restart,
        postgres_crash,
        postgres_freeze,
        postgres_sockets_dropped,
        gateway_socket_dropped,
        gateway_send_dropped,
        provider_sockets_dropped,
        provider_429,
        provider_500,
        provider_hang,
        provider_garbage,
        provider_outage,
        provider_silence,
        receiver_500,
        receiver_hang,
        receiver_drop,
        poisoned_row,
        receipts_lost,
        crowd_of_strangers,
        auto_responder,
    )
}
WITHOUT_DISKS = [kind for kind in FAULTS if not kind.endswith("disk_full")]
