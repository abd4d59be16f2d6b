"""The people and businesses of the captured state, and ways to load it."""

import json
import subprocess
from contextlib import asynccontextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

from nursery_tasks.database.pool import open_database
from tests.fakes.harness import Stage
from tests.fakes.provider import business, fake_provider
from tests.fakes.waha import fake_waha

RELEASE = "1f4e803"
CAPTURED = Path(__file__).with_name("release")
BACKUP = CAPTURED / "backup.dump"

CLIENT = "acme"
# Each is named for what the release left them with.
OF_CLIENT, NO_CLIENT, HAS_MORE, HAS_DRAFT, FILE_WAITS, KILLED, WAITING, UNANSWERED = (
    f"1555555010{number}" for number in range(1, 9)
)

WITHOUT_CLIENT = (NO_CLIENT, HAS_MORE, HAS_DRAFT, FILE_WAITS, KILLED, WAITING, UNANSWERED)

PAGE, FOUND = 3, 9
LAST_PAGE = FOUND - PAGE  # The offset at which the killed orders were waiting.
SETTINGS = {"ACCESS": "code", "MAPS_PAGE_SIZE": PAGE}

_MOVE_TIMES = """
SET TIME ZONE UTC;
SET session_replication_role = replica;
\\set shift '{seconds} seconds'
SELECT format('UPDATE %I.%I SET %3$I = %3$I + %L::interval', table_schema, table_name, column_name, :'shift')
FROM information_schema.columns JOIN information_schema.tables USING (table_schema, table_name)
WHERE table_schema IN ('public', 'leadline') AND table_type = 'BASE TABLE'
  AND data_type = 'timestamp with time zone' AND is_generated = 'NEVER' \\gexec
UPDATE leadline.accounts
SET session['draft']['shown_at'] = to_jsonb(session['draft']['shown_at']::float8 + {seconds})
WHERE session['draft']['shown_at'] IS NOT NULL;
UPDATE leadline.inbox SET message['sent_at'] = to_jsonb(message['sent_at']::float8 + {seconds})
WHERE message IS NOT NULL;
"""


def trade_of(params):
    return params["query"].split()[0]


def names(trade, numbers=range(FOUND)):
    return [f"{trade.title()} {number}" for number in numbers]


def businesses(params, count=FOUND):
    return [
        business(name, website=f"https://{name.lower().replace(' ', '-')}.example/")
        for name in names(trade_of(params), range(count))
    ]


def captured(name):
    return json.loads((CAPTURED / f"{name}.json").read_text(encoding="utf-8"))


def load_database(postgres, url):
    """The release's database, not migrated."""
    command = [postgres.binaries / "pg_restore", "--no-owner", "--no-acl", "-1", f"--dbname={url}", BACKUP]
    subprocess.run(command, check=True, timeout=120)


def move_times(postgres, url, shift):
    """The captured files grow old, and what Leadline does with a row depends on its age."""
    postgres.psql(_MOVE_TIMES.format(seconds=shift.total_seconds()), url)


def make_recent(postgres, url):
    """Five minutes old: leases have run out and retries are due, but nothing has expired."""
    age = datetime.now(UTC) - datetime.fromisoformat(captured("facts")["captured_at"])
    move_times(postgres, url, age - timedelta(minutes=5))


@asynccontextmanager
async def open_stage(url, folder):
    folder.mkdir(exist_ok=True)
    async with open_database(url) as database, fake_provider(businesses) as provider, fake_waha() as waha:
        await database.connect()
        yield Stage(database, folder, provider, waha)


def read_rows(postgres, url):
    """Every row of every table, by the table's name."""
    sql = """
    SET TIME ZONE UTC;
    SELECT format(
        'SELECT jsonb_build_array(%L, coalesce(jsonb_agg(t), ''[]'')) FROM %I.%I AS t',
        schemaname || '.' || tablename, schemaname, tablename
    ) FROM pg_tables WHERE schemaname IN ('public', 'leadline') \\gexec
    """
    return dict(map(json.loads, postgres.psql(sql, url).splitlines()))
