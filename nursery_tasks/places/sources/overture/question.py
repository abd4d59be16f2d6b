"""What a search's text and map view ask for: a trade, and where."""

import math
import re
from collections.abc import Iterator

from attrs import frozen

from nursery_tasks.places.area import Area
from nursery_tasks.places.gazetteer import look_up, region_names, towns_in
from nursery_tasks.places.geometry import KM_PER_DEGREE, VIEW_TILES, latitude_at, northing, wrapped
from nursery_tasks.places.names import name_key
from nursery_tasks.places.outline import Extent
from nursery_tasks.places.postcodes import country_code, read_postcode
from nursery_tasks.places.postcodes.formats import DIVIDED_DISTRICTS
from nursery_tasks.places.sources.overture.categories import Catalogue, Trade
from nursery_tasks.places.sources.source import Search
from nursery_tasks.runtime.text import one_line

_MAX_TEXT = 300
_MAX_WORDS_TO_CUT = 10
_BEFORE_A_PLACE = re.compile(r"(?i),? (?:in|near|around|at|en|em|à|a|dans|cerca de|perto de|près de|في) ")
_HERE = re.compile(r"(?i) (?:near me|nearby)$")


@frozen
class View:
    south: float
    north: float
    longitude: float
    reach: float  # degrees east and west, which may cross the date line

    def shows(self, latitude: float, longitude: float) -> bool:
        east = wrapped(longitude - self.longitude)
        return self.south <= latitude <= self.north and abs(east) <= self.reach


@frozen
class Postcode:
    code: str
    country: str | None
    view: View | None  # where to take places that have no postcode from

    @property
    def start(self) -> str:
        return self.code + "A" if self.code in DIVIDED_DISTRICTS else self.code

    @property
    def end(self) -> str:
        """The codes inside this one sort between it and this: 80302-6720 and "E1 6AN", but not "E10 5NP"."""
        no_separator = re.search(r" \d$", self.code) or self.country in ("AR", "TW")
        return self.code + ("~" if no_separator or self.code in DIVIDED_DISTRICTS else ".")


@frozen
class Named:
    """Whatever is left out may be anything."""

    country: str | None = None
    regions: tuple[str, ...] | None = None  # one region's code and name, by `name_key`
    town: str | None = None


Where = View | Postcode | Named


@frozen
class Question:
    trade_text: str
    place_text: str
    trade: Trade | None
    where: Where


def read_question(search: Search, catalogue: Catalogue) -> Question:
    text, country = _HERE.sub("", one_line(search.trade, _MAX_TEXT)), country_code(search.country)
    if area := search.area:
        view = view_of(search)
        where = Postcode(area.postcode, area.country, view) if area.postcode else view
        return Question(text, area.label, catalogue.match(text), where or _where(area.label, country, None))
    readings = ((trade, place) for trade, place in _readings(text, country) if catalogue.match(trade))
    first, *rest = _BEFORE_A_PLACE.split(text, maxsplit=1)
    trade, place = next(readings, (first, "".join(rest)))
    return Question(trade, place, catalogue.match(trade), _where(place, country, view_of(search)))


def view_of(search: Search) -> View | None:
    if search.extent:
        west, south, east, north = search.extent.widened(0.001)  # so that rounding leaves no gap
        return View(south, north, (west + east) / 2, (east - west) / 2)
    if search.latitude is None or search.longitude is None:
        return None
    reach = math.pi * VIEW_TILES / 2**search.zoom
    middle = northing(search.latitude)
    south, north = (latitude_at(y) for y in (middle - reach, middle + reach))
    return View(south, north, search.longitude, math.degrees(reach))


def _readings(text: str, country: str | None) -> Iterator[tuple[str, str]]:
    """The ways to part *text* into a trade and a place, likeliest first."""
    yield text, ""  # "walk in clinics"
    joints = list(_BEFORE_A_PLACE.finditer(text))
    for joint in reversed(joints):
        yield text[: joint.start()], text[joint.end() :]
    words = text.replace(",", " ").split()
    if not joints and len(words) <= _MAX_WORDS_TO_CUT:
        cuts = [(" ".join(words[:cut]), " ".join(words[cut:])) for cut in range(len(words) - 1, 0, -1)]
        for trade, place in cuts + [(after, before) for before, after in cuts]:
            # Many a word is also a village somewhere, so without "in" only one at home will do.
            if (match := look_up(place, country)) and country in (None, match.areas[0].country):
                yield trade, place


def _where(place: str, country: str | None, view: View | None) -> Where:
    if not place:
        return view or Named(country)
    match = look_up(place, country)
    areas = match.areas if match else ()
    if areas and areas[0].postcode:
        return Postcode(areas[0].postcode, areas[0].country, view)
    if code := _last_postcode(place, country):
        return Postcode(code, country, view)
    if towns := [around for area in areas if (around := _around(area))]:
        # The view is as wide as was asked, so it decides, unless it is of some other town.
        in_view = view and any(view.shows((town.south + town.north) / 2, town.longitude) for town in towns)
        return view if view and in_view else towns[0]
    if view:
        return view
    if areas and areas[0].kind in ("county", "state") and not region_names(areas[0]):
        # Overture's addresses do not name it.
        extent = Extent.around(
            (view.longitude + side * view.reach, latitude)
            for town, _ in towns_in(areas[0])
            if (view := _around(town))
            for side, latitude in ((-1, view.south), (1, view.north))
        )
        return View(
            extent.south, extent.north, (extent.west + extent.east) / 2, (extent.east - extent.west) / 2
        )
    if areas:
        return Named(areas[0].country, region_names(areas[0]) or None)
    words = name_key(place.partition(",")[0]).split()
    # "Gold Hill CO"
    region = words.pop() if len(words) > 1 and re.fullmatch("[^,]* [A-Z]{2,3}", place) else None
    return Named(country, (region,) if region else None, " ".join(words))


def _last_postcode(place: str, country: str | None) -> str | None:
    """A postcode amid words that the gazetteer does not know."""
    words = place.replace(",", " ").split()
    for end in range(len(words), 0, -1):
        for typed in (" ".join(words[max(end - 2, 0) : end]), words[end - 1]):
            code = read_postcode(typed, country or "US")
            if code and code[0] == typed[0].upper():  # A house number is no ZIP that lost its zero.
                return code
    return None


def _around(area: Area) -> View | None:
    if area.latitude is None or area.longitude is None or not area.radius_km:
        return None
    degrees = area.radius_km / KM_PER_DEGREE
    reach = degrees / max(math.cos(math.radians(area.latitude)), 0.01)
    return View(area.latitude - degrees, area.latitude + degrees, area.longitude, reach)
