"""The sample provider: a web app that answers like the Maps provider, with invented businesses."""

import trio
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route

from daemon.demo.businesses import invent

PATH = "/searchmaps.php"


class SampleProvider:
    def __init__(self, key: str) -> None:
        self.app = Starlette(routes=[Route(PATH, self._search)])
        # The scripted conversation holds it, to keep an order running while it shows the queue.
        self.answering = trio.Lock()
        self.seconds = 0.2  # that an answer takes
        self.slow: dict[str, float] = {}  # the trades whose answers take longer
        self.faults: dict[str, str] = {}  # the trades that fail, and what is said of it
        self._key = key

    async def _search(self, request: Request) -> JSONResponse:
        if request.headers.get("scraper-key") != self._key:
            return JSONResponse({"message": "You are not subscribed to this API."}, 403)
        async with self.answering:
            asked = request.query_params
        trade = asked["query"].partition(" in ")[0]
        await trio.sleep(self.slow.get(trade, self.seconds))
        if fault := self.faults.get(trade):
            return JSONResponse({"status": "error", "message": fault})
        point = (float(asked["lat"]), float(asked["lng"])) if "lat" in asked and "lng" in asked else None
        found = invent(asked["query"], asked.get("country", "").upper(), point, float(asked["zoom"]))
        records = found[int(asked["offset"]) :]
        return JSONResponse({"status": "ok", "data": records[: int(asked["limit"]) or None]})
