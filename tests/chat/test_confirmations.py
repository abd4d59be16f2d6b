"""Edits, reactions and quotes, from the gateway to the order."""

from nursery_tasks.chat.texts import Texts

ANA = "15555550101"
say = Texts("en")


async def confirmation(chat, text, **details):
    await chat.tell(ANA, text, **details)
    sent = await chat.hear(ANA)
    await chat.wait_for("SELECT bool_and(state = 'sent') FROM leadline.outbox")
    return sent


async def test_only_the_latest_confirmation_is_confirmed_and_an_edit_never_spends(chat):
    async with chat.tree():
        older = await confirmation(chat, "dentists in 80302")
        assert "vets in 80302" in await chat.ask(ANA, "vets in 80302", edits="FIRST")
        assert await chat.ask(ANA, "", edits="FIRST") == say("edit_unreadable")
        assert "vets in 80302" in await chat.ask(ANA, "START", edits="FIRST")
        assert await chat.ask(ANA, "MORE", edits="FIRST") == say("edit_spends_nothing")
        help = await confirmation(chat, "HELP")
        await chat.tell(ANA, "👍", reacts_to=help.id)
        for text, aim in ("👍", "reacts_to"), ("START", "quotes"):
            latest = await confirmation(chat, text, **{aim: older.id})
            assert latest.text.startswith(f"{say('confirm_latest')} I will look for vets in 80302")
        assert not await chat.database.fetch("SELECT FROM leadline.orders")
        await chat.tell(ANA, "👍🏿", reacts_to=latest.id)
        assert (await chat.hear(ANA)).file_name == "vets-80302.xlsx"
        await chat.tell(ANA, "👍", reacts_to=latest.id)
        latest = await confirmation(chat, "gyms in 80302")
        await chat.tell(ANA, "START", quotes=latest.id)
        assert (await chat.hear(ANA)).file_name == "gyms-80302.xlsx"
