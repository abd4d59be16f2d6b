from tests.fakes.api import problem_of


async def test_a_client_is_added_changed_and_listed(api):
    operator = await api.caller()
    new = {"client": "a/b é", "territory": ["2134", "Austin TX"], "country": "US"}
    saved = (await operator.post("/clients", json=new)).json()
    assert (saved["new"], saved["postcodes"], len(saved["places"])) == (True, 1, 1)
    assert "Leading zeros put back: 2134 as 02134." in saved["notes"]
    refused = await operator.post("/clients", json=new | {"territory": ["80302", "Xyzzyq"]})
    assert "'Xyzzyq' is not a postcode" in problem_of(refused, 422)["detail"]

    path = "/clients/a%2Fb%20%C3%A9"
    changes = {"name": "A and B", "price_per_lead": "0.25", "columns": ["name", "phone"], "archived": True}
    assert (await operator.patch(path, json=changes)).json().items() >= changes.items()
    refused = await operator.patch(path, json={"time_zone": "Mars", "archived": False})
    assert "'Mars'" in problem_of(refused, 422)["detail"]
    await operator.patch(path, json={"name": None})
    client = (await operator.get(path)).json()
    assert client.items() >= (changes | {"name": None, "postcodes": ["02134"], "country": "US"}).items()

    first = (await operator.get("/clients?limit=2")).json()
    last = (await operator.get("/clients", params={"limit": 2, "cursor": first["next"]})).json()
    assert [one["client"] for one in first["items"] + last["items"]] == ["a/b é", "acme", "other"]
    assert (first["items"][0], last["next"]) == (client, None)
    problem_of(await operator.get("/clients/nobody"), 404)


async def test_credit_is_given_once_for_each_idempotency_key(api):
    operator, acme = await api.caller(), await api.caller("acme")

    async def credit(leads, key=None, tag="acme"):
        headers = {"Idempotency-Key": key} if key else {}
        return await operator.post(f"/clients/{tag}/credit", json={"leads": leads}, headers=headers)

    first = await credit(500, "invoice-17")
    assert first.json() == {"client": "acme", "added": 500, "balance": 500}
    assert (await credit(-50)).json()["balance"] == 450
    assert (await credit(500, '"invoice-17"')).json() == first.json()
    problem_of(await credit(400, "invoice-17"), 422)
    problem_of(await credit(500, "invoice-17", "other"), 422)
    assert "other than 0" in problem_of(await credit(0), 422)["detail"]
    assert "is 450" in problem_of(await credit(-451, "later"), 422)["detail"]
    assert (await credit(-450, "later")).json()["balance"] == 0
    assert (await acme.get("/balance")).json() == {"client": "acme", "balance": 0}


async def test_bulk_queries_are_queued_steered_and_run(api, stage):
    operator = await api.caller()

    async def post(path, **body):
        return await operator.post(f"/queries{path}", json=body)

    async def listed(**params):
        return [one["query"] for one in (await operator.get("/queries", params=params)).json()["items"]]

    new = {"client": "acme", "queries": ["dentists", "florists", "Dentists"], "region": "US"}
    assert (await post("", **new, dry_run=True)).json()["queued"] == 2
    assert await listed() == []
    queued = (await post("", **new)).json()
    assert (queued["queued"], queued["skipped"]) == (2, 1)
    assert (await post("", **new)).json()["queued"] == 0
    refused = await post("", client="acme", queries=["vets", " "])
    assert problem_of(refused, 422)["problems"] == ["queries[1]: The query is empty."]

    problem_of(await post("/cancel"), 422)
    assert "no query 99" in problem_of(await post("/cancel", ids=[99]), 422)["detail"]
    assert (await post("/cancel", client="other")).json()["changed"] == 0
    assert (await post("/cancel", all=True)).json()["changed"] == 2
    assert (await post("/retry", client="acme")).json()["changed"] == 0
    assert (await post("/retry", ids=queued["ids"][1:])).json()["changed"] == 1

    async with stage.tree():
        await stage.wait_completed(1)
        status = (await operator.get("/status")).json()
    assert (status["bulk"]["queued"], len(status["daemons"])) == (0, 1)
    assert (await listed(state="cancelled"), await listed(state="completed")) == (["dentists"], ["florists"])
    assert await listed(client="other") == []
    assert await listed(cursor=(await operator.get("/queries?limit=1")).json()["next"]) == ["florists"]
    assert (await operator.get("/queries/status")).json()["queries"]["leads_kept"] == 3


async def test_no_error_tells_a_caller_to_run_a_command(api):
    operator, _ = await api.caller(None), await api.caller("acme")
    order = {"client": "acme", "text": "dentists in 80302"}
    for leads in (1, -1):
        await operator.post("/clients/acme/credit", json={"leads": leads})
    unpaid = problem_of(await operator.post("/orders", json=order), 402)
    assert unpaid["detail"] == "The client's prepaid leads are used up."

    await operator.patch("/clients/acme", json={"archived": True})
    for path, body in {
        "/orders": order,
        "/schedules": order | {"every": "day"},
        "/queries": {"client": "acme", "queries": ["dentists"], "region": "US"},
    }.items():
        response = await operator.post(path, json=body)
        assert response.json()["detail"].endswith("Client 'acme' is archived.")
        assert "leadline" not in response.text
