from nursery_tasks.database.controls import read_controls
from tests.fakes.browser import expect


async def test_pausing_and_the_limit_in_a_browser(tab, console):
    await tab.get_by_label("Orders at once").fill("many")
    await tab.press_button("Set limit")
    await expect(tab.get_by_label("Orders at once")).to_be_focused()
    await expect(tab.get_by_label("Orders at once")).to_have_value("many")
    await tab.check_page("overview-error")
    await tab.press_button("Pause")
    await tab.get_by_role("dialog").get_by_role("button", name="Pause").click()
    await expect(tab.get_by_role("status")).to_contain_text("Paused")
    assert (await read_controls(console.database, console.settings)).paused


async def test_the_limit(console):
    assert (await console.submit("/", "Set limit", limit="2")).flash == "The limit is now 2."
    assert (await read_controls(console.database, console.settings)).limit == 2
