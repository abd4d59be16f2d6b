import json
import socket
import uuid

import pytest

from daemon.doctor import database as database_checks
from daemon.doctor import examination
from daemon.doctor.examination import Doctor
from daemon.doctor.settings import check_settings
from nursery_tasks.database.pool import open_database
from tests.fakes.pgbouncer import pgbouncer
from tests.fakes.provider import hang, status
from tests.fakes.sources import fake_source

PROVIDER = "EXTERNAL_API_URL=http://127.0.0.1:9/search\nSCRAPER_API_KEY=some-key\n"


async def examine(stage, spend_a_call=False, **given):
    """The findings by name. Whatever is amiss must come with a fix."""
    found = {}
    settings, broken = check_settings(stage.environment(**given), None, found.__setitem__)
    await Doctor(settings, broken, found.__setitem__).examine(spend_a_call)
    assert all(finding.fix for finding in found.values() if finding.status in ("warn", "fail"))
    return found


def amiss(found):
    return {name: finding.status for name, finding in found.items() if finding.status in ("warn", "fail")}


@pytest.fixture
def closed_port():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


async def test_a_sound_installation_passes_without_a_call_or_a_message(chat):
    done = await chat.command("doctor", "--json")
    report = json.loads(done.stdout)
    assert done.returncode == 0 and report["ok"]
    assert [(check["check"], check["status"]) for check in report["checks"]] == [
        (name, "ok")
        for name in (
            *("settings", "database", "migrations", "LISTEN", "row-level security"),
            *("provider pause", "provider", "gateway default"),
        )
    ]
    assert not chat.provider.calls and not chat.waha.connections
    assert {method for method, *_ in chat.waha.requests} == {"GET"}


async def test_every_failure_is_shown_at_once_with_a_fix_and_no_secret(chat, closed_port):
    done = await chat.command(
        "doctor",
        DAILY_LIMIT="many",
        DATABASE_URL=f"postgresql://me:secret-1@127.0.0.1:{closed_port}/leads",
        EXTERNAL_API_URL=f"http://127.0.0.1:{closed_port}/?key=secret-2",
        WHATSAPP_API_KEY="secret-3",
    )
    failed = [line.split()[1] for line in done.stdout.splitlines() if line.startswith("fail")]
    assert (done.returncode, failed) == (1, ["settings", "database", "provider", "gateway"])
    assert done.stdout.count("Fix: ") == 4 and "DAILY_LIMIT in the environment" in done.stdout
    assert "secret-" not in done.stdout + done.stderr and "Unexpected" not in done.stdout


async def test_spending_a_call_spends_exactly_one(stage):
    assert amiss(await examine(stage, True)) == {}
    assert len(stage.provider.calls) == 1
    for count, (code, fix) in enumerate(
        [(403, "SCRAPER_API_KEY"), (429, "quota"), (500, "EXTERNAL_API_URL")], 2
    ):
        stage.provider.fail(status(code, f"No, {stage.provider.key}"), times=1)
        finding = (await examine(stage, True))["provider"]
        assert finding.status == "fail" and fix in finding.fix and stage.provider.key not in finding.detail
        assert len(stage.provider.calls) == count


async def test_a_provider_that_has_a_balance_shows_it(stage):
    async with fake_source("serpapi", list) as fake:
        finding = (await examine(stage, **fake.settings))["provider"]
    assert (finding.status, finding.detail) == ("ok", "127.0.0.1 accepts the key. Balance: 1,234 searches.")


async def test_a_silent_provider_is_given_up_on(stage):
    stage.provider.fail(hang())
    assert amiss(await examine(stage, True, API_TIMEOUT_MS=50)) == {"provider": "fail"}


async def test_a_silent_database_is_given_up_on(stage, monkeypatch):
    monkeypatch.setattr(examination, "CHECK_SECONDS", 0.1)
    with socket.create_server(("127.0.0.1", 0)) as mute:
        found = await examine(stage, DATABASE_URL=f"postgresql://me@127.0.0.1:{mute.getsockname()[1]}/leads")
    assert "No answer" in found["database"].detail and "provider" in found


async def test_a_paused_provider_a_newer_schema_and_an_unlinked_phone_fail(chat):
    await chat.database.execute("UPDATE leadline.provider SET paused_because = 'No credit'")
    await chat.database.execute("INSERT INTO leadline.migrations (name) VALUES ('9999_future')")
    chat.waha.sessions["default"].status = "SCAN_QR_CODE"
    found = await examine(chat)
    assert amiss(found) == {"migrations": "fail", "provider pause": "fail", "gateway default": "fail"}
    assert "leadline pair" in found["gateway default"].fix


async def test_nothing_is_migrated_or_created(stage, empty_url):
    assert amiss(await examine(stage, DATABASE_URL=empty_url)) == {"migrations": "warn"}
    async with open_database(empty_url) as database:
        await database.connect()
        assert await database.fetchval("SELECT to_regnamespace('leadline') IS NULL")
    assert (await examine(stage, DATABASE_URL=""))["database"].status == "skip"
    assert not (stage.folder / "state").exists()


async def test_rows_hidden_from_the_role_fail(stage):
    role = f"reader_{uuid.uuid4().hex}"
    await stage.database.execute(f"CREATE ROLE {role} LOGIN IN ROLE pg_read_all_data")
    await stage.database.execute("ALTER TABLE client_queries ENABLE ROW LEVEL SECURITY")
    found = await examine(stage, DATABASE_URL=stage.database.url.replace("//leadline@", f"//{role}@"))
    assert amiss(found) == {"row-level security": "fail"}
    assert "client_queries" in found["row-level security"].detail


async def test_a_pooler_that_drops_notifications_is_a_warning(stage, monkeypatch):
    monkeypatch.setattr(database_checks, "NOTIFY_SECONDS", 0.1)
    async with pgbouncer(stage.database.url) as url:
        assert amiss(await examine(stage, DATABASE_URL=url)) == {"LISTEN": "warn"}


async def test_old_supabase_settings_do_not_hide_the_provider(stage):
    found = await examine(stage, DATABASE_URL="", SUPABASE_SERVICE_KEY="old-key")
    assert [found[name].status for name in ("settings", "database", "provider")] == ["fail", "skip", "ok"]


@pytest.mark.parametrize(
    ("mode", "verdict"), [(0o600, "ok"), (0o640, "warn"), (0o644, "fail"), (0o620, "fail")]
)
def test_the_settings_file_must_be_private(tmp_path, mode, verdict):
    path, found = tmp_path / "settings", {}
    path.write_text(PROVIDER)
    path.chmod(mode)
    check_settings({}, path, found.__setitem__)
    assert found["settings file"].status == verdict


def test_a_missing_file_is_the_only_complaint(tmp_path):
    found = {}
    assert check_settings({}, tmp_path / "absent", found.__setitem__) == (None, set())
    assert list(found) == ["settings file"] and "leadline init" in found["settings file"].fix


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_one_bad_value_leaves_the_others_usable(tmp_path, encoding):
    path = tmp_path / "settings"
    path.write_text(f"{PROVIDER}daily_limit=many\n", encoding)
    settings, broken = check_settings({}, path, lambda *_: None)
    assert (settings.provider_key, broken) == ("some-key", {"DAILY_LIMIT"})
