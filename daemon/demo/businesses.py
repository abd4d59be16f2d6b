"""Invents businesses for any trade and place, the same ones every time, in the provider's own shape.

They belong to towns, so a search by name and a view of the map agree. As with a real provider, an answer
holds some from the next postcode and some that have closed, and a large town takes closer views.
"""

import math
import random
import re
from functools import cached_property, lru_cache, partial

from attrs import frozen

from nursery_tasks.places.area import Area
from nursery_tasks.places.gazetteer import (
    locate,
    population_of,
    populations_around,
    postcodes_near,
    state_of_zip,
)
from nursery_tasks.runtime.text import fold

Point = tuple[float, float]

_FIRST = """Alder Aspen Beacon Birch Bluebird Canyon Cedar Compass Copper Falcon Granite Harbor Heron Juniper
Lantern Maple Meadow Orchard Silver Summit Sunrise Willow""".split()
_SECOND = "Bridge Corner Creek Gate Grove Hill Lane Park Point Ridge Square Trail Valley View".split()
_STREETS = "Main Market Mill Oak Pine River School Spring Station Walnut".split()
_KM_PER_DEGREE = 111.2
_MOST_IN_A_TOWN = 3000
_MOST_SHOWN = 120
_VIEW_KM_AT_ZOOM_0 = 60_000  # from the centre to the edge


_postcodes_near = lru_cache(maxsize=16)(postcodes_near)


@frozen(eq=False, slots=False)
class _Business:
    seed: float  # the lower, the better known
    area: Area
    point: Point | None

    @cached_property
    def postcode(self) -> str:
        if self.area.postcode or not (point := self.point) or not (near := _postcodes_of(self.area)):
            return self.area.postcode or ""
        return near[min(near, key=partial(math.dist, point))]


def invent(query: str, country: str, point: Point | None, zoom: float) -> list[dict[str, object]]:
    trade, has_place, place = query.rpartition(" in ")
    trade = trade if has_place else query
    if has_place or point is None:
        found = _in_place(fold(trade), locate(place, country or None)[0] if has_place else Area(""))
    else:
        found = _in_view(fold(trade), point, _VIEW_KM_AT_ZOOM_0 / 2**zoom)
    shown = sorted(found, key=lambda business: business.seed)[:_MOST_SHOWN]
    return [_record(business, _singular(trade)) for business in shown]


def _in_place(trade: str, area: Area) -> list[_Business]:
    if area.is_region and (centre := _centre(area)):
        return _in_view(trade, centre, area.radius_km or 50)
    if area.postcode and (centre := _centre(area)):
        near = _in_view(trade, centre, 2 * (area.radius_km or 2))
        if own := [business for business in near if business.postcode == area.postcode]:
            others = [business for business in near if business.postcode != area.postcode]
            others.sort(key=lambda other: math.dist(other.point or centre, centre))
            return own + others[: len(own) // 4]
    return _of_area(trade, area)


def _in_view(trade: str, centre: Point, km: float) -> list[_Business]:
    north = km / _KM_PER_DEGREE
    east = north / _narrowing(centre)
    return [
        business
        for town, _ in populations_around(int(centre[0]), int(centre[1]))
        if (town.km_to(*centre) or 0) < 1.5 * km + (town.radius_km or 2)
        for business in _of_area(trade, town)
        if (at := business.point) and abs(at[0] - centre[0]) < north and abs(at[1] - centre[1]) < east
    ]


@lru_cache(maxsize=256)
def _of_area(trade: str, area: Area) -> list[_Business]:
    """They gather round a few centres, as shops do."""
    rng, radius = random.Random(f"{trade}|{area.key or area.label}"), area.radius_km or 2
    people = population_of(area) if area.kind == "town" else None
    count = min(round(rng.uniform(0.5, 0.7) * math.sqrt(people or 5000)) + 1, _MOST_IN_A_TOWN)
    centres = [_moved(_centre(area), radius * rng.uniform(0, 0.5), rng) for _ in range(4 + count // 20)]
    return [
        _Business(rng.random(), area, _moved(rng.choice(centres), radius * rng.triangular(0, 0.35, 0), rng))
        for _ in range(count)
    ]


def _centre(area: Area) -> Point | None:
    return None if area.latitude is None or area.longitude is None else (area.latitude, area.longitude)


def _moved(point: Point | None, km: float, rng: random.Random) -> Point | None:
    bearing, degrees = rng.uniform(0, math.tau), km / _KM_PER_DEGREE
    return point and (
        point[0] + degrees * math.cos(bearing),
        point[1] + degrees * math.sin(bearing) / _narrowing(point),
    )


def _narrowing(point: Point) -> float:
    return max(math.cos(math.radians(point[0])), 0.01)


def _record(business: _Business, kind: str) -> dict[str, object]:
    rng, area = random.Random(business.seed), business.area
    town = _town(area)
    last_line = _last_line(town, _whole_postcode(business, rng), area.country)
    address = [f"{rng.randint(10, 2999)} {rng.choice(_STREETS)} St", last_line]
    name = f"{rng.choice(_FIRST)} {rng.choice(_SECOND)} {kind}"
    host = "-".join([*re.findall("[a-z0-9]+", fold(name)), str(rng.randint(10, 999))])[-60:].strip("-")
    latitude, longitude = business.point or (None, None)
    return {
        "place_id": f"sample-{rng.getrandbits(64):016x}",
        "name": name,
        "full_address": ", ".join([name, *address]),
        "full_address_array": address,
        "city": town,
        "phone_number": f"+1202555{rng.randint(100, 199):04}",  # reserved for fiction
        "website": f"http://{host}.example/" if rng.random() < 0.65 else None,
        "types": [kind],
        "rating": round(rng.triangular(3, 5, 4.6), 1),
        "review_count": round(rng.lognormvariate(3.5, 1)),
        "latitude": latitude,
        "longitude": longitude,
        "is_permanently_closed": rng.random() < 0.04,
    }


def _last_line(town: str, postcode: str, country: str | None) -> str:
    code_last = country in (None, "US", "GB", "CA", "AU", "IN", "BR", "IE")
    return (f"{town} {postcode}" if code_last else f"{postcode} {town}").strip()


def _town(area: Area) -> str:
    if area.postcode:
        state = state_of_zip(area.postcode) if area.country == "US" else None
        return f"Sampletown, {state}" if state else "Sampletown"
    return re.sub(r" ([A-Z]{2})$", r", \1", area.label) or "Sampletown"


def _whole_postcode(business: _Business, rng: random.Random) -> str:
    """A British district or a Canadian prefix is only the first half of an address's postcode."""
    postcode, country = business.postcode, business.area.country
    if postcode and " " not in postcode and country in ("GB", "CA"):
        postcode += f" {rng.randint(1, 9)}A{'B' if country == 'GB' else '1'}"
    return postcode


@lru_cache(maxsize=256)
def _postcodes_of(town: Area) -> dict[Point, str]:
    """Those of a whole square of degrees are looked up together, since that reads all of a country's."""
    middle = Area("", town.country, latitude=round(town.latitude or 0), longitude=round(town.longitude or 0))
    return {
        point: code.postcode or ""
        for code in reversed(_postcodes_near(middle, 110))
        if (point := _centre(code)) and (town.km_to(*point) or 0) < (town.radius_km or 2) + 2
    }


def _singular(trade: str) -> str:
    if trade.endswith("ies"):
        return trade[:-3].title() + "y"
    return (trade if trade.endswith("ss") else trade.removesuffix("s")).title()
