"""Whether many instances in one process keep the default pace, as the gateway sees it, and in what memory."""

from bisect import bisect_left
from itertools import pairwise
from statistics import mean

import trio

from config.settings import RateLimits
from nursery_tasks.send_pump.outbox import enqueue
from nursery_tasks.send_pump.pacing import WINDOW_SECONDS, Priority
from tests.benchmarks.bench import CannotMeasure, cpu_seconds
from tests.benchmarks.bot import phone, running_bot
from tests.benchmarks.figures import measures
from tests.fakes.waha import person

_LIMITS = RateLimits()
_CHATS = 5
# More than the pace allows in the time, so that no instance runs dry.
_BACKLOG = 2 * _LIMITS.messages_per_minute
_SAMPLE_SECONDS = 0.1
_WITHDRAW = "UPDATE leadline.outbox SET state = 'withdrawn' WHERE state = 'waiting'"


async def run(bench):
    count, seconds = (10, 5) if bench.quick else (100, WINDOW_SECONDS + 5)
    instances = [f"shop{number}" for number in range(count)]
    async with running_bot(
        bench,
        instances=instances,
        RATE_LIMIT_MESSAGES_PER_MINUTE=_LIMITS.messages_per_minute,
        RATE_LIMIT_MESSAGE_DELAY_MS=round(1000 * _LIMITS.message_delay),
    ) as bot:
        await bot.stage.database.transaction(_queue_backlog, instances)
        began, cpu_before, peak = trio.current_time(), cpu_seconds(bot.process), 0
        while trio.current_time() < began + seconds:
            await trio.sleep(_SAMPLE_SECONDS)
            peak = max(peak, bot.process.memory_info().rss / 1e6)
        cores = (cpu_seconds(bot.process) - cpu_before) / seconds
        sent = list(bot.stage.waha.sent)
        # A stopping daemon would go on sending the backlog for as long as it may.
        await bot.stage.database.execute(_WITHDRAW)
    _check_order(sent)
    times = [[each.time for each in sent if each.session == instance] for instance in instances]
    if min(map(len, times)) < 2:
        raise CannotMeasure(f"An instance sent fewer than two messages in {seconds} s.")
    figures = {
        "Messages sent": f"{len(sent):,}",
        **_pace(times),
        "Peak RSS, without Postgres": f"{peak:.0f} MB",
        "Share of a core": f"{cores:.0%}",
    }
    return [measures(figures)]


async def _queue_backlog(connection, instances):
    for instance in instances:
        for number in range(_BACKLOG):
            place, chat = divmod(number, _CHATS)
            await enqueue(connection, instance, person(phone(chat)), f"Notice {place}", Priority.OUTGOING)


def _check_order(sent):
    chats = {}
    for each in sent:
        chats.setdefault((each.session, each.chat), []).append(each.text)
    for (instance, chat), texts in chats.items():
        if texts != [f"Notice {place}" for place in range(len(texts))]:
            raise CannotMeasure(f"{instance} lost, repeated or reordered a message to {chat}: {texts}")


def _pace(times):
    """*times* has a list for each instance."""
    limit, least = _LIMITS.messages_per_minute, _LIMITS.message_delay * (1 - _LIMITS.jitter_factor)
    gaps = [[later - earlier for earlier, later in pairwise(its)] for its in times]
    shortest = min(map(min, gaps))
    fullest = max(bisect_left(its, at + WINDOW_SECONDS) - i for its in times for i, at in enumerate(its))
    shares = [max(_LIMITS.message_delay, WINDOW_SECONDS / limit) / mean(its) for its in gaps]
    if shortest < least or fullest > limit:
        raise CannotMeasure(f"The pace was broken: a gap of {shortest:.3f} s, a window of {fullest}.")
    return {
        "Shortest gap": f"{1000 * shortest:.0f} ms",
        f"Fullest {WINDOW_SECONDS} s window": fullest,
        "Share of the allowed pace": f"{mean(shares):.0%} (slowest instance {min(shares):.0%})",
    }
