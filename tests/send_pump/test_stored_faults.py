import random
from pathlib import Path

import pytest

from config.settings import RateLimits
from nursery_tasks import database as database_package
from nursery_tasks.send_pump.delivery import State, after_fault
from nursery_tasks.send_pump.outbox import StoredOutbox, enqueue
from nursery_tasks.send_pump.pacing import Pace, Priority
from nursery_tasks.whatsapp.gateway import Ack, Fault

MIGRATION = Path(database_package.__file__).with_name("migrations") / "013_outbox_fault.sql"
FAULT = "SELECT fault FROM leadline.outbox WHERE message_id = $1"
OLD_ERRORS = {
    "WhatsApp restricts this account, or bars it from writing to this contact (error 463)": "restricted",
    "this account has used up WhatsApp's quota of new chats (error 475), until 2027-01-01 UTC": "restricted",
    "Meta has locked the account (error 131031)": "restricted",
    "the person has not written in the last 24 hours (error 131047)": "window_closed",
    "rate limit reached": "throttled",
    "WhatsApp answered error 4631": None,
    "WhatsApp answered error 479": None,
}


async def queued(database):
    return await enqueue(database, "default", "15555550101@c.us", "hi", Priority.OUTGOING)


@pytest.mark.parametrize("fault", Fault)
async def test_a_fault_is_stored_whatever_its_words_until_the_message_arrives(database, fault):
    outbox, id = StoredOutbox(database, "default"), await queued(database)
    await outbox.begin((await outbox.heads())[0], Pace())
    await outbox.settle(
        id, State.SENDING, after_fault(fault, "no", 1, RateLimits(), random.Random(1)), Pace()
    )
    assert await database.fetchval(FAULT, id) == fault.value
    await outbox.confirm(Ack(id, delivered=True))
    assert await database.fetchval(FAULT, id) is None


async def test_older_rows_get_their_fault_from_their_text(database):
    for error in OLD_ERRORS:
        mark = "UPDATE leadline.outbox SET state = 'failed', error = $2 WHERE message_id = $1"
        await database.execute(mark, await queued(database), error)
    await database.execute("ALTER TABLE leadline.outbox DROP COLUMN fault CASCADE")
    await database.execute(MIGRATION.read_text())
    rows = await database.fetch("SELECT error, fault FROM leadline.outbox")
    assert {row["error"]: row["fault"] for row in rows} == OLD_ERRORS
