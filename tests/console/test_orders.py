"""Placing an order, following it, and seeing what it covered."""

import csv
import io

import pytest
import trio

from nursery_tasks.chat.ordering_by_text import Asked, Unclear, read_request
from nursery_tasks.clients.credit import add_credit
from nursery_tasks.clients.profiles import set_profile
from nursery_tasks.orders.kept import place_more
from nursery_tasks.orders.order import kept_origin
from nursery_tasks.orders.refusals import OrderRefused
from nursery_tasks.places.outline import Outline
from nursery_tasks.runtime.bad_input import BadInput
from tests.fakes.browser import expect
from tests.fakes.city import City, clustered
from tests.fakes.console import HOSTILE
from tests.fakes.harness import rows_of
from tests.fakes.provider import business

COUNT = "SELECT count(*) FROM leadline.orders"
SHOPS = [
    business(HOSTILE, website="javascript:alert(1)"),
    business("Café Joe’s", latitude=40.02, longitude=-105.29, phone_number="+13035550142"),
    business("Gone", latitude=40.01, longitude=-105.27, is_permanently_closed=True),
    business("Poor", latitude=40.03, longitude=-105.28, rating=2, website=f"https://{'w' * 40}.example/"),
    business("Next door", "80301", latitude=40.04, longitude=-105.25),
    business("Nowhere", latitude=None, longitude=None),
]


async def place(console, text="dentists in 80302", **typed):
    return await console.submit(await console.get("/orders/new", text=text, **typed), "Place the order")


async def ended(stage, order_id):
    await stage.wait_for("SELECT finished_at FROM leadline.orders WHERE id = $1", order_id)


async def layers_of(console, order_id):
    drawing = (await console.get(f"/orders/{order_id}/map")).response.json()
    shown = (one for one in drawing["layers"] if one["dots"] or one["polygons"] or one["circles"])
    return {layer["name"]: layer for layer in shown}, drawing["notes"]


async def names_in(console, order_id, **query):
    return (await console.get(f"/orders/{order_id}", **query)).texts("//td//strong")


async def test_an_order_from_its_text_to_its_file(tab, stage):
    await stage.add_client("acme")
    await stage.database.transaction(add_credit, "acme", 500, "")
    stage.provider.answer = lambda params: SHOPS
    await tab.visit("/orders/new")
    await tab.get_by_label("What, and where").fill("dentists in my territory, 4+ stars")
    await tab.get_by_label("For", exact=True).select_option("acme")
    await tab.press_button("Check")
    await expect(tab.locator(".reading")).to_contain_text("Dentists in the whole territory")
    await expect(tab.locator("[data-drawn]")).to_contain_text("Territory")
    await tab.check_page("order-new")
    await tab.get_by_label("What, and where").press_sequentially("!")
    await expect(tab.get_by_role("button", name="Place the order")).to_be_disabled()
    await tab.get_by_label("What, and where").fill("dentists in my territory, 4+ stars")
    await tab.get_by_role("button", name="Place the order").dblclick()
    await expect(tab.locator("#progress")).to_contain_text("about to start")
    async with stage.tree(PRICE_PER_CALL="0.01"):
        await expect(tab.locator(".page-head .badge")).to_have_text("Complete")
    assert await stage.database.fetchval(COUNT) == 1
    await expect(tab.locator("[data-drawn] .map-legend")).to_contain_text("Leads 3")
    await tab.get_by_role("button", name="Map: Poor").click()
    await expect(tab.locator(".leaflet-popup-content")).to_contain_text("It is not rated 4 or more")
    await tab.get_by_role("button", name="Map: <img").click()
    await expect(tab.locator(".leaflet-popup-content strong").last).to_have_text(HOSTILE)
    await expect(tab.locator("a[href^=javascript]")).to_have_count(0)
    href = await tab.get_by_role("link", name="Download").get_attribute("href")
    assert len(rows_of(await (await tab.request.get(tab.origin + href)).body())) == 3
    await tab.check_page("order")
    for width in (1024, 1150):
        await tab.set_viewport_size({"width": width, "height": 800})
        assert await tab.locator("#businesses .table").evaluate("it => it.scrollWidth - it.clientWidth") == 0
    await tab.get_by_role("link", name="Orders").first.click()
    await tab.get_by_label("Trade, place or #number").fill("dent")
    await tab.press_button("Filter")
    await expect(tab.locator("tbody tr")).to_contain_text(["Complete"])


async def test_a_running_order_is_followed_without_loading_the_page_again(tab, console, stage):
    await place(console)
    await tab.visit("/orders/1")
    await stage.database.execute("UPDATE leadline.orders SET state = 'running', started_at = now()")
    await expect(tab.locator(".page-head .badge")).to_have_text("Running")
    await (search := tab.get_by_label("Name, address, phone or website")).fill("half a wo")
    await tab.evaluate("() => (window.isSamePage = true)")
    await stage.database.execute("UPDATE leadline.orders SET searches = 7, planned = 9")
    await expect(tab.locator("#progress")).to_contain_text("7 of about 9")
    await expect(search).to_have_value("half a wo")
    assert await tab.evaluate("() => window.isSamePage")


async def test_what_an_order_saw_can_be_searched_and_saved(console, stage):
    stage.provider.answer = lambda params: SHOPS
    await place(console, "dentists in 80302, 4+ stars")
    async with stage.tree():
        await ended(stage, 1)
    layers, notes = await layers_of(console, 1)
    assert {name: len(layer["dots"]) for name, layer in layers.items()} == {
        **{"Searched": 0, "Area ordered": 0, "Leads": 2},
        **{"Filtered out": 1, "Closed": 1, "Outside the area": 1},
    }
    assert notes[-1].endswith(": 1.")
    for typed in ("cafe", "JOE'S café", "(303) 555-0142"):
        assert await names_in(console, 1, q=typed) == ["Café Joe’s"]
    assert await names_in(console, 1, verdict="closed") == ["Gone"]
    assert await names_in(console, 1, q="gone", verdict="new") == []
    saved = (await console.submit("/orders/1", "Save", shape="hubspot")).response.content
    assert len([row["Company name"] for row in csv.DictReader(io.StringIO(saved.decode("utf-8-sig")))]) == 3
    assert "nothing more to find" in (await console.get("/orders/1/more")).text
    for path in ("/orders/2", "/orders/2/map", "/orders/2/file", "/businesses/1/99", "/orders/x"):
        assert (await console.get(path)).status == 404

    await stage.database.execute("UPDATE leadline.orders SET finished_at = now() - interval '31 days'")
    page = await console.get("/orders/1")
    assert ("no longer kept" in page.text, "Download" in page.text) == (True, False)
    assert list((await layers_of(console, 1))[0]) == ["Area ordered"]


async def test_more_covers_what_the_map_showed_as_left(console, stage):
    city = City(clustered(700, half_km=3))
    stage.provider.answer = city.answer
    await place(console, "dentists within 5 km of 80302", max_calls=12)
    await place(console, "vets in 80302", max_calls=1)  # A later order does not stand in the way.
    async with stage.tree():
        await ended(stage, 1)
        assert "The list is partial" in (await console.get("/orders/1")).text
        layers, _ = await layers_of(console, 1)
        searched = Outline(layers["Not searched in full"]["without"]["polygons"])
        found = {tuple(dot[:2]) for layer in layers.values() for dot in layer["dots"]}
        there = {(round(y, 5), round(x, 5)) for _, (y, x) in city.points if searched.contains(y, x)}
        assert there and there <= found and len(found) < 700

        offer = await console.get("/orders/1/more", max_calls=200)
        assert (await console.submit(offer, "Find more")).flash == "Order 3 goes on from order 1."
        await ended(stage, 3)
    layers, _ = await layers_of(console, 3)
    assert "Not searched in full" not in layers
    assert layers["Leads"]["count"] + layers["Leads of earlier parts"]["count"] == 700
    again = await console.submit(offer, "Find more", _nonce="another tab")
    assert again.errors == ["Order 3 has gone on from order 1 already."]
    assert await stage.database.fetchval(COUNT) == 3


async def test_only_one_goes_on_from_a_stopped_order(console, stage):
    page = await place(console)
    assert "not ended" in (await console.get("/orders/1/more")).text
    assert (await console.submit(page, "Stop")).flash == "Order 1 is cancelled."
    outcomes = []

    async def more():
        try:
            outcomes.append(
                await stage.database.transaction(place_more, 1, kept_origin("console"), console.settings)
            )
        except (OrderRefused, BadInput):
            outcomes.append(0)

    async with trio.open_nursery() as nursery:
        for _ in range(3):
            nursery.start_soon(more)
    assert sorted(outcomes) == [0, 0, 2]
    await console.submit("/orders/2", "Stop")
    await stage.database.execute("UPDATE leadline.orders SET origin = 'chat'")
    assert "MORE in its chat" in (await console.get("/orders/2/more")).text


async def test_a_place_is_chosen_before_the_order_is_shown(console):
    page = await console.get("/orders/new", text="gyms in springfield", fresh="true")
    assert "Place the order" not in page.text
    (href,) = page.html.xpath("//a[contains(., 'Illinois')]/@href")
    placed = await console.submit(href, "Place the order")
    assert "Gyms in Springfield IL" in placed.text
    assert await console.database.fetchval("SELECT request->'fresh' FROM leadline.orders") is True


@pytest.mark.parametrize(
    ("typed", "error"),
    [
        ({"text": " "}, "Name a trade and a place"),
        ({"text": "dentists in my territory"}, "pick a client"),
        ({"text": "cheap dentists in 80302"}, 'cannot apply "cheap"'),
        ({"text": "dentists in 80302 every Monday"}, "a schedule"),
        ({"text": "dentists in 80302", "max_calls": "0"}, "from 1 to 10,000"),
        ({"text": "dentists in 80302", "client": "gone"}, "no client 'gone'"),
    ],
)
async def test_what_cannot_be_read_says_why_and_keeps_the_text(console, typed, error):
    page = await console.submit("/orders/new", "Check", **typed)
    assert error in page.errors[0]
    assert page.html.xpath("//input[@name='text']/@value") == [typed["text"]]


async def test_only_what_was_shown_is_placed(console, stage):
    await stage.add_client("acme")
    outside = await console.get("/orders/new", text="dentists in 10001", client="acme")
    assert ("outside your territory" in outside.text, "Place the order" in outside.text) == (True, False)
    page = await console.get("/orders/new", text="dentists", client="acme")
    await stage.database.transaction(set_profile, "acme", {"layout": "hubspot"})
    assert "reads differently" in (await console.submit(page, "Place the order")).errors[0]
    assert await stage.database.fetchval(COUNT) == 0


async def test_the_territory_is_no_place_in_an_orders_parts_either(console, stage):
    await stage.add_client("acme")
    asked = Asked(trades=("vets",), places=("mi zona",))
    assert (await read_request(stage.database, asked, "acme", console.settings)).whole_territory
    with pytest.raises(Unclear, match="not both"):
        asked = Asked("vets in my territory", near=(40, -105))
        await read_request(stage.database, asked, "acme", console.settings)


async def test_the_history_is_filtered_and_paged(console, stage):
    assert "No orders yet" in (await console.get("/orders")).text
    await stage.add_client("acme")
    await place(console, "Zahnärzte in Köln")
    await console.submit(await place(console, client="acme"), "Stop")
    await stage.database.execute(
        "INSERT INTO leadline.orders (account_id, origin, instance, chat, language, request, created_at) "
        "SELECT account_id, 'api', '', '', 'en', request, '2025-03-04 12:00Z' "
        "FROM leadline.orders, generate_series(1, 25) WHERE id = 2"
    )

    async def listed(**query):
        hrefs = (await console.get("/orders", **query)).html.xpath("//td[1]//a/@href")
        return [int(href.rpartition("/")[2]) for href in hrefs]

    assert await listed() == list(range(27, 2, -1))
    assert (await console.get("/orders")).html.xpath("//a[@rel='next']/@href") == ["/console/orders?after=3"]
    assert (
        await listed(after=3) == await listed(origin="console") == await listed(first="2025-03-05") == [2, 1]
    )
    assert await listed(q="koln zahnarzt") == await listed(q="#1") == [1]
    assert await listed(client="acme") == await listed(state="stopped") == [2]
    assert await listed(q="label") == await listed(last="2025-03-03") == []
    assert (await console.get("/orders", last="9999-12-31")).errors
