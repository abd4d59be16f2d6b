"""An order's questions, the calls that ask them, and the pages that come back, as they are stored."""

from functools import lru_cache

from attrs import frozen

from nursery_tasks.places.area import Area
from nursery_tasks.places.cover import Box, Disc, Dot, Patch
from nursery_tasks.places.region import region_of


@frozen
class Question:
    trade: str
    area: Area | None = None  # asked for as a whole
    view: Box | None = None

    @property
    def named(self) -> bool:
        return bool(self.area and self.area.label and not self.area.radius_asked)

    @property
    def aim(self) -> Box | None:
        disc = self.area and disc_of(self.area)
        return disc.view if disc else self.view


@frozen
class Step:
    question: Question
    limit: int
    offset: int = 0
    doubting: bool = False  # the first answer was empty, which is sometimes spurious


@frozen
class Page:
    step: Step
    dots: tuple[Dot, ...]
    last: bool = False  # the source said so


def disc_of(area: Area) -> Disc | None:
    if area.latitude is None or area.longitude is None or not area.radius_km:
        return None
    return Disc.around(area.latitude, area.longitude, area.radius_km)


@lru_cache(maxsize=256)
def patch_of(area: Area) -> Patch | None:
    """All of it, if it is a region."""
    return Patch.of(region) if (region := region_of(area)) else None


def box_of(area: Area) -> Box | None:
    ground = patch_of(area) or disc_of(area)
    return ground.box if ground else None
