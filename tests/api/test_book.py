from tests.fakes.api import problem_of


async def test_the_book_comes_in_pages_and_only_to_its_client(api, stage):
    acme, other, operator = [await api.caller(tag) for tag in ("acme", "other", None)]
    (query, _) = await stage.add_queries("dentists", "florists", tag="acme")
    async with stage.tree():
        await stage.wait_completed(2)

    first = (await acme.get("/book", params={"limit": 3})).json()
    last = (await acme.get("/book", params={"limit": 3, "cursor": first["next"]})).json()
    leads = first["items"] + last["items"]
    assert last["next"] is None
    assert len({lead["id"] for lead in leads}) == 6
    assert [lead["query_id"] for lead in leads].count(query) == 3
    assert all(lead["id"] == lead["cid"] == str(int(lead["map"][-16:], 16)) for lead in leads)
    assert all(lead["phone"].startswith("+1") for lead in leads)
    assert (await operator.get("/book?client=ACME&limit=99999")).json() == {"items": leads, "next": None}
    newest = (await acme.get("/book?newest_first=true&limit=4")).json()
    oldest = (await acme.get(f"/book?newest_first=true&cursor={newest['next']}")).json()
    assert newest["items"] + oldest["items"] == leads[::-1]
    assert (await other.get("/book")).json() == {"items": [], "next": None}
    assert problem_of(await other.get("/book?client=acme"), 404)["detail"] == "There is no client 'acme'."
    assert "`client`" in problem_of(await operator.get("/book"), 422)["detail"]
    assert "Use limit" in problem_of(await acme.get("/book?limt=3"), 422)["detail"]
    assert "/book" in (await api.stranger.get("/openapi.json")).json()["paths"]
