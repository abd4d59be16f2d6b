"""`order --area`, and what the shell says of a region or a town."""

import csv
import json

from tests.daemon.test_estimate_and_probe import leadline  # noqa: F401
from tests.fakes.city import City, clustered
from tests.fakes.provider import business
from tests.places.test_geojson import polygon, ring


async def test_an_outline_is_kept_for_more_when_its_file_is_gone(stage, leadline):  # noqa: F811
    points, path = clustered(400), stage.folder / "patch.geojson"
    stage.provider.answer = City(points).answer
    path.write_text(
        json.dumps(polygon(ring(-105.34, 39.97, -105.24, 40.06), ring(-105.29, 40, -105.27, 40.02)))
    )
    inside = sum(
        -105.34 < x < -105.24 and 39.97 < y < 40.06 and not (-105.29 < x < -105.27 and 40 < y < 40.02)
        for y, x in points
    )
    words = "order", "dentists", "--area", str(path), "--max-calls", "3"
    planned = await leadline(*words, "--dry-run", "--json")
    assert [(area["kind"], area["country"]) for area in planned["areas"]] == [("outline", "US")]
    assert "unlikely to cover the whole area" in await leadline(*words, "--dry-run")
    assert "not both" in await leadline("order", "dentists in 80302", "--area", path, code=65)

    first = json.loads((await stage.command(*words, "--yes", "--json", "--out", "1.csv")).stdout)
    assert (first["ending"], first["complete"]) == ("budget", False)
    assert first["share_covered"] < 1
    path.unlink()
    assert "patch.geojson: It cannot be read" in await leadline(*words, code=65)
    rest = json.loads((await stage.command("order", "--more", "--yes", "--json", "--out", "2.csv")).stdout)
    assert (rest["complete"], rest["share_covered"]) == (True, 1)
    rows = [
        row
        for name in ("1.csv", "2.csv")
        for row in csv.reader((stage.folder / name).read_text().splitlines()[1:])
    ]
    assert len({row[0] for row in rows}) == len(rows) == inside


async def test_the_next_town_has_its_own_heading(stage, leadline):  # noqa: F811
    stage.provider.answer = lambda params: [
        business("Mile High Smiles", "80202", city="Denver, CO", latitude=39.74, longitude=-104.99),
        business("Belmar Dental", "80226", city="Lakewood, CO", latitude=39.72, longitude=-105.07),
    ]
    done = await stage.command("order", "dentists in Denver CO", "--yes")
    assert "2 seen = 1 new + 1 in another town." in done.stdout
    assert "its address is in Lakewood, CO, which is another town" in await leadline("why", "shell", "Belmar")
