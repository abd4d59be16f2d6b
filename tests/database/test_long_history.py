"""Routine statements read what they need, however many orders are stored."""

import pytest

from nursery_tasks.chat.deliveries import settle_deliveries
from nursery_tasks.orders.status import LAST_FILE
from nursery_tasks.reports.period import Period
from nursery_tasks.reports.usage import read_usage

ORDERS = 1000
# Account 1 has every order, for 50 clients. All were delivered.
HISTORY = f"""
INSERT INTO leadline.accounts (id) OVERRIDING SYSTEM VALUE VALUES (1), (2) ON CONFLICT DO NOTHING;
INSERT INTO leadline.files (name, media_type, content) VALUES ('list.csv', 'text/csv', '');
INSERT INTO leadline.orders (
    account_id, client_tag, instance, chat, language, request, state, leads, file_id,
    finished_at, delivered_at
)
SELECT 1, 'client-' || n % 50, 'default', '1@c.us', 'en', '{{}}', 'done', 1, files.id, now(), now()
FROM generate_series(1, {ORDERS}) AS n, leadline.files;
INSERT INTO leadline.booked_orders SELECT id FROM leadline.orders;
ANALYZE
"""
READ = """
SELECT sum(seq_tup_read + idx_tup_fetch) FROM pg_stat_xact_user_tables
WHERE relname IN ('orders', 'booked_orders')
"""


async def last_file_of_a_newcomer(connection):
    of_each = LAST_FILE.replace("$1", "accounts.id").rstrip(";\n")
    await connection.fetch(f"SELECT (SELECT id FROM ({of_each}) AS file) FROM leadline.accounts WHERE id = 2")


async def usage_of_all(connection):
    assert len(await read_usage(connection, Period(None, None, "UTC"), None)) == 50


@pytest.mark.parametrize(
    ("work", "most_rows"),
    [(settle_deliveries, 50), (last_file_of_a_newcomer, 50), (usage_of_all, 4 * ORDERS)],
)
async def test_rows_read(database, work, most_rows):
    await database.execute(HISTORY)

    async def rows_read(connection):
        before = await connection.fetchval(READ)
        await work(connection)
        return await connection.fetchval(READ) - before

    assert await database.transaction(rows_read) <= most_rows
