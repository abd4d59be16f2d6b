"""The demo as a visitor meets it. It is also where every link of the console is followed."""

from urllib.parse import urldefrag, urljoin, urlsplit

import pytest
import trio
from starlette.routing import compile_path

from daemon.web.console.pages import Page
from daemon.web.console.routes import ROUTES
from tests.fakes.console import Shown, Visitor
from tests.fakes.demo import open_web_demo, signed_in, upload_queries
from tests.fakes.process import PATIENCE

# A script asks for these, or only a lost link or a partial list leads to them.
UNLINKED = {"/businesses/{id}/{position}", "/whatsapp/instances/{name}", "/orders/{id}/progress"}
BACKDROP = "/console/map/backdrop?west=-105.5&south=39.5&east=-104.5&north=40"


async def crawl(http, *starts):
    """Every address that is linked to, but only the first page of each list."""
    pages, sources = {}, dict.fromkeys(starts, "the start")
    while waiting := sources.keys() - pages.keys():
        assert len(sources) < 400
        for address in sorted(waiting):
            page = pages[address] = Shown(await http.get(address))
            assert page.status == 200, f"{address}, from {sources[address]}"
            for link in page.html.xpath("//@href | //@src | //@data-href"):
                target, fragment = urldefrag(urljoin(address, link))
                assert not link.startswith("#") or page.html.xpath("//*[@id=$it]", it=fragment), address
                if target.startswith("/") and "after=" not in target and "month=" not in target:
                    sources.setdefault(target, address)
    return pages


@pytest.mark.slow
async def test_the_demo_has_no_dead_link_and_takes_an_order(tmp_path):
    async with open_web_demo(tmp_path) as demo:
        await demo.next_link()
        await demo.process.stdin.send_all(b"\n")
        http = await signed_in(await demo.next_link())
        states = set(Shown(await http.get("/console/orders")).texts("//tbody//*[contains(@class, 'badge')]"))
        assert states >= {"Complete", "Running", "Waiting", "Cancelled", "Failed"}
        await upload_queries(http)

        pages = await crawl(http, "/console/", BACKDROP)
        paths = {urlsplit(address).path.removeprefix("/console") for address in pages}
        missed = {
            route.path
            for route in ROUTES
            if isinstance(route, Page) and not any(map(compile_path(route.path)[0].fullmatch, paths))
        }
        assert missed <= UNLINKED
        for address, page in pages.items():
            if page.html.xpath("//main"):
                assert "businesses are invented" in page.text, address
                assert not {"None", "nan", "{{", "}}"} & set(page.text.split()), address
        for trouble in ("waits for a human", "has 35 leads left", "5 bulk queries have failed"):
            assert trouble in pages["/console/"].text

        operator = Visitor(http)
        await operator.submit("/", "Set the limit", limit=5)
        checked = await operator.get("/orders/new", text="10 vets in 02138")
        order = (await operator.submit(checked, "Place the order")).response.url.path
        with trio.fail_after(PATIENCE):
            while "Download" not in (await operator.get(order)).text:  # noqa: ASYNC110
                await trio.sleep(0.1)
    assert len(demo.output.splitlines()) == 10, demo.output
    assert not list(tmp_path.iterdir())
