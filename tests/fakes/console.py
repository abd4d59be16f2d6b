"""Using the console as an operator does: over plain HTTP, which is quick, or in a browser."""

import os
from contextlib import asynccontextmanager
from pathlib import Path

import httpx
import lxml.html
import trio
from axe_playwright_python.async_playwright import Axe

from daemon.web.console.routes import ROUTES
from daemon.web.console.serving import Console
from daemon.web.server import quiet_config, serve_app
from nursery_tasks.clients.console_sessions import create_link
from tests.fakes.browser import Remote
from tests.fakes.harness import settings_of
from tests.fakes.wire import PATIENCE

HOSTILE = """<img src=x onerror=alert(1)>"'&amp;{{7*7}}</script>"""


class Shown:
    """An answer, with its HTML parsed."""

    def __init__(self, response):
        self.response, self.status = response, response.status_code
        self.html = lxml.html.fromstring(
            response.text if "html" in response.headers["content-type"] else "<p>"
        )

    def texts(self, path):
        return [" ".join(" ".join(found.itertext()).split()) for found in self.html.xpath(path)]

    @property
    def text(self):
        return self.texts("//main")[0]

    @property
    def flash(self):
        return " ".join(self.texts("//*[@role='status']"))

    @property
    def errors(self):
        return self.texts("//*[@class='error' or (@role='alert' and not(@hidden))]")


class Visitor:
    def __init__(self, http):
        self.http = http

    async def get(self, path, **query):
        return Shown(await self.http.get(_whole(path), params=query or None))

    async def submit(self, shown, button, files=None, **typed):
        """Press *button* on a page (or its path), with the form's other fields as they stand."""
        shown = await self.get(shown) if isinstance(shown, str) else shown
        pressed, *_ = shown.html.xpath(
            "//form//button[normalize-space()=$it or @aria-label=$it][not(@type='button')]", it=button
        )
        form, fields = next(pressed.iterancestors("form")), {}
        for name, value in form.form_values():
            fields.setdefault(name, []).append(value)
        if pressed.get("name"):
            fields[pressed.get("name")] = pressed.get("value")
        action = pressed.get("formaction", form.action)
        if form.method == "GET":
            return await self.get(action, **fields | typed)
        return Shown(await self.http.post(action, data=fields | typed, files=files))


class Operator(Visitor):
    """``await console.get("/clients")``. Orders run once a ``stage.tree()`` is open beside it."""

    def __init__(self, stage, routes=ROUTES, **given):
        self.database, self.settings = stage.database, settings_of(**stage.environment(**given))
        self.app = Console(routes, self.settings, lambda: self.database)
        self.http = httpx.AsyncClient(
            transport=httpx.ASGITransport(self.app),
            base_url="http://127.0.0.1",
            headers={"Origin": "http://127.0.0.1"},
            follow_redirects=True,
        )

    async def sign_in(self):
        secret = (await create_link(self.database, "", "a test")).url.partition("#")[2]
        await self.http.post("/console/sign-in", data={"secret": secret}, follow_redirects=False)
        return self


def _whole(path):
    return path if path.startswith("/console") else f"/console{path}"


class Tab(Remote):
    """Playwright's ``Page``, and a little more."""

    origin = ""

    async def visit(self, path):
        await self.goto(self.origin + _whole(path))

    async def press_button(self, name):
        await self.get_by_role("button", name=name, exact=True).last.click()

    async def check_page(self, name=None):
        """Axe finds nothing, and the page fits a phone.

        With SCREENSHOTS=FOLDER, a *name* gets four pictures there, and axe sees each of those looks.
        """
        folder = name and os.environ.get("SCREENSHOTS")
        await self.wait_for_load_state()
        for scheme, width in [
            ("dark", 375),
            *[("light", 375), ("dark", 1280)] * bool(folder),
            ("light", 1280),
        ]:
            await self.emulate_media(color_scheme=scheme)
            await self.set_viewport_size({"width": width, "height": 800})
            if folder:
                await self.evaluate("() => scrollTo(0, 0)")
                await self.screenshot(path=Path(folder, f"{name}-{scheme}-{width}.png"), full_page=True)
            assert await self.evaluate("() => document.documentElement.scrollWidth") <= width
            if folder or width == 1280:
                results = await Remote(Axe().run, self.loop)(self)
                assert not results.violations_count, results.generate_report()


@asynccontextmanager
async def open_tab(chromium, app, database):
    """Signed in. Fails on a script's error, a breach of the policy, an outside request or axe's findings."""
    faults = []
    async with trio.open_nursery() as nursery:
        (origin,) = await nursery.start(serve_app, app, quiet_config("127.0.0.1:0"))
        context = await chromium.new_context(viewport={"width": 1280, "height": 800})
        try:
            context.set_default_timeout(PATIENCE * 1000)
            await context.add_init_script(
                "addEventListener('securitypolicyviolation', (breach) => "
                "reportError(new Error(`${breach.violatedDirective} refused ${breach.blockedURI}`)))"
            )
            tab = Tab((await context.new_page()).target, chromium.loop)
            tab.origin = origin
            ours = (f"{origin}/", "data:", "blob:")
            tab.on("pageerror", lambda error: faults.append(str(error)))
            tab.on("request", lambda request: request.url.startswith(ours) or faults.append(request.url))
            tab.on("response", lambda response: response.status == 500 and faults.append(response.url))
            await tab.goto((await create_link(database, origin, "a test")).url)
            await tab.press_button("Open the console")
            await tab.wait_for_url(f"{origin}/console/")
            yield tab
            await tab.check_page()
            assert not faults
        finally:
            with trio.CancelScope(shield=True):
                await context.close()
            nursery.cancel_scope.cancel()
