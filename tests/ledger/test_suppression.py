import pytest

from nursery_tasks.ledger.suppression import Standing, screen
from nursery_tasks.places.place import Place


async def a_list(database, *keys, client=None, alias=None):
    await database.execute(
        """WITH list AS (
               INSERT INTO leadline.suppression_lists (client_tag, alias, name, entries, digest)
               VALUES ($1, $2, 'crm.csv', 1, '') RETURNING id
           )
           INSERT INTO leadline.suppressed SELECT unnest($3::text[]), id, 'Row 2', '' FROM list""",
        client,
        alias,
        keys,
    )


async def test_with_no_lists_everything_passes(database):
    assert await screen(database, 1, "a", [Place("Acme"), Place("Bolt", website="b.test")]) == [None, None]


async def test_what_each_key_covers(database):
    keys = ["site:acme.test", "site:facebook.com/bolt", "site:chain.test/shops/1", "email:jo@gmail.com"]
    await a_list(database, *keys, "phone:+31205550100", "national:205550100", client="a")
    covered = [
        Place("", website="http://www.Acme.test/?utm_source=gmb"),
        Place("", website="https://shop.acme.test:8443/a/b?c=d"),
        Place("", website="https://m.facebook.com/Bolt/posts/1"),
        Place("", website="https://chain.test/shops/1/menu"),
        Place("", emails=("x@other.test", "Info@Mail.Acme.test")),
        Place("", emails=("Jo@gmail.com",)),
        Place("", phone="020 555 0100", country="NL"),
        Place("", phone="020 555 0100"),
        Place("", phone="+31 20 555 0100", country="US"),
    ]
    others = [
        Place(""),
        Place("", website="notacme.test"),
        Place("", website="acme.test.example"),
        Place("", website="other.test/acme.test"),
        Place("", website="facebook.com/boltons"),
        Place("", website="chain.test/shops/12"),
        Place("", website="chain.test"),
        Place("", emails=("al@gmail.com", "broken")),
        Place("", phone="020 555 0100", country="GB"),
        Place("", phone="call us"),
    ]
    assert await screen(database, 1, "a", covered + others) == [Standing.SUPPRESSED] * len(covered) + [
        None
    ] * len(others)


@pytest.mark.parametrize("client", ["a", None])
async def test_forgotten_comes_before_a_list(database, client):
    await a_list(database, "site:acme.test", client="a")
    await database.execute("INSERT INTO leadline.forgotten VALUES ('site:acme.test', 'acme.test')")
    places = [Place("", website="acme.test/x"), Place("", website="bolt.test")]
    assert await screen(database, 1, client, places) == [Standing.FORGOTTEN, None]
