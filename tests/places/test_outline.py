import math
import random

import pytest

from nursery_tasks.places.outline import Extent, Outline, square_km

SQUARE, HOLE = Extent(0, 0, 4, 4).corners, Extent(1, 1, 2, 2).corners
SHAPE = Outline([[SQUARE, HOLE], [Extent(3, 3, 5, 5).corners], [[(10, 0), (12, 0), (10, 2), (10, 0)]]])


@pytest.mark.parametrize(
    ("longitude", "latitude", "inside"),
    [
        (0.5, 0.5, True),
        (1.5, 1.5, False),
        (0.5, 1, True),  # level with the hole's corners
        (3.5, 3.5, True),  # in two polygons
        (4.5, 4.5, True),
        (7, 1, False),
        (10.5, 1, True),
        (11.5, 1, False),
        (-1, 2, False),
    ],
)
def test_what_is_inside(longitude, latitude, inside):
    assert SHAPE.contains(latitude, longitude) is inside


def test_clipping_gives_the_least_extent():
    assert SHAPE.clip(Extent(9, 1, 20, 5)) == (10, 1, 11, 2)
    assert SHAPE.clip(Extent(0.2, 0.2, 0.4, 0.4)) == (0.2, 0.2, 0.4, 0.4)
    assert SHAPE.clip(Extent(1.2, 1.2, 1.4, 1.4)) is None
    assert SHAPE.clip(Extent(-9, -9, 20, 20)) == SHAPE.extent == (0, 0, 12, 5)


def test_a_circle_of_many_points_agrees_with_its_radius():
    turns = [math.tau * n / 2000 for n in range(2000)]
    ring = [(math.cos(turn) / 10, math.sin(turn) / 10) for turn in turns]
    circle, rng = Outline([[ring]]), random.Random(1)
    assert square_km([ring]) == pytest.approx(math.pi * 11.132**2, rel=0.001)
    for _ in range(300):
        latitude, longitude = rng.uniform(-0.15, 0.15), rng.uniform(-0.15, 0.15)
        beyond = (math.hypot(latitude, longitude) - 0.1) * 111.32
        assert circle.contains(latitude, longitude) is (beyond < 0)
        expected = abs(beyond) if abs(beyond) <= 3 else math.inf
        assert circle.km_to_edge(latitude, longitude, 3) == pytest.approx(expected, abs=0.01)
