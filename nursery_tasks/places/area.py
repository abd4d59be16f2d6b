"""Where an order looks."""

from typing import Literal

from attrs import field, frozen

from nursery_tasks.places.geometry import distance_km

Kind = Literal["postcode", "town", "neighbourhood", "county", "state", "country", "pin", "outline", "name"]

REGIONS = ("county", "state", "country")
EDGE_KM = 3  # outlines are coarse, so this near to an edge the address decides
TOWN_REACH = 2  # a town's circle is a guess, so its addresses count as far as this many radii


@frozen
class Area:
    """A postcode, a circle, or only a name that is left to the provider.

    With a postcode, the point and radius say where to aim and the postcode decides what is inside.
    """

    label: str  # as shown to people and put to the provider: "80302", "Austin TX"; empty for a pin
    country: str | None = None  # ISO 3166 letters, upper case
    postcode: str | None = None
    latitude: float | None = None
    longitude: float | None = None
    radius_km: float | None = None
    radius_asked: bool = False  # the person gave the distance; otherwise it is our guess at the place's size
    kind: Kind = "name"
    region: str | None = None  # the name of its state or province
    key: str | None = None  # its id in the gazetteer, which a rebuild of the data keeps
    nearby: bool = False  # asked for with "near", so what lies in the next town counts too
    outline: str | None = field(default=None, repr=False)  # the operator's own, as `pack` writes it

    @property
    def is_town_alone(self) -> bool:
        """Whether each business's own town decides, and not only the circle."""
        return self.kind == "town" and not (self.nearby or self.radius_asked)

    @property
    def is_region(self) -> bool:
        """Whether it is searched by its shape."""
        return self.kind in (*REGIONS, "outline") and not self.radius_asked

    def km_to(self, latitude: float | None, longitude: float | None) -> float | None:
        """From its centre. None when either position is unknown."""
        if self.latitude is None or self.longitude is None or latitude is None or longitude is None:
            return None
        return distance_km(self.latitude, self.longitude, latitude, longitude)
