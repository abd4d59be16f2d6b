"""Reads the text of ``leadline order`` as a chat would, and refuses where a chat would ask."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

import typer
from attrs import evolve

from daemon.cli.reporting import counted
from daemon.cli.running import fail, print_json
from daemon.cli.shared_options import shared
from nursery_tasks.chat.parsing.draft import MAX_RADIUS_KM, MIN_RADIUS_KM, with_radius
from nursery_tasks.chat.parsing.intent import Draft, Homes, revise, with_pin
from nursery_tasks.chat.texts import Texts, in_full
from nursery_tasks.orders.request import Request
from nursery_tasks.places.area import Area
from nursery_tasks.places.geojson import read_polygons
from nursery_tasks.places.own_area import own_area
from nursery_tasks.runtime.bad_input import BadInput
from nursery_tasks.runtime.text import one_line


def reading_json(request: Request, unread: Sequence[str]) -> dict[str, object]:
    return {"trades": request.trades, "unread": unread, "areas": list(map(_area_json, request.areas))}


def refuse(problem: str, draft: Draft | None = None) -> NoReturn:
    if shared.as_json:
        draft = draft or Draft()
        value = {"refused": 1, "problems": [problem], "choices": list(map(_area_json, draft.choices))}
        print_json(value | reading_json(draft.request, draft.unread))
    fail(problem)


def read_order(
    text: str,
    near: str | None,
    radius_km: float | None,
    choices: Sequence[int],
    homes: Homes,
    *,
    has_territory: bool,
    outline: Path | None = None,
) -> Draft:
    if radius_km is not None and not MIN_RADIUS_KM <= radius_km <= MAX_RADIUS_KM:
        refuse(f"--radius-km must be between {MIN_RADIUS_KM:g} and {MAX_RADIUS_KM:g}.")
    draft = revise(Draft(), text, last=None, homes=homes)
    if outline and (near or radius_km):
        refuse("--area is the whole place. Leave out --near and --radius-km.")
    if (near or outline) and (draft.request.areas or draft.questions):
        refuse(f"Give either a place in the text or {'--near' if near else '--area'}, not both.", draft)
    if near or outline or (has_territory and not draft.begun):
        # Once the place is known, any words are read as the trade.
        placed = with_pin(Draft(), *(_point(near) if near else (0, 0)))
        draft = revise(placed, text, last=None, homes=homes)
        if outline and draft.request.areas != placed.request.areas:
            refuse("--area is the whole place. Leave any other place or distance out of the text.", draft)
        if not near:
            draft = evolve(
                draft, request=evolve(draft.request, areas=(_own_area(outline, homes),) if outline else ())
            )
    if draft.notes:
        notes = " ".join(Texts("en")(f"note_{note}") for note in draft.notes)
        refuse(f"That order cannot be run as it is written. A chat would be told: {notes}", draft)
    for number in choices:
        if number > len(draft.choices):
            refuse(f"--choice {number} is not on offer. {_question(draft)}".strip(), draft)
        draft = evolve(revise(draft, str(number), last=None, homes=homes), unread=draft.unread)
    if draft.choices:
        refuse(_question(draft), draft)
    if not draft.request.trades:
        refuse('Name a trade and a place, as in: leadline order "dentists in 80302"', draft)
    if not draft.request.areas and not has_territory:
        refuse(
            "Name a place in the text, or give --near LAT,LNG, or --client TAG for a client's territory.",
            draft,
        )
    if radius_km is not None:
        if not draft.request.areas or any(area.radius_km is None for area in draft.request.areas):
            refuse("--radius-km needs --near, or a town or postcode whose position is known.", draft)
        draft = with_radius(draft, round(radius_km, 2))
    return evolve(draft, request=evolve(draft.request, whole_territory=not draft.request.areas))


def _own_area(path: Path, homes: Homes) -> Area:
    try:
        polygons, left_out = read_polygons(path)
        area = own_area(one_line(path.stem, 80) or "the outline", polygons, homes)
    except BadInput as problem:
        refuse(f"{path}: {problem}")
    if left_out:
        typer.echo(
            f"{path}: left out {counted(left_out, 'feature')} with no area, such as a point.", err=True
        )
    return area


def _question(draft: Draft) -> str:
    if not draft.choices:
        return ""
    say = Texts("en")
    asked = "Which town? Write it in full, or add --choice with its number:"
    return " ".join([*say.unplaced(draft.choices), f"{asked}\n{say.choices(draft.choices)}"])


def _area_json(area: Area) -> dict[str, object]:
    return {
        "name": in_full(area) or f"{area.latitude},{area.longitude}",
        "kind": area.kind,
        "country": area.country,
        "latitude": area.latitude,
        "longitude": area.longitude,
    }


def _point(typed: str) -> tuple[float, float]:
    try:
        latitude, longitude = map(float, typed.split(","))
    except ValueError:
        latitude = longitude = math.nan
    if not (abs(latitude) <= 90 and abs(longitude) <= 180):
        refuse(f"--near takes a latitude and a longitude, such as 40.0176,-105.2797, not {typed!r}.")
    return latitude, longitude
