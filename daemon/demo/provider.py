"""The sample provider: a web app that answers like the Maps provider, with invented businesses."""

import trio
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route

from daemon.demo.businesses import invent

PATH = "/searchmaps.php"
_LATENCY_SECONDS = 0.2


class SampleProvider:
    def __init__(self, key: str) -> None:
        self.app = Starlette(routes=[Route(PATH, self._search)])
        # The scripted conversation holds it, to keep an order running while it shows the queue.
        self.answering = trio.Lock()
        self._key = key

    async def _search(self, request: Request) -> JSONResponse:
        if request.headers.get("scraper-key") != self._key:
            return JSONResponse({"message": "You are not subscribed to this API."}, 403)
        async with self.answering:
            asked = request.query_params
        await trio.sleep(_LATENCY_SECONDS)
        point = (float(asked["lat"]), float(asked["lng"])) if "lat" in asked and "lng" in asked else None
        records = invent(asked["query"], asked.get("country", "").upper(), point)[int(asked["offset"]) :]
        return JSONResponse({"status": "ok", "data": records[: int(asked["limit"]) or None]})
