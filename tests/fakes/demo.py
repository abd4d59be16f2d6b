"""``leadline demo --web`` as a real process."""

import os
import re
import signal
import subprocess
from contextlib import asynccontextmanager

import httpx
import trio

from tests.fakes.process import LEADLINE, PATIENCE, clean_environment


class WebDemo:
    def __init__(self, process):
        self.process, self.output = process, ""

    async def next_link(self):
        read = len(self.output)
        with trio.fail_after(3 * PATIENCE):
            while not (link := re.search(r"(http://\S+/sign-in#\w+)\n", self.output[read:])):
                chunk = await self.process.stdout.receive_some()
                assert chunk, f"The demo ended:\n{self.output}"
                self.output += chunk.decode()
        return link[1]


@asynccontextmanager
async def open_web_demo(folder):
    """It must end cleanly on Ctrl+C, which goes to its whole process group."""
    process = await trio.lowlevel.open_process(
        [LEADLINE, "demo", "--web"],
        env=clean_environment({"DATABASE_URL": "not even a URL", "TMPDIR": str(folder)}, folder),
        cwd=folder,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
    )
    demo = WebDemo(process)
    try:
        yield demo
        os.killpg(process.pid, signal.SIGINT)
        with trio.fail_after(PATIENCE):
            demo.output += b"".join([chunk async for chunk in process.stdout]).decode()
            assert await process.wait() == 0, demo.output
    finally:
        process.kill()
        with trio.CancelScope(shield=True):
            await process.wait()
            await process.stdio.aclose()


async def signed_in(link):
    address, _, secret = link.partition("#")
    origin = address.partition("/console")[0]
    http = httpx.AsyncClient(
        base_url=origin, headers={"Origin": origin}, follow_redirects=True, timeout=PATIENCE, trust_env=False
    )
    await http.post(address, data={"secret": secret}, follow_redirects=False)
    return http


async def open_signed_in(chromium, link, **options):
    """A page in Chromium, and the console's origin."""
    page = await chromium.new_page(**{"viewport": {"width": 1280, "height": 800}} | options)
    await page.goto(link)
    await page.get_by_role("button", name="Open the console").click()
    await page.wait_for_url("**/console/")
    return page, link.partition("/console")[0]


async def upload_queries(http):
    """Returns the path of the page that shows how the file was read."""
    file = {"file": ("queries.csv", b"client,query,country\nlonestar-web,florists in 78702,US\n")}
    answer = await http.post("/console/bulk/uploads", files=file, follow_redirects=False)
    return answer.headers["location"].removeprefix("/console")
