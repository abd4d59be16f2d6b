"""Many people at once: who goes first, what a message costs, and what commits together."""

import re
from functools import partial

import cattrs
import pytest
import trio

from nursery_tasks.chat import inbox, loops
from nursery_tasks.chat.handler import Handler
from nursery_tasks.chat.session import mutate_user_session
from nursery_tasks.clients.accounts import identify
from nursery_tasks.database.pool import Database, DatabaseAway
from nursery_tasks.whatsapp import socket
from nursery_tasks.whatsapp.gateway import Inbound
from nursery_tasks.whatsapp.gateways.waha import Waha
from tests.fakes.harness import ADMIN, eventually

ANA, BEN, LID = "15555550101@c.us", "15555550102@c.us", "100000000000101@lid"
DRAINED = "SELECT count(*) = 0 FROM leadline.inbox WHERE message IS NOT NULL"


@pytest.fixture
def acted(logs):
    return lambda: [entry["message_id"] for entry in logs if entry["event"] == "Message received."]


@pytest.fixture
def trips(monkeypatch):
    """Every statement, with the name of the task that waits for it."""
    made, borrow = [], Database._borrow

    class Counting:
        def __init__(self, connection, task):
            self.connection, self.task = connection, task

        def __getattr__(self, name):
            def run(sql, *args, **options):
                made.append((self.task, sql))
                return getattr(self.connection, name)(sql, *args, **options)

            return run

    async def counted(self, work):
        task = trio.lowlevel.current_task().name
        return await borrow(self, lambda connection: work(Counting(connection, task)))

    monkeypatch.setattr(Database, "_borrow", counted)
    return made


async def store(chat, *messages):
    """Each is an id, the aliases and a text."""
    rows = [cattrs.unstructure(Inbound(id, named[0], named, 0, text=text)) for id, named, text in messages]
    await chat.database.execute(socket.SQL["store"], "default", rows)


def strangers(count, text="hi"):
    return [(f"s{number}", (f"1444{number:07}@c.us",), text) for number in range(count)]


async def admit(chat, person, client=""):
    await chat.ask(person, await chat.ask(ADMIN, f"ADMIN INVITE {client}"))


@pytest.mark.parametrize("text", ["hi", "dentists in 80302"])
async def test_admins_and_clients_go_before_strangers_who_cost_almost_nothing(chat, acted, trips, text):
    async with chat.tree(ACCESS="code"):
        await admit(chat, ANA)
    before, _ = len(acted()), trips.clear()
    known = [("lid", (LID,), "help"), ("both", (LID, ANA), "help"), ("admin", (f"{ADMIN}@c.us",), "help")]
    await store(chat, *strangers(2000, text), *known)
    async with chat.tree(ACCESS="code", RATE_LIMIT_MESSAGES_PER_MINUTE=40):
        await eventually(lambda: len(acted()) == before + 2003)
    order = acted()[before:]
    assert len(set(order)) == 2003
    assert order[0] == "admin"
    assert order.index("lid") < order.index("both")
    assert sum(task.startswith("inbox") for task, _ in trips) < 60
    assert chat.waha.sent[2].chat == f"{ADMIN}@c.us"
    assert await chat.database.fetchval("SELECT count(*) FROM leadline.accounts") == 2 + 10


async def test_a_client_is_not_behind_the_strangers_replies_at_the_pump(chat):
    async with chat.tree(ACCESS="code"):
        await admit(chat, ANA)
    await chat.waha.set_status("STARTING")
    await store(chat, *strangers(300))
    async with chat.tree(ACCESS="code"):
        await chat.wait_for(DRAINED)
        await store(chat, ("client", (ANA,), "help"))
        await chat.wait_for(DRAINED)
        await chat.waha.set_status("WORKING")
        assert (await chat.waha.wait_sent(3))[2].chat == ANA


@pytest.mark.parametrize(
    ("text", "aim"),
    [("HELP", {}), ("STATUS", {}), ("vets in 80302", {}), ("START", {"quotes": "OLD"})],
)
@pytest.mark.parametrize("person", [ANA, BEN], ids=["client", "newcomer"])
async def test_a_reply_takes_five_round_trips(chat, trips, monkeypatch, person, text, aim):
    async def send(self, message, send=Waha.send):
        trips.append(("gateway", ""))
        return await send(self, message)

    monkeypatch.setattr(Waha, "send", send)
    await chat.add_client()
    async with chat.tree():
        await admit(chat, ANA, "client_a")
        await chat.order(ANA)
        await chat.wait_for("SELECT delivered_at IS NOT NULL FROM leadline.orders")
        trips.clear()
        await chat.waha.say(person, text, **aim)
        await eventually(lambda: ("gateway", "") in trips)

    def of(task):
        return [sql for name, sql in trips[: trips.index(("gateway", ""))] if name.startswith(task)]

    # Each task also looks for more work when it is done, which the reply does not wait for.
    storing, handling, sending = of("socket"), of("inbox"), of("pump")
    read, commit = handling[0], next(sql for sql in handling if "INSERT INTO leadline.outbox" in sql)
    assert len(storing) == 1
    assert [sql for sql in handling if sql != read] == [commit]
    assert len(set(sending)) == 2 and sending.count(sending[-1]) == 1


async def test_a_person_who_is_held_up_holds_up_only_their_own_messages(chat, acted):
    await identify(chat.database, [ANA, LID])
    locked, release = trio.Event(), "SELECT FROM leadline.inbox WHERE message_id = 'ben' AND message IS NULL"

    async def lock(connection):
        await connection.execute("UPDATE leadline.accounts SET name = 'Ana'")
        locked.set()
        while not await connection.fetch(release):
            await connection.execute("SELECT pg_sleep(0.02)")

    async with chat.tree(), trio.open_nursery() as nursery:
        nursery.start_soon(chat.database.transaction, lock)
        await locked.wait()
        await store(chat, ("1", (ANA,), "gyms"), ("2", (LID,), "in 80302"), ("ben", (BEN,), "help"))
        await eventually(lambda: len(acted()) == 3)
        assert re.search("gyms.*80302", (await chat.hear(LID)).text)
    assert acted() == ["ben", "1", "2"]


async def test_a_turn_decided_on_an_old_session_is_decided_again(chat, monkeypatch):
    account, commit = await identify(chat.database, [ANA]), inbox.commit_talk

    async def late(database, talk):
        await database.transaction(mutate_user_session, account.id, {"language": "es"})
        return await commit(database, talk)

    monkeypatch.setattr(inbox, "commit_talk", late)
    async with chat.tree():
        assert await chat.ask(ANA, "STOP") == "No hay nada en curso."


async def test_a_commit_whose_answer_is_lost_is_not_made_twice(chat, monkeypatch, acted):
    commit = inbox.commit_talk

    async def unanswered(database, talk):
        if await commit(database, talk):
            raise DatabaseAway
        return set()

    monkeypatch.setattr(inbox, "commit_talk", unanswered)
    async with chat.tree():
        await chat.ask(ANA, "help")
        await eventually(acted)
    assert await chat.database.fetchval("SELECT count(*) FROM leadline.outbox") == 1


async def test_a_reply_that_is_refused_undoes_its_own_turn_and_no_other(chat):
    await chat.database.execute("ALTER TABLE leadline.outbox ADD CHECK (text !~ 'gyms')")
    await store(chat, ("1", (ANA,), "gyms in 80302"), ("2", (BEN,), "vets in 80302"))
    async with chat.tree():
        assert "Something went wrong" in (await chat.hear(ANA)).text
        assert "vets" in (await chat.hear(BEN)).text
    assert not await chat.database.fetch("SELECT FROM leadline.accounts WHERE session::text ~ 'gyms'")


async def test_starts_at_the_same_moment_do_not_overfill_the_queue(chat):
    people = [named for _, named, _ in strangers(8)]
    async with chat.tree(QUEUE_LIMIT=1):
        await chat.ask(ADMIN, "ADMIN PAUSE")
        for text in ("gyms in 80302", "START"):
            await store(chat, *((f"{text}{named}", named, text) for named in people))
            await chat.wait_for(DRAINED)
    assert await chat.database.fetchval("SELECT count(*) FROM leadline.orders") == 1


@pytest.mark.parametrize(("patience", "line"), [(60, list(range(12))), (0.1, [*range(1, 12), 0])])
async def test_orders_are_placed_as_they_came_unless_one_is_held_up(chat, monkeypatch, patience, line):
    people, handle = [named for _, named, _ in strangers(12)], Handler.handle

    async def first_is_slow(self, connection, row_id, instance, message, where):
        if message.aliases == people[0]:
            others_placed = "SELECT count(*) = 11 FROM leadline.orders"
            await connection.execute("SELECT pg_sleep(0.2)")
            while patience < 1 and not await connection.fetchval(others_placed):
                await connection.execute("SELECT pg_sleep(0.02)")
        return await handle(self, connection, row_id, instance, message, where)

    monkeypatch.setattr(Handler, "handle", first_is_slow)
    monkeypatch.setattr(inbox, "_PLACING_SECONDS", patience)
    async with chat.tree():
        await chat.ask(ADMIN, "ADMIN PAUSE")
        for text in ("gyms in 80302", "START"):
            await store(chat, *((f"{text}{named}", named, text) for named in people))
            await chat.wait_for(DRAINED)
    placed = await chat.database.fetch("SELECT chat FROM leadline.orders ORDER BY id")
    assert [people.index(tuple(row)) for row in placed] == line


AWAY = {
    "the same": lambda _: "Thanks for your message. We are away.",
    "a counter": lambda n: f"Ticket #{4100 + n} was opened at 10:{n:02}",
    "a word": lambda n: f"I am away until {('Monday', 'Friday', 'noon', 'later')[n % 4]}, and reply then",
    "alternating": lambda n: ("Auto-reply: out of office", "Gracias, te responderemos pronto")[n % 2],
    "orders": lambda n: ("We are closed. Our dentists in Boulder open at 9", "Away 80304")[n % 2],
    "a command": lambda _: "ok",
}


async def replies_to(chat, person, texts):
    for text in texts:
        await chat.tell(person, text)
        await chat.wait_for("SELECT bool_and(state = 'sent') FROM leadline.outbox")
    return len(chat.waha.sent_to(person))


@pytest.mark.parametrize("away", AWAY.values(), ids=AWAY)
async def test_an_auto_responder_is_left_alone_until_it_says_something_new(chat, away):
    async with chat.tree():
        replies = partial(replies_to, chat)
        answered = await replies(ANA, map(away, range(9)))
        assert 2 <= answered <= 5
        assert await replies(BEN, [away(0)]) == 1
        assert await replies(ANA, ["plumbers in 80302", "STATUS"]) == answered + 2


async def test_a_person_who_repeats_status_or_tries_postcodes_is_served(chat):
    texts = ["STATUS"] * 22 + [f"dentists in 8030{digit}" for digit in "123451"]
    async with chat.tree():
        assert await replies_to(chat, ANA, texts) == len(texts)


def test_a_machine_that_never_repeats_itself_misses_one_reply_and_a_pause_is_a_fresh_start():
    def answered(texts, apart):
        rounds = loops.Rounds()
        for number, text in enumerate(texts):
            rounds, answer = loops.next_round(rounds, text, number * apart, new_order=False)
            yield answer

    novel = [f"{letter}a {letter}b {letter}c" for letter in "abcdefghijklmnopqrstuv"]
    assert list(answered(novel, 1)) == [True] * loops.MAX_ROUNDS + [False, True]
    assert all(answered(["hi"] * 30, loops.FORGET_SECONDS + 1))
