import gzip
import os
import stat
from contextlib import asynccontextmanager
from pathlib import Path

import pytest

from nursery_tasks.clients.keys import create_key
from nursery_tasks.database import backup
from nursery_tasks.database.embedded import embedded_server
from nursery_tasks.database.migrate import migrate
from nursery_tasks.database.pool import open_database
from tests.fakes.harness import Stage
from tests.fakes.process import run_command
from tests.fakes.provider import business, fake_provider
from tests.fakes.waha import fake_waha

CLIENT = "15555550101"
OPEN_CHAT_WORK = """
INSERT INTO leadline.accounts DEFAULT VALUES;
INSERT INTO leadline.files (name, media_type, content) VALUES ('leads.xlsx', 'any', 'x');
INSERT INTO leadline.orders
    (account_id, instance, chat, language, request, state, file_id, finished_at, delivered_at)
VALUES (1, 'default', 'a', 'en', '{}', 'running', NULL, NULL, NULL),
       (1, 'default', 'a', 'en', '{}', 'done', 1, now(), NULL),
       (1, 'default', 'a', 'en', '{}', 'done', NULL, now(), now());
INSERT INTO leadline.outbox (instance, chat, priority, text, file_id, message_id, expires_at)
VALUES ('default', 'a', 0, 'Your leads', 1, 'out', 'infinity');
INSERT INTO leadline.inbox (instance, message_id, message) VALUES ('default', 'in', '{}');
INSERT INTO leadline.console_sessions (digest, asked_from, expires_at) VALUES ('x', 'shell', 'infinity');
INSERT INTO leadline.api_keys (digest, begins) VALUES ('kept', 'kept'), ('leaked', 'leaked');
INSERT INTO leadline.webhooks (url, secret) VALUES ('https://crm.example', 'x');
"""


@asynccontextmanager
async def connected(server):
    async with open_database(server.url) as database:
        await database.connect()
        yield database


async def ask(server, sql):
    async with connected(server) as database:
        return [tuple(row) for row in await database.fetch(sql)]


async def test_a_backup_of_a_busy_daemon_is_restored_and_nothing_is_sent_twice(tmp_path):
    state, file = tmp_path / "state", tmp_path / "backups/monday.dump"
    # The test hosts the server, so that no command has to start one.
    async with (
        embedded_server(state) as server,
        fake_provider(lambda params: [business(params["query"])]) as provider,
        fake_waha() as waha,
    ):
        async with connected(server) as database:
            stage = Stage(database, tmp_path, provider, waha)

            async def command(*words):
                return await stage.command(*words, DATABASE_URL="")

            async with stage.daemon(DATABASE_URL="") as daemon:
                await waha.wait_connected()
                await stage.wait_for("SELECT true FROM leadline.daemons")
                assert not await backup.holds_data(server)

                await stage.add_client()
                await database.transaction(create_key, None, "")
                hold = provider.hold()
                await stage.order(CLIENT)
                await stage.wait_for("SELECT state = 'running' FROM leadline.orders")
                assert (await command("backup", file)).returncode == 0
                assert stat.S_IMODE(file.stat().st_mode) == 0o600
                hold.release()
                await stage.wait_for("SELECT delivered_at FROM leadline.orders")
                await stage.add_client("added_later")
                assert "Stop it first" in (await command("restore", file, "--force")).stderr
                assert await daemon.stop() == 0

        assert "Add --force" in (await command("restore", file)).stderr
        said = (await command("restore", file, "--force")).stdout
        assert "open orders 1" in said
        assert "API keys that work: 1." in said
        assert await ask(server, "SELECT client_tag FROM client_details") == [("client_a",)]
        assert await ask(server, "SELECT FROM leadline.daemons UNION ALL SELECT FROM leadline.leases") == []

        sent, calls = len(waha.sent), len(provider.calls)
        async with connected(server) as stage.database, stage.tree():
            await stage.tell("15555550102", "HELP")
            await stage.hear("15555550102")
        assert [message for message in waha.sent[sent:] if CLIENT in message.chat] == []
        assert len(provider.calls) == calls

        (aside,) = state.glob("before-restore-*.dump")
        await restore(server, aside)
        assert await ask(server, "SELECT count(*) FROM client_details") == [(2,)]


async def dump(server, path):
    with path.open("wb") as file:
        await backup.dump(server, file)
    return path


async def restore(server, path, resume=False):
    async def nothing():
        pass

    with path.open("rb") as file:
        return await backup.restore(server, file, resume=resume, before_swap=nothing)


async def test_a_bad_backup_changes_nothing_and_a_good_one_closes_or_resumes_open_work(tmp_path):
    async with embedded_server(tmp_path / "state") as server:
        foreign = await dump(server, tmp_path / "foreign")
        async with connected(server) as database:
            await migrate(database)
            await database.execute(OPEN_CHAT_WORK)
            await database.execute("INSERT INTO client_queries (query) VALUES ('cafes')")
            good = await dump(server, tmp_path / "good")
            await database.execute("INSERT INTO leadline.migrations (name) VALUES ('9999_future')")
            newer = await dump(server, tmp_path / "newer")
            await database.execute("DELETE FROM client_queries")
            await database.execute("UPDATE leadline.api_keys SET revoked_at = now() WHERE begins = 'leaked'")
        (cut := tmp_path / "cut").write_bytes(good.read_bytes()[:-200])

        for path, said in [(foreign, "some other database"), (newer, "newer Leadline"), (cut, "cut short")]:
            with pytest.raises(backup.BackupError, match=said):
                await restore(server, path)
            assert await ask(server, "SELECT count(*) FROM leadline.orders") == [(3,)]
            assert await ask(server, "SELECT FROM client_queries") == []
            assert await ask(server, "SELECT datname FROM pg_database WHERE datname ~ '^leadline_'") == []

        orders = "SELECT state, charged FROM leadline.orders ORDER BY id"
        messages = "SELECT state, message IS NOT NULL FROM leadline.outbox, leadline.inbox"
        restored = await restore(server, good)
        assert await ask(server, "SELECT begins FROM leadline.api_keys WHERE revoked_at IS NULL") == [
            ("kept",)
        ]
        # The order that was closed here has probably been announced as done since.
        assert await ask(server, "SELECT due_at FROM leadline.webhook_events") == [(None,)]
        assert restored == backup.Restored(1, 1, 1, 1, 1)
        assert await ask(server, orders) == [("stopped", False), ("done", False), ("done", True)]
        assert await ask(server, messages) == [("withdrawn", False)]

        assert await restore(server, good, resume=True) == backup.Restored(1, 1, 0, 0, 0)
        assert await ask(server, orders) == [("running", True), ("done", True), ("done", True)]
        assert await ask(server, messages) == [("waiting", True)]
        assert await ask(server, "SELECT FROM leadline.console_sessions") == []


@pytest.mark.parametrize(
    ("words", "given", "said"),
    [
        (("backup", "new"), {}, "There is no Leadline database"),
        (("backup", "notes"), {}, "Add --force"),
        (("backup", "new"), {"DATABASE_URL": "postgresql://me@127.0.0.1:9/leads"}, "Use pg_dump"),
        (("restore", "notes"), {}, "not a Leadline backup"),
    ],
)
async def test_a_mistake_is_named_and_leaves_nothing_behind(tmp_path, words, given, said):
    (tmp_path / "notes").write_text("kept")
    done = await run_command(*words, environment=given, folder=tmp_path)
    assert done.returncode and said in done.stderr
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"notes": "kept"}


@pytest.mark.parametrize(
    ("make", "said"),
    [
        (Path.mkdir, "a folder"),
        (os.mkfifo, "a pipe"),
        (Path.touch, "It is empty"),
        (lambda path: path.write_bytes(gzip.compress(b"PGDMP")), "unpack it"),
    ],
)
async def test_what_stands_in_place_of_a_backup_is_named(tmp_path, make, said):
    make(tmp_path / "backup")
    done = await run_command("restore", "backup", environment={}, folder=tmp_path)
    assert done.returncode == 65 and said in done.stderr


async def test_restoring_over_a_wrecked_data_folder_says_what_to_move(tmp_path):
    (data := tmp_path / "postgres").mkdir()
    (data / "remains").write_text("kept")
    (tmp_path / "saved").write_bytes(backup.ARCHIVE_MARK)
    done = await run_command(
        "restore", "saved", environment={"STATE_DIRECTORY": str(tmp_path)}, folder=tmp_path
    )
    assert f"move {data} away and restore again" in done.stderr
    assert (data / "remains").read_text() == "kept"
