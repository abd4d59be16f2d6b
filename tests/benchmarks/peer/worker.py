"""The same job on pgqueuer, aiohttp and uvloop, with the faster choice made at each turn.

The job carries its query, the results go in with the status in one statement, and the pool skips its reset.
It uses the documented design's tables. With the argument `enqueue`, it turns their queries into jobs.
"""

import asyncio
import os
import re
import signal
import sys
import time

import aiohttp
import asyncpg
import orjson
import uvloop
from pgqueuer import AsyncpgDriver, Queries, QueueManager

ZIP = re.compile(r"\b\d{5}(?:-\d{4})?\b")
STORE = """
    WITH inserted AS (
        INSERT INTO client_query_results (
            client_query_id, client_tag, name, website, types, zip_code, phone_number, full_address, city,
            place_link, timezone, review_count, rating
        )
        SELECT $1, $2, name, website, types, zip_code, phone_number, full_address, city, place_link, timezone,
               review_count, rating
        FROM jsonb_populate_recordset(NULL::client_query_results, $3) AS found
        WHERE NOT EXISTS (SELECT FROM "google map scraped data v1" WHERE website = found.website)
        ON CONFLICT DO NOTHING
    )
    UPDATE client_queries SET status = 'auto_completed', api_status = 'auto_ok', length = $4 WHERE id = $1
"""
FIELDS = "name website types phone_number full_address city place_link timezone review_count rating".split()


async def enqueue(connection, queries):
    await queries.install()
    rows = await connection.fetch("SELECT to_json(client_queries)::text FROM client_queries ORDER BY id")
    await queries.enqueue(["search"] * len(rows), [row[0].encode() for row in rows], [0] * len(rows))
    await connection.execute("ANALYZE pgqueuer; CHECKPOINT")


async def work(connection, queries):
    async def no_reset(_connection):
        pass

    concurrency = int(os.environ["MAX_CONCURRENCY"])
    clients = {tag: set(zips) for tag, zips in await connection.fetch("TABLE client_details")}
    manager = QueueManager(queries)
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, manager.shutdown.set)
    async with (
        asyncpg.create_pool(os.environ["DATABASE_URL"], min_size=9, max_size=9, reset=no_reset) as pool,
        aiohttp.ClientSession(
            headers={"scraper-key": os.environ["SCRAPER_API_KEY"]}, connector=aiohttp.TCPConnector(limit=0)
        ) as http,
    ):

        @manager.entrypoint("search")
        async def search(job):
            began, row = time.monotonic(), orjson.loads(job.payload)
            asked = {"query": row["query"], "lat": row["latitude"], "lng": row["longitude"]}
            asked |= {"country": row["region"], "lang": "en", "limit": 0, "offset": 0, "zoom": 12}
            async with http.get(os.environ["EXTERNAL_API_URL"], params=asked) as response:
                found = orjson.loads(await response.read())["data"]
            leads = [
                {name: record[name] for name in FIELDS} | {"zip_code": code[0]}
                for record in found
                if record["website"]
                and (code := ZIP.search(record["full_address_array"][-1]))
                and code[0] in clients[row["client_tag"]]
            ]
            await pool.execute(STORE, row["id"], row["client_tag"], orjson.dumps(leads).decode(), len(found))
            print(f"Query {row['id']} finished in {1000 * (time.monotonic() - began):.0f}ms", flush=True)

        await manager.run(batch_size=concurrency // 2, max_concurrent_tasks=concurrency)


async def main():
    connection = await asyncpg.connect(os.environ["DATABASE_URL"])
    await (enqueue if sys.argv[1:] else work)(connection, Queries(AsyncpgDriver(connection)))


if __name__ == "__main__":
    uvloop.run(main())
