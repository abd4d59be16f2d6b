from urllib.parse import unquote

import pytest
import segno

from nursery_tasks.chat import handover
from nursery_tasks.chat.texts import Texts
from nursery_tasks.whatsapp.pairings import read_pairings
from tests.chat.test_handover import SETTINGS, A, obey, said, write
from tests.fakes.browser import expect
from tests.fakes.console import HOSTILE, Operator
from tests.fakes.evolution import fake_evolution
from tests.fakes.harness import eventually

PAIRING, CHAT = "/whatsapp/instances/default", "/whatsapp/chats/1"


@pytest.fixture
async def console(chat, monkeypatch):
    monkeypatch.setattr("nursery_tasks.whatsapp.gateways.pairing.POLL_SECONDS", 0.02)
    return await Operator(chat).sign_in()


async def showing(console, path, text):
    async def look():
        page = await console.get(path)
        return text in page.text and page

    return await eventually(look, text)


def picture(number):
    code = segno.make_qr(f"2@default-{number},c2FtcGxl,c2FtcGxl,c2FtcGxl", error="L")
    return code.svg_data_uri(light="#fff", omitsize=True)


async def test_pairing_and_then_a_whole_chat_in_a_browser(tab, console, chat):
    chat.waha.sessions.clear()
    async with chat.tree():
        await showing(console, "/whatsapp", "Not paired")
        await tab.visit("/whatsapp")
        await tab.check_page("whatsapp-unpaired")
        await tab.get_by_role("link", name="Pair a phone").click()
        await tab.get_by_label("The bot's number").fill("0100")
        await tab.press_button("Get a code to type")
        await expect(tab.get_by_label("The bot's number")).to_have_attribute("aria-invalid", "true")
        await tab.check_page("pairing-error")
        await tab.press_button("Show the QR code")
        await expect(tab.locator(".qr")).to_have_attribute("src", picture(0))
        await tab.check_page("pairing")
        await chat.waha.next_qr()
        await expect(tab.locator(".qr")).to_have_attribute("src", picture(1))
        await chat.waha.set_status("WORKING")
        await expect(tab.get_by_text("A phone is linked")).to_be_visible()

        await chat.ask(A, "HUMAN", name=HOSTILE)
        await tab.get_by_role("link", name="Done").click()
        await tab.check_page("whatsapp")
        await tab.get_by_role("link", name=HOSTILE).click()
        await tab.get_by_label("Your answer").fill("Yes,\nof course")
        await chat.tell(A, f"an invoice? {HOSTILE}", name=HOSTILE)
        await expect(tab.locator(".message [dir]")).to_have_text(
            ["Asks for a person.", f"an invoice? {HOSTILE}"]
        )
        await tab.get_by_role("button", name="Send").dblclick()
        assert (await chat.hear(A)).text == "Yes,\nof course"
        await expect(tab.locator(".message.ours")).to_contain_text("Yes,")
        await tab.check_page("chat")
        await tab.press_button("Give back to the bot")
        await tab.get_by_role("dialog").get_by_role("button", name="Give back to the bot").click()
        assert (await chat.hear(A)).text == Texts("en")("human_over")
        await expect(tab.get_by_text("Nobody is waiting")).to_be_visible()
    assert await handover.read_messages(chat.database, 1) == []


async def test_expired_codes_are_explained_and_a_typed_code_can_follow(console, chat):
    await chat.waha.set_status("FAILED")
    async with chat.tree():
        await console.submit(PAIRING, "Show the QR code")
        await showing(console, PAIRING, "scan this")
        for _ in range(6):
            await chat.waha.next_qr()
        page = await showing(console, PAIRING, "expired")
        assert page.errors == ["The codes expired before a phone used one."]
        await console.submit(page, "Get a code to type", phone="+1 555 555 0100")
        page = await showing(console, PAIRING, "phone number instead")
        assert page.texts("//*[@class='typed-code']") == ["ABCD-0100"]
        await console.submit(page, "Stop pairing")
        assert await read_pairings(chat.database) == {}
    assert not [path for _, path, *_ in chat.waha.requests if "logout" in path]


async def test_a_rejected_key_is_named_and_never_shown(console, chat):
    async with chat.tree(WHATSAPP_API_KEY="the-wrong-key"):
        await showing(console, "/whatsapp", "Key rejected")
        await console.submit(PAIRING, "Show the QR code")
        page = await showing(console, PAIRING, "The gateway rejected WHATSAPP_API_KEY.")
    assert "the-wrong-key" not in page.response.text


async def test_pairing_through_evolution(console, chat):
    async with fake_evolution() as server:
        server.instances.clear()
        async with chat.tree(
            WHATSAPP_GATEWAY="evolution", WHATSAPP_URL=server.url, WHATSAPP_API_KEY=server.key
        ):
            await console.submit(PAIRING, "Show the QR code")
            page = await showing(console, PAIRING, "scan this")
            assert "<svg" in unquote(*page.html.xpath("//img[@class='qr']/@src"))
            server.instances["default"].state = "open"
            await eventually(lambda: chat.database.fetchval("SELECT state = 'linked' FROM leadline.pairings"))


async def test_gateways_with_no_phone(stage):
    console = await Operator(stage).sign_in()
    assert "WhatsApp is not set up" in (await console.get("/whatsapp")).text
    names = "WHATSAPP_API_KEY WHATSAPP_APP_SECRET WHATSAPP_VERIFY_TOKEN".split()
    cloud = {"WHATSAPP_GATEWAY": "cloud", "WHATSAPP_INSTANCES": "1234567", "HTTP_LISTEN": "127.0.0.1:9464"}
    console = await Operator(stage, **cloud, **dict.fromkeys(names, "x" * 32)).sign_in()
    page = await console.get("/whatsapp")
    assert "1234567 Cloud API" in page.text and "no phone to pair" in page.text
    assert (await console.get("/whatsapp/instances/1234567")).status == 404


async def test_a_chat_shows_both_sides_and_an_answer_that_failed(console, monkeypatch):
    monkeypatch.setattr(handover, "MAX_KEPT_MESSAGES", 3)
    database = console.database
    await write(database, A, "human")
    await write(database, A, "hello?")
    await database.transaction(handover.take_digest)
    await obey(database, "SAY #1 from a phone")
    page = await console.get(CHAT)
    for _ in range(2):
        await console.submit(page, "Send", text="from here")
    assert await said(database, A) == ["from a phone", "from here"]
    await database.execute(
        "UPDATE leadline.outbox SET state = 'failed', error = 'no' WHERE text = 'from here'"
    )
    page = await console.get(CHAT)
    assert page.texts("//p[@dir]") == ["hello?", "from a phone", "from here"]
    assert page.errors[0].endswith("Not sent: no")


async def test_an_answer_that_cannot_go_keeps_its_text(console):
    await write(console.database, A, "human", SETTINGS)
    page = await console.get(CHAT)
    await obey(console.database, "BLOCK #1")
    page = await console.submit(page, "Send", text="a long answer")
    assert "blocked" in page.errors[0] and page.texts("//textarea") == ["a long answer"]
    assert await handover.read_messages(console.database, 1) == []
    assert (await console.get("/whatsapp/chats/2")).status == 404
