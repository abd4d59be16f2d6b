"""How soon the API answers: an order while bulk work runs flat out, and the ends of a very large book."""

import socket
from contextlib import asynccontextmanager, suppress
from statistics import median

import httpx
import structlog
import trio

from nursery_tasks.clients.accounts import shell_account
from nursery_tasks.clients.keys import create_key
from nursery_tasks.database.pool import open_database
from tests.benchmarks import book
from tests.benchmarks.bench import CannotMeasure, p99, print_table, verdict
from tests.benchmarks.provider import cheap_provider
from tests.benchmarks.running import PATIENCE, environment, load, queries, running_worker

_TARGET_MS = 50
_QUEUED = 60_000
_CONCURRENCY = 100
_GAP_SECONDS = 0.1  # With the answers' own time, just under a key's 600 requests a minute.
_PAGE = 100
_PAGE_ROUNDS = 50


async def run(bench):
    structlog.configure(logger_factory=structlog.ReturnLoggerFactory())
    async with cheap_provider() as provider_url:
        await _read_an_order(bench, provider_url)
        print()
        await _read_a_book(bench, provider_url)


async def _read_an_order(bench, provider_url):
    count = 100 if bench.quick else 500
    with bench.postgres.scratch("migrated") as url:
        bench.postgres.psql(load(0), url)
        async with _serving(bench, url, provider_url, "client_a") as (api, worker):
            body = {"text": "dentists in 80302", "count": 5}
            path = f"/orders/{(await api.post('/orders', json=body)).raise_for_status().json()['id']}"
            with trio.fail_after(PATIENCE):
                while (await api.get(path)).json()["status"] != "done":  # noqa: ASYNC110
                    await trio.sleep(_GAP_SECONDS)
            idle = await _read_often(api, path, count // 5)
            bench.postgres.psql(queries(_QUEUED), url)
            await worker.wait_until(finished=500)
            alone = await worker.rate_until(finished=_QUEUED, seconds=5)
            before, began = await worker.wait_until(finished=worker.finished + 1)
            busy = await _read_often(api, path, count)
            after, ended = await worker.wait_until(finished=worker.finished + 1)
    if after > _QUEUED - _CONCURRENCY:
        raise CannotMeasure("The bulk work ran out before the last request.")
    met = verdict(p99(busy) < _TARGET_MS)
    print_table([_summary("Idle", idle), _summary("Bulk flat out", busy, f"{_TARGET_MS} ms: {met}")])
    during = (after - before) / (ended - began)
    print(f"\nQueries a second: {alone:.0f} before the requests, {during:.0f} during them.")


async def _read_a_book(bench, provider_url):
    size = 20_000 if bench.quick else 1_000_000
    with bench.postgres.scratch("migrated") as url:
        async with open_database(url) as database:
            await database.connect()
            account = await database.transaction(shell_account, "large")
        bench.postgres.psql(book.FILL.format(size=size, rounds=0, account=account.id), url)
        async with _serving(bench, url, provider_url, "large") as (api, _):
            # The cursor that paging would have reached, without the 10,000 requests.
            cursor = (await api.get(f"/book?newest_first=true&limit={_PAGE + 1}")).json()["next"]
            pages = {"First": ("/book", _PAGE), "Last": (f"/book?cursor={cursor}", size)}
            times = {name: [] for name in pages}
            for _ in range(_PAGE_ROUNDS + 1):
                for name, (path, last) in pages.items():
                    took, page = await _timed(api, path)
                    if (len(page["items"]), page["items"][-1]["name"]) != (_PAGE, f"Shop {last}"):
                        raise CannotMeasure(f"{path} does not end at lead {last}.")
                    times[name].append(took)
    first, last = (median(each[1:]) for each in times.values())
    row = {"First page, ms": f"{first:.1f}", "Last page, ms": f"{last:.1f}", "Ratio": f"{last / first:.2f}"}
    print_table([{"Leads in the book": f"{size:,}"} | row])


@asynccontextmanager
async def _serving(bench, url, provider_url, client):
    async with open_database(url) as database:
        await database.connect()
        key = (await database.transaction(create_key, client)).secret
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    settings = environment(bench, url, provider_url, _CONCURRENCY) | {"HTTP_LISTEN": address}
    headers = {"Authorization": f"Bearer {key}"}
    async with (
        running_worker(bench, settings) as worker,
        httpx.AsyncClient(
            base_url=f"http://{address}/api/v1", headers=headers, timeout=30, trust_env=False
        ) as api,
    ):
        with trio.fail_after(PATIENCE):
            while True:
                with suppress(httpx.ConnectError):
                    if (await api.get("/balance")).is_success:
                        break
                await trio.sleep(_GAP_SECONDS)
        yield api, worker


async def _timed(api, path):
    began = trio.current_time()
    answer = await api.get(path)
    took = 1000 * (trio.current_time() - began)
    if answer.status_code != 200:
        raise CannotMeasure(f"{path} answered {answer.text}")
    return took, answer.json()


async def _read_often(api, path, count):
    times = []
    for _ in range(count):
        await trio.sleep(_GAP_SECONDS)
        took, order = await _timed(api, path)
        if not order["receipt"]["leads"]:
            raise CannotMeasure("The order has no leads.")
        times.append(took)
    return times


def _summary(name, times, target=""):
    return {
        "Reading an order": name,
        "Count": len(times),
        "Median, ms": f"{median(times):.1f}",
        "p99, ms": f"{p99(times):.1f}",
        "Slowest, ms": f"{max(times):.1f}",
        "Target": target,
    }
