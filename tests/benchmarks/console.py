"""Every page of the console on a large database, and a crowded map in Chromium."""

import re
import time
from functools import partial
from statistics import median

import trio

from daemon.web.console.pages import Page
from daemon.web.console.routes import ROUTES
from nursery_tasks.database.postgres_socket import connection_url, socket_folder
from nursery_tasks.database.statements import load_statements
from tests.benchmarks.bench import CannotMeasure
from tests.fakes.browser import open_chromium
from tests.fakes.demo import open_signed_in, open_web_demo, signed_in, upload_queries

SQL = load_statements(__file__)

_STEP = 20_000  # orders
_ROUNDS = 5
_SLOWEST_SHOWN = 6
# Each page is asked for bare, and with these. Words that match nothing make a search read the most.
_QUERIES = {
    "/orders": ["q=zzz", "q=dent&client=peak-dental", "state=failed", "origin=api", "last=2001-01-01"],
    "/orders/new": ["text=dentists+in+Denver+CO&client=peak-dental"],
    "/orders/{id}": ["q=zzz", "verdict=closed"],
    "/clients/{tag}/book": ["q=zzz"],
    "/bulk/queries": [
        "state=failed",
        "state=cancelled",
        "state=queued",
        "client=client-7",
        "client=peak-dental",
    ],
}
_NEEDED = {"/map/backdrop": "?west=-105.5&south=39.5&east=-104.5&north=40"}
_FRAMES = "() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"


async def run(bench):
    orders, points = (2_000, 2_000) if bench.quick else (100_000, 20_000)
    async with open_web_demo(bench.folder) as demo:
        http = await signed_in(await demo.next_link())
        (state,) = bench.folder.glob("leadline-demo-*")
        psql = partial(bench.postgres.psql, url=connection_url(socket_folder(state / "postgres")))
        await http.post("/console/workers", data={"workers": 0}, follow_redirects=False)
        psql("UPDATE leadline.orders SET stop_requested = true WHERE finished_at IS NULL")
        await _grow(psql, orders, points)
        parts = {
            "/clients/{tag}/schedules/{id}": "/clients/peak-dental/schedules/2",
            "/businesses/{id}/{position}": psql(
                f"SELECT '/businesses/{1000 + orders}/' || max(position) FROM leadline.order_places "
                f"WHERE order_id = {1000 + orders}"
            ).strip(),
            "/bulk/uploads/{id}": await upload_queries(http),
            "{account}": psql("SELECT account_id FROM leadline.handovers").strip(),
            "{tag}": "peak-dental",
            "{name}": "sample",
            "{id}": str(1000 + orders),
        }
        times = {shown: await _time_page(http, path) for shown, path in _addresses(parts)}
        await demo.process.stdin.send_all(b"\n")
        return [_slowest(times), [await _time_map(await demo.next_link(), 1000 + orders, points)]]


def _slowest(times):
    ranked = sorted(times.items(), key=lambda page: -max(page[1]))
    others = [pair for _, pair in ranked[_SLOWEST_SHOWN:]]
    rows = {f"`{shown}`": pair for shown, pair in ranked[:_SLOWEST_SHOWN]}
    rows[f"{len(others)} others, at most"] = map(max, zip(*others, strict=True))
    return [
        {"Page": shown, "First, ms": f"{first:.0f}", "Later, ms": f"{later:.0f}"}
        for shown, (first, later) in rows.items()
    ]


async def _grow(psql, orders, points):
    def write(name, first=1, last=orders):
        sql = SQL[name].format(orders=orders, points=points, first=first, last=last)
        psql("SET session_replication_role = replica;" + sql)

    async def write_in_steps(name):
        for first in range(1, orders + 1, _STEP):
            await trio.to_thread.run_sync(write, name, first, first + _STEP - 1)

    write("clients")
    write("orders")
    # Building an index afterwards is several times quicker than keeping it up.
    indexes = [line.split("|", 1) for line in psql(SQL["plain_indexes"]).splitlines()]
    psql(";".join(f"DROP INDEX {name}" for name, _ in indexes))
    async with trio.open_nursery() as nursery:
        nursery.start_soon(write_in_steps, "places")
        nursery.start_soon(write_in_steps, "book")
        nursery.start_soon(trio.to_thread.run_sync, write, "queries")
    async with trio.open_nursery() as nursery:
        for _, definition in indexes:
            nursery.start_soon(trio.to_thread.run_sync, psql, definition)
    psql("VACUUM ANALYZE")
    psql("CHECKPOINT")


def _addresses(parts):
    for route in (route for route in ROUTES if isinstance(route, Page)):
        path = re.sub("|".join(map(re.escape, parts)), lambda found: parts[found[0]], route.path)
        for query in (_NEEDED.get(route.path, ""), *(f"?{one}" for one in _QUERIES.get(route.path, ()))):
            yield route.path + query, f"/console{path}{query}"


async def _time_page(http, path):
    times = []
    for _ in range(1 + _ROUNDS):
        began = time.perf_counter()
        if (answer := await http.get(path)).status_code != 200:
            raise CannotMeasure(f"{path} gave {answer.status_code}.")
        times.append(1000 * (time.perf_counter() - began))
    return times[0], median(times[1:])


async def _time_map(link, order_id, points):
    with open_chromium() as chromium:
        page, origin = await open_signed_in(chromium, link)
        began = time.perf_counter()
        await page.goto(f"{origin}/console/orders/{order_id}")
        await page.locator("[data-drawn] .map-legend", has_text=f"Leads {points:,}").wait_for()
        row = {"Points": f"{points:,}", "Loaded and drawn, ms": f"{1000 * (time.perf_counter() - began):.0f}"}
        times = []
        for way in ("in", "in", "in", "out", "out", "out") * 2:
            began = time.perf_counter()
            await page.evaluate(f"() => document.querySelector('.leaflet-control-zoom-{way}').click()")
            await page.evaluate(_FRAMES)
            times.append(1000 * (time.perf_counter() - began))
    return row | {"A zoom, ms": f"{median(times):.0f}", "Slowest zoom": f"{max(times):.0f}"}
