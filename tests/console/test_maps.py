"""The map, under a page of its own."""

import pytest

from daemon.web.console.maps import Dot, Drawing, Layer, draw_areas, draw_territory
from daemon.web.console.pages import Page, View, Visit
from daemon.web.console.rendering import environment
from daemon.web.console.routes import ROUTES
from nursery_tasks.places.area import Area
from nursery_tasks.places.gazetteer import locate
from nursery_tasks.places.postcodes import Territory
from tests.fakes.browser import expect
from tests.fakes.console import HOSTILE, Operator

TEMPLATE = """
{% extends "layout.html" %}{% import "map.html" as maps %}
{% block title %}Map{% endblock %}{% block head %}{{ maps.head() }}{% endblock %}
{% block content %}{% for drawing in drawings %}
{% call ui.card() %}{{ maps.map("A map", drawing) }}{% endcall %}
{% endfor %}{% endblock %}
"""


async def show(_visit: Visit) -> View:
    dot = Drawing([Layer(HOSTILE, "lead", dots=[Dot(40.015, -105.27, HOSTILE)], count=1)])
    territory = Territory(["803*", "80501"], locate("Jefferson County CO", "US"))
    wide = [await draw_areas(locate(name, "US")[:1]) for name in ("Colorado", "Germany")]
    drawings = [dot, await draw_territory(territory, "US"), *wide]
    return View(environment().from_string(TEMPLATE), drawings=drawings)


@pytest.fixture
async def console(stage):
    return await Operator(stage, [*ROUTES, Page("/drawn", show)]).sign_in()


async def test_a_dot_tells_its_text_until_its_layer_is_hidden(tab):
    await tab.visit("/drawn")
    await expect(tab.locator("[data-drawn]")).to_have_count(4)
    await tab.check_page("maps")
    view, popup = tab.locator(".map-view").first, tab.locator(".leaflet-popup-content")
    await view.click()
    await expect(popup).to_have_text(HOSTILE)
    await tab.get_by_label(HOSTILE).uncheck()
    await view.click(position={"x": 200, "y": 300})
    await view.click()
    await expect(popup).to_have_count(0)


async def test_an_area_with_no_position_is_named():
    drawing = await draw_areas([Area("Atlantis"), *locate("80302", "US"), *locate("Boulder County", "US")])
    (layer,) = drawing.layers
    assert ([circle.label for circle in layer.circles], len(layer.polygons)) == (["80302"], 1)
    assert drawing.notes[-1] == "Position unknown, so not drawn: Atlantis."


async def test_the_backdrop_has_what_suits_the_view(console):
    async def seen(**view):
        found = (await console.get("/map/backdrop", **view)).response.json()
        return found["towns"][0][2], bool(found["counties"]), "80302" in str(found["postcodes"])

    assert await seen(west=-105.5, south=39.9, east=-105.1, north=40.1) == ("Boulder", True, True)
    assert await seen(west=-115, south=35, east=-90, north=45) == ("Denver", False, False)


async def test_only_a_tile_server_that_is_set_is_allowed(stage, console):
    assert "img-src 'self' data:;" in (await console.get("/")).response.headers["content-security-policy"]
    tiled = await Operator(stage, MAP_TILES="https://{s}.tiles.example/{z}/{x}/{y}.png?key=k").sign_in()
    policy = (await tiled.get("/")).response.headers["content-security-policy"]
    assert "img-src 'self' data: https://*.tiles.example;" in policy
