"""Takes the README's picture of the console from ``leadline demo --web``."""

import sys
import tempfile
from pathlib import Path

import trio

from tests.fakes.browser import open_chromium
from tests.fakes.demo import open_signed_in, open_web_demo

PICTURE = Path(__file__).parents[1] / "docs" / "console.png"
_MAX_BYTES = 250_000


async def take_picture(folder):
    async with open_web_demo(folder) as demo:
        link = await demo.next_link()
        with open_chromium() as chromium:
            page, origin = await open_signed_in(chromium, link, viewport={"width": 1360, "height": 1090})
            await page.goto(f"{origin}/console/orders")
            await page.get_by_role("link", name="Dentists in Boulder CO, rated").click()
            await page.locator("[data-drawn] .map-legend", has_text="Leads").wait_for()
            return await page.screenshot()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        picture = trio.run(take_picture, Path(folder))
    if len(picture) > _MAX_BYTES:
        sys.exit(f"The picture has {len(picture):,} bytes, and may have {_MAX_BYTES:,}.")
    PICTURE.write_bytes(picture)
    print(f"Wrote {PICTURE}: {len(picture):,} bytes.")
