"""The map that any page can show.

    return View("client.html", drawing=await draw_territory(territory, country))

    {% import "map.html" as maps %}
    {% block head %}{{ maps.head() }}{% endblock %}
    {{ maps.map("The territory", drawing) }}

A large drawing gets a page of its own, which returns ``as_json(drawing)``. The macro takes its ``href``.
"""

from collections.abc import Iterable, Sequence
from typing import Annotated, Literal, NamedTuple

import msgspec
import trio
from attrs import field, frozen
from msgspec import Meta
from starlette.responses import Response

from daemon.web.console.pages import Page, Visit
from nursery_tasks.clients.territory_areas import areas_of
from nursery_tasks.places.area import Area
from nursery_tasks.places.gazetteer import rings_of
from nursery_tasks.places.gazetteer.backdrop import backdrop_of
from nursery_tasks.places.outline import Extent, Polygon, unpack
from nursery_tasks.places.postcodes import Territory
from nursery_tasks.places.region import region_of

# Each is a class in map.css.
Look = Literal[
    "area", "territory", "searched", "unsearched", "lead", "spare", "had", "outside", "filtered", "unusable"
]

_MOST_NAMED = 20
# Its radius is how far a search must reach, which takes in its neighbours.
_POSTCODE_SCALE = 0.55


class Circle(NamedTuple):
    latitude: float
    longitude: float
    radius_km: float
    label: str = ""


class Dot(NamedTuple):
    latitude: float
    longitude: float
    about: str | int  # what a click shows, or what to add to the drawing's ``details`` to get that


@frozen
class Layer:
    """One line of the legend."""

    name: str
    look: Look
    polygons: Sequence[Polygon] = ()
    circles: Sequence[Circle] = ()
    dots: Sequence[Dot] = ()
    count: int | None = None
    framed: bool = True  # The map opens on the layers that are.
    without: "Layer | None" = None  # whose shapes are cut out of this one's


@frozen
class Drawing:
    layers: list[Layer]  # the lowest first
    notes: list[str] = field(factory=list)  # such as what is not drawn
    details: str | None = None  # how the address of a dot's HTML begins

    @property
    def is_empty(self) -> bool:
        return not any(layer.polygons or layer.circles or layer.dots for layer in self.layers)

    def __add__(self, above: "Drawing") -> "Drawing":
        return Drawing(self.layers + above.layers, self.notes + above.notes, above.details or self.details)

    @property
    def json(self) -> str:
        return msgspec.json.encode(self).decode()


def as_json(value: object) -> Response:
    return Response(msgspec.json.encode(value), media_type="application/json")


async def draw_areas(areas: Iterable[Area], name: str = "Area", look: Look = "area") -> Drawing:
    return await trio.to_thread.run_sync(_draw_areas, areas, name, look)


async def draw_territory(territory: Territory, country: str, look: Look = "area") -> Drawing:
    """*country* is the default one."""
    return await trio.to_thread.run_sync(lambda: _draw_areas(areas_of(territory, country), "Territory", look))


def _draw_areas(areas: Iterable[Area], name: str, look: Look) -> Drawing:
    polygons: list[Polygon] = []
    circles, unplaced, guessed = [], [], False
    for area in areas:
        if shape := _shape_of(area):
            polygons += shape
        elif area.latitude is not None and area.longitude is not None and area.radius_km:
            km = area.radius_km * (_POSTCODE_SCALE if area.postcode else 1)
            circles.append(Circle(area.latitude, area.longitude, km, area.postcode or ""))
            guessed |= not area.radius_asked and area.kind != "pin"
        else:
            unplaced.append(area.label)
    notes = ["A circle shows roughly where a postcode or town lies. Each address decides."] * guessed
    if unplaced:
        more = f" and {len(unplaced) - _MOST_NAMED:,} more" * (len(unplaced) > _MOST_NAMED)
        notes.append(f"Position unknown, so not drawn: {'; '.join(unplaced[:_MOST_NAMED])}{more}.")
    layer = Layer(name, look, polygons, circles, framed=look == "area")
    return Drawing([layer], notes if layer.framed else [])


def _shape_of(area: Area) -> Sequence[Polygon]:
    if not area.is_region:
        return ()
    if polygons := unpack(area.outline) if area.outline else rings_of(area):
        return polygons
    return region.ground.polygons if (region := region_of(area)) else ()


@frozen
class Bounds:
    west: Annotated[float, Meta(ge=-180, le=180)]
    south: Annotated[float, Meta(ge=-90, le=90)]
    east: Annotated[float, Meta(ge=-180, le=180)]
    north: Annotated[float, Meta(ge=-90, le=90)]


async def show_backdrop(_visit: Visit, query: Bounds) -> Response:
    view = Extent(query.west, query.south, query.east, query.north)
    response = as_json(await trio.to_thread.run_sync(backdrop_of, view))
    response.headers["Cache-Control"] = "private, max-age=86400"
    return response


ROUTES = [Page("/map/backdrop", show_backdrop)]
