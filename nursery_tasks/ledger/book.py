"""The leads that a client has had, by any of its people or by bulk work. A lone account is its own client."""

from collections.abc import Sequence

from nursery_tasks.database.pool import Connection
from nursery_tasks.database.statements import load_statements
from nursery_tasks.ledger.branches import branch_of, is_among
from nursery_tasks.places.place import Place

SQL = load_statements(__file__)

_OF_PLACES, _OF_LEADS = (SQL[name].format(earlier=SQL["earlier"]) for name in ("of_places", "of_leads"))


class LeadsTaken(Exception):
    """Another order of the same client has delivered some of these leads meanwhile."""


async def had_before(connection: Connection, order_id: int, places: Sequence[Place]) -> list[bool]:
    keys, websites = [place.key for place in places], [place.website for place in places]
    rows = await connection.fetch(_OF_PLACES, order_id, keys, websites, [place.place_id for place in places])
    return [
        is_same or is_among(website, branch_of(place), others or ())
        for place, (website, is_same, others) in zip(places, rows, strict=True)
    ]


async def enter(connection: Connection, order_id: int) -> None:
    """Enter the order's leads, which count once their file is on its way. Needs a transaction."""
    await connection.execute(SQL["lock"], order_id)
    for website, is_same, others, *branch in await connection.fetch(_OF_LEADS, order_id):
        if is_same or is_among(website, branch, others):
            raise LeadsTaken
    await connection.execute(SQL["enter"], order_id)
