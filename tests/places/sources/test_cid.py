"""One identity for a business, whatever id it was listed or stored under."""

import random
import struct
from base64 import urlsafe_b64encode

import pytest

from nursery_tasks.database import migrate as migrations
from nursery_tasks.ledger import book
from nursery_tasks.ledger.forgetting import forget
from nursery_tasks.ledger.suppression import Standing, screen
from nursery_tasks.orders.request import Request
from nursery_tasks.places.area import Area
from nursery_tasks.places.place import Place
from nursery_tasks.places.sources.cid import cid_of
from nursery_tasks.places.sources.listing import Listing, place_of
from nursery_tasks.places.sources.source import Found, Source, Traits
from tests.fakes.orders import begin, deliver

# One business's three ids, as a provider gave them.
PLACE_ID, FEATURE_ID, CID = (
    "ChIJoWqr1Dqmk2ARd-bHwJyBYNE",
    "0x6093a63ad4ab6aa1:0xd160819cc0c7e677",
    "15087201261940369015",
)
LINK = "https://www.google.com/maps/place/data=!3m1!4b1!4m2!3m1!1s"
NO_IDS = [
    "",
    "0x0:0x0",
    "0x1:0x" + "f" * 17,
    "ChIJ" + "a" * 23,
    "ChIJ",
    "08f2681d4b0c8a5b03a1",
    "١٢٣",
    "9" * 20,
]
REQUEST = Request(("dentists",), (Area("Boulder", "US"),))


def place_id(cid):
    return urlsafe_b64encode(struct.pack("<3sQBQ", b"\n\x12\t", 7, 0x11, cid)).decode().rstrip("=")


def listed(**ids):
    return place_of(Listing(name="Elm", **ids), "listed", "US")


class Listed(Source):
    name, traits, page_size = "listed", Traits("", exhaustive=True), 20

    def __init__(self, *places):
        self.places = list(places)

    async def search(self, search):
        return Found(self.places[search.offset :])


@pytest.mark.parametrize("id", [PLACE_ID, FEATURE_ID, FEATURE_ID.upper(), CID, str(int(CID) - 2**64)])
def test_every_spelling_gives_the_cid(id):
    assert cid_of(None, "0", id) == CID


async def test_python_and_postgres_agree(database):
    rng = random.Random(0)
    numbers = [1, 2**63 - 1, 2**63, 2**64 - 1, *(rng.getrandbits(rng.randint(20, 64)) for _ in range(200))]
    ids = [PLACE_ID, *(id for number in numbers for id in (place_id(number), f"0x1:{number:#x}")), *NO_IDS]
    expected = [CID, *(str(number) for number in numbers for _ in range(2)), *[None] * len(NO_IDS)]
    assert [cid_of(id) for id in ids] == expected
    assert await database.fetchval("SELECT ARRAY(SELECT leadline.cid(unnest($1::text[])))", ids) == expected


async def test_what_was_stored_under_other_ids_still_matches(database):
    stored = [
        Place("Place id", place_id(1)),
        Place("Feature id", "0x7:0x2"),
        Place("The same again", place_id(2)),
        Place("Told by its link", "opaque-3", link=LINK + "0x7:0x3"),
        Place("Pruned", place_id(4)),
        Place("Told by nothing", "opaque-5"),
    ]
    await deliver(database, await begin(database, REQUEST, Listed(*stored)))
    await database.execute("DELETE FROM leadline.order_places WHERE place->>'name' = 'Pruned'")
    barred = [f"id:{id}" for id in (place_id(6), "0x7:0x6", "0x7:0x7", "opaque-8")]
    await database.execute("INSERT INTO leadline.forgotten SELECT unnest($1::text[]), 'elm.example'", barred)

    await database.execute(
        "DROP FUNCTION leadline.cid; DELETE FROM leadline.migrations WHERE name = '020_cid'"
    )
    assert await migrations.migrate(database) == ["020_cid"]

    now = [listed(cid=str(n), place_id=f"opaque-{n}" if n in (5, 8) else None) for n in range(1, 10)]
    order = (await begin(database, REQUEST, Listed())).order
    assert await book.had_before(database, order.id, now) == [True] * 5 + [False] * 4
    assert await screen(database, order.account_id, None, now) == [None] * 5 + [Standing.FORGOTTEN] * 3 + [
        None
    ]


async def test_a_forgotten_business_stays_so_from_another_source_and_without_its_website(database):
    first = await begin(
        database, REQUEST, Listed(listed(business_id=FEATURE_ID, website="https://elm.example"))
    )
    await deliver(database, first)
    await database.execute(
        "INSERT INTO client_query_results (website, place_link) VALUES ('https://elm.example/b', $1)",
        LINK + "0x7:0x9",
    )
    await forget(database, "elm.example")
    later = [listed(cid=CID), listed(place_id=PLACE_ID), listed(cid="9"), listed(cid="10")]
    assert await screen(database, first.order.account_id, None, later) == [Standing.FORGOTTEN] * 3 + [None]
