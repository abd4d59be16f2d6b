"""What the reader asks of the gazetteer."""

from nursery_tasks.places import gazetteer
from nursery_tasks.places.area import Area

Homes = tuple[str, ...]  # the countries that a person is likeliest to mean, strongest first


def look_up(text: str, homes: Homes, *, typos: bool = False) -> gazetteer.Match | None:
    return gazetteer.look_up(text, homes, typos=typos)


def locate(text: str, homes: Homes) -> tuple[Area, ...]:
    return gazetteer.locate(text, homes)
