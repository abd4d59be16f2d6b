"""A region is worked through in parts, so that each choice of a view looks at few businesses."""

from collections.abc import Iterator, Sequence
from itertools import pairwise, product
from typing import NamedTuple, Self

from attrs import evolve, frozen

from nursery_tasks.places.cover.plane import Box, Disc, project
from nursery_tasks.places.outline import Outline
from nursery_tasks.places.region import Region

_CITY = 2**16  # 40 km at the equator
_LEAST = 2**11
# Views that are cut off by a patch's edge are partly wasted, so a city is divided only if it takes many.
_VIEWS_IN_A_CITY = 12
_PEOPLE_IN_A_LISTING = 300_000


class Mark(NamedTuple):
    """A `Dwelling` on the plane."""

    x: int
    y: int
    people: float
    town_size: int = 0


@frozen(eq=False)
class Patch:
    box: Box
    marks: Sequence[Mark]  # the largest town first
    _outline: Outline
    _margin_km: float

    @classmethod
    def of(cls, region: Region) -> Self:
        marks = [Mark(*project(*one[:2]), *one[2:]) for one in region.dwellings]
        marks.sort(key=lambda mark: -mark.town_size)
        box = Box.around(region.ground.extent.widened(region.margin_km))
        return cls(box, marks, region.ground, region.margin_km)

    @property
    def rank(self) -> float:
        """The patch with the largest town has the lowest."""
        return -self.marks[0].town_size if self.marks else 0

    @property
    def view(self) -> Box:
        """The closest that shows all of it."""
        return Disc(*self.box.middle, self._width // 2).view

    def clip(self, box: Box) -> Box | None:
        """The least box around what *box* has of the patch."""
        if not (part := self.box.within(box)):
            return None
        extent = self._outline.clip(part.extent.widened(self._margin_km))
        return part.within(Box.around(extent.widened(self._margin_km))) if extent else None

    def is_too_large(self, views: float) -> bool:
        """Given that the businesses likely to be in it fill so many *views*."""
        return self._width > _LEAST and views >= (1 if self._width > _CITY else _VIEWS_IN_A_CITY)

    def quarters(self) -> Iterator[Self]:
        """Halves, if it is long and thin."""
        west, south, east, north = self.box
        xs, ys = (
            (low, (low + high) // 2, high) if 2 * (high - low) > self._width else (low, high)
            for low, high in ((west, east), (south, north))
        )
        for (south, north), (west, east) in product(pairwise(ys), pairwise(xs)):
            if box := self.clip(Box(west, south, east, north)):
                yield evolve(self, box=box, marks=[mark for mark in self.marks if box.holds(mark.x, mark.y)])

    def listings(self) -> Iterator[Self]:
        """The parts in which to ask a source that lists everything, so that no answer has very many pages."""
        crowded = self._width > _LEAST and sum(mark.people for mark in self.marks) > _PEOPLE_IN_A_LISTING
        if crowded or self._width > 6 * _CITY:
            for quarter in self.quarters():
                yield from quarter.listings()
        else:
            yield self

    @property
    def _width(self) -> int:
        return max(self.box.east - self.box.west, self.box.north - self.box.south)
