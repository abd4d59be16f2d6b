"""How soon clients and admins are answered behind a crowd of strangers, and with a distant database."""

from statistics import median

import trio

from tests.benchmarks.bot import phone, running_bot
from tests.fakes.harness import ADMIN

_STRANGERS = 5000
_CLIENT = phone(_STRANGERS)
_IDLE_SECONDS = 0.3


async def run(bench):
    return [[await _measure(bench, round_trip) for round_trip in (0, 0.05)]]


async def _measure(bench, round_trip):
    async with running_bot(bench, round_trip=round_trip, ACCESS="code") as bot:
        stage, idle, behind = bot.stage, [], {}

        async def time_reply(sender, text):
            began = trio.current_time()
            await stage.waha.say(sender, text)
            behind[sender] = 1000 * ((await stage.hear(sender)).time - began)
            return behind[sender]

        await stage.ask(_CLIENT, await stage.ask(ADMIN, "ADMIN INVITE"))
        for _ in range(5 if bench.quick else 9):
            await trio.sleep(_IDLE_SECONDS)
            idle.append(await time_reply(_CLIENT, "HELP"))
        for number in range(_STRANGERS):
            await stage.waha.say(phone(number), "hi")
        async with trio.open_nursery() as nursery:
            nursery.start_soon(time_reply, _CLIENT, "HELP")
            nursery.start_soon(time_reply, ADMIN, "ADMIN STATUS")
        await stage.wait_for("SELECT count(*) = 0 FROM leadline.inbox WHERE message IS NOT NULL")
    return {
        "Round trip, ms": round(1000 * round_trip),
        "Idle HELP, median ms": round(median(idle)),
        "Client behind strangers, ms": round(behind[_CLIENT]),
        "Admin behind strangers, ms": round(behind[ADMIN]),
    }
