"""Everything that is still known of a business, for one person or one client."""

from attrs import frozen
from cattrs import structure

from nursery_tasks.clients.accounts import own_spelling
from nursery_tasks.clients.registry import Tags
from nursery_tasks.database.pool import Connection, Row
from nursery_tasks.database.statements import load_statements
from nursery_tasks.ledger.contacts import addresses_in
from nursery_tasks.ledger.lists import SuppressionList, alias_of, owner_name, website_keys
from nursery_tasks.ledger.sites import own_site
from nursery_tasks.ledger.suppression import phone_key
from nursery_tasks.orders.order import Verdict
from nursery_tasks.places.place import Place
from nursery_tasks.runtime.bad_input import BadInput
from nursery_tasks.runtime.text import one_line

SQL = load_statements(__file__)

MAX_MATCHES = 50
_RECENT_ORDERS = 10


@frozen
class Asker:
    """A person, or a client with all its people."""

    label: str
    account_id: int | None = None
    alias: str | None = None
    client_tag: str | None = None  # for a person, the client whose lists apply

    @property
    def scope(self) -> tuple[int | None, str | None]:
        return self.account_id, None if self.alias else self.client_tag


@frozen
class Sighting:
    order_id: int
    place_key: str
    website_key: str | None
    verdict: Verdict
    place: Place
    sent_in: int | None
    joined_to: str | None  # the name of the listing that stands for it
    joined: list[str]  # the names of those that it stands for


@frozen
class Traces:
    site: str | None  # if it was sought by its website
    orders: dict[int, Row]
    sightings: list[Sighting]
    ledger: list[Row]
    bulk: list[Row]
    in_legacy_table: bool
    lists: dict[int, SuppressionList]
    listed: list[Row]
    forgotten: list[Row]


async def find_asker(connection: Connection, typed: str) -> Asker:
    tags = Tags(row[0] for row in await connection.fetch(SQL["tags"]))
    if tag := tags.find(typed):
        return Asker(owner_name(tag, None), client_tag=tag)
    if (alias := alias_of(typed)) is None:
        raise BadInput(tags.unknown(typed), "For a person, give the phone number with its country code.")
    label = owner_name(None, alias)
    if person := await connection.fetchrow(SQL["person"], await own_spelling(connection, alias)):
        return Asker(label, person["account_id"], alias, person["client_tag"])
    if await connection.fetch(SQL["lists"], [alias], None):
        return Asker(label, alias=alias)
    raise BadInput(f"There is no account for {label}: it has made no order and has no list.")


async def find_traces(connection: Connection, asker: Asker, sought: str) -> Traces:
    """*sought* is part of a name, or a website."""
    sought = one_line(sought, 2000)
    if not (name := await connection.fetchval(SQL["name_key"], sought)):
        raise BadInput("Give part of the business's name, or its domain.")
    # Under the C locale Postgres lowers only ASCII. A name's key holds nothing special to a pattern.
    name = "".join(letter if letter.isascii() else f"[{letter}{letter.swapcase()}]" for letter in name[:100])
    site = await _site(connection, sought)
    own_orders = await connection.fetchval(SQL["own_orders"], *asker.scope)
    matching = own_orders, name, site, MAX_MATCHES
    sightings = [
        structure(dict(row), Sighting) for row in await connection.fetch(SQL["sightings"], *matching)
    ]
    ledger = await connection.fetch(SQL["ledger"], *matching)
    named = [row["order_id"] for row in ledger]
    named += [id for seen in sightings for id in (seen.order_id, seen.sent_in) if id]
    orders = await connection.fetch(SQL["orders"], own_orders, named, _RECENT_ORDERS)
    aliases = [asker.alias, *(row[0] for row in await connection.fetch(SQL["aliases"], *asker.scope))]
    lists = {
        row["id"]: SuppressionList(*row)
        for row in await connection.fetch(SQL["lists"], aliases, asker.client_tag)
    }
    keys = [
        {"website_key": seen.website_key, "emails": seen.place.emails, "phone_key": phone_key(seen.place)}
        for seen in sightings
    ]
    client = asker.scope[1]
    return Traces(
        site,
        {row["id"]: row for row in orders},
        sightings,
        ledger,
        await connection.fetch(SQL["bulk"], client, name, site, MAX_MATCHES) if client else [],
        bool(client) and await connection.fetchval(SQL["in_legacy_table"], site),
        lists,
        await connection.fetch(SQL["listed"], list(lists), name, site, keys, MAX_MATCHES),
        await connection.fetch(SQL["forgotten"], name, site, MAX_MATCHES),
    )


async def _site(connection: Connection, sought: str) -> str | None:
    websites, _ = addresses_in(sought)
    if not websites or " " in sought:
        return None
    key = (await website_keys(connection, websites))[websites[0]]
    return own_site(key) or key
