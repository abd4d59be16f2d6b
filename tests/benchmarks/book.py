"""What a book of a million leads adds to an order, to storing bulk results and to reading a page."""

import time
from itertools import count
from statistics import median

from nursery_tasks.clients.accounts import shell_account
from nursery_tasks.database.pool import open_database
from nursery_tasks.maps_fetch.writer import SQL as WRITER
from nursery_tasks.orders.request import Request
from nursery_tasks.places.area import Area
from nursery_tasks.places.place import Place
from tests.benchmarks.api import serving, timed
from tests.benchmarks.bench import CannotMeasure
from tests.benchmarks.provider import cheap_provider
from tests.fakes.orders import Listed, begin, deliver

_ROUNDS = 9
_LEADS = _PAGE = 100
_PAGE_ROUNDS = 30
_QUERIES, _RESULTS = 20, 20
_REQUEST = Request(("dentists",), (Area("80302", "US", "80302"),), fresh=True)
_FILL = """
SET session_replication_role = replica;
INSERT INTO client_details SELECT tag, '{{80302}}' FROM unnest('{{large}}'::text[] || ARRAY(
    SELECT 'new ' || generate_series(0, {rounds})
)) AS tag;
INSERT INTO leadline.orders
    (account_id, client_tag, instance, chat, language, request, state, leads, finished_at, delivered_at)
SELECT {account}, 'large', 'shell', '', 'en', '{{}}', 'done', 1000, now(), now()
FROM generate_series(1, {size} / 1000);
INSERT INTO leadline.booked_orders SELECT id FROM leadline.orders;
INSERT INTO leadline.book
    (client_tag, route, order_id, place_key, website_key, line_key, phone, address, fields)
SELECT 'large', 'order', (n + 999) / 1000, 'id:' || n, 'shop-' || n || '.test', (20000000 + n)::text,
       '+130' || 320000000 + n, n || ' Pearl St', jsonb_build_object('name', 'Shop ' || n)
FROM generate_series(1, {size}) AS n;
INSERT INTO leadline.ledger (account_id, key, order_id)
SELECT {account}, unnest(ARRAY[place_key, 'site:' || website_key]), order_id FROM leadline.book;
ANALYZE;
"""
_CLAIM = """
INSERT INTO client_queries (client_tag, status, leadline_claim)
SELECT 'large', 'auto_processing', gen_random_uuid() FROM generate_series(1, $1)
RETURNING id, leadline_claim::text
"""


def _shop(n):
    return Place(
        f"Shop {n}", str(n), address=f"{n} Pearl St", postcode="80302", country="US",
        phone=f"+130{320000000 + n}", website=f"https://shop-{n}.test/", cid=str(n),
    )  # fmt: skip


async def run(bench):
    size = 20_000 if bench.quick else 1_000_000
    unseen = map(_shop, count(size + 1))
    with bench.postgres.scratch("migrated") as url:
        async with open_database(url) as database:
            await database.connect()
            account = await database.transaction(shell_account, "large")
            bench.postgres.psql(_FILL.format(size=size, rounds=_ROUNDS, account=account.id), url)
            pages = await _read_pages(bench, url, size)
            # In turns, so that both meet the same load. The first round warms up.
            orders = [
                (await _order(database, f"new {round}", unseen), await _order(database, "large", unseen))
                for round in range(_ROUNDS + 1)
            ]
            writes = [
                (await _write(database, "DISABLE", unseen), await _write(database, "ENABLE", unseen))
                for _ in range(_ROUNDS + 1)
            ]
    return [
        [
            _row(f"An order of {_LEADS} leads: a new client, then one with {size:,}", orders[1:]),
            _row(f"Storing {_QUERIES * _RESULTS} bulk results: without the book, then with it", writes[1:]),
            _row("`GET /book`: the first page, then the last", pages[1:]),
        ]
    ]


def _row(what, pairs):
    first, second = (1000 * median(times) for times in zip(*pairs, strict=True))
    return {
        "": what,
        "First, ms": f"{first:.0f}",
        "Second, ms": f"{second:.0f}",
        "Ratio": f"{second / first:.2f}",
    }


async def _read_pages(bench, url, size):
    async def read(path, last):
        milliseconds, page = await timed(api, path)
        if (len(page["items"]), page["items"][-1]["name"]) != (_PAGE, f"Shop {last}"):
            raise CannotMeasure(f"{path} does not end at lead {last}.")
        return milliseconds / 1000

    async with cheap_provider() as provider_url, serving(bench, url, provider_url, "large") as (api, _):
        # The cursor that paging would have reached, without the 10,000 requests.
        cursor = (await api.get(f"/book?newest_first=true&limit={_PAGE + 1}")).json()["next"]
        return [
            (await read("/book", _PAGE), await read(f"/book?cursor={cursor}", size))
            for _ in range(_PAGE_ROUNDS + 1)
        ]


async def _order(database, client, unseen):
    source = Listed([next(unseen) for _ in range(_LEADS)])
    began = time.perf_counter()
    receipt = await deliver(database, await begin(database, _REQUEST, source, client=client))
    if receipt.leads != _LEADS:
        raise CannotMeasure(f"An order gave {receipt.leads} leads, not {_LEADS}.")
    return time.perf_counter() - began


async def _write(database, switch, unseen):
    await database.execute(f"ALTER TABLE client_query_results {switch} TRIGGER trg_leadline_book")
    queries = [
        {"id": id, "claim": claim, "length": _RESULTS, "calls": 1, "offered": _RESULTS, "dropped": {}}
        for id, claim in await database.fetch(_CLAIM, _QUERIES)
    ]
    results = [
        {"client_query_id": query["id"], "client_tag": "large", "name": shop.name, "website": shop.website}
        | {"phone_number": shop.phone, "full_address": shop.address, "leadline_cid": shop.cid}
        for query in queries
        for shop in (next(unseen) for _ in range(_RESULTS))
    ]
    began = time.perf_counter()
    written = await database.fetch_by_index(WRITER["complete"], queries, results)
    if sum(row["kept"] for row in written) != len(results):
        raise CannotMeasure("The writer did not keep every result.")
    return time.perf_counter() - began
