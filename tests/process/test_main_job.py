"""The product from the outside: a real process, a real database, and stand-ins on loopback."""

import signal

import openpyxl
import pytest

from tests.fakes.harness import besides_acknowledgements, rows_of
from tests.fakes.process import Daemon, run_command
from tests.fakes.provider import business

pytestmark = pytest.mark.fresh_process

PERSON = "15555550101"


async def test_a_message_comes_back_as_a_spreadsheet_on_the_embedded_database(chat):
    pearl = business("Pearl Dental", website="https://pearl.example/")
    chat.provider.answer = lambda _: [
        pearl,
        business("Far Dental", zip="80301", street="80302 Arapahoe Ave"),
        pearl,
        business(
            "Pearl Dental Annex", website="http://www.Pearl.example/?utm_source=maps", phone_number=None
        ),
        business('=HYPERLINK("x")', zip="80302-1234", website=None),
    ]
    async with chat.daemon(DATABASE_URL="", DEBUG="true") as daemon:
        await chat.waha.wait_connected()
        await chat.waha.say(PERSON, "dentists in 80302")
        assert "dentists in 80302" in (await chat.hear(PERSON)).text
        assert not chat.provider.calls
        await chat.waha.say(PERSON, "START")
        file = await chat.hear(PERSON)
        assert await daemon.stop() == 0

    assert len(besides_acknowledgements(chat.waha.sent)) == 2
    assert file.file_name == "dentists-80302.xlsx"
    assert (
        file.text
        == "2 leads: dentists in 80302. 4 seen = 2 new + 1 outside the area + 1 with the same website."
    )
    assert [row["Name"] for row in rows_of(file.file_bytes)] == ["Pearl Dental", '=HYPERLINK("x")']
    assert daemon.entries[-1]["event"] == "Goodbye."
    assert not [entry for entry in daemon.entries if entry["level"] == "error"]
    for private in (chat.provider.key, chat.waha.key, PERSON):
        assert private not in "\n".join(line for line in daemon.lines if '"response"' not in line)


async def test_sigterm_lets_a_running_order_deliver_its_file(chat):
    hold = chat.provider.hold()
    async with chat.daemon(DRAIN_SECONDS=60) as daemon:
        await chat.order(PERSON)
        await chat.provider.wait_calls(1)
        daemon.process.send_signal(signal.SIGTERM)
        await daemon.wait_logged("SIGTERM")
        hold.release()
        assert await daemon.wait_exit() == 0
    assert len(rows_of(chat.waha.sent[-1].file_bytes)) == 3


async def test_no_key_is_logged_when_everything_is_refused(chat):
    keys = {"WHATSAPP_API_KEY": "wrong-gateway-key", "SCRAPER_API_KEY": "wrong-provider-key"}
    await chat.add_client()
    await chat.add_queries("dentists")
    async with chat.daemon(DEBUG="true", **keys) as daemon:
        await daemon.wait_logged("rejected WHATSAPP_API_KEY")
        await daemon.wait_logged("The provider is paused")
        await chat.waha.go_down()
        await daemon.wait_logged("unreachable")
        assert await daemon.stop() == 0
    assert not [line for line in daemon.lines if "wrong-" in line]


async def test_migrate_creates_the_schema_once(empty_url, tmp_path):
    def migrate():
        return run_command("migrate", environment={"DATABASE_URL": empty_url}, folder=tmp_path)

    assert (await migrate()).stdout.startswith("Applied: 001_")
    assert (await migrate()).stdout == "The schema is up to date.\n"


async def test_a_schema_from_a_newer_version_is_refused(stage):
    await stage.database.execute("INSERT INTO leadline.migrations VALUES ('999_future')")
    done = await stage.command("run")
    assert (done.returncode, "999_future" in done.stderr) == (78, True)


async def test_bad_settings_are_all_named_at_once(tmp_path):
    environment = {"MAX_CONCURRENCY": "lots", "ACCESS": "free", "DATABASE_URL": "mysql://me:hunter22@db/x"}
    done = await run_command("run", environment=environment, folder=tmp_path)
    assert done.returncode == 78
    for name in (*environment, "EXTERNAL_API_URL", "SCRAPER_API_KEY"):
        assert f"- {name} " in done.stderr
    assert "Traceback" not in done.stderr
    assert "hunter22" not in done.stderr


async def test_a_signal_ends_the_wait_for_a_database_that_is_away(stage):
    environment = stage.environment(DATABASE_URL=f"postgresql:///leadline?host={stage.folder}")
    async with Daemon.start(environment, stage.folder, wait_ready=False) as daemon:
        await daemon.wait_logged("The database is away")
        assert await daemon.stop() == 0
    assert daemon.entries[-1]["event"] == "Goodbye."


async def test_the_demo_plays_its_own_conversation(tmp_path):
    done = await run_command("demo", environment={"DATABASE_URL": "not even a URL"}, folder=tmp_path)
    assert (done.returncode, done.stderr) == (0, "")
    assert "You are in queue" in done.stdout
    assert "The limit is now 2." in done.stdout
    assert len(list(tmp_path.glob("*.xlsx"))) == 3


async def test_the_demo_takes_piped_lines_and_repeats_its_businesses(tmp_path):
    for _ in range(2):
        done = await run_command("demo", environment={}, folder=tmp_path, stdin=b"vets in 02138\r\nstart")
        assert done.returncode == 0
        assert "invented sample businesses" in done.stdout.splitlines()[-1]
    first, second = (
        rows_of((tmp_path / name).read_bytes()) for name in ("vets-02138.xlsx", "vets-02138-2.xlsx")
    )
    assert first == second
    assert {row["Postcode"] for row in first} == {"02138"}
    assert all(row["Website"].endswith(".example/") for row in first if row["Website"])
    assert all(row["Email"] or row["Email note"] in ("contact form only", "no website") for row in first)
    assert len([row for row in first if row["Email"]]) > 10
    receipt = dict(openpyxl.load_workbook(tmp_path / "vets-02138.xlsx")["Receipt"].values)
    assert "sample" in receipt["Source"]


@pytest.mark.parametrize("beside_a_daemon", [False, True])
async def test_the_terminal_chat_uses_the_real_settings(chat, beside_a_daemon):
    async def order():
        return await chat.command("chat", stdin=b"dentists in 80302\nSTART\n", ACCESS="code")

    if beside_a_daemon:
        async with chat.tree():
            await chat.waha.wait_connected()
            done = await order()
    else:
        done = await order()
    assert done.returncode == 0, done.stderr
    assert len(rows_of((chat.folder / "dentists-80302.xlsx").read_bytes())) == 3
    assert not chat.waha.sent
