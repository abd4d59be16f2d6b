"""The routes under /schedules."""

from collections import Counter

import cattrs

from nursery_tasks.orders.order import Ending, Receipt
from tests.fakes.api import problem_of

WEEKLY = {"text": "dentists in 80302", "cron": "0 8 * * 1"}


async def test_a_schedule_from_adding_to_removing(api):
    acme = await api.caller("acme")
    added = await acme.post("/schedules", json=WEEKLY | {"time_zone": "Asia/Tokyo"})
    path = f"/schedules/{added.json()['id']}"
    assert added.status_code == 201
    assert [run[10:] for run in added.json()["next_runs"]] == ["T08:00:00+09:00"] * 3
    paused = (await acme.post(f"{path}/pause")).json()
    assert (paused["status"], paused["next_runs"]) == ("paused", [])
    assert (await acme.post(f"{path}/resume")).json() == added.json()

    first, repeat = [await acme.post(f"{path}/run", headers={"Idempotency-Key": "a"}) for _ in range(2)]
    assert (first.status_code, repeat.json()) == (202, first.json())
    assert problem_of(await acme.post(f"{path}/run"), 409)["code"] == "cannot_run_now"
    (run,) = (await acme.get(f"{path}/runs")).json()["items"]

    assert (await acme.delete(path)).status_code == 204
    problem_of(await acme.get(path), 404)
    order = (await acme.get(f"/orders/{run['order_id']}")).json()
    assert (order["status"], order["origin"]) == ("queued", "schedule")


async def test_a_run_that_may_have_missed_businesses_does_not_look_whole(api, stage):
    acme = await api.caller("acme")
    path = f"/schedules/{(await acme.post('/schedules', json=WEEKLY)).json()['id']}"
    await acme.post(f"{path}/run")
    assert (await acme.get(path)).json()["last_run"]["complete"] is None
    for receipt, complete, outcome in [
        (Receipt(Counter(), Ending.COMPLETE, 1), True, "nothing new"),
        (Receipt(Counter(), Ending.COMPLETE, 1, crowded=2), False, "nothing new, may be incomplete"),
        (Receipt(Counter(), Ending.COMPLETE, 1, unsure=True), False, "nothing new, may be incomplete"),
        (Receipt(Counter(), Ending.BUDGET, 1), False, "nothing new, partial"),
        (Receipt(Counter(), Ending.ENOUGH, 1), False, "nothing new"),
    ]:
        await stage.database.execute(
            "UPDATE leadline.orders SET state = 'done', finished_at = now(), leads = 0, receipt = $1, "
            "ending = $2",
            cattrs.unstructure(receipt),
            receipt.ending,
        )
        (run,) = (await acme.get(f"{path}/runs")).json()["items"]
        assert run == (await acme.get(path)).json()["last_run"]
        assert (run["outcome"].partition(": ")[2], run["complete"]) == (outcome, complete)


async def test_a_key_sees_and_changes_only_its_own_clients_schedules(api):
    acme, other, operator = await api.caller("acme"), await api.caller("other"), await api.caller()
    path = f"/schedules/{(await operator.post('/schedules', json=WEEKLY | {'client': 'acme'})).json()['id']}"
    await operator.post("/schedules", json=WEEKLY)
    for method, end in [("GET", ""), ("DELETE", ""), ("GET", "/runs")] + [
        ("POST", end) for end in ("/pause", "/resume", "/run")
    ]:
        problem_of(await other.request(method, path + end), 404)
    problem_of(await other.post("/schedules", json=WEEKLY | {"client": "acme"}), 404)
    seen = [(await one.get("/schedules")).json()["items"] for one in (acme, other, operator)]
    assert [[item["client"] for item in items] for items in seen] == [["acme"], [], ["acme", None]]
    page = (await operator.get("/schedules?limit=1")).json()
    assert (await operator.get(f"/schedules?cursor={page['next']}")).json()["items"] == seen[2][1:]


async def test_refusals(api):
    acme = await api.caller("acme")
    for change, code in [
        ({"text": "dentists in Springfield"}, "unclear"),
        ({"text": "dentists in 10001"}, "outside_territory"),
        ({"text": "dentists in 80302 every Friday"}, "invalid"),
        ({"cron": "0 8 * *"}, "invalid"),
        ({"time_zone": "../etc/passwd"}, "invalid"),
        ({"time_zone": "America"}, "invalid"),
        ({"max_calls": 5000}, "invalid"),
    ]:
        assert problem_of(await acme.post("/schedules", json=WEEKLY | change), 422)["code"] == code
    assert (await acme.get("/schedules")).json() == {"items": [], "next": None}
