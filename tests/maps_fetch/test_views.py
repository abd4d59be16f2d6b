import math
import random
from collections import Counter

from nursery_tasks.maps_fetch.views import Density, Splitter
from nursery_tasks.places.gazetteer import locate


def views(town, rate, full=()):
    splitter = Splitter("dentists", rate, 120, 4, Density(), full)
    return [one.view for one in splitter.cover(locate(town, "US")[0])]


def shows(view, latitude, longitude):
    half = 2 * 360 / 2**view.zoom
    north = abs(latitude - view.latitude) / math.cos(math.radians(view.latitude))
    return abs(longitude - view.longitude) <= half and north <= 1.002 * half


def test_a_small_town_is_one_query_by_name():
    assert [(view.text, view.zoom) for view in views("Salida CO", 0.0006)] == [("dentists in Salida CO", 12)]


def test_a_city_is_covered_by_views_that_stay_under_the_cap():
    planned, chance = views("Denver CO", 0.0008), random.Random(1)
    points = [(chance.gauss(39.739, 0.04), chance.gauss(-104.985, 0.05)) for _ in range(600)]
    seen = [[view for view in planned if shows(view, *point)] for point in points]
    assert all(seen)
    assert max(Counter(view for some in seen for view in some).values()) < 120


def test_a_view_that_came_back_full_gives_way_to_smaller_ones():
    planned = views("Denver CO", 0.0008)
    full = max(planned, key=lambda view: view.zoom)
    again = views("Denver CO", 0.0008, {full})
    assert set(planned) - set(again) == {full}
    assert [view.zoom for view in set(again) - set(planned)] == [full.zoom + 1] * 4
