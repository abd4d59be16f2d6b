"""Forgetting a person: their orders are settled first, so that the client's book and money stay right."""

from config.settings import Settings
from config.whatsapp_ids import from_typed, is_group, spellings
from nursery_tasks.chat.deliveries import cut_off
from nursery_tasks.clients import accounts, people
from nursery_tasks.database.pool import Connection
from nursery_tasks.ledger import book
from nursery_tasks.orders.lifecycle import mark_delivered, refund
from nursery_tasks.runtime.bad_input import BadInput

# A file that has left counts even without a receipt. One whose sending is in doubt is not charged for.
_UNSETTLED = """
SELECT id, EXISTS (SELECT FROM leadline.outbox WHERE file_id = orders.file_id AND state = 'sent') AS sent
FROM leadline.orders WHERE account_id = ANY ($1::bigint[]) AND delivered_at IS NULL AND leads > 0
ORDER BY id FOR NO KEY UPDATE
"""


def person_id(typed: str) -> str:
    if (id := from_typed(typed)) is None or is_group(id):
        raise BadInput(f"{typed[:60]!r} is not a phone number with its country code, such as +15555550101.")
    return id


async def forget_person(connection: Connection, id: str, settings: Settings) -> people.Erased:
    """Needs a transaction."""
    account_ids = await people.lock_accounts(connection, spellings([id]))
    aliases = spellings(await accounts.known_aliases(connection, spellings([id])))
    for account_id in account_ids:
        await cut_off(connection, account_id)
    unsettled = await connection.fetch(_UNSETTLED, account_ids)
    await mark_delivered(connection, [order["id"] for order in unsettled if order["sent"]])
    admins = await accounts.known_aliases(
        connection, spellings(filter(None, map(from_typed, settings.admins)))
    )
    erased = await people.erase(connection, account_ids, aliases, admins)
    await refund(connection, [order["id"] for order in unsettled if not order["sent"]])
    await book.settle(connection)
    if erased == people.Erased(0, 0, 0, 0):
        raise BadInput(f"Nobody is known as {id.removesuffix('@c.us')}. Does it begin with the country code?")
    return erased
