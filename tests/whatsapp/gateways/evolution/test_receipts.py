"""Evolution's yes means only that it wrote to its socket, so a file counts once a receipt says so."""

import pytest

from nursery_tasks.chat.deliveries import settle_deliveries
from nursery_tasks.whatsapp.gateways.evolution import receipts
from tests.fakes.evolution import fake_evolution
from tests.fakes.harness import ADMIN, rows_of

ANA = "15555550101"
FILE_IS = "SELECT bool_and(state = $1) FROM leadline.outbox WHERE file_id IS NOT NULL"


@pytest.fixture
async def chat(stage, request, monkeypatch):
    monkeypatch.setattr(receipts, "LOOK_SECONDS", 0.05)
    async with fake_evolution(getattr(request, "param", "2.3")) as stage.waha:
        stage.waha.auto_ack = False
        yield stage


async def order_a_file(chat):
    await chat.order(ANA)
    while not (sent := await chat.hear(ANA)).file_name:
        pass
    await chat.wait_for(FILE_IS, "sent")
    return sent


async def standing(chat):
    """Of the first order: charged, delivered, leads withheld."""
    await chat.database.transaction(settle_deliveries)
    row = await chat.database.fetchrow(
        "SELECT charged, delivered_at IS NOT NULL, sent OR on_its_way "
        "FROM leadline.orders JOIN leadline.deliveries ON order_id = id WHERE id = 1"
    )
    return tuple(row)


def files(chat):
    return [sent for sent in chat.waha.sent if sent.file_name]


async def test_a_file_counts_once_its_receipt_comes(chat):
    async with chat.tree(WHATSAPP_GATEWAY="evolution"):
        file = await order_a_file(chat)
        assert await standing(chat) == (True, False, True)
        await chat.waha.ack(file)
        await chat.ask(ANA, "STATUS")
        assert await standing(chat) == (True, True, True)


async def test_somebody_who_writes_again_with_no_receipt_can_order_the_same_leads(chat):
    async with chat.tree(WHATSAPP_GATEWAY="evolution"):
        first, second = await order_a_file(chat), await order_a_file(chat)
        assert await standing(chat) == (True, False, False)
    names = [[row["Name"] for row in rows_of(file.file_bytes)] for file in (first, second)]
    assert names[0] == names[1] != []


async def test_a_file_that_never_gets_a_receipt_is_refunded_and_not_sent_again(chat):
    async with chat.tree(WHATSAPP_GATEWAY="evolution"):
        file = await order_a_file(chat)
        await chat.database.execute("UPDATE leadline.outbox SET tried_at = now() - interval '73 hours'")
        assert await standing(chat) == (False, False, False)
        assert "could not send your file" in (await chat.hear(ANA)).text
        await chat.waha.ack(file)
        await chat.wait_for(FILE_IS, "sent")
        assert await standing(chat) == (False, True, True)
    assert len(files(chat)) == 1


@pytest.mark.parametrize(("chat", "level"), [("2.3", 2), ("2.4", -1)], indirect=["chat"])
async def test_an_ack_that_came_while_the_daemon_was_away_is_read_from_the_row(chat, level):
    async with chat.tree(WHATSAPP_GATEWAY="evolution"):
        file = await order_a_file(chat)
    await chat.waha.ack(file, level)
    async with chat.tree(WHATSAPP_GATEWAY="evolution"):
        await chat.wait_for("SELECT NOT bool_or(awaits_receipt) FROM leadline.outbox")
        assert await standing(chat) == (level == 2,) * 3
    assert len(files(chat)) == 1


async def test_a_run_of_refusals_with_no_code_alerts_the_admins(chat):
    async with chat.tree(WHATSAPP_GATEWAY="evolution"):
        for person in (ANA, "15555550102", "15555550103"):
            await chat.tell(person, "hello")
            await chat.waha.ack(await chat.hear(person), -1)
        assert "3 messages in a row were refused" in (await chat.hear(ADMIN)).text
