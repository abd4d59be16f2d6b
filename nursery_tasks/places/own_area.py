"""Makes an area of the operator's own outline."""

import hashlib
from collections.abc import Sequence

from nursery_tasks.places.area import Area
from nursery_tasks.places.gazetteer import nearest_town
from nursery_tasks.places.geojson import LONGITUDE_FIRST
from nursery_tasks.places.outline import Extent, Point, Polygon, pack, square_km
from nursery_tasks.runtime.bad_input import BadInput

_NEAR_KM = 100
_POINTS_TRIED = 5


def own_area(label: str, polygons: Sequence[Polygon], homes: Sequence[str]) -> Area:
    """Raises ``BadInput`` if it makes sense only with longitude and latitude exchanged."""
    ring = max(polygons, key=square_km)[0]
    west, south, east, north = Extent.around(ring)
    middle = round((west + east) / 2, 5), round((south + north) / 2, 5)
    points = [middle, *ring[:: len(ring) // _POINTS_TRIED + 1]]
    town, swapped = _town_near(points), _town_near([(y, x) for x, y in points if abs(x) <= 90])
    if swapped and not town:
        raise BadInput(
            f"It lies far from any town, but the other way round it is near {swapped.label}: "
            f"the coordinates look swapped. {LONGITUDE_FIRST}"
        )
    if swapped and town and town.country not in homes and swapped.country in homes:
        raise BadInput(
            f"It lies near {town.label}, but the other way round it is near {swapped.label}: the coordinates "
            f"look swapped. {LONGITUDE_FIRST} If they are right, add --country {town.country}."
        )
    packed = pack(polygons)
    return Area(
        label,
        town.country if town else None,
        latitude=middle[1],
        longitude=middle[0],
        kind="outline",
        region=town.region if town else None,
        key=f"outline:{hashlib.sha256(packed.encode()).hexdigest()[:32]}",
        outline=packed,
    )


def _town_near(points: Sequence[Point]) -> Area | None:
    for longitude, latitude in points:
        if (town := nearest_town(latitude, longitude)) and (town.km_to(latitude, longitude) or 0) < _NEAR_KM:
            return town
    return None
