"""What people type on a phone, through the real tree."""

import trio

from nursery_tasks.chat.texts import Texts
from nursery_tasks.orders import run
from tests.fakes.harness import ADMIN, BUSY, besides_acknowledgements, rows_of
from tests.fakes.provider import business

say = Texts("en")
ONE, TWO, THREE = "15555550101", "15555550102", "15555550103"
CHARGES = "SELECT count(*) FROM leadline.orders WHERE charged"
PIN = (40.0176, -105.2797)


def names_in(sent):
    return [row["Name"] for row in rows_of(sent.file_bytes)]


def later_pages(params):
    return int(params.get("offset", 0)) > 0


async def test_greetings_choose_the_language_and_are_not_failed_logins(chat):
    async with chat.tree(ACCESS="code"):
        for person, greeting, language in [
            (ONE, "hi", "en"),
            (TWO, "salam", "ar"),
            (THREE, "bonjour 👋", "fr"),
        ]:
            assert await chat.ask(person, greeting) == Texts(language)("need_code")
        assert not await chat.database.fetchval(
            "SELECT sum((session->>'wrong_codes')::int) FROM leadline.accounts"
        )
        invitation = await chat.ask(ADMIN, "ADMIN INVITE")
        assert await chat.ask(THREE, f"Fwd: {invitation.lower()}") == Texts("fr")("code_accepted")


async def test_the_language_comes_from_the_setting_a_greeting_or_a_request(chat):
    async with chat.tree(LANGUAGE="pt"):
        assert await chat.ask(ONE, "help") == Texts("pt")("help")
        assert await chat.ask(ONE, "hola") == Texts("es")("welcome")
        assert await chat.ask(ONE, "LANGUAGE fr") == Texts("fr")("welcome")
        await chat.order(ONE)
        assert (await chat.hear(ONE)).text.startswith("3 contacts : dentists à ")


async def test_orders_are_read_back_and_nothing_is_spent_without_a_yes(chat):
    async with chat.tree():
        await chat.ask(ONE, "hi")
        for text, *understood in [
            ("dentsts in austn tx", "dentists in Austin TX", "START"),
            (
                "can u get me 50 plumbers near 77002 with emails pls",
                "plumbers in 77002 (Texas, United States), at most 50",
                say("note_no_emails"),
            ),
            ("dentiste casa", "dentiste in Casablanca"),
            ("مطاعم في الرباط", "مطاعم in Rabat"),
            ("bghit les garages f fes", "garages in Fes"),
            ("no", say("dropped")),
            ("gyms", "Where should I look for gyms?"),
            ("in springfield", "1. Springfield MO (", "\n2. Springfield MA ("),
            ("no i meant illinois", "gyms in Springfield IL ("),
            ("vets in springfield", "2. Springfield MA"),
            ("٢", "vets in Springfield MA ("),
            ("bus stop cafes in 80302", "bus stop cafes in"),
        ]:
            reply = await chat.ask(ONE, text)
            assert all(part in reply for part in understood), (text, reply)
    assert not chat.provider.calls
    assert await chat.database.fetchval(CHARGES) == 0


async def test_voice_notes_pins_links_and_live_locations(chat):
    confirm = say("confirm", request="cafes within 2 km of your pin")
    async with chat.tree():
        assert await chat.ask(ONE, "", media=True) == say("text_only")
        await chat.tell(ONE, "", media=True)
        assert "What kind of business" in await chat.ask(ONE, "", pin=PIN)
        assert await chat.ask(ONE, "cafes 2km") == confirm

        await chat.ask(TWO, "cafes 2km")
        assert await chat.ask(TWO, "https://maps.google.com/?q=40.0176,-105.2797") == confirm

        await chat.ask(THREE, "", pin=PIN, live=True)
        await chat.tell(THREE, "", pin=(41.0, -104.0), live=True)
        assert await chat.ask(THREE, "cafes 2km") == confirm
        await chat.tell(THREE, "ok")
        assert len(names_in(await chat.hear(THREE))) == 3
        await chat.tell(THREE, "", pin=(42.0, -103.0), live=True)
        assert await chat.ask(THREE, "thanks") == say("thanks")
    assert {float(call.params["lat"]) for call in chat.provider.calls} == {PIN[0]}


async def test_a_double_start_with_a_redelivered_copy_is_one_order_and_one_charge(chat):
    hold = chat.provider.hold()
    async with chat.tree():
        await chat.ask(ONE, "dentists in 80302")
        await chat.tell(ONE, "Start.", copies=2)
        await chat.provider.wait_calls(1)
        assert await chat.ask(ONE, "👍") == say("already_running")
        hold.release()
        assert len(names_in(await chat.hear(ONE))) == 3
        await chat.wait_for("SELECT delivered_at IS NOT NULL FROM leadline.orders")
        assert await chat.ask(ONE, "ok") == say("acknowledged")
    assert await chat.database.fetchval("SELECT count(*) FROM leadline.orders") == 1
    assert await chat.database.fetchval(CHARGES) == 1


async def test_status_is_real_and_stop_works_waiting_or_running(chat):
    chat.provider.hold(later_pages)
    async with chat.tree():
        await chat.ask(ADMIN, "ADMIN LIMIT 1")
        await chat.order(ONE)
        await chat.provider.wait_calls(2)
        await chat.order(TWO)
        assert (await chat.hear(TWO)).text == BUSY
        assert await chat.ask(TWO, "??") == say("status_waiting", place=1)
        assert await chat.ask(TWO, "cancel") == say("cancelled")
        for text in ("done yet", "stauts"):
            assert await chat.ask(ONE, text) == say("status_running", searches=0, planned=1, leads=3)
        assert await chat.ask(ONE, "arrête") == say("stopped", leads=3)
        await chat.tell(ONE, "RESEND")
        partial = await chat.hear(ONE)
        assert len(names_in(partial)) == 3
        assert say("reason_stopped") in partial.text


async def test_progress_gives_real_counts_once_an_interval(chat, monkeypatch):
    monkeypatch.setattr(run, "PROGRESS_SECONDS", 0.4)
    chat.provider.hold(later_pages)
    expected = say("status_running", searches=0, planned=1, leads=3)
    async with chat.tree():
        began = trio.current_time()
        await chat.order(ONE)
        await chat.waha.wait_until(
            lambda: [sent.text for sent in chat.waha.sent_to(ONE)].count(expected) >= 2
        )
    # A floor, which a slow machine cannot break.
    for number, sent in enumerate(besides_acknowledgements(chat.waha.sent_to(ONE))[1:], start=1):
        assert sent.time - began >= number * run.PROGRESS_SECONDS


async def test_resend_is_free_and_more_gives_unseen_rows_without_searching_again(chat):
    chat.provider.answer = lambda params: [business(f"Dental {number:02}") for number in range(15)]
    async with chat.tree():
        await chat.order(ONE, "6 dentists in 80302")
        first = await chat.hear(ONE)
        assert say("has_more") in first.text
        calls = len(chat.provider.calls)

        await chat.tell(ONE, "send again")
        assert (await chat.hear(ONE)).file_bytes == first.file_bytes
        as_text = await chat.ask(ONE, "cant open it")
        assert sum(name in as_text for name in names_in(first)) == 5
        assert await chat.database.fetchval(CHARGES) == 1

        await chat.tell(ONE, "more")
        second = await chat.hear(ONE)
        assert len(names_in(second)) == 6
        assert not set(names_in(first)) & set(names_in(second))
        assert len(chat.provider.calls) == calls

        assert "dentists in Dallas TX (Texas, United States), at most 6" in await chat.ask(
            ONE, "same for dallas"
        )
        await chat.ask(ONE, "no")
        narrowed = await chat.ask(ONE, "only ones without website")
        assert all(part in narrowed for part in ("dentists", "80302", "without a website"))
