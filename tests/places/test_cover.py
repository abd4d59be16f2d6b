import pytest
from hypothesis import given
from hypothesis import strategies as st

from nursery_tasks.places.cover import Box, Disc
from tests.fakes.city import BOULDER, City, clustered, moved, play

boxes = st.builds(
    lambda x, y, w, h: Box(x, y, x + w, y + h), *[st.integers(-9, 9)] * 2, *[st.integers(1, 12)] * 2
)


@given(boxes, boxes, st.builds(Disc, st.integers(-9, 9), st.integers(-9, 9), st.integers(1, 12)))
def test_taking_a_view_away_loses_no_point_of_the_disc(box, view, disc):
    rest = [clipped for piece in box.minus(view) if (clipped := disc.clip(piece))]
    for x in range(box.west, box.east):
        for y in range(box.south, box.north):
            held = sum(piece.holds(x, y) for piece in rest)
            if view.holds(x, y):
                assert held == 0
            elif (x - disc.x) ** 2 + (y - disc.y) ** 2 < disc.radius**2:
                assert held == 1


@pytest.mark.parametrize("ranking", ["prominence", "distance", "random"])
def test_a_city_is_found_whole_however_the_provider_ranks(ranking):
    played = play(City(clustered(1000), ranking=ranking), BOULDER, 6)
    assert played.share >= 0.99
    assert played.searches <= 50
    assert not played.crowded


def test_three_thousand_take_at_most_a_hundred_searches():
    played = play(City(clustered(3000)), BOULDER, 6)
    assert played.share >= 0.99
    assert played.searches <= 100


@pytest.mark.parametrize("count", [80, 1000])
def test_random_omissions_are_made_up_for_by_looking_again(count):
    assert play(City(clustered(count), omitted=0.14, padded=True), BOULDER, 6).share >= 0.95


def test_padding_from_far_away_splits_nothing():
    played = play(City(clustered(9, half_km=2), padded=True), BOULDER, 6)
    assert (played.share, played.searches) == (1, 1)


def test_narrow_pages_find_as_much():
    assert play(City(clustered(400)), BOULDER, 6, page_size=20).share >= 0.99


def test_a_tower_that_no_zoom_divides_is_reported_and_its_neighbours_are_found():
    played = play(City([moved(BOULDER, 1, 1)] * 200 + clustered(300, half_km=4)), BOULDER, 6)
    assert played.crowded == 1
    assert played.share * played.inside >= played.inside - 85
    assert played.searches < 70


@pytest.mark.parametrize("centre", [(-33.87, 151.21), (69.65, 18.96), (0.0, 0.0)])
def test_anywhere_on_the_globe(centre):
    assert play(City(clustered(500, centre=centre)), centre, 6).share >= 0.99


def test_a_provider_that_ignores_the_map_is_not_asked_for_ever():
    class Stubborn(City):
        def look(self, centre, zoom):
            return self.points[:120]

    assert play(Stubborn(clustered(3000, 1)), BOULDER, 6).searches < 30
