"""HUMAN, ADMIN SAY and ADMIN DONE."""

import pytest

from nursery_tasks.chat import handover
from nursery_tasks.chat.admin import admin_command
from nursery_tasks.chat.admin.command import Caller
from nursery_tasks.chat.handler import Handler
from nursery_tasks.chat.notifiers import ChatNotifier
from nursery_tasks.chat.parsing.intent import Word, read
from nursery_tasks.chat.texts import Texts
from nursery_tasks.clients.accounts import identify
from nursery_tasks.clients.profiles import set_profile
from nursery_tasks.orders.order import Progress, order_of
from nursery_tasks.whatsapp.gateway import MAX_TEXT, Inbound
from tests.fakes.harness import ADMIN, settings_of

A, B = "15555550101", "15555550102"
SETTINGS = settings_of(
    ADMINS=f"+{ADMIN}",
    ACCESS="open",
    WHATSAPP_GATEWAY="waha",
    WHATSAPP_URL="http://127.0.0.1:1",
    WHATSAPP_API_KEY="k",
)
STORE = """
INSERT INTO leadline.inbox (instance, message_id, message) VALUES ('default', random()::text, '{}')
RETURNING id"""
say = Texts("en")


async def said(database, person):
    """What has been queued for them since the last look."""
    rows = await database.fetch(
        "UPDATE leadline.outbox SET state = 'sent' WHERE chat = $1 AND state = 'waiting' RETURNING id, text",
        f"{person}@c.us",
    )
    return [text for _, text in sorted(map(tuple, rows))]


async def write(database, person, text, settings=SETTINGS, **details):
    message = Inbound("id", f"{person}@c.us", (f"{person}@c.us",), 0, "Ana", text, **details)
    await database.transaction(
        Handler(settings).handle, await database.fetchval(STORE), "default", message, ""
    )
    return await said(database, person)


async def obey(database, text, group=None):
    return await database.transaction(admin_command, f"ADMIN {text}", Caller("test", group), SETTINGS)


async def digest(database):
    return await database.transaction(handover.take_digest)


@pytest.mark.parametrize(
    ("word", "texts"),
    [
        (
            Word.HUMAN,
            "Human please|I want to talk to a human|quiero hablar con una persona|atendente|humain svp",
        ),
        (Word.HUMAN, "ich will mit einem Menschen sprechen|Mensch|اريد موظف|help, a real person"),
        (Word.BOT, "BOT|back to the bot|بوت"),
        (Word.ORDERS, "my orders|mis pedidos|meine Aufträge|orders #12|RESEND 12|طلباتي ١٢"),
        (Word.ORDER, "human resources in Denver|real estate agent|mail orders in 80302"),
        (Word.GREETING, "hi bot"),
        (Word.STOP, "cancel my orders"),
    ],
)
def test_the_words(word, texts):
    assert {text: read(text, homes=("US",)).word for text in texts.split("|")} == dict.fromkeys(
        texts.split("|"), word
    )


async def test_a_whole_conversation_during_which_an_order_ends(chat):
    hold = chat.provider.hold()
    async with chat.tree():
        await chat.order(A)
        assert await chat.ask(A, "HUMAN") == say("human_begun", minutes=60)
        assert f"+{A}" in (await chat.hear(ADMIN)).text
        await chat.tell(A, "status")
        assert '"status"' in (await chat.hear(ADMIN)).text
        assert f"- #1 +{A}" in await chat.ask(ADMIN, "ADMIN STATUS")
        assert await chat.ask(ADMIN, "admin say +1 555 555 0101 50 leads  are\ncoming") == "On its way to #1."
        assert (await chat.hear(A)).text == "50 leads  are\ncoming"
        hold.release()
        assert (await chat.hear(A)).file_name
        await chat.ask(ADMIN, f"ADMIN DONE {A}")
        assert (await chat.hear(A)).text == say("human_over")
        assert await chat.ask(A, "help") == say("help")
    kept = "SELECT string_agg(command, ',' ORDER BY id) FROM leadline.admin_commands"
    assert await chat.database.fetchval(kept) == f"STATUS,SAY,DONE {A}"


async def test_with_no_admins_the_person_is_told_and_keeps_the_bot(database):
    nobody = settings_of(ACCESS="open")
    assert await write(database, A, "human", nobody) == [say("human_nobody")]
    assert await write(database, A, "help", nobody) == [say("help")]


async def test_one_person_cannot_flood_the_admins_even_by_coming_and_going(database):
    await write(database, A, "human")
    replies = [await write(database, A, f"line\n{number}") for number in range(12)]
    assert replies == [[]] * 9 + [[say("human_limit")]] + [[]] * 2
    assert (await digest(database)).count(f"#1 +{A} Ana: ") == 10
    assert await write(database, A, "bot") == [say("human_over")]
    await write(database, A, "human")
    assert await digest(database) is None
    await obey(database, "SAY #1 yes?")
    await write(database, A, "", media=True)
    assert "voice note" in await digest(database)
    assert await database.fetchval("SELECT string_agg(text, '') FROM leadline.handover_lines") == ""


async def test_many_people_share_a_few_messages_and_none_is_lost(database):
    people = [f"1555555020{number}" for number in range(6)]
    for person in people:
        await write(database, person, "human")
        await write(database, person, "word " * 800)
    told = [await digest(database) for _ in range(4)]
    assert told.pop() is None and told[0].count("asks for a person") == 6
    await database.execute("UPDATE leadline.handover_lines SET told_at = told_at - interval '61 seconds'")
    await write(database, people[0], "bot")
    told.append(await digest(database))
    assert "".join(told).count("(cut short)") == 6 and max(map(len, told)) <= MAX_TEXT
    status = (await obey(database, "STATUS", "Team")).text
    assert "5 waiting for an answer" in status and "Ana" not in status


@pytest.mark.parametrize("answered", [True, False])
async def test_a_quiet_chat_goes_back_to_the_bot(database, answered):
    await write(database, A, "hola")
    await write(database, A, "humano")
    await digest(database)
    if answered:
        await obey(database, f"SAY {A} hola")
        await said(database, A)
    for minutes, expected in ((59, []), (2, [Texts("es")("human_over" if answered else "human_unanswered")])):
        await database.execute(
            "UPDATE leadline.handovers SET ends_at = ends_at - make_interval(mins => $1)", minutes
        )
        await database.transaction(handover.end_quiet_ones)
        assert await said(database, A) == expected
    assert (await digest(database) is None) == answered
    assert await write(database, A, "ayuda") == [Texts("es")("help")]


async def test_say_takes_a_chat_over_and_refuses_what_it_cannot_send(database):
    await write(database, A, "hi")
    await obey(database, f"QUOTA {B} 5")
    for refused in (
        f"SAY {A}",
        "SAY 1 hi",
        f"SAY {B} hi",
        "SAY +15555550177 hi",
        f"SAY {A} {'x' * 5000}",
        "DONE #1",
    ):
        assert not (await obey(database, refused)).obeyed, refused
    assert not (await obey(database, f"SAY {A} hi", "Team")).obeyed
    await obey(database, "SAY 1 555 555 0101 Hello")
    assert await said(database, A) == [say("human_joined", minutes=60), "Hello"]
    assert await write(database, A, "dentists in 80302") == []
    await obey(database, f"BLOCK {A}")
    assert "blocked" in (await obey(database, f"SAY {A} hi")).text
    assert await digest(database) is None and "Chats" not in (await obey(database, "STATUS")).text


async def test_stop_still_stops_an_order(database):
    for text in ("dentists in 80302", "start", "human"):
        await write(database, A, text)
    assert await write(database, A, "stop") == [say("cancelled")]
    assert await write(database, A, "stop") == []


async def test_an_order_gives_no_news_before_its_end(database):
    for text in ("dentists in 80302", "start", "human"):
        await write(database, A, text)
    order, notifier = order_of(await database.fetchrow("SELECT * FROM leadline.orders")), ChatNotifier()
    for expected in (0, 4):
        await notifier.waiting(database, order)
        await notifier.started(database, order, waited=False)
        await notifier.held_up(database, order)
        await notifier.progressed(database, order, Progress())
        assert len(await said(database, A)) == expected
        await write(database, A, "bot")


async def test_say_announces_itself_in_the_clients_language(database):
    await database.execute("INSERT INTO client_details (client_tag, zip_codes) VALUES ('acme', '{80302}')")
    await database.transaction(set_profile, "acme", {"language": "fr"})
    await write(database, A, (await obey(database, "INVITE acme")).text)
    await database.execute("UPDATE leadline.accounts SET session = '{}'")
    await obey(database, "SAY #1 Salut")
    assert await said(database, A) == [Texts("fr")("human_joined", minutes=60), "Salut"]


async def test_it_follows_a_merge_of_accounts_and_goes_with_the_account(database):
    await database.transaction(identify, ["100000000000101@lid"])
    await write(database, A, "human")
    await database.transaction(identify, ["100000000000101@lid", f"{A}@c.us"])
    assert await write(database, A, "help") == []
    assert (await digest(database)).count("#1 +") == 2
    await database.execute("DELETE FROM leadline.accounts")
    for table in ("handovers", "handover_lines"):
        assert not await database.fetch(f"SELECT FROM leadline.{table}")
