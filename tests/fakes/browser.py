"""A real Chromium, driven from Trio.

Playwright needs asyncio, so it has a thread of its own. ``Remote`` stands for any of its objects, with the
same methods: ``await page.get_by_label("Name").fill("x")``, ``await expect(locator).to_be_visible()``.
"""

import asyncio
import inspect
import shutil
import threading
from contextlib import contextmanager

import trio
from playwright import async_api

from tests.fakes.wire import PATIENCE


class Remote:
    def __init__(self, target, loop):
        self.target, self.loop = target, loop

    def __getattr__(self, name):
        return self._wrap(getattr(self.target, name))

    def __call__(self, *args, **kwargs):
        # Even a plain method, such as ``on``, may write to Playwright's connection, which is not thread-safe.
        async def call():
            return self.target(*map(_own, args), **{name: _own(one) for name, one in kwargs.items()})

        return self._wrap(asyncio.run_coroutine_threadsafe(call(), self.loop).result(PATIENCE))

    async def __aenter__(self):
        return await self._wrap(self.target.__aenter__())

    async def __aexit__(self, *error):
        return await self._wrap(self.target.__aexit__(*error))

    def _wrap(self, value):
        if inspect.iscoroutine(value):
            return self._wait(asyncio.run_coroutine_threadsafe(value, self.loop))
        if isinstance(value, list):
            return list(map(self._wrap, value))
        theirs = callable(value) or type(value).__module__.startswith("playwright")
        return Remote(value, self.loop) if theirs else value

    async def _wait(self, future):
        return self._wrap(await trio.to_thread.run_sync(future.result, abandon_on_cancel=True))


def _own(value):
    return value.target if isinstance(value, Remote) else value


def expect(remote):
    return Remote(async_api.expect(remote.target), remote.loop)


@contextmanager
def open_chromium():
    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    assert program, "The console's tests need Chromium on PATH: apt install chromium"
    async_api.expect.set_options(timeout=PATIENCE * 1000)
    loop = asyncio.SelectorEventLoop()
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()

    def run(coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, loop).result(120)

    # The watcher that trio-asyncio offers works only under Trio.
    asyncio.events.get_child_watcher = asyncio.ThreadedChildWatcher
    playwright = run(async_api.async_playwright().start())
    try:
        yield Remote(run(playwright.chromium.launch(executable_path=program)), loop)
    finally:
        run(playwright.stop())
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()
