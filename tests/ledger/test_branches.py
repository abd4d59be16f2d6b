"""Listings that share a website: in one order, across orders, and across the change of the key."""

from itertools import product

import pytest

from nursery_tasks.database import migrate as migrations
from nursery_tasks.database.pool import open_database
from nursery_tasks.ledger.branches import is_among
from nursery_tasks.ledger.forgetting import lift
from nursery_tasks.ledger.premises import line_key
from nursery_tasks.orders.request import Filters, Request
from nursery_tasks.orders.search.pages import read_leads
from nursery_tasks.places.area import Area
from nursery_tasks.places.place import Place
from tests.fakes.orders import Listed, begin, deliver

PEARL = "+13035550110", "12 Pearl St, Boulder, CO 80302"
CHAIN = "https://chain.test/"


@pytest.mark.parametrize(
    ("key", "phone", "address", "same"),
    [
        ("chain.test", "+13035550111", "14 Pearl St, Boulder, CO 80302", False),
        ("chain.test", "(303) 555-0110 ext. 2", "14 Pearl St, Boulder, CO 80302", True),
        ("chain.test", "+13035550111", "12 Pearl Street Suite 2, Boulder, CO 80302-1234, USA", True),
        ("chain.test", None, "14 Pearl St, Boulder, CO 80302", True),
        ("chain.test", "+13035550111", None, True),
        ("facebook.com", None, None, False),
        ("facebook.com", "303 555 0110", None, True),
    ],
)
def test_a_branch_needs_its_own_phone_and_address(key, phone, address, same):
    assert is_among(key, (phone, address), [PEARL]) is same


async def test_the_database_tells_branches_apart_in_the_same_way(database):
    phones = (
        None,
        "",
        "+13035550110",
        "(303) 555-0110 ext. 2",
        "+13035550111",
        "+44 (0)20 7946 0000",
        "020 7946 0000",
    )
    addresses = (
        *(None, PEARL[1], "12 Pearl Street Suite 2, Boulder, CO 80302-1234, USA", "14 Pearl St"),
        *(
            "3 North Elm Rd",
            "3 N. Elm Road",
            "Hauptstraße 5, Köln",
            "HAUPTSTR. 5, Koln",
            "東京 1-2",
            "大阪 1-2",
        ),
    )
    pairs = [(*one, *other) for one, other in product(product(phones, addresses), repeat=2)]
    rows = await database.fetch(
        "SELECT leadline.same_branch(a, b, c, d), leadline.line_key(a)"
        " FROM unnest($1::text[], $2::text[], $3::text[], $4::text[]) AS given (a, b, c, d)",
        *zip(*pairs, strict=True),
    )
    for pair, row in zip(pairs, rows, strict=True):
        assert tuple(row) == (is_among("chain.test", pair[:2], [pair[2:]]), line_key(pair[0])), pair


def at(name, website, number=None):
    phone, address = (f"+130355501{number}", f"{number} Pearl St") if number else (None, None)
    return Place(name, name, address=address, postcode="80302", country="US", phone=phone, website=website)


async def order(database, *places, client=None, **filters):
    request = Request(("dentists",), (Area("80302", "US", "80302"),), filters=Filters(**filters), fresh=True)
    search = await begin(database, request, Listed(list(places)), client=client)
    await deliver(database, search)
    return [lead.name for lead in (await read_leads(database, search.order.id)).values()]


async def test_each_branch_is_delivered_once(database):
    bare = [at("a", "https://facebook.com"), at("b", "https://www.facebook.com/")]
    first = at("north", CHAIN, 10), at("south", CHAIN, 11), at("south again", CHAIN, 11), *bare
    assert await order(database, *first) == ["north", "south", "a", "b"]
    second = (
        at("south anew", CHAIN, 11),
        at("east", CHAIN, 12),
        at("?", CHAIN),
        at("c", "facebook.com"),
        *bare,
    )
    assert await order(database, *second) == ["east", "c"]


async def test_a_directory_page_is_no_website(database):
    places = at("listed", "https://booksy.com/en-us/1"), at("own", CHAIN)
    assert await order(database, *places, website=False) == ["listed"]


OLD = "https://fir.test/?listing_ref=maps", "https://app.test/?c=1#/ivy?id=2", "https://bit.ly/0aCase0"
NEW = "https://fir.test/", *OLD[1:]


async def test_a_key_sorts_under_each_key_that_covers_it(database):
    websites = ["app.acme.test/#/oak", "acme.test:81/a/b?c=1#/oak/2", "bit.ly/aBc", "acme.test/a?store=1"]
    rows = await database.fetch(
        "SELECT key, cover, starts_with(leadline.site_prefix(key), leadline.site_prefix(substr(cover, 6)))"
        " FROM unnest($1::text[]) AS w, leadline.website_key(w) AS key,"
        " unnest(leadline.covering_keys(key)) AS cover",
        websites,
    )
    assert len({key for key, _, _ in rows}) == len(websites)
    assert [(key, cover) for key, cover, found in rows if not found] == []


@pytest.fixture
async def old(empty_url, monkeypatch, tmp_path):
    """A database with the migrations before that of the key."""
    for file in migrations._FOLDER.glob("*.sql"):
        if file.name < "019":
            (tmp_path / file.name).symlink_to(file)
    async with open_database(empty_url) as database:
        await database.connect()
        with monkeypatch.context() as patch:
            patch.setattr(migrations, "_FOLDER", tmp_path)
            await migrations.migrate(database)
        yield database


async def test_results_whose_keys_now_collide_are_all_kept_and_found(old):
    websites = [*OLD, NEW[0], "https://fir.test/%3Futm_source%3Dx"]
    await old.execute(
        "INSERT INTO client_query_results (website, leadline_website_key)"
        " SELECT w, leadline.website_key(w) FROM unnest($1::text[]) AS w",
        websites,
    )
    await old.execute('INSERT INTO "google map scraped data v1" (website) VALUES ($1)', OLD[0])
    await old.execute(
        "INSERT INTO leadline.site_findings SELECT leadline.website_key(unnest($1::text[])), '{}'",
        OLD,
    )
    await migrations.migrate(old)

    async def by_index(connection):
        await connection.execute("SET LOCAL enable_seqscan = off")
        return await connection.fetchrow("""SELECT
            (SELECT count(*) FROM client_query_results WHERE leadline_website_key = 'fir.test'),
            (SELECT count(*) FROM client_query_results
             WHERE leadline_website_key IS NULL AND leadline.website_key(website) = 'fir.test'),
            (SELECT count(*) FROM "google map scraped data v1"
             WHERE leadline.website_key(website) = 'fir.test'),
            (SELECT count(*) FROM client_query_results
             JOIN leadline.site_findings ON key = leadline.website_key(website))""")

    assert tuple(await old.transaction(by_index)) == (1, 2, 1, len(websites))


@pytest.mark.parametrize("standing", ["suppressed", "forgotten"])
async def test_nothing_barred_comes_back_and_no_host_is_barred_instead(old, standing):
    barred = [*OLD, "https://fir.test/?from=maps", "https://booksy.com/?listing_ref=maps"]
    await old.execute(
        "INSERT INTO leadline.suppression_lists (client_tag, name, entries, digest) VALUES ('a', 'a', 1, '')"
    )
    rest = "1, '', ''" if standing == "suppressed" else "key"
    await old.execute(
        f"INSERT INTO leadline.{standing} SELECT 'site:' || key, {rest}"
        " FROM unnest($1::text[]) AS w, leadline.website_key(w) AS key",
        barred,
    )
    await migrations.migrate(old)
    ask = "SELECT leadline.standing(leadline.covering_keys(leadline.website_key($1)), '{1}')"
    assert {await old.fetchval(ask, website) for website in (*barred, *NEW)} == {standing}
    assert await old.fetchval(ask, "https://booksy.com/en-us/1") is None
    if standing == "forgotten":
        await lift(old, "fir.test")
        assert await old.fetchval(ask, NEW[0]) is None


@pytest.mark.parametrize("pruned", [False, True])
async def test_nothing_delivered_under_an_old_key_is_delivered_again(old, pruned):
    id = await old.fetchval(
        "WITH person AS (INSERT INTO leadline.accounts DEFAULT VALUES RETURNING id)"
        " INSERT INTO leadline.orders (account_id, client_tag, instance, chat, language, request, leads)"
        " SELECT id, 'acme', 'main', 'chat', 'en', '{}', 4 FROM person RETURNING id"
    )
    await old.execute(
        "INSERT INTO leadline.order_places (order_id, place_key, website_key, verdict, place)"
        " SELECT $1, 'id:' || n, leadline.website_key(w), 'new', jsonb_build_object('website', w)"
        " FROM unnest($2::text[]) WITH ORDINALITY AS given (w, n)",
        id,
        [*OLD, "https://fir.test/?from=maps"],
    )
    await old.execute(
        "INSERT INTO leadline.ledger (account_id, key, order_id)"
        " SELECT account_id, 'site:' || website_key, id"
        " FROM leadline.orders JOIN leadline.order_places ON order_id = id"
    )
    await old.execute("INSERT INTO client_details VALUES ('acme', '{80302}')")
    await old.execute("UPDATE leadline.orders SET state = 'done', finished_at = now(), delivered_at = now()")
    if pruned:
        await old.execute("DELETE FROM leadline.order_places")
    await migrations.migrate(old)
    relisted = [at(f"relisted {number}", website, 10) for number, website in enumerate(NEW)]
    others = [at("oak", "https://app.test/?c=1#/oak"), at("kapok", "https://bit.ly/0AcASE0")]
    # Once the addresses are gone, an old key stands for all that it stood for.
    assert await order(old, *relisted, *others, client="acme") == ([] if pruned else ["oak", "kapok"])


async def test_the_index_of_sites_follows_the_new_keys(old):
    await old.execute(
        "INSERT INTO client_query_results (website) VALUES ('https://fir.test/p%3Futm_source%3Dx')"
    )
    await migrations.migrate(old)

    async def by_index(connection):
        await connection.execute("SET LOCAL enable_seqscan = off")
        return await connection.fetchval("""SELECT count(*) FROM client_query_results
            WHERE leadline.site_prefix(coalesce(leadline_website_key, leadline.website_key(website)))
                  COLLATE "C" = leadline.site_prefix('fir.test/p')""")

    assert await old.transaction(by_index) == 1
