"""The part of the load that programs bring: orders by the API, schedules, and endpoints for webhooks."""

from datetime import timedelta

import trio

from nursery_tasks.clients.keys import create_key
from nursery_tasks.database.pool import patiently
from tests.chaos.checker import Kept, Run, Schedule
from tests.chaos.crm import call_api
from tests.fakes import schedules

API_ORDERS_PER_SECOND = 0.3
SCHEDULES_PER_SECOND = 0.08
_DOWNTIME = timedelta(hours=1)
_BEGIN = """
WITH quota AS (
    UPDATE leadline.accounts SET daily_limit = 1000
    WHERE id = (SELECT account_id FROM leadline.schedules WHERE id = $1)
)
UPDATE leadline.schedules SET cron = '* * * * *', next_run_at = $2 WHERE id = $1
RETURNING pg_notify('leadline', 'schedules')
"""
_NEXT = "SELECT next_run_at FROM leadline.schedules WHERE id = $1"
_RUNS = (
    "SELECT due_at, ran_at, order_id, skipped FROM leadline.schedule_runs WHERE schedule_id = $1 ORDER BY id"
)
_KEPT = "SELECT id, client_tag FROM leadline.orders WHERE origin IN ('api', 'schedule') ORDER BY id"


class Integrations:
    """Each caller and each schedule has a client and a trade of its own."""

    def __init__(self, world, seconds):
        self._world = world
        self._ask = world.stage.database.fetchval
        # What each caller was told: an order's id, or else the answer.
        self.answers = {f"api_{n}": [] for n in range(round(seconds * API_ORDERS_PER_SECOND))}
        self._subscribers = [f"schedule_{n}" for n in range(max(2, round(seconds * SCHEDULES_PER_SECOND)))]
        self._keys = {}
        self._schedules = {}
        self._until = None
        self.endpoints = []
        self.kept = []

    async def prepare(self, seconds, clients):
        """Schedules begin evenly over *seconds*, so that not only the faults on the minute meet them."""
        stage, database = self._world.stage, self._world.stage.database
        for tag in (*self.answers, *self._subscribers):
            await stage.add_client(tag)
        for tag in (None, *self.answers):
            self._keys[tag] = (await database.transaction(create_key, tag)).secret
        for tag in (None, *clients):
            await self._world.hooks.add(database, tag, each=tag is not None)
        self.endpoints = [None, *clients]
        now = await self._ask("SELECT now()")
        self._until = now + timedelta(seconds=seconds)
        for number, tag in enumerate(self._subscribers):
            first = now + (self._until - now) * number / len(self._subscribers) if number else now - _DOWNTIME
            id = await schedules.add(database, f"{tag} shops", tag)
            await database.execute(_BEGIN, id, first)
            self._schedules[tag] = id, first

    async def play(self, seconds):
        began = trio.current_time()
        async with trio.open_nursery() as nursery:
            for number, tag in enumerate(self.answers):
                nursery.start_soon(self._order, began + seconds * number / len(self.answers), tag)
            for id, _ in self._schedules.values():
                nursery.start_soon(self._pause, began + seconds, id)

    async def _order(self, at, tag):
        """One request to each daemon at once, each repeated until it is answered, and then one more."""
        machines = self._world.machines

        async def post(machines):
            body, headers = {"trades": [f"{tag} shops"], "places": ["80302"]}, {"Idempotency-Key": tag}
            answer = await call_api(machines, self._keys[tag], "POST", "/orders", json=body, headers=headers)
            self.answers[tag].append(answer.json()["id"] if answer.status_code == 202 else answer.text)

        await trio.sleep_until(at)
        async with trio.open_nursery() as nursery:
            nursery.start_soon(post, machines)
            nursery.start_soon(post, machines[::-1])
        await trio.sleep(1)
        await post(machines)

    async def _pause(self, at, id):
        await trio.sleep_until(at)
        while await patiently(self._ask, _NEXT, id) <= self._until:  # noqa: ASYNC110
            await trio.sleep(0.5)
        await self._as_operator("POST", f"/schedules/{id}/pause")

    async def fetch_lists(self):
        for id, tag in await patiently(self._world.stage.database.fetch, _KEPT):
            order = await self._as_operator("GET", f"/orders/{id}")
            leads = (await self._as_operator("GET", f"/orders/{id}/leads"))["items"]
            whole = order["status"] == "done" and not order["receipt"]["partial"]
            self.kept.append(Kept(id, tag, whole, [lead["name"] for lead in leads]))

    async def read_schedules(self):
        fetch = self._world.stage.database.fetch
        return {
            tag: Schedule(
                first.timestamp(),
                [
                    Run(due.timestamp(), ran.timestamp(), *rest)
                    for due, ran, *rest in await patiently(fetch, _RUNS, id)
                ],
                (await patiently(self._ask, _NEXT, id)).timestamp(),
                self._until.timestamp(),
            )
            for tag, (id, first) in self._schedules.items()
        }

    async def _as_operator(self, method, path):
        while True:
            answer = await call_api(self._world.machines, self._keys[None], method, path)
            if answer.status_code != 429:
                return answer.raise_for_status().json()
            await trio.sleep(int(answer.headers["Retry-After"]))
