"""Overture's real library and writers, on a release that is made of local files."""

import json

import pytest

from nursery_tasks.places.sources.overture.features import BadFile, feature_of
from nursery_tasks.places.sources.overture.formats import read_features
from tests.fakes.overture import feature

core = pytest.importorskip("overturemaps.core", reason="run `make extra`")
writers, shapely = pytest.importorskip("overturemaps.writers"), pytest.importorskip("shapely")
arrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")

RELEASE = "2026-04-15.0"
PLACES = [
    feature("Pearl", socials=["https://www.facebook.com/1"]),
    feature("Café Zoë", "food_and_drink/casual_eatery/cafe", alternates=["bakery"]),
    feature("Denver Dental", at=(39.74, -104.99)),
]


def table_of(features):
    rows = []
    for one in features:
        x, y = one["geometry"]["coordinates"]
        box = {"xmin": x, "xmax": x, "ymin": y, "ymax": y}
        rows.append({"id": one["id"], "geometry": shapely.Point(x, y).wkb, "bbox": box} | one["properties"])
    geo = {"version": "1.1.0", "primary_column": "geometry", "columns": {"geometry": {"encoding": "WKB"}}}
    return arrow.Table.from_pylist(rows, metadata={"geo": json.dumps(geo)})


@pytest.fixture
def release(tmp_path, monkeypatch):
    folder = tmp_path / "overture"
    part = f"{core._dataset_path('place', RELEASE)}part-0.parquet"
    (folder / part).parent.mkdir(parents=True)
    parquet.write_table(table_of(PLACES), folder / part, row_group_size=1)
    item = {
        "collection": "place",
        "type": "Feature",
        "bbox": {"xmin": -110.0, "xmax": -100.0, "ymin": 35.0, "ymax": 45.0},
        "assets": {"aws": {"alternate": {"s3": {"href": f"s3://{part}"}}}},
    }
    parquet.write_table(arrow.Table.from_pylist([item]), folder / f"{RELEASE}.parquet")
    (folder / "catalog.json").write_text(json.dumps({"latest": RELEASE}))
    files = core.fs.SubTreeFileSystem(str(folder), core.fs.LocalFileSystem())
    monkeypatch.setattr(core, "STAC_CATALOG_URL", f"{folder.as_uri()}/catalog.json")
    monkeypatch.setattr(core, "STAC_INDEX_URL_TEMPLATE", folder.as_uri() + "/{release}.parquet")
    monkeypatch.setattr(core, "_s3_filesystem", lambda *_: files)
    monkeypatch.setattr(core, "_cached_stac_catalog", None)
    monkeypatch.setattr(core, "_cached_stac_indexes", {})
    return {"catalog": folder / "catalog.json", "part": folder / part}


@pytest.mark.parametrize("form", ["geojson", "geojsonseq", "geoparquet"])
def test_each_form_that_the_tool_writes_is_read(tmp_path, form):
    table = table_of(PLACES)
    with writers.get_writer(form, str(tmp_path / "places"), table.schema) as writer:
        for batch in table.to_batches(2):
            writer.write_batch(batch)
    with (tmp_path / "places").open("rb") as file:
        assert list(read_features(file)) == list(map(feature_of, PLACES))


def read_with(tmp_path, column, change):
    table = table_of(PLACES)
    changed = arrow.array(map(change, table[column].to_pylist()))
    parquet.write_table(table.drop_columns(column).append_column(column, changed), tmp_path / "places")
    with (tmp_path / "places").open("rb") as file:
        return list(read_features(file))


@pytest.mark.parametrize(
    ("column", "change"),
    [
        ("geometry", lambda wkb: shapely.to_wkb(shapely.from_wkb(wkb), byte_order=0)),
        ("geometry", lambda wkb: shapely.to_wkb(shapely.force_3d(shapely.from_wkb(wkb)), flavor="iso")),
        (
            "geometry",
            lambda wkb: shapely.to_wkb(shapely.set_srid(shapely.from_wkb(wkb), 4326), include_srid=True),
        ),
        ("websites", lambda sites: sites[0]),
        ("addresses", json.dumps),
    ],
)
def test_parquet_is_read_as_other_tools_save_it(tmp_path, column, change):
    assert read_with(tmp_path, column, change) == list(map(feature_of, PLACES))


@pytest.mark.parametrize(
    ("column", "change"),
    [
        ("geometry", lambda wkb: shapely.from_wkb(wkb).wkt),
        ("websites", lambda sites: {"list": [{"element": site} for site in sites]}),
        ("phones", lambda phones: [phone.encode() for phone in phones]),
        ("addresses", lambda addresses: addresses[0]),
    ],
)
def test_a_parquet_column_that_would_be_lost_is_named(tmp_path, column, change):
    with pytest.raises(BadFile, match=f"column '{column}' has a type"):
        read_with(tmp_path, column, change)


async def test_a_cut_parquet_file_is_refused(leadline, release):
    release["part"].write_bytes(release["part"].read_bytes()[:-20])
    assert "cut short" in await leadline("places", "import", release["part"], code=65)


async def test_a_town_is_downloaded_and_imported(leadline, release):
    assert (await leadline("places", "download", "Boulder, CO", "--json"))["new"] == 2
    assert "1 new" in await leadline("places", "download", "80302", "--radius-km", 60)
    assert "1 unchanged" in await leadline("places", "download", "--bbox=-105.1,39.6,-104.9,39.8")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["Pueblo, CO"], "has no places in Pueblo CO"),
        (["Austin, TX"], "has no places in Austin TX"),  # No file of the release reaches there.
        (["Springfield"], "Name one"),
        (["Colorado"], "--bbox"),
        (["--bbox=39.9,-105.3,40.1,-105.1"], "WEST,SOUTH,EAST,NORTH"),
        ([], "either a place"),
    ],
)
async def test_an_empty_or_unclear_area_is_no_failure(leadline, release, words, cause):
    assert cause in await leadline("places", "download", *words, code=65)


@pytest.mark.parametrize("fault", ["catalog", "part", "midway", "no bbox"])
async def test_a_failure_is_no_empty_area_and_imports_nothing(leadline, release, fault):
    part = release["part"]
    if fault == "midway":
        content = bytearray(part.read_bytes())
        at = parquet.read_metadata(part).row_group(1).column(0).data_page_offset
        content[at : at + 20] = b"\xff" * 20
        part.write_bytes(content)
    elif fault == "no bbox":  # The library prints this one, and gives None.
        parquet.write_table(table_of(PLACES).drop_columns("bbox"), part)
    else:
        release[fault].unlink()
    assert "The download failed: " in await leadline("places", "download", "Boulder, CO", code=1)
    assert (await leadline("places", "status", "--json"))["places"] == 0
