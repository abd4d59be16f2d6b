"""The work of a run, and what the provider answers to it. Both follow from the run's length alone."""

import zlib
from collections import Counter
from contextlib import contextmanager
from itertools import cycle

import trio

from nursery_tasks.clients.credit import add_credit
from nursery_tasks.database.pool import patiently
from tests.chaos.checker import Person
from tests.fakes.people import add_person
from tests.fakes.provider import KEY, FakeProvider, business, status

QUERIES_PER_SECOND = 10
ORDERS_PER_SECOND = 0.25  # Their messages are about as many as the default pace lets through.
_FEWEST_CUSTOMERS = 13
CLIENTS = ("client_a", "client_b", "client_c")
TRADES = ("dentists", "plumbers", "florists", "bakeries", "vets")
# More than any one list, so that neither of a pair is refused, and less than most two.
_PAIR_CREDIT = 9
_BROKEN = "always broken"
_FORBIDDEN = "always forbidden"
_FLAWS = {7: _BROKEN, 57: _FORBIDDEN}  # by a query's id, in each 200
_ADD_QUERY = """
INSERT INTO client_queries (id, client_tag, query, status, region) VALUES ($1, $2, $3, 'auto_queued', 'US')
ON CONFLICT DO NOTHING
"""


def answer(params):
    """Leads, one outside the area, one with no website, and one that a client's other queries find too."""
    text = params["query"]
    number = zlib.crc32(text.encode())
    return [
        *(business(f"{text} {index}") for index in range(2 + number % 5)),
        business(f"{text} far away", zip="10001"),
        business(f"{text} offline", website=None),
        business(f"{text.split()[0]} chain {number % 20}"),
    ]


class SlowProvider(FakeProvider):
    """Takes its time, so that a fault finds calls in flight."""

    def __init__(self, seconds):
        super().__init__(answer, KEY, short_pages=False)
        self.spoiled = 0
        self._seconds = seconds
        self._answers = Counter()
        self._spoilers = []

    @property
    def repeats(self):
        """Good answers to a bulk query that had been given one before."""
        return sum(count - 1 for text, count in self._answers.items() if text.startswith(CLIENTS))

    async def spoil(self, responses, seconds):
        """For a time, not for a count of calls: a paused provider gets few, so counts would pile up."""
        with self.spoiling(responses):
            await trio.sleep(seconds)

    @contextmanager
    def spoiling(self, responses):
        self._spoilers.append(spoiler := cycle(responses))
        try:
            yield
        finally:
            self._spoilers.remove(spoiler)

    def _page(self, params):
        self._answers[params["query"]] += 1
        return super()._page(params)

    async def _respond(self, call):
        if _BROKEN in call.params["query"]:
            return status(500)
        if _FORBIDDEN in call.params["query"]:
            return status(403)
        if self._spoilers:
            self.spoiled += 1
            return next(self._spoilers[-1])
        await trio.sleep(self._seconds)
        return await super()._respond(call)


class Load:
    def __init__(self, seconds):
        self.seconds = seconds
        self.queries = round(seconds * QUERIES_PER_SECOND)
        count = max(round(seconds * ORDERS_PER_SECOND), _FEWEST_CUSTOMERS)
        self.customers = [f"1555{5550000 + n}@c.us" for n in range(count)]
        self.trades = {chat: TRADES[number % len(TRADES)] for number, chat in enumerate(self.customers)}
        self.credit = {CLIENTS[0]: 1_000_000}
        self.people = {}
        # After one customer for each trade, two in every three are a pair who order for one client, at once.
        # The pairs take turns to race for the same businesses and for the same balance.
        for pair, first in enumerate(range(len(TRADES), len(self.customers) - 1, 3)):
            one, other = self.customers[first : first + 2]
            self.credit[tag := f"pair_{pair}"] = _PAIR_CREDIT
            if pair % 2 == 0:
                self.trades[other] = self.trades[one]
            for chat in (one, other):
                self.people[chat] = Person(tag, twin=self.customers[TRADES.index(self.trades[chat])])

    async def add_clients(self, stage):
        for tag in {*CLIENTS, *self.credit}:
            await stage.add_client(tag)
        for tag, leads in self.credit.items():
            await stage.database.transaction(add_credit, tag, leads)
        for chat, person in self.people.items():
            await add_person(stage.database, chat, person.client)

    async def play(self, stage, seconds):
        """Offer it all, evenly over *seconds*. Returns when the last customer has written START."""
        began, times = trio.current_time(), {}
        async with trio.open_nursery() as nursery:
            for number, chat in enumerate(self.customers):
                at = began + seconds * number / len(self.customers)
                if person := self.people.get(chat):
                    at = times.setdefault(person.client, at)
                # The others are answered from the search cache, where no fault meets a call.
                fresh = ", fresh" if number % 3 else ""
                nursery.start_soon(_order, stage.waha, at, chat, f"{self.trades[chat]} in 80302{fresh}")
            for id in range(1, self.queries + 1):
                await trio.sleep_until(began + seconds * id / self.queries)
                tag = CLIENTS[id % len(CLIENTS)]
                text = f"{tag} search {id} {_FLAWS.get(id % 200, '')}".strip()
                await patiently(stage.database.execute, _ADD_QUERY, id, tag, text)


async def _order(waha, at, chat, text):
    """Writes each message once, whether or not a daemon is listening."""
    await trio.sleep_until(at)
    await waha.say(chat, text)
    while not waha.sent_to(chat):  # noqa: ASYNC110 (waking every customer at every request costs too much)
        await trio.sleep(0.25)
    await waha.say(chat, "START")
