"""How soon the API gives an order, on an idle daemon and while bulk work runs flat out."""

import socket
from contextlib import asynccontextmanager, suppress
from statistics import median

import httpx
import trio

from nursery_tasks.clients.keys import create_key
from nursery_tasks.database.pool import open_database
from tests.benchmarks.bench import CannotMeasure, p99
from tests.benchmarks.figures import measures
from tests.benchmarks.provider import cheap_provider
from tests.benchmarks.running import PATIENCE, environment, load, queries, running_worker

_QUEUED = 60_000
_CONCURRENCY = 100
_GAP_SECONDS = 0.1  # With the answers' own time, just under a key's 600 requests a minute.


async def run(bench):
    async with cheap_provider() as provider_url:
        return await _read_an_order(bench, provider_url)


async def _read_an_order(bench, provider_url):
    count = 30 if bench.quick else 200
    with bench.postgres.scratch("migrated") as url:
        bench.postgres.psql(load(0), url)
        async with serving(bench, url, provider_url, "client_a") as (api, worker):
            body = {"text": "dentists in 80302", "count": 5}
            path = f"/orders/{(await api.post('/orders', json=body)).raise_for_status().json()['id']}"
            with trio.fail_after(PATIENCE):
                while (await api.get(path)).json()["status"] != "done":  # noqa: ASYNC110
                    await trio.sleep(_GAP_SECONDS)
            idle = await _read_often(api, path, count // 5)
            bench.postgres.psql(queries(_QUEUED), url)
            await worker.wait_until(finished=500)
            alone = await worker.rate_until(finished=_QUEUED, seconds=3)
            before, began = await worker.wait_until(finished=worker.finished + 1)
            busy = await _read_often(api, path, count)
            after, ended = await worker.wait_until(finished=worker.finished + 1)
    if after > _QUEUED - _CONCURRENCY:
        raise CannotMeasure("The bulk work ran out before the last request.")
    during = (after - before) / (ended - began)
    rates = {"Bulk queries a second, before the requests": f"{alone:.0f}", "During them": f"{during:.0f}"}
    return [[_summary("Idle", idle), _summary("Bulk flat out", busy)], measures(rates)]


@asynccontextmanager
async def serving(bench, url, provider_url, client):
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


async def timed(api, path):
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
        took, order = await timed(api, path)
        if not order["receipt"]["leads"]:
            raise CannotMeasure("The order has no leads.")
        times.append(took)
    return times


def _summary(name, times):
    return {
        "Reading an order": name,
        "Count": len(times),
        "Median, ms": f"{median(times):.1f}",
        "p99, ms": f"{p99(times):.1f}",
        "Slowest, ms": f"{max(times):.1f}",
    }
