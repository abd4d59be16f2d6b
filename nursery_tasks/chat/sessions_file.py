"""Exports everyone's state to ``sessions.json``, for people and scripts to read. Postgres is the record."""

from pathlib import Path

import orjson
import structlog
import trio

from nursery_tasks.database.listener import Listener
from nursery_tasks.database.pool import Database, patiently
from nursery_tasks.files.private_file import private_file
from nursery_tasks.runtime.owners import owner_of

log = structlog.get_logger()

MAX_SESSIONS = 20_000
_GATHER_SECONDS = 0.25
_IDLE = {"status": "idle", "currentStep": "main_menu"}
_STATES = {
    "accepted": {"status": "waiting", "currentStep": "queued_for_scraping"},
    "waiting": {"status": "waiting", "currentStep": "queued_for_scraping"},
    "running": {"status": "running", "currentStep": "scraping_in_progress"},
}
# Keyed by the phone id where one is known, since that is what a reader will look for.
_READ = """
SELECT (SELECT alias FROM leadline.aliases WHERE account_id = accounts.id AND NOT inferred
        ORDER BY alias LIKE '%@lid', alias LIMIT 1),
       open.state
FROM leadline.accounts
LEFT JOIN (SELECT account_id, min(state) AS state FROM leadline.orders WHERE finished_at IS NULL GROUP BY 1)
    AS open ON open.account_id = accounts.id
ORDER BY open.state IS NULL, seen_at DESC LIMIT $1
"""


class SessionsFile:
    def __init__(self, database: Database, listener: Listener, state_directory: Path) -> None:
        self._database = database
        self._listener = listener
        self._path = state_directory / "sessions.json"
        self._changed = listener.subscribe("sessions", "orders")
        self._written: bytes | None = None
        self._failing = False

    async def run(self) -> None:
        self._written = None
        while True:
            await patiently(self.export)
            await trio.sleep(_GATHER_SECONDS)
            await self._changed.wait(self._listener.poll_seconds)

    async def export(self) -> None:
        rows = await self._database.fetch(_READ, MAX_SESSIONS)
        sessions = {alias: _STATES.get(state, _IDLE) for alias, state in rows if alias}
        content = orjson.dumps(sessions, option=orjson.OPT_INDENT_2 | orjson.OPT_SORT_KEYS)
        if content == self._written:
            return
        try:
            await trio.to_thread.run_sync(_replace, self._path, content)
        except OSError as error:
            if not self._failing:
                log.warning("Cannot write sessions.json.", path=str(self._path), error=error.strerror)
            self._failing = True
        else:
            self._written, self._failing = content, False


def _replace(path: Path, content: bytes) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with private_file(path, overwrite=True, owner=owner_of(path.parent)) as file:
        file.write(content)
