import gzip
import json
import sys

import pytest

from nursery_tasks.places.sources.overture import store
from nursery_tasks.places.sources.overture.features import feature_of
from nursery_tasks.places.sources.overture.formats import MAX_LINE
from nursery_tasks.places.sources.overture.search import Overture
from nursery_tasks.places.sources.source import Search
from tests.fakes.harness import settings_of
from tests.fakes.overture import feature, sequence
from tests.fakes.pgbouncer import pgbouncer

PLACES = sequence([feature("Pearl"), feature("Café Zoë", "food_and_drink/casual_eatery/cafe")])


@pytest.fixture
def load(stage, leadline):
    async def run(content, *words, code=0):
        (file := stage.folder / "places.geojsonseq").write_bytes(content)
        return await leadline("places", "import", file, *words, code=code)

    return run


async def names(database, text):
    return [
        place.name
        for place in (await Overture(settings_of(), database).search(Search(text, country="us"))).places
    ]


async def test_places_are_imported_shown_and_cleared(leadline, load):
    assert "No places have been imported" in await leadline("places", "status")
    said = await load(PLACES + sequence([feature("Vague", None), feature("Doubtful", confidence=0.1)]))
    assert "4 places: 4 new" in said and "no category (1), low confidence (1)" in said
    assert "PLACES_SOURCE=overture" in said
    status = await leadline("places", "status", "--json")
    assert (status["places"], status["searchable"], status["towns"]) == (4, 2, {"Boulder CO": 4})
    assert await leadline("places", "categories", "--json") == {"cafe": 1, "dental_clinic": 1}
    assert await leadline("places", "categories", "coffee", "shops", "--json") == {"cafe": 1}
    assert "Try: cafe." in await leadline("places", "categories", "caffe", code=65)
    await leadline("places", "clear", code=1)
    assert "4 places" in await leadline("places", "status")
    await leadline("places", "clear", "--yes")
    assert "No places have been imported" in await leadline("places", "status")


async def test_importing_again_updates_what_searches_find(database, load):
    await load(PLACES + sequence([feature("Closing"), feature("Doubtful", confidence=0.1)]))
    changed = [
        feature("Pearl"),
        feature("Pearl", address={"postcode": "80304"}),
        feature("Closing", operating_status="permanently_closed"),
        feature("Doubtful", confidence=0.1),
    ]
    tally = await load(PLACES + sequence(changed), "--min-confidence", 0, "--json")
    assert (tally["new"], tally["updated"], tally["unchanged"]) == (0, 3, 1)
    assert await names(database, "dentists in 80302") == ["Doubtful"]
    assert await names(database, "dentists in 80304") == ["Pearl"]


async def test_a_forgotten_business_does_not_come_back(database, leadline, load):
    content = PLACES + sequence([feature("Gone", websites=["https://www.gone-dental.com/about"])])
    await load(content)
    await leadline("forget", "gone-dental.com", "--yes")
    assert "1 left out as forgotten" in await load(content)
    assert await names(database, "dentists") == ["Pearl"]


async def test_every_form_of_the_file_reads_alike(load):
    features = [json.loads(line) for line in PLACES.splitlines()]
    collection = {"type": "FeatureCollection", "crs": {"type": "name"}, "features": features}

    def as_text(one):
        fields = {k: json.dumps(v) if isinstance(v, dict | list) else v for k, v in one["properties"].items()}
        return one | {"id": "7", "properties": fields | {"id": one["id"]}}

    def flattened(one):
        fields = {}
        for key, value in one["properties"].items():
            fields |= {f"{key}.{k}": v for k, v in value.items()} if isinstance(value, dict) else {key: value}
        return one | {"properties": fields}

    await load(PLACES)
    for content in (
        gzip.compress(PLACES),
        b"\xef\xbb\xbf" + PLACES.replace(b"\n", b"\r\n\r\n"),
        b"".join(b"\x1e" + line for line in PLACES.splitlines(keepends=True)),
        PLACES.rstrip(),
        json.dumps(collection).encode(),
        gzip.compress(json.dumps(collection, sort_keys=True).encode()),
        json.dumps(collection, indent=2, ensure_ascii=False).replace("\n", "\r\n").encode("utf-8-sig"),
        json.dumps(features).encode(),
        "\n".join(json.dumps(one, indent=2) for one in features).encode(),
        json.dumps(collection | {"features": list(map(as_text, features))}).encode(),
        json.dumps(collection | {"features": list(map(flattened, features))}).encode(),
    ):
        tally = await load(content, "--json")
        assert (tally["unchanged"], tally["bad_lines"]) == (2, 0)


async def test_a_wrong_file_is_refused_with_the_cause(stage, leadline, load):
    collection = {"type": "FeatureCollection", "features": [feature("Pearl")]}
    for content, cause in [
        (b"", "holds no Overture places"),
        (b"name,website\nPearl,pearl.example\n", "line 1: not JSON"),
        (b"PK\x03\x04", "ZIP archive"),
        (PLACES.decode().encode("utf-16"), "UTF-16"),
        (json.dumps(collection).encode()[:-2], "cut short or not valid JSON in UTF-8 after feature 1"),
        (json.dumps(collection | {"features": []}).encode(), "holds no Overture places"),
        (json.dumps(collection | {"features": [{"id": "a"}]}).encode(), "feature 1: no name"),
        (json.dumps(collection | {"features": ["a" * 2 * MAX_LINE]}).encode(), "not one place"),
        (gzip.compress(b" " * (MAX_LINE + 1)), "Line 1 is not one place"),
    ]:
        said = await load(content, code=65)
        assert cause in said and "No place was imported" in said
    assert "Cannot read" in await leadline("places", "import", stage.folder / "missing", code=65)


async def test_bad_lines_are_named_and_a_cut_download_keeps_its_beginning(database, load, monkeypatch):
    said = await load(PLACES + b"{oops\n" + sequence([feature("Afloat", at=(91, 0)), []]))
    afloat = "line 4: its point is not longitude and latitude in degrees"
    assert f"Skipped 3 lines (line 3: not JSON in UTF-8; {afloat}; line 5: no id)" in said
    monkeypatch.setattr(store, "BATCH", 50)
    whole = gzip.compress(sequence(feature(f"Dentist {n}") for n in range(200)))
    said = await load(whole[: len(whole) * 7 // 8], code=65)
    assert "cut short" in said and "The first 150 places are loaded" in said
    assert (await load(whole, "--json"))["new"] == 50
    assert len(await names(database, "dentists")) == 201


async def test_any_field_may_hold_anything(database, load):
    junk = [None, 7, True, "", "a\x00b" * 2000, [], [None, {}, "\x00", "ﷺ" * 900], {"primary": [1]}]
    good = feature("Pearl")["properties"]
    places = [feature(f"{key} {n}", **{key: value}) for key in good for n, value in enumerate(junk)]
    places += [
        feature(f"{key} {n}", address={key: value})
        for key in good["addresses"][0]
        for n, value in enumerate(junk)
    ]
    tally = await load(sequence(places), "--json")
    assert (tally["bad_lines"], tally["new"]) == (len(junk), len(places) - len(junk))  # Those without a name.
    assert feature_of(feature("Pearl", address={"postcode": "STE 310"})).postcode is None


async def test_it_works_behind_a_pooler(stage):
    (file := stage.folder / "places").write_bytes(PLACES)
    async with pgbouncer(stage.database.url) as url:
        for _ in range(2):
            done = await stage.command("places", "import", file, DATABASE_URL=url)
            assert done.returncode == 0, done.stderr
    assert await names(stage.database, "cafes") == ["Café Zoë"]


async def test_the_doctor_asks_for_places_instead_of_a_provider(stage, load):
    async def checks():
        keyless = {"PLACES_SOURCE": "overture", "EXTERNAL_API_URL": "", "SCRAPER_API_KEY": ""}
        report = json.loads((await stage.command("doctor", "--json", **keyless)).stdout)
        return {check["check"]: check["status"] for check in report["checks"] if check["status"] != "ok"}

    assert await checks() == {"places": "fail", "provider": "skip", "gateway": "skip"}
    await load(PLACES)
    assert await checks() == {"provider": "skip", "gateway": "skip"}


async def test_a_place_that_has_moved_to_a_forgotten_site_loses_its_old_row(database, leadline, load):
    await load(sequence([feature("Pearl")]))
    await leadline("forget", "gone-dental.com", "--yes")
    await load(sequence([feature("Pearl", websites=["https://gone-dental.com/"])]))
    assert await names(database, "dentists in 80302") == []


async def test_a_missing_extra_is_named(leadline, load, monkeypatch):
    for module in ("overturemaps", "pyarrow", "pyarrow.parquet"):
        monkeypatch.setitem(sys.modules, module, None)
    assert "pip install '.[overture]'" in await load(b"PAR1\x15\x04", code=1)
    assert "pip install '.[overture]'" in await leadline("places", "download", "Boulder, CO", code=1)


def test_a_list_saved_as_text_is_read_or_refused_but_never_lost():
    saved = feature("Pearl", websites="['https://facebook.com/1'\n 'https://pearl.example/']")
    assert feature_of(saved).website == "https://pearl.example/"
    with pytest.raises(ValueError, match="addresses saved as text"):
        feature_of(feature("Pearl", addresses="[{'locality': 'Boulder'}]"))
