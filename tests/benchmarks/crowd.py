"""A crowd orders at once. Each person must get their own file, in their turn."""

import re
from collections import defaultdict
from itertools import accumulate, islice

import trio

from nursery_tasks.places.gazetteer import locate
from nursery_tasks.runtime.nurseries import open_helpers
from tests.benchmarks.bench import CannotMeasure, cpu_seconds
from tests.benchmarks.bot import phone, running_bot
from tests.benchmarks.figures import measures
from tests.fakes.harness import BUSY, rows_of
from tests.fakes.provider import business
from tests.fakes.waha import person

_DEFAULT_LIMIT = 3
_LEADS = 5
_STALL_SECONDS = 30
_PLACED = "SELECT count(*) FROM leadline.orders WHERE state <> 'accepted'"
_FINISHED = "SELECT count(finished_at) FROM leadline.orders"
_UNSENT = "SELECT count(*) FROM leadline.outbox WHERE state IN ('waiting', 'sending', 'unsure')"
_ORDERS = "SELECT chat, started_at, finished_at FROM leadline.orders ORDER BY started_at"


async def run(bench):
    size = 20 if bench.quick else 1000
    # A postcode each, so that a file shows whose it is.
    postcodes = {person(phone(number)): code for number, code in enumerate(islice(_postcodes(), size))}
    async with running_bot(bench, answer=_answer, RATE_LIMIT_ENABLED="false") as bot:
        stage, database, rss = bot.stage, bot.stage.database, []
        async with open_helpers() as helpers:
            helpers.start_soon(_sample_rss, bot.process, rss)
            # No order ends until all are in, so the line reaches its full length.
            hold = stage.provider.hold()
            began, cpu_before = trio.current_time(), cpu_seconds(bot.process)
            for chat, code in postcodes.items():
                await stage.waha.say(chat, f"dentists in {code}")
                await stage.waha.say(chat, "START")
            placed = await _wait_count(database, _PLACED, size) - began
            hold.release()
            finished = await _wait_count(database, _FINISHED, size) - began
            delivered = await _wait_count(database, _UNSENT, 0) - began
            cpu = cpu_seconds(bot.process) - cpu_before
        orders = await database.fetch(_ORDERS)
    _check_messages(stage.waha.sent, postcodes)
    if [order["chat"] for order in orders] != list(postcodes):
        raise CannotMeasure("The orders did not start in order of arrival.")
    if (at_once := max(_most_at_once(orders), stage.provider.peak)) > _DEFAULT_LIMIT:
        raise CannotMeasure(f"{at_once} orders ran at once; the limit is {_DEFAULT_LIMIT}.")
    figures = {
        "People": size,
        "Every order running or in line, s": f"{placed:.1f}",
        "Every order finished, s": f"{finished:.1f}",
        "Every file sent, s": f"{delivered:.1f}",
        "Orders a second, first message to last file": f"{size / delivered:.1f}",
        "Most orders at once": at_once,
        "Messages sent": len(stage.waha.sent),
        "Daemon CPU, ms an order": f"{1000 * cpu / size:.0f}",
        "Peak RSS, without Postgres": f"{max(rss) / 1e6:.0f} MB",
    }
    return [measures(figures)]


def _postcodes():
    codes = map(str, range(10001, 99999))
    return (code for code in codes if locate(code, "US")[0].latitude is not None)


def _names(postcode):
    return [f"Dentist {number} of {postcode}" for number in range(_LEADS)]


def _answer(params):
    postcode = re.search(r"\d{5}", params["query"])[0]
    return [business(name, postcode) for name in _names(postcode)]


async def _sample_rss(process, samples):
    while True:
        samples.append(process.memory_info().rss)
        await trio.sleep(0.1)


async def _wait_count(database, sql, wanted):
    """Return the time at which the count was reached."""
    last, changed_at = None, trio.current_time()
    while (count := await database.fetchval(sql)) != wanted:
        if count != last:
            last, changed_at = count, trio.current_time()
        elif trio.current_time() - changed_at > _STALL_SECONDS:
            raise CannotMeasure(f"Stuck at {count} instead of {wanted}: {sql}")
        await trio.sleep(0.1)
    return trio.current_time()


def _check_messages(sent, postcodes):
    by_chat = defaultdict(list)
    for message in sent:
        by_chat[message.chat].append(message)
    for chat, postcode in postcodes.items():
        files = [message.file_bytes for message in by_chat[chat] if message.file_bytes]
        if len(files) != 1:
            raise CannotMeasure(f"{chat} got {len(files)} files.")
        if sorted(row["Name"] for row in rows_of(files[0])) != _names(postcode):
            raise CannotMeasure(f"The file for {chat} does not hold exactly their leads.")
        if sum(BUSY in message.text for message in by_chat[chat]) > 1:
            raise CannotMeasure(f"{chat} got more than one busy notice.")


def _most_at_once(orders):
    starts = [(order["started_at"], 1) for order in orders]
    ends = [(order["finished_at"], -1) for order in orders]
    return max(accumulate(change for _, change in sorted(starts + ends)))
