"""Orders by the API: placed once, seen only by their client, and paid for when they end."""

import csv
import io

import pytest
import trio

from nursery_tasks.clients.credit import add_credit
from nursery_tasks.clients.profiles import archive_client, set_profile
from nursery_tasks.clients.renaming import rename_client
from nursery_tasks.database.pruning import prune
from nursery_tasks.orders.kept import place_kept_order
from nursery_tasks.orders.order import kept_origin
from nursery_tasks.orders.request import Request
from nursery_tasks.runtime.bad_input import BadInput
from tests.daemon.conftest import leadline  # noqa: F401
from tests.fakes.api import ApiCallers, problem_of
from tests.fakes.harness import eventually, rows_of, settings_of
from tests.fakes.provider import business

DENTISTS = {"text": "dentists in 80302"}
SHOPS = [business(f"Shop {number}") for number in range(5)]
NAMES = [shop["name"] for shop in SHOPS]
COUNT = "SELECT count(*) FROM leadline.orders"


async def place(caller, body=DENTISTS, key=None):
    response = await caller.post("/orders", json=body, headers={"Idempotency-Key": key} if key else {})
    assert response.status_code == 202, response.text
    return response.json()


async def reaching(caller, order, status):
    async def look():
        now = (await caller.get(f"/orders/{order['id']}")).json()
        return now["status"] == status and now

    return await eventually(look, status)


def csv_rows(response):
    assert response.headers["content-type"].startswith("text/csv"), response.text
    return list(csv.DictReader(io.StringIO(response.content.decode("utf-8-sig"))))


async def test_an_order_is_run_paid_for_and_fetched_in_any_shape(api, stage, leadline):  # noqa: F811
    acme, other, operator = [await api.caller(tag) for tag in ("acme", "other", None)]
    stage.provider.answer = lambda params: SHOPS
    await stage.database.transaction(add_credit, "acme", 7, "")
    order = await place(acme)
    url = f"/orders/{order['id']}"
    assert (order["status"], order["receipt"], order["origin"]) == ("queued", None, "api")
    for part in ("/leads", "/file"):
        assert problem_of(await acme.get(url + part), 409)["code"] == "not_ended"

    hold = stage.provider.hold()
    async with stage.tree(PRICE_PER_CALL="0.01"):
        await reaching(acme, order, "running")
        hold.release()
        done = await reaching(acme, order, "done")
        again = await reaching(acme, await place(acme), "done")

    receipt = done["receipt"]
    assert (receipt["leads"], receipt["complete"], done["progress"]["leads"]) == (5, True, 5)
    assert done["cost"] is None and (await operator.get(url)).json()["cost"]["USD"].startswith("0.0")
    assert again["receipt"]["verdicts"] == {"sent_before": 5}
    assert "Reply" not in again["receipt"]["summary"]
    assert (await acme.get(f"/orders/{again['id']}/leads")).json() == {"items": [], "next": None}
    assert problem_of(await acme.get(f"/orders/{again['id']}/file"), 409)["code"] == "no_leads"
    assert (await acme.get("/balance")).json()["balance"] == 2
    assert (await leadline("orders", "show", order["id"], "--json"))["delivery"] == "delivered"
    assert "from the api" in await leadline("why", "acme", "Shop 1")

    first = (await acme.get(f"{url}/leads?limit=3")).json()
    last = (await acme.get(f"{url}/leads?limit=3&cursor={first['next']}")).json()
    leads = first["items"] + last["items"]
    assert ([lead["name"] for lead in leads], last["next"]) == (NAMES, None)
    assert leads == (await acme.get("/book")).json()["items"]

    assert [row["Name"] for row in rows_of((await acme.get(f"{url}/file")).content)] == NAMES
    as_csv = await acme.get(f"{url}/file?format=csv")
    assert [row["Name"] for row in csv_rows(as_csv)] == NAMES
    assert 'filename="dentists-80302.csv"' in as_csv.headers["content-disposition"]
    assert [row["Company name"] for row in csv_rows(await acme.get(f"{url}/file?layout=hubspot"))] == NAMES
    assert "CSV" in problem_of(await acme.get(f"{url}/file?layout=hubspot&format=xlsx"), 422)["detail"]

    for method, part in (("GET", ""), ("GET", "/leads"), ("GET", "/file"), ("POST", "/cancel")):
        theirs = problem_of(await other.request(method, url + part), 404)
        assert theirs["detail"] == f"There is no order {order['id']}."
    assert (await other.get("/orders")).json() == {"items": [], "next": None}
    assert problem_of(await acme.post(f"{url}/cancel"), 409)["code"] == "ended"

    await leadline("forget", SHOPS[0]["website"], "--yes")
    assert [row["Name"] for row in rows_of((await acme.get(f"{url}/file")).content)] == NAMES[1:]

    await stage.database.execute("UPDATE leadline.orders SET delivered_at = NULL, origin = 'shell'")
    for part in ("/leads", "/file"):
        assert problem_of(await acme.get(url + part), 409)["code"] == "not_delivered"
        assert (await operator.get(url + part)).status_code == 200
    for query in ("", "?newest_first=true"):
        assert (await acme.get(f"/book{query}")).json()["items"] == []

    await stage.database.execute("UPDATE leadline.orders SET finished_at = now() - interval '31 days'")
    await prune(stage.database)
    for part in ("/leads", "/file"):
        assert problem_of(await operator.get(url + part), 410)["code"] == "gone"


async def test_a_list_that_the_balance_cuts_short_says_so_and_the_next_is_refused(api, stage):
    acme, operator = await api.caller("acme"), await api.caller()
    stage.provider.answer = lambda params: SHOPS
    await stage.database.transaction(add_credit, "acme", 2, "")
    await stage.database.transaction(set_profile, "acme", {"layout": "hubspot"})
    async with stage.tree():
        done = await reaching(acme, await place(acme, key="first"), "done")
    receipt, url = done["receipt"], f"/orders/{done['id']}"
    assert (receipt["ending"], receipt["partial"], receipt["complete"]) == ("credit", True, False)
    assert receipt["summary"].endswith("The list is partial: the prepaid leads are used up.")
    assert len((await acme.get(f"{url}/leads")).json()["items"]) == 2
    assert [row["Company name"] for row in csv_rows(await acme.get(f"{url}/file?format=csv"))] == NAMES[:2]
    assert [row["Name"] for row in rows_of((await acme.get(f"{url}/file?format=xlsx")).content)] == NAMES[:2]

    assert await place(acme, key="first") == done
    assert "leadline" not in problem_of(await acme.post("/orders", json=DENTISTS), 402)["detail"]
    refused = problem_of(await operator.post("/orders", json=DENTISTS | {"client": "acme"}), 402)
    assert refused["detail"] == "The client's prepaid leads are used up."


async def test_cancelling_ends_a_queued_order_and_stops_a_running_one(api, stage):
    acme = await api.caller("acme")
    running, queued = await place(acme), await place(acme, {"text": "florists in 80302"})
    stage.provider.hold()
    async with stage.tree():
        await stage.provider.wait_calls(1)
        for _ in range(2):
            assert (await acme.post(f"/orders/{queued['id']}/cancel")).json()["status"] == "cancelled"
        assert (await acme.post(f"/orders/{running['id']}/cancel")).json()["cancel_requested"]
        await reaching(acme, running, "cancelled")

    # What an order had found before it ended with nothing is not paid for.
    await stage.database.execute(
        "INSERT INTO leadline.order_places (order_id, place_key, verdict, place) VALUES ($1, 'x', 'new', $2)",
        *(running["id"], {"name": "Unpaid"}),
    )
    assert (await acme.get(f"/orders/{running['id']}/leads")).json()["items"] == []

    third = await place(acme)
    page = (await acme.get("/orders?limit=2")).json()
    rest = (await acme.get(f"/orders?cursor={page['next']}")).json()
    assert [one["id"] for one in page["items"] + rest["items"]] == [third["id"], queued["id"], running["id"]]
    assert (await acme.get("/orders?status=queued")).json() == {"items": [third], "next": None}


async def test_an_idempotency_key_places_one_order_for_its_client(api, stage):
    acme, second_key, other = [await api.caller(tag) for tag in ("acme", "acme", "other")]
    problem_of(
        await acme.post("/orders", json={"text": "dentists in 10001"}, headers={"Idempotency-Key": "k"}), 422
    )
    ids = []

    async def send(caller, key):
        ids.append((await place(caller, key=key))["id"])

    async with trio.open_nursery() as nursery:
        for caller, key in [(acme, "k"), (second_key, '"k"')] * 4:
            nursery.start_soon(send, caller, key)
    assert len(set(ids)) == await stage.database.fetchval(COUNT) == 1
    reused = await acme.post("/orders", json={"text": "vets in 80302"}, headers={"Idempotency-Key": "k"})
    assert "another request" in problem_of(reused, 422)["detail"]
    assert (await place(other, key="k"))["id"] != ids[0]

    await stage.database.transaction(rename_client, "acme", "apex")
    await prune(stage.database)
    assert (await place(acme, key="k"))["id"] == ids[0]
    await stage.database.execute(
        "UPDATE leadline.idempotency_keys SET created_at = now() - interval '8 days'"
    )
    await prune(stage.database)
    assert (await place(acme, key="k"))["id"] != ids[0]


async def test_a_clients_keys_share_one_quota_which_the_operator_sets(api, stage, leadline):  # noqa: F811
    api = ApiCallers(stage, DAILY_LIMIT=1)
    acme, second_key, operator = [await api.caller(tag) for tag in ("acme", "acme", None)]
    await stage.database.transaction(set_profile, "acme", {"time_zone": "Asia/Tokyo"})
    await place(acme)
    await stage.database.transaction(rename_client, "acme", "apex")
    refused = await second_key.post("/orders", json=DENTISTS)
    assert "Asia/Tokyo" in problem_of(refused, 429)["detail"]
    assert 0 < int(refused.headers["retry-after"]) <= 86_400
    for _ in range(2):
        await place(operator, DENTISTS | {"client": "apex"})

    more = await leadline("order", "--more", "--client", "apex", "--dry-run", code=65)
    assert "no earlier order" in more

    await leadline("admin", "quota", "client:APEX", 3)
    await place(acme)
    await leadline("admin", "block", "client:apex")
    problem_of(await acme.post("/orders", json=DENTISTS), 403)
    assert "client:" not in await leadline("people")

    await stage.database.transaction(archive_client, "apex", True)
    for dry_run in (False, True):
        problem_of(
            await operator.post("/orders", json=DENTISTS | {"client": "apex", "dry_run": dry_run}), 403
        )


async def test_a_full_queue_says_when_to_come_back(api, stage):
    operator = await ApiCallers(stage, QUEUE_LIMIT=0, SCRAPE_LIMIT=1).caller()
    await place(operator)
    refused = await operator.post("/orders", json=DENTISTS)
    assert (problem_of(refused, 429)["code"], refused.headers["retry-after"]) == ("queue_full", "60")


async def test_no_order_is_placed_under_a_tag_that_is_gone(stage):
    async def order(connection):
        request, origin = Request(("vets",)), kept_origin("api")
        await place_kept_order(connection, "gone", request, origin, settings_of(), by_operator=False)

    with pytest.raises(BadInput, match="gone"):
        await stage.database.transaction(order)


async def test_an_unclear_order_offers_choices_and_a_dry_run_orders_nothing(api, stage):
    api = ApiCallers(stage, PRICE_PER_CALL="0.01")
    acme, operator = await api.caller("acme"), await api.caller()

    async def dry_run(caller, **body):
        response = await caller.post("/orders", json=body | {"dry_run": True})
        assert response.status_code == 200, response.text
        return response.json()

    for body in ({"text": "vets in Springfield"}, {"trades": ["vets"], "places": ["Springfield"]}):
        second = problem_of(await operator.post("/orders", json=body), 422)["choices"][1]
        for choice in (second["number"], [second["number"]]):
            (area,) = (await dry_run(operator, **body, choice=choice))["areas"]
            assert area | {"number": 2} == second

    by_text = await dry_run(acme, text="20 dentists and vets in 80302 without a website as csv")
    by_fields = {"trades": ["dentists", "vets"], "places": ["80302"], "count": 20, "format": "csv"}
    assert await dry_run(acme, **by_fields, filters={"website": False}) == by_text
    assert by_text["estimate"]["calls"] > 0
    assert (by_text["estimate"]["cost"], by_text["estimate"]["currency"]) == (None, None)
    assert float((await dry_run(operator, **DENTISTS))["estimate"]["cost"]) > 0
    for body in ({"trades": ["vets"]}, {"text": "vets"}):
        assert (await dry_run(acme, **body))["order"] == "vets in your territory"
    assert "Only the part" in (await dry_run(acme, text="vets in Boulder CO"))["warnings"][0]
    by_name = await dry_run(operator, trades=["vets"], places=["Qzxwville"], choice=1)
    assert (by_name["order"].startswith("vets in Qzxwville"), len(by_name["warnings"])) == (True, 1)
    pin = {"near": {"latitude": 40.0176, "longitude": -105.2797}, "radius_km": 2}
    assert "2 km" in (await dry_run(operator, text="vets", **pin))["order"]

    for body, cause in [
        ({}, "Name a trade"),
        ({"text": "hello"}, "Name a trade"),
        ({"text": "asdf qwer"}, "Name a trade"),
        ({"text": "vets in Qzxwville"}, "no position"),
        ({"text": "STOP"}, "Name a trade"),
        ({"trades": ["vets"], "places": ["80301-80303"]}, "80301 and 80303 are outside"),
        ({"text": "dentists in 80302 open on Sundays"}, "cannot apply"),
        ({"text": "dentists in 10001"}, "outside your territory"),
        (DENTISTS | {"trades": ["vets"]}, "not both"),
        (DENTISTS | pin, "not both"),
        (DENTISTS | {"choice": 2}, '"choice" 2 is not on offer'),
        (DENTISTS | {"country": "Narnia"}, "Narnia"),
        (DENTISTS | {"max_calls": 10_000}, "at most"),
        (DENTISTS | {"layout": "hubspot", "format": "xlsx"}, "CSV"),
        (DENTISTS | {"filters": {"min_rating": 4, "rating_below": 3}}, "both bounds"),
        (DENTISTS | {"filters": {"emails": True}}, "e-mail"),
        (DENTISTS | {"filters": {"categories": [" "]}}, "blank"),
        (DENTISTS | {"filters": {"websit": True}}, "Use website"),
        ({"trades": ["vets"], "places": ["\u200b"]}, "blank"),
    ]:
        detail = problem_of(await acme.post("/orders", json=body), 422)["detail"]
        assert cause in detail, body
        assert "--" not in detail
    problem_of(await acme.post("/orders", json=DENTISTS | {"client": "other"}), 404)
    assert (await stage.database.fetchval(COUNT), stage.provider.calls) == (0, [])


async def test_ordering_a_partial_list_again_gives_the_rest(api, stage):
    acme = await api.caller("acme")
    stage.provider.answer = lambda params: [business(f"{params['query']} shop")]
    body = {"trades": ["vets", "gyms"], "max_calls": 2}
    async with stage.tree():
        first, second = [await reaching(acme, await place(acme, body), "done") for _ in range(2)]
    assert (first["receipt"]["ending"], second["receipt"]["ending"]) == ("budget", "complete")
    assert (
        len((await acme.get("/book")).json()["items"])
        == first["receipt"]["leads"] + second["receipt"]["leads"]
        == 2
    )
    assert len(stage.provider.calls) == 4
