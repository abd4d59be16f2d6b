"""Whether a business lies in a town or a region of a client's territory. Pure.

It goes by facts that are stored with the client, so bulk work needs no gazetteer. The region that an order
names is judged by `region_membership`, which asks the gazetteer about each business.
"""

from functools import cached_property

from attrs import field, frozen

from nursery_tasks.places.area import EDGE_KM, Area
from nursery_tasks.places.names import name_key
from nursery_tasks.places.outline import Outline
from nursery_tasks.places.place import Place
from nursery_tasks.places.postcodes import Territory


@frozen
class Names:
    """Those known to lie on one side of a boundary."""

    postcodes: list[str] = field(factory=list)
    towns: list[str] = field(factory=list)  # by `name_key`


@frozen(slots=False)
class Boundary:
    area: Area
    reach_km: float = 0  # from its centre; further off, one of its names is a namesake
    polygons: list[list[list[tuple[float, float]]]] = field(factory=list)
    inside: Names = field(factory=Names)
    outside: Names = field(factory=Names)  # only those nearby
    state_code: str | None = None  # where addresses give one: "Boulder, CO"

    def contains(self, place: Place) -> bool:
        area, latitude, longitude = self.area, place.latitude, place.longitude
        if place.country and place.country != area.country:
            return False
        if area.kind == "country":
            return place.country == area.country
        if latitude is None or longitude is None:
            return bool(self._by_address(place))
        if self.polygons:
            by_point = self._outline.contains(latitude, longitude)
            if self._outline.km_to_edge(latitude, longitude, EDGE_KM) > EDGE_KM:
                return by_point
        else:
            km, radius_km = area.km_to(latitude, longitude) or 0, area.radius_km or 0
            if km > self.reach_km:
                return False
            by_point = km <= radius_km
        by_address = self._by_address(place)
        return by_point if by_address is None else by_address

    def _by_address(self, place: Place) -> bool | None:
        name, _, state = (place.city or "").partition(",")
        town, state = name_key(name), state.strip()
        names_a_state = self.state_code and len(state) == 2 and state.isupper() and state != self.area.country
        if names_a_state and (state != self.state_code or self.area.kind == "state"):
            return state == self.state_code
        for verdict, postcodes, _ in self._sides:
            if place.postcode and postcodes.admits(place.postcode, self.area.country):
                return verdict
        sides = [verdict for verdict, _, towns in self._sides if town in towns]
        return sides[0] if len(sides) == 1 else None

    @cached_property
    def _sides(self) -> list[tuple[bool, Territory, set[str]]]:
        sides = (True, self.inside), (False, self.outside)
        return [(verdict, Territory(names.postcodes), set(names.towns)) for verdict, names in sides]

    @cached_property
    def _outline(self) -> Outline:
        return Outline(self.polygons)
