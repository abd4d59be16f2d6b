"""What holds a real daemon's event loop longest, while it does a little of everything at its largest."""

import json
import socket
from itertools import count, cycle

import httpx
import trio

from nursery_tasks.clients.console_sessions import create_link
from nursery_tasks.clients.keys import create_key
from nursery_tasks.orders.kept import place_kept_order
from nursery_tasks.orders.order import kept_origin
from nursery_tasks.orders.request import Request
from nursery_tasks.runtime.nurseries import open_helpers
from tests.benchmarks import stall_watch
from tests.benchmarks.bench import ROOT, CannotMeasure
from tests.benchmarks.bot import phone, running_bot
from tests.benchmarks.figures import measures
from tests.benchmarks.sites import LARGE_PAGES, stand_in_sites
from tests.fakes.harness import settings_of
from tests.fakes.provider import business
from tests.fakes.state import State, StateMap

_LONG_MS = 100
_PATIENCE = 600
_TERRITORY = ["Kansas", "Nebraska", "Oklahoma", "Colorado", "Missouri", "Texas"]
_SETTINGS = {"ORDER_MAX_CALLS": 10_000, "ORDER_SECONDS": 3600, "HTTP_REQUESTS_PER_MINUTE": 6000}
_MESSAGES = [
    "dentists in 80302",
    "plumbers in Sprngfield",
    "Zahnärzte in Bayern",
    "cafes in Texas",
    "dentistas en San José",
    "gyms in SW1A 1AA",
    "bakers within 50 km of Mumbai",
    "vets in Cook County, Illinois",
    "hotels in California, Ontario and Queensland",
    "florists in Brooklyn every Monday at 9",
    "STATUS",
]
_ESTIMATES = ["dentists in Texas", "dentists in Denver CO", "shops in Kansas", "roofers"]
_PAGES = ["/", "/orders", "/bulk", "/clients", "/clients/wide", "/clients/wide/territory/map", "/whatsapp"]
_BACKDROP = "/map/backdrop?west=-125&south=25&east=-67&north=49"


async def run(bench):
    return await measure(bench, *((1000, 2000) if bench.quick else (50_000, 100_000)))


async def measure(bench, leads, rows):
    state, path = State(leads), bench.folder / "stalls.jsonl"
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    watch = f"import sys; sys.path.insert(0, {str(ROOT)!r})\n"
    watch += f"from {stall_watch.__name__} import install; install({str(path)!r})"
    async with (
        stand_in_sites(bench, watch) as sites,
        running_bot(bench, answer=_answers(state), HTTP_LISTEN=address, **sites, **_SETTINGS) as bot,
        httpx.AsyncClient(
            base_url=f"http://{address}", timeout=_PATIENCE, trust_env=False, headers={"Connection": "close"}
        ) as http,
    ):
        before_ready = len(path.read_text().splitlines())
        load = Load(bot.stage, http)
        async with open_helpers() as helpers:
            helpers.start_soon(load.chat)
            await load.sign_in()
            for endless in (load.queue_work, load.browse):
                helpers.start_soon(endless)
            async with trio.open_nursery() as nursery:
                nursery.start_soon(load.upload, rows)
                nursery.start_soon(load.order, state)
            done = await load.done()
        stalls = list(map(json.loads, path.read_text().rpartition("\n")[0].splitlines()[before_ready:]))
    return [_longest(stalls), measures(done)]


def _answers(state):
    source = StateMap(state)

    def answer(params):
        if params["query"].startswith("shops"):
            shown = source.look(float(params["lat"]), float(params["lng"]), int(params["zoom"]))
            return [_shop(*one) for one in shown]
        # One in fifty is in the territory.
        return [
            business(
                f"{params['query']} {n}",
                "10001" if n else "80302",
                f"http://q{hash(params['query'])}.example/",
            )
            for n in range(50)
        ]

    return answer


def _shop(number, point):
    website = None if number % 50 else f"http://shop{number}.example/"
    details = {"latitude": point[0], "longitude": point[1], "phone_number": f"+1785{2_000_000 + number}"}
    return business(f"Shop {number}", None, website, street=f"{number} Main St", city="", **details)


class Load:
    def __init__(self, stage, http):
        self._stage, self._database, self._http = stage, stage.database, http
        self._messages = self._leads = 0
        self._browsed = trio.Event()

    async def _ask(self, path, method="GET", **options):
        with trio.fail_after(_PATIENCE):
            while True:
                answer = await self._http.request(method, path, **options)
                # On a busy machine a page or an estimate may run out of time.
                if answer.status_code != 503 or (method == "POST" and path != "/api/v1/orders"):
                    break
                await trio.sleep(1)
        if answer.is_error or (answer.is_redirect and method == "GET"):
            raise CannotMeasure(f"{path} answered {answer.status_code}: {answer.text[-1500:]}")
        return answer

    async def _api(self, path, **body):
        return await self._ask(f"/api/v1{path}", "POST" if body else "GET", json=body or None)

    async def sign_in(self):
        key = await self._database.transaction(create_key, None)
        origin = str(self._http.base_url).rstrip("/")
        self._http.headers.update({"Authorization": f"Bearer {key.secret}", "Origin": origin})
        secret = (await create_link(self._database, "", "a benchmark")).url.partition("#")[2]
        await self._ask("/console/sign-in", "POST", data={"secret": secret})
        await self._api("/clients", client="wide", territory=_TERRITORY, country="US")
        for client in ("bulk", "files"):
            await self._api("/clients", client=client, territory=["80302"], country="US")

    async def chat(self):
        for number, text in enumerate(cycle(_MESSAGES)):
            await self._stage.waha.say(phone(number), text)
            await self._stage.waha.wait_sent(1, phone(number), _PATIENCE)
            self._messages += 1
            await trio.sleep(0.5)

    async def queue_work(self):
        for burst in count():
            await self._api("/queries", client="bulk", queries=[f"vets {burst}-{n}" for n in range(100)])
            await self._database.execute(
                "INSERT INTO email_scraper_node (url) SELECT unnest($1::text[])",
                [f"http://{name}.{burst}.example/" for name in LARGE_PAGES],
            )
            await trio.sleep(30)

    async def browse(self):
        while True:
            for path in [*_PAGES, _BACKDROP]:
                await self._ask(f"/console{path}")
            for text in _ESTIMATES:
                await self._api("/orders", client="wide", text=text, dry_run=True)
            await self._api("/openapi.json")
            await self._ask("/metrics")
            self._browsed.set()
            await trio.sleep(30)

    async def upload(self, rows):
        def file(header, row):
            return {"file": ("large.csv", "\n".join([header, *map(row.format, range(rows))]).encode())}

        queries = file("query,latitude,longitude", "roofers {},40.01,-105.27")
        shown = await self._ask("/console/bulk/uploads", "POST", data={"client": "files"}, files=queries)
        await self._ask(f"{shown.headers['location']}/queue", "POST", data={})
        await self._api("/queries/cancel", client="files")
        customers = file("name,website,phone", "Firm {0},https://firm{0}.example/,+13032{0:06}")
        await self._ask("/console/clients/files/suppression", "POST", files=customers)

    async def order(self, state):
        # The API takes no outline.
        request, origin = Request(("shops",), (state.area,)), kept_origin("api", "a benchmark")
        settings = settings_of(**_SETTINGS)
        id = await self._database.transaction(
            lambda connection: place_kept_order(
                connection, "wide", request, origin, settings, by_operator=True
            )
        )
        while not await self._database.fetchval("SELECT finished_at FROM leadline.orders WHERE id = $1", id):
            await self._ask(f"/console/orders/{id}/progress")
            await trio.sleep(2)
        self._leads = (await self._api(f"/orders/{id}")).json()["receipt"]["leads"]
        if self._leads < 0.98 * len(state.inside):
            raise CannotMeasure(f"The order gave only {self._leads} leads.")
        for path in ("/file", "/file?format=csv", "/leads?limit=1000"):
            await self._api(f"/orders/{id}{path}")
        await self._api("/book?client=wide&limit=1000")
        for path in (f"/orders/{id}", f"/orders/{id}/map", "/clients/wide/book", "/clients/wide/balance"):
            await self._ask(f"/console{path}")
        await self._ask("/console/clients/wide/book?file=csv")

    async def done(self):
        await self._browsed.wait()
        finished = "SELECT count(*) FROM {} WHERE status = 'auto_completed'".format
        done = {
            "Leads in the order": self._leads,
            "Bulk queries": await self._database.fetchval(finished("client_queries")),
            "Queued sites read": await self._database.fetchval(finished("email_scraper_node")),
            "Chat messages answered": self._messages,
        }
        if not all(done.values()):
            raise CannotMeasure(f"Part of the load did not run: {done}")
        return {name: f"{number:,}" for name, number in done.items()}


def _longest(stalls):
    """Also prints the ten longest of each kind, for whoever mends them."""
    rows = []
    for kind in stall_watch.KINDS:
        its = sorted(((1000 * seconds, who) for one, seconds, who in stalls if one == kind), reverse=True)
        for who in list(dict.fromkeys(who for _, who in its))[:10]:
            print(f"{kind}: {next(ms for ms, one in its if one == who):.0f} ms, {who}")
        rows.append(
            {
                "Held by": kind,
                f"Times over {_LONG_MS} ms": sum(ms > _LONG_MS for ms, _ in its),
                "Longest, ms": f"{its[0][0]:.0f}" if its else f"under {1000 * stall_watch.NOTED_SECONDS:.0f}",
                "In": f"`{its[0][1]}`" if its else "",
            }
        )
    return rows
