"""Each client's book: the businesses that it has been given, once each, by any person or route.

Orders enter here, and bulk results by a trigger. The ledger notes which person's file held what.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import cattrs

from nursery_tasks.clients.credit import lock_book
from nursery_tasks.database.pool import Connection, Row, in_thread
from nursery_tasks.database.statements import load_statements
from nursery_tasks.ledger.branches import branch_of, is_among
from nursery_tasks.ledger.premises import same_business
from nursery_tasks.places.place import Place
from nursery_tasks.places.postcodes import country_code
from nursery_tasks.places.sources.listing import Listing, place_of
from nursery_tasks.runtime.payloads import structure

SQL = load_statements(__file__)


def _asking(statement: str, among: str) -> str:
    return SQL[statement].format(had=SQL["had"].format(among=SQL[among].format(in_book=SQL["in_book"])))


_WITHHELD_PLACES, _WITHHELD_LEADS = _asking("of_places", "withheld"), _asking("of_leads", "withheld")
_LEADS_IN_BOOK = _asking("of_leads", "in_book")


class LeadsTaken(Exception):
    """Another order of the same client, or its bulk work, has given it some of these leads meanwhile."""


async def had_before(connection: Connection, order_id: int, places: Sequence[Place]) -> list[bool]:
    clues = [[getattr(place, name) for place in places] for name in ("key", "website", "place_id", "phone")]
    rows = await connection.fetch(_WITHHELD_PLACES, order_id, *clues)
    return [_is_had(place, row) for place, row in zip(places, rows, strict=True)]


async def enter(connection: Connection, order_id: int) -> None:
    """Enter the leads of an order that is ending. Needs a transaction. Raises ``LeadsTaken``."""
    client = await connection.fetchval(SQL["lock"], order_id)
    if client is not None:
        await _settle_book(connection, client, ending=order_id)
    if await _leads_among(connection, _WITHHELD_LEADS, order_id):
        raise LeadsTaken
    await connection.execute(SQL["note_in_ledger"], order_id)
    if client is not None:
        await _add(connection, order_id)


async def settle(connection: Connection, client: str | None = None) -> None:
    """Take out the orders whose file did not arrive, and put back those whose file did after all.

    For *client*, or for all. Needs a transaction.
    """
    for tag in sorted({row["client_tag"] for row in await connection.fetch(SQL["unsettled"], client, None)}):
        await lock_book(connection, tag)
        await _settle_book(connection, tag)


async def leads_in_book(connection: Connection, order_id: int) -> list[str]:
    """The place keys of the order's leads that its client has already."""
    return await _leads_among(connection, _LEADS_IN_BOOK, order_id)


def lead_of(entry: Mapping[str, Any], default_country: str | None) -> Place:
    """From a row of the book. Other workers write bulk results too, so those are read warily."""
    fields = entry["fields"]
    if entry["route"] == "order":
        return cattrs.structure({"name": ""} | fields, Place)
    listing = structure(fields | {"phone_number": entry["phone"], "full_address": entry["address"]}, Listing)
    return place_of(listing or Listing(), fields["source"], country_code(fields["region"]) or default_country)


async def _settle_book(connection: Connection, client: str, ending: int | None = None) -> None:
    """The order that is *ending* has not queued its file yet."""
    for order in await connection.fetch(SQL["unsettled"], client, ending):
        if order["booked_at"] is None:
            await _add(connection, order["id"])
            continue
        # What bulk work or a later order has given as well passes to that.
        await connection.execute(SQL["unbook"], order["id"])
        if entries := await connection.fetchval(SQL["withdraw"], order["id"]):
            await connection.execute(SQL["pass_to_bulk"], client, entries)
            for (later,) in await connection.fetch(SQL["booked_since"], client, order["booked_at"]):
                await _add(connection, later)


async def _add(connection: Connection, order_id: int) -> None:
    await connection.execute(SQL["add"], order_id, await leads_in_book(connection, order_id))


async def _leads_among(connection: Connection, statement: str, order_id: int) -> list[str]:
    rows = await connection.fetch(statement, order_id)
    return await in_thread(_keys_of_those_had, rows) if rows else []


def _keys_of_those_had(rows: list[Row]) -> list[str]:
    return [row["place_key"] for row in rows if _is_had(cattrs.structure(row["place"], Place), row)]


def _is_had(place: Place, row: Row) -> bool:
    return (
        bool(row["by_id"])
        or is_among(row["website_key"], branch_of(place), row["on_site"] or ())
        or any(same_business(place, lead_of(other, place.country)) for other in row["on_line"] or ())
    )
