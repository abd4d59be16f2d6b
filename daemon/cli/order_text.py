"""The place options of ``leadline order``, and how it shows what it has read or refused."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, NoReturn

import typer
from attrs import asdict

from daemon.cli.running import fail, print_json
from daemon.cli.shared_options import shared
from nursery_tasks.chat.ordering_by_text import Unclear, named_area
from nursery_tasks.chat.parsing.intent import Draft, Homes
from nursery_tasks.orders.request import Request
from nursery_tasks.places.area import Area
from nursery_tasks.places.geojson import read_polygons
from nursery_tasks.places.own_area import own_area
from nursery_tasks.runtime.bad_input import BadInput
from nursery_tasks.runtime.text import counted, one_line

Near = Annotated[str | None, typer.Option(metavar="LAT,LNG", help="Search around this point.")]
RadiusKm = Annotated[float | None, typer.Option(help="How far around it, or around the town.")]
Outline = Annotated[
    Path | None, typer.Option(metavar="FILE.geojson", help="Search inside this outline.", readable=False)
]
Country = Annotated[
    str | None, typer.Option(metavar="CODE", help="The sender's country, where places are tried first.")
]
Choices = Annotated[
    list[int] | None, typer.Option(min=1, max=99, help="Answer a question about a place. Repeatable.")
]


def reading_json(request: Request, unread: Sequence[str]) -> dict[str, object]:
    return {"trades": request.trades, "unread": unread, "areas": list(map(_area_json, request.areas))}


def refuse(problem: str, draft: Draft | None = None) -> NoReturn:
    if shared.as_json:
        draft = draft or Draft()
        value = {"refused": 1, "problems": [problem], "choices": list(map(_area_json, draft.choices))}
        print_json(value | reading_json(draft.request, draft.unread))
    fail(problem)


@contextmanager
def refusing_unclear() -> Iterator[None]:
    try:
        yield
    except Unclear as unclear:
        refuse(str(unclear), unclear.draft)


def read_outline(path: Path, homes: Homes) -> Area:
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


def _area_json(area: Area) -> dict[str, object]:
    return asdict(named_area(area))


def read_point(typed: str) -> tuple[float, float]:
    try:
        latitude, longitude = map(float, typed.split(","))
    except ValueError:
        latitude = longitude = math.nan
    if not (abs(latitude) <= 90 and abs(longitude) <= 180):
        refuse(f"--near takes a latitude and a longitude, such as 40.0176,-105.2797, not {typed!r}.")
    return latitude, longitude
