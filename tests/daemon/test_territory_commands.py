from decimal import Decimal

from nursery_tasks.maps_fetch.generating import count_cut_short
from tests.fakes.provider import business

GENERATE = "queries", "generate", "--trade", "dentists", "--client", "acme"


def configure(stage):
    with (stage.folder / "settings.env").open("a") as file:
        file.write("SCRAPER_API_KEY=key\nPRICE_PER_CALL=0.002\n")


async def test_places_stay_out_of_zip_codes_and_sift_bulk_results(stage, leadline):
    await leadline("clients", "add", "acme", "10001", "60601-60603", "Colorado", "SW")
    await leadline("clients", "add", "acme", "colorado")
    assert await stage.database.fetchval("SELECT zip_codes FROM client_details") == ["10001", "SW*"]
    assert "60601-60603 (range)\nColorado (state)\n10001, SW*" in await leadline("clients", "show", "acme")
    assert "Springfield IL" in await leadline("clients", "add", "acme", "Springfield", code=65)
    stage.provider.answer = lambda _: [
        business("State"),
        business("No postcode", None),
        business("Listed", "10001", city="New York, NY", latitude=40.75, longitude=-74.0),
        business("Range", "60602", city="Chicago, IL", latitude=41.88, longitude=-87.63),
        business("Over the border", "82001", city="Cheyenne, WY", latitude=41.14, longitude=-104.82),
    ]
    await leadline("queries", "add", "all dentists", "--client", "acme", "--region", "US")
    async with stage.tree():
        await stage.command("queries", "status", "--watch")
    kept = await stage.database.fetch("SELECT name FROM client_query_results")
    assert {row[0] for row in kept} == {"State", "No postcode", "Listed", "Range"}
    await leadline("clients", "add", "acme", "80302", "--replace")
    assert await leadline("clients", "list", "--json") == [{"client": "acme", "postcodes": ["80302"]}]


async def test_an_order_is_refused_or_clipped(stage, leadline):
    configure(stage)
    await leadline("clients", "add", "acme", "80301-80303", "Golden CO")
    order = "--client", "acme", "--dry-run"
    assert "outside your territory" in await leadline("order", "dentists in Austin TX", *order, code=65)
    clipped = await leadline("order", "dentists in Colorado", *order, "--json")
    assert (clipped["clipped"], clipped["first_searches"]) == (["Colorado"], 4)
    assert (await leadline("order", "dentists", *order, "--json"))["first_searches"] == 4


async def test_an_order_lists_only_what_is_in_both_its_place_and_the_territory(stage, leadline):
    await leadline("clients", "add", "acme", "Salida CO", "10001")
    salida = {"city": "Salida, CO", "latitude": 38.535, "longitude": -105.999}
    stage.provider.answer = lambda _: [
        business("Both", "81201", **salida),
        business("Only the state"),
        business("Only the territory", "10001", city="New York, NY", latitude=40.75, longitude=-74.0),
    ]
    out = stage.folder / "leads.csv"
    done = await stage.command(
        "order", "dentists in Colorado", "--client", "acme", "--yes", "--out", str(out)
    )
    assert "Only the part of Colorado" in done.stderr
    assert "Both" in out.read_text() and "Only the" not in out.read_text()


async def test_generating_shows_the_cost_asks_and_makes_no_doubles(stage, leadline):
    configure(stage)
    await leadline("clients", "add", "acme", "Chaffee County CO", "Austin TX")
    command = *GENERATE, "--in", "Colorado"
    assert "outside the territory" in await leadline(*GENERATE, "--in", "Utah", code=65)
    await leadline("queries", "add", "Dentists in Buena Vista, CO", "--client", "acme")
    shown = await leadline(*command, "--dry-run", "--json")
    assert shown["skipped"] == 1
    await stage.database.execute("DELETE FROM client_queries")
    shown = await leadline(*command, "--dry-run", "--json")
    assert shown["clipped"] == ["Colorado"] and shown["calls"] == shown["queued"] > 1
    assert Decimal(shown["cost"]) == Decimal("0.002") * shown["calls"]
    assert "--yes" in await leadline(*command, code=65)
    assert not await stage.database.fetch("SELECT FROM client_queries")
    assert len((await leadline(*command, "--yes", "--json"))["ids"]) == shown["queued"]
    rows = await stage.database.fetch("SELECT query, region, latitude FROM client_queries")
    assert "dentists in Salida CO" in [row["query"] for row in rows]
    assert all(row["region"] == "US" and 38.4 < row["latitude"] < 39.1 for row in rows)
    again = await leadline(*command, "--yes", "--json")
    assert (again["queued"], again["skipped"]) == (0, shown["queued"])


async def test_an_answer_that_reaches_the_cap_is_reported_and_split(stage, leadline):
    configure(stage)
    await leadline("clients", "add", "acme", "Salida CO")
    await leadline(*GENERATE, "--yes")
    await stage.database.execute("UPDATE leadline.query_views SET zoom = 14, full_at = 2")
    stage.provider.answer = lambda _: [business("A"), business("B")]
    async with stage.tree():
        assert "reached the provider's cap" in (await stage.command("queries", "status", "--watch")).stdout
    await stage.database.execute("UPDATE leadline.query_views SET zoom = 12")
    assert (await leadline(*GENERATE, "--yes", "--json"))["queued"] >= 1
    assert await count_cut_short(stage.database, "acme") == 0
    zooms = await stage.database.fetch("SELECT zoom FROM leadline.query_views WHERE query = 'dentists'")
    assert min(row[0] for row in zooms) > 12
    assert stage.provider.calls[0].params["zoom"] == "14"
