import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nursery_tasks.orders.search.plan import Plan
from nursery_tasks.places.cover import Behaviour, Box, Disc
from tests.fakes.city import BOULDER, City, clustered, moved, plan_for, play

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


@pytest.mark.parametrize("label", ["", "Boulder"])
@pytest.mark.parametrize(
    ("view", "cap", "count"),
    [((2, 1.1), 60, 300), ((2, 2), 120, 500), ((8, 4.5), 64, 300), ((8, 8), 700, 1000)],
)
def test_the_view_and_the_cap_are_learnt(view, cap, count, label):
    played = play(City(clustered(count), view=view, cap=cap), BOULDER, 6, label=label)
    assert played.share >= 0.99 and not played.warned
    plan = Plan((), (), 0)
    for page in played.pages:
        plan.record(page)
    learnt = plan.learnt()
    assert learnt.cap == cap
    assert view[0] >= learnt.view_width >= 0.85 * view[0] and view[1] >= learnt.view_height >= 0.85 * view[1]


@pytest.mark.parametrize(
    "source",
    [
        {"ranking": "distance"},
        {"ranking": "distance", "view": (999, 999)},
        {"ranking": "listed by distance"},
        {"ranking": "random"},
        {"view": (2, 5)},
        {"oval": True},
        {"padded": True},
        {"page": 20},
        {"cap": 20},
    ],
    ids=str,
)
def test_other_kinds_of_source_give_a_whole_list(source):
    played = play(City(clustered(400), **source), BOULDER, 6)
    assert played.share >= 0.99 and not played.warned


@pytest.mark.parametrize("source", [{"ranking": "bias"}, {"padded": "near"}, {"omitted": 0.14}], ids=str)
def test_a_list_is_whole_or_else_says_that_it_is_unsure(source):
    played = play(City(clustered(400), **source), BOULDER, 6, max_calls=200)
    assert not played.plan.searches_left()
    assert played.share >= 0.99 or (played.plan.unsure and played.share >= 0.9)


def test_omissions_are_not_taken_for_the_edge_of_the_view():
    played = play(City(clustered(3000, 201), seed=1, omitted=0.14, padded=True), BOULDER, 6, max_calls=60)
    assert played.share > 0.5


def test_padding_with_the_best_known_businesses_does_not_pass_for_a_wide_view():
    city = City(clustered(130, 97), view=(2, 3.3), cap=100, padded="near")
    played = play(city, BOULDER, 7, label="Boulder", page_size=20)
    assert played.share >= 0.99 or played.plan.unsure


@pytest.mark.parametrize("label", ["", "Boulder"])
@pytest.mark.parametrize("count", [12, 40, 70])
def test_an_answer_with_room_does_not_cover_more_than_its_view(count, label):
    assert play(City(clustered(count), view=(2, 1.1), cap=60), BOULDER, 6, label=label).share == 1


@pytest.mark.parametrize(("page_size", "most", "rounds"), [(150, 90, 24), (20, 350, 80)])
def test_the_calls_for_three_thousand(page_size, most, rounds):
    played = play(City(clustered(3000)), BOULDER, 6, page_size=page_size)
    assert played.share >= 0.99 and played.calls <= most and played.rounds <= rounds


def test_a_page_that_is_known_to_be_the_last_is_not_followed():
    played = play(City(clustered(300)), BOULDER, 6, says_last=True)
    assert played.share == 1 and not any(page.step.offset for page in played.pages)


def test_density_from_an_earlier_order_saves_calls():
    first = play(City(clustered(1000)), BOULDER, 6)
    second = play(City(clustered(1000)), BOULDER, 6, density=first.plan.density())
    assert second.share >= 0.99 and second.calls < first.calls


def test_a_memory_that_is_no_longer_true_loses_nothing():
    memory = {"remembered": Behaviour(8, 8, None, 700, True), "density": {"shops": [(0, 0, 1)]}}
    played = play(City(clustered(300), view=(2, 2), cap=60, page=20), BOULDER, 6, label="Boulder", **memory)
    assert played.share >= 0.99


@pytest.mark.parametrize("source", [{}, {"page": 20}, {"oval": True}, {"omitted": 0.14}], ids=str)
def test_a_finished_orders_pages_finish_any_plan_in_any_order(source):
    played = play(City(clustered(300), **source), BOULDER, 6)
    # Which pages belong to which look at one view is told only by their order.
    pages = played.pages if "omitted" in source else random.Random(0).sample(played.pages, len(played.pages))
    plan = plan_for(BOULDER, 6, remembered=Behaviour(8, 2, 50, 60, False))
    for page in pages:
        plan.record(page)
        plan.searches_left()
    assert (plan.take(), plan.searches_left(), plan.unsure) == (None, 0, played.plan.unsure)


def test_padding_from_far_away_splits_nothing():
    played = play(City(clustered(9, half_km=2), padded=True), BOULDER, 6)
    assert played.share == 1 and played.plan.searches <= 2


def test_a_tower_that_no_zoom_divides_is_reported_and_its_neighbours_are_found():
    played = play(City([moved(BOULDER, 1, 1)] * 200 + clustered(300, half_km=4)), BOULDER, 6)
    assert played.plan.crowded == 1
    assert played.share * played.inside >= played.inside - 85
    assert played.plan.searches < 70


@pytest.mark.parametrize("centre", [(-33.87, 151.21), (69.65, 18.96), (0.0, 0.0)])
def test_anywhere_on_the_globe(centre):
    assert play(City(clustered(300, centre=centre)), centre, 6).share >= 0.99


def test_a_provider_that_ignores_the_map_is_not_asked_for_ever_nor_believed():
    class Stubborn(City):
        def look(self, centre, zoom):
            return self.points[:120]

    played = play(Stubborn(clustered(3000, 1)), BOULDER, 6, max_calls=100)
    assert played.plan.searches < 30 and played.plan.unsure
