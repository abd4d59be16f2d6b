import json

from nursery_tasks.places.gazetteer import tables, zips_beginning
from tests.fakes.provider import business, status


async def test_clients_are_added_imported_and_shown(stage, leadline):
    assert "2138 as 02138" in await leadline("clients", "add", "acme", "2138", "--country", "US")
    file = stage.folder / "clients.csv"
    file.write_text("Client;ZIP\nacme;80302, 80303\nbeta;nowhere\n")
    assert "Row 3: 'nowhere' is not a postcode" in await leadline("clients", "import", file, code=65)
    listed = await leadline("clients", "list", "--json")
    assert listed == [{"client": "acme", "postcodes": ["02138"], "country": "US"}]
    file.write_text("Client;ZIP\nacme;80302, 80303\n")
    await leadline("clients", "import", file)
    assert "02138, 80302, 80303" in await leadline("clients", "show", "acme")
    switched = await leadline("clients", "website-scope", "per-client", "--json")
    assert switched == {"scope": "per-client", "changed": True}


async def test_lists_need_no_client_column_and_no_header(stage, leadline):
    file = stage.folder / "list.csv"
    for text in "Name,ZIP\nBoulder,80302\n", "19901\n804xx\n":
        file.write_text(text)
        await leadline("clients", "import", file, "--client", "acme")
    assert await leadline("clients", "list", "--json") == [
        {"client": "acme", "postcodes": ["80302", "19901", "804*"]}
    ]
    command = "queries", "import", file, "--client", "acme"
    for text in (
        "vets in Vail\ninns in Vail, CO\n",
        "Business Type,Town,ST,Zip Code\nvets,Vail,CO,81657\nvets,Vail,CO,81658",
    ):
        file.write_text(text)
        assert "Queued 2 queries." in await leadline(*command)
    file.write_text("query,region\nvets,DE\n")
    assert "ZIPs in the state DE" in await leadline(*command, code=65)


async def test_a_file_is_paid_for_once_and_a_refused_one_not_at_all(stage, leadline):
    await stage.add_client("acme")
    file = stage.folder / "queries.csv"
    file.write_text("search,client\ndentists,\nvets,acne\n")
    refused = await leadline("queries", "import", file, "--client", "acme", "--json", code=65)
    assert refused["problems"] == ["Row 3: There is no client 'acne'. Did you mean 'acme'?"]
    file.write_text("search\ndentists\nvets\n")
    command = "queries", "import", file, "--client", "acme"
    assert "Would queue 2" in await leadline(*command, "--dry-run")
    assert "Queued 2 queries." in await leadline(*command)
    assert "Skipped 2" in await leadline(*command)
    assert "quotes" in await leadline("queries", "add", "vets", "in", "Boulder", "--client", "acme", code=65)
    assert "--all" in await leadline("queries", "cancel", code=65)
    assert "no query 99" in await leadline("queries", "cancel", 99, code=65)
    assert await leadline("queries", "cancel", "--all", "--json") == {"cancelled": 2, "running": 0}
    assert "Left 2 cancelled" in await leadline("queries", "retry")


async def test_watching_ends_with_the_counts_and_failures_can_be_retried(stage, leadline):
    await stage.add_client("acme")
    stage.provider.answer = lambda _: [business("In"), business("Out", "10001")]
    stage.provider.fail(status(500), when=lambda params: params["query"] == "bad one")
    await leadline("queries", "add", "good one", "bad one", "--client", "acme", "--near", "-33.9,18.4")
    async with stage.tree(MAX_ATTEMPTS=1):
        watched = await stage.command("queries", "status", "--watch", "--json")
    report = json.loads(watched.stdout)
    assert (report["completed"], report["failed"], report["leads_kept"]) == (1, 1, 1)
    assert (report["dropped"], report["provider_paused"]) == ({"outside_territory": 1}, None)
    assert "1 leads" in watched.stderr
    assert stage.provider.calls[0].params["lat"] == "-33.9"
    (failed,) = (await leadline("queries", "failed", "--json"))["queries"]
    assert failed["query"] == "bad one" and "500" in failed["reason"]
    assert await leadline("queries", "retry", failed["id"], "--json") == {"retried": 1}


async def test_closed_businesses_and_bare_shared_hosts_are_dropped_and_named(stage, leadline):
    await stage.add_client("acme")
    stage.provider.answer = lambda _: [
        business("Open", website="https://open.test/"),
        business("Open again", website="https://open.test/?listing_ref=maps"),
        business("Gone") | {"is_permanently_closed": True},
        business("Paused") | {"is_temporarily_closed": True},
        business("Nobody's", website="https://www.facebook.com/"),
    ]
    await leadline("queries", "add", "dentists", "--client", "acme")
    async with stage.tree():
        watched = await stage.command("queries", "status", "--watch", "--json")
    assert json.loads(watched.stdout)["dropped"] == {"closed": 2, "duplicate": 1, "no_website": 1}
    assert "closed: 2" in (await stage.command("queries", "status")).stdout
    assert "2 closed" in await leadline("export", "--client", "acme", "--out", stage.folder / "out.csv")


async def test_a_bulk_only_worker_reads_no_place_data(stage, monkeypatch):
    read = []
    index = tables._index
    monkeypatch.setattr(tables, "_index", lambda table: read.append(table) or index(table))
    await stage.add_client(zips=("80302", "804*"))
    await stage.add_queries("dentists in Gunbarrel CO")
    stage.provider.answer = lambda _: [business("In"), business("Out", "10001")]
    async with stage.tree():
        await stage.wait_completed(1)
    assert read == []
    assert zips_beginning("80302") and read


async def test_bytes_that_are_not_utf_8_are_refused_except_in_a_files_name(leadline, stage):
    await stage.add_client("acme")
    for command in (
        ("order", "--dry-run"),
        ("queries", "add", "--client", "acme"),
        ("clients", "add", "acme"),
    ):
        assert r'"M\xfcnchen" is not UTF-8' in await leadline(*command, "M\udcfcnchen", code=65)
    (file := stage.folder / "M\udcfcnchen.csv").write_text("query\nvets in Boulder\n")
    assert "Queued 1 query" in await leadline("queries", "import", file, "--client", "acme")


async def test_the_state_of_a_clients_zips_is_not_taken_for_a_country(leadline):
    await leadline("clients", "add", "acme", "80302", "94110", "--country", "US")
    add = "queries", "add", "vets", "--client", "acme", "--region"
    for state in ("CO", "CA"):
        assert "a country, not a state" in await leadline(*add, state, code=65)
    await leadline("clients", "add", "acme", "M5V", "--country", "CA")
    await leadline("clients", "set", "acme", "--country", "US")
    await leadline(*add, "CA")
