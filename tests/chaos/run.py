"""One experiment: the load without faults, the same load with them, and the record of each."""

import math
import tempfile
from pathlib import Path

import trio
from attrs import evolve

from nursery_tasks.database.pool import patiently
from tests.chaos.checker import Client, Message, Order, Query, Record
from tests.chaos.faults import FAULTS, WITHOUT_DISKS
from tests.chaos.integrations import Integrations
from tests.chaos.load import Load
from tests.chaos.schedule import make_schedule
from tests.chaos.timing import HURRIED
from tests.chaos.unfenced import copy_without_fencing
from tests.chaos.world import open_world, processes_in
from tests.fakes.harness import rows_of, settings_of

ROOT = Path(__file__).parents[2]
_CALL_SECONDS = 0.4
_QUIET_GAPS = 5  # The load outlasts the last fault: it takes work to notice a silent provider.
# With twice the unstretched load's length: messages and retries go on long after the last fault.
_SETTLE_SECONDS = 300
_CHAT_TAKEN = ("This daemon holds a lease.", "chat")
_CALM = evolve(HURRIED, settings={"RETRY_DELAY_MS": 20, "RATE_LIMIT_ENABLED": "false"})
_SETTLED = """
SELECT NOT EXISTS (SELECT FROM client_queries
                   WHERE status <> 'auto_completed' AND leadline_due_at IS DISTINCT FROM 'infinity')
   AND NOT EXISTS (SELECT FROM leadline.outbox WHERE state IN ('waiting', 'sending', 'unsure'))
   AND NOT EXISTS (SELECT FROM leadline.empty_answers, leadline.provider WHERE at <@ silence)
   AND NOT EXISTS (SELECT FROM leadline.orders WHERE finished_at IS NULL)
   AND NOT EXISTS (SELECT FROM leadline.webhook_events)
   AND (SELECT count(*) >= $1 FROM leadline.orders
        WHERE origin = 'chat' AND request ? 'trades' AND (NOT charged OR delivered_at IS NOT NULL AND EXISTS (
            SELECT FROM leadline.outbox WHERE file_id = orders.file_id AND state = 'sent'
        )))
"""
_QUERIES = """
SELECT id, status, api_status, coalesce(leadline_due_at = 'infinity', false), length, leadline_kept,
       (SELECT count(*) FROM client_query_results WHERE client_query_id = client_queries.id)
FROM client_queries
"""
# Without the query's id: a business that several queries find goes to whichever ends first.
_RESULTS = (
    "SELECT (to_jsonb(r) - '{id,client_query_id,created_at}'::text[])::text FROM client_query_results r"
)
_ORDERS = "SELECT chat, finished_at IS NOT NULL, charged FROM leadline.orders WHERE origin = 'chat'"
_ENDINGS = """
SELECT client_tag, CASE state WHEN 'failed' THEN 'order.failed' ELSE 'order.finished' END, id
FROM leadline.orders WHERE finished_at IS NOT NULL
"""
_CLIENTS = """
SELECT client_tag,
       ARRAY(SELECT fields->>'name' FROM leadline.book WHERE book.client_tag = details.client_tag),
       (SELECT count(*) FROM client_query_results WHERE client_tag = details.client_tag),
       balances.leads,
       (SELECT coalesce(jsonb_agg(jsonb_build_array(kind, leads)), '[]') FROM leadline.entries
        WHERE balance_id = balances.id)
FROM client_details AS details LEFT JOIN leadline.balances USING (client_tag)
"""


async def experiment(faults, seed, timing, *, fencing=True, logs=None, small_disks=False):
    """The records of the run with faults and of the one without. *logs* is a folder for the daemons' logs.

    *small_disks* mounts them, and so is only for a process with a mount namespace of its own.
    """
    schedule = make_schedule(FAULTS if small_disks else WITHOUT_DISKS, faults, seed, timing)
    load = Load(HURRIED.seconds(faults + _QUIET_GAPS))
    with tempfile.TemporaryDirectory(prefix="leadline-chaos-") as name:
        folder = Path(name)
        await trio.Path(folder).chmod(0o711)  # Under root, Postgres runs as another user.
        source = ROOT if fencing else copy_without_fencing(ROOT, folder / "source")
        records = {}

        async def record(name, source, schedule, timing):
            records[name] = await _record(folder / name, source, load, schedule, timing, logs)

        async with trio.open_nursery() as nursery:
            nursery.start_soon(record, "calm", ROOT, [], _CALM)
            nursery.start_soon(record, "chaos", source, schedule, timing)
        return records["chaos"], records["calm"]


async def _record(folder, source, load, schedule, timing, logs):
    """With no schedule, one daemon takes the load as fast as it can."""
    folder.mkdir()
    folder.chmod(0o711)
    daemons, call_seconds = (2, _CALL_SECONDS * timing.stretch) if schedule else (1, 0)
    small_disks = any(fault.kind not in WITHOUT_DISKS for fault in schedule)
    pace = settings_of(**timing.settings).rate_limits
    allowed = (timing.stretch + 2) * load.seconds + _SETTLE_SECONDS
    async with open_world(folder, source, daemons, call_seconds, timing, small_disks=small_disks) as world:
        programs = Integrations(world, load.seconds)
        try:
            with trio.move_on_after(allowed) as bound:
                await _play(world, load, programs, schedule)
            # Cut short, a fault may have left Postgres down.
            if bound.cancelled_caught:
                await world.server.stop()
                await world.server.start()
            async with trio.open_nursery() as nursery:
                for machine in world.machines:
                    nursery.start_soon(machine.retire)
        finally:
            if logs:
                _write_logs(world, logs, folder.name)
        seen = await _read_tables(world.stage.database, load) | _read_witnesses(world)
        seen["schedules"] = await programs.read_schedules()
    return Record(
        **seen,
        customers=load.customers,
        people=load.people,
        answers=programs.answers,
        kept=programs.kept,
        endpoints=programs.endpoints,
        per_minute=pace.messages_per_minute if schedule else math.inf,
        gap=pace.message_delay * (1 - pace.jitter_factor) if schedule else 0,
        processes_left=processes_in(folder),
        unfinished=f"still busy after {allowed:.0f} s" if bound.cancelled_caught else None,
    )


async def _play(world, load, programs, schedule):
    seconds = load.seconds * world.stretch if schedule else 0
    await load.add_clients(world.stage)
    await programs.prepare(seconds, sorted({person.client for person in load.people.values()}))
    began = trio.current_time()
    async with trio.open_nursery() as nursery:
        nursery.start_soon(load.play, world.stage, seconds)
        nursery.start_soon(programs.play, seconds)
        for fault in schedule:
            await trio.sleep_until(began + fault.at)
            nursery.start_soon(FAULTS[fault.kind], world, fault)
    while not await patiently(world.stage.database.fetchval, _SETTLED, len(load.customers)):  # noqa: ASYNC110
        await trio.sleep(0.2)
    await programs.fetch_lists()


async def _read_tables(database, load):
    async def rows(sql):
        return await patiently(database.fetch, sql)

    return {
        "queries": {id: Query(*rest) for id, *rest in await rows(_QUERIES)},
        "results": [tuple(row) for row in await rows(_RESULTS)],
        "handed_on": [url for (url,) in await rows("SELECT url FROM email_scraper_node")],
        "orders": [Order(*row) for row in await rows(_ORDERS)],
        "endings": [tuple(row) for row in await rows(_ENDINGS)],
        "clients": {
            tag: Client(book, stored, load.credit.get(tag), balance, entries)
            for tag, book, stored, balance, entries in await rows(_CLIENTS)
        },
    }


def _read_witnesses(world):
    entries = [entry for machine in world.machines for life in machine.lives for entry in life.entries]
    return {
        "messages": [_message(sent) for sent in world.stage.waha.sent],
        "posts": world.hooks.posts,
        "calls": len(world.stage.provider.calls),
        "spoiled_calls": world.stage.provider.spoiled,
        "repeated_calls": world.stage.provider.repeats,
        "exits": [exit for machine in world.machines for exit in machine.exits],
        "crashes": [
            # A bare traceback comes as one entry for each line.
            f"{entry['event']} {str(entry.get('exception') or entries[at + 1 : at + 9])[-600:]}"
            for at, entry in enumerate(entries)
            if "exception" in entry or entry["event"].startswith("Traceback")
        ],
        "fenced_off": sum("is no longer ours" in entry["event"] for entry in entries),
        "takeovers": [(entry["event"], entry.get("lease")) for entry in entries].count(_CHAT_TAKEN) - 1,
    }


def _message(sent):
    rows = tuple(tuple(row.values()) for row in rows_of(sent.file_bytes)) if sent.file_bytes else None
    return Message(sent.chat, sent.time, sent.text, rows)


def _write_logs(world, logs, name):
    logs.mkdir(parents=True, exist_ok=True)
    for number, machine in enumerate(world.machines):
        lines = (f"{line}\n" for life in machine.lives for line in life.lines)
        (logs / f"{name}-{number}.log").write_text("".join(lines))
