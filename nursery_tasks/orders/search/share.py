"""What of an order has been searched in full: where, and what share of where people live. Pure."""

from collections.abc import Container, Mapping, Sequence

from attrs import frozen

from nursery_tasks.orders.search.steps import Question, patch_of
from nursery_tasks.places.area import Area
from nursery_tasks.places.cover import Box, Disc, Ground
from nursery_tasks.places.cover.patch import Mark
from nursery_tasks.places.cover.plane import Boxes

_PEOPLE = 20_000  # of a town or a postcode: they count alike
_SPOTS = [(east, north) for east in (-2, 0, 2) for north in (-2, 0, 2)]  # in fifths of a radius


@frozen
class Searched:
    """Of one trade."""

    trade: str
    whole: list[Area]  # settled by asking for them as a whole
    others: list[Area]
    views: list[Box]  # what is settled of the others


def searched_ground(
    trade: str,
    areas: Sequence[Area],
    answered: Container[Question],
    to_cover: Mapping[Area, Disc],
    closed: Boxes | None,
) -> Searched:
    whole, others, views = [], [], set()
    for area in areas:
        if not (ground := patch_of(area) or to_cover.get(area)) and Question(trade, area) in answered:
            whole.append(area)
            continue
        others.append(area)
        if ground and closed:
            views |= {part for view in closed.overlapping(ground.box) if (part := ground.clip(view))}
    return Searched(trade, whole, others, sorted(views))


def share_covered(
    trades: Sequence[str],
    areas: Sequence[Area],
    answered: Container[Question],
    to_cover: Mapping[str, Mapping[Area, Disc]],
    closed: Mapping[str, Boxes],
) -> float:
    done = everyone = 0.0
    for trade in trades:
        boxes = closed.get(trade, Boxes())
        for area in areas:
            if ground := patch_of(area) or to_cover.get(trade, {}).get(area):
                for x, y, people, _ in _marks(ground):
                    everyone += people
                    done += people * any(boxes.overlapping(Box(x, y, x + 1, y + 1)))
            else:
                everyone += _PEOPLE
                done += _PEOPLE * (Question(trade, area) in answered)
    return done / everyone


def _marks(ground: Ground) -> Sequence[Mark]:
    if not isinstance(ground, Disc):
        return ground.marks
    x, y, radius = ground
    return [
        Mark(x + radius * east // 5, y + radius * north // 5, _PEOPLE / len(_SPOTS)) for east, north in _SPOTS
    ]
