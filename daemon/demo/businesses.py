"""Invents businesses for any trade and place, the same ones every time, in the provider's own shape.

Like a real answer it holds some from the next postcode, a repeat, and one that has closed.
"""

import math
import random
import re

from nursery_tasks.places.area import Area
from nursery_tasks.places.gazetteer import locate, state_of_zip
from nursery_tasks.runtime.text import fold

_FIRST = "Alder Aspen Beacon Birch Bluebird Canyon Cedar Compass Copper Harbor Maple Summit".split()
_SECOND = "Bridge Corner Creek Gate Grove Hill Park Point Ridge Square Valley View".split()
_STREETS = "Main Market Mill Oak Pine River School Spring Station Walnut".split()
_KM_PER_DEGREE = 111.2


def invent(query: str, country: str, point: tuple[float, float] | None) -> list[dict[str, object]]:
    trade, has_place, place = query.rpartition(" in ")
    trade = trade if has_place else query
    area = locate(place, country or None)[0] if has_place else Area("")
    if area.latitude is not None and area.longitude is not None:
        point = (area.latitude, area.longitude)
    rng = random.Random(f"{fold(trade)}|{area.label or point}")
    names = rng.sample([f"{first} {second}" for first in _FIRST for second in _SECOND], rng.randint(35, 60))
    records = [_business(name, _singular(trade), area, point, rng) for name in names]
    records[-1]["is_permanently_closed"] = True
    return records + rng.sample(records, 3)


def _business(
    name: str, kind: str, area: Area, point: tuple[float, float] | None, rng: random.Random
) -> dict[str, object]:
    strays = rng.random() < 0.2
    postcode = _postcode(area, strays, rng)
    town = _town(area)
    address = [f"{rng.randint(10, 2999)} {rng.choice(_STREETS)} St", _last_line(town, postcode, area.country)]
    name = f"{name} {kind}"
    host = "-".join([*re.findall("[a-z0-9]+", fold(name)), str(rng.randint(10, 999))])[-60:].strip("-")
    record: dict[str, object] = {
        "place_id": f"sample-{rng.getrandbits(64):016x}",
        "name": name,
        "full_address": ", ".join([name, *address]),
        "full_address_array": address,
        "city": town,
        "phone_number": f"+1202555{rng.randint(100, 199):04}",  # reserved for fiction
        "website": f"http://{host}.example/" if rng.random() < 0.8 else None,
        "types": [kind],
        "rating": round(rng.triangular(3, 5, 4.6), 1),
        "review_count": round(rng.lognormvariate(3.5, 1)),
    }
    if point:
        radius = area.radius_km or 2
        km, bearing = radius * (1.5 if strays else rng.uniform(0.02, 0.4)), rng.uniform(0, math.tau)
        record["latitude"] = point[0] + km * math.cos(bearing) / _KM_PER_DEGREE
        record["longitude"] = point[1] + km * math.sin(bearing) / _KM_PER_DEGREE / max(
            math.cos(math.radians(point[0])), 0.01
        )
    return record


def _last_line(town: str, postcode: str, country: str | None) -> str:
    code_last = country in (None, "US", "GB", "CA", "AU", "IN", "BR", "IE")
    return (f"{town} {postcode}" if code_last else f"{postcode} {town}").strip()


def _town(area: Area) -> str:
    if area.postcode:
        state = state_of_zip(area.postcode) if area.country == "US" else None
        return f"Sampletown, {state}" if state else "Sampletown"
    return re.sub(r" ([A-Z]{2})$", r", \1", area.label) or "Sampletown"


def _postcode(area: Area, strays: bool, rng: random.Random) -> str:
    postcode = area.postcode or ""
    if strays:
        postcode = re.sub("[0-9](?=[^0-9]*$)", lambda digit: str((int(digit[0]) + 1) % 10), postcode)
    # A British district or a Canadian prefix is only the first half of an address's postcode.
    if postcode and " " not in postcode and area.country in ("GB", "CA"):
        postcode += f" {rng.randint(1, 9)}A{'B' if area.country == 'GB' else '1'}"
    return postcode


def _singular(trade: str) -> str:
    if trade.endswith("ies"):
        return trade[:-3].title() + "y"
    return (trade if trade.endswith("ss") else trade.removesuffix("s")).title()
