"""An order's questions, the calls that ask them, and the pages that come back, as they are stored."""

from attrs import frozen

from nursery_tasks.places.area import Area
from nursery_tasks.places.cover import Box, Disc, Dot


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
