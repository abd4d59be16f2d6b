"""Runs the real release against the stand-ins, and writes what it leaves to ``release/``.

    .venv/bin/python -m tests.upgrade.make_release_state

It needs the git history, the release's packages, and Postgres 14 or 15 as the system's newest.
"""

import json
import re
import shutil
import subprocess
import tempfile
from datetime import UTC, datetime
from pathlib import Path

import trio

from nursery_tasks.database.embedded import embedded_server
from tests.fakes import process
from tests.fakes.harness import ADMIN
from tests.fakes.overture import feature, sequence
from tests.fakes.postgres import Postgres
from tests.fakes.provider import status
from tests.fakes.sites import fake_sites
from tests.upgrade import observe, world
from tests.upgrade.world import BACKUP, CAPTURED, CLIENT, LAST_PAGE, RELEASE, SETTINGS, trade_of

ROOT = Path(__file__).parents[2]
# pg_restore 14, the oldest that Leadline runs with, reads no later format.
NEWEST_ARCHIVE_FORMAT = bytes([1, 14])


def install_release(folder):
    archive = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, capture_output=True, check=True).stdout
    folder.mkdir()
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    shutil.copytree(ROOT / ".tools", folder / ".tools", ignore=shutil.ignore_patterns("cache"))
    subprocess.run(["make", "install"], cwd=folder, check=True)
    process.LEADLINE = str(folder / ".venv/bin/leadline")


async def run(stage, *lines):
    for line, (code, _, errors) in zip(lines, await observe.run_commands(stage, lines), strict=True):
        assert code == 0, (line, errors)


def add_query(trade):
    return f"queries add '{trade} in Boulder' --client {CLIENT} --region US"


async def store_lists_and_places(stage):
    (stage.folder / "crm.csv").write_text("Name,Website\nPainters 8,painters-8.example\n")
    (stage.folder / "own.csv").write_text("Name,Website\nRoofers 8,roofers-8.example\n")
    (stage.folder / "places.json").write_bytes(sequence(map(feature, world.names("smiles", range(3)))))
    await run(
        stage,
        f"clients add {CLIENT} 80302",
        f"suppress import crm.csv --client {CLIENT}",
        f"suppress import own.csv --account +{world.WAITING}",
        "forget florists-8.example --yes",
        "places import places.json",
    )


async def read_a_site_and_park_a_query(stage):
    """Before there are any leads, so that the only site to read is the one on loopback."""
    stage.provider.fail(status(500), when=lambda params: trade_of(params) == "parked")
    async with fake_sites() as sites:
        site = await sites.add_on_port('<a href="mailto:notary@gmail.com">Write to us</a>')
        insert = "INSERT INTO email_scraper_node (client_tag, url) VALUES ($1, $2)"
        await stage.database.execute(insert, CLIENT, site)
        await run(stage, add_query("parked"))
        allowed = ",".join(sites.allow_hosts)
        async with stage.daemon(FIND_EMAILS="true", EMAILS_ALLOW_HOSTS=allowed, MAX_ATTEMPTS=1) as daemon:
            await stage.wait_for("SELECT true FROM client_queries WHERE leadline_due_at = 'infinity'")
            await stage.wait_for("SELECT true FROM email_scraper_node WHERE status = 'auto_completed'")
            await daemon.stop()


def hold_last_page(stage, trade):
    stage.provider.hold(lambda params: trade_of(params) == trade and int(params["offset"]) >= LAST_PAGE)


async def wait_two_pages_stored(stage, trade):
    sql = "SELECT count(*) = 2 FROM leadline.order_pages WHERE strpos(step::text, $1) > 0"
    await stage.wait_for(sql, trade)


async def order_from_the_shell(stage):
    await run(stage, "order 'tailors in 80302' --yes", f"order 'barbers in 80302' --client {CLIENT} --yes")
    hold_last_page(stage, "painters")
    command = await trio.lowlevel.open_process(
        [process.LEADLINE, "order", "painters in 80302", "--client", CLIENT, "--yes"],
        env=process.clean_environment(stage.environment(**SETTINGS), stage.folder),
        cwd=stage.folder,
    )
    try:
        await wait_two_pages_stored(stage, "painters")
    finally:
        command.kill()
        await command.wait()


async def invite(stage, client=""):
    return re.search(r"\w{4}-\w{4}-\w{4}", await stage.ask(ADMIN, f"ADMIN INVITE {client}"))[0]


async def finish_some_work(stage):
    await stage.ask(world.OF_CLIENT, await invite(stage, CLIENT))
    for person in world.WITHOUT_CLIENT:
        await stage.ask(person, await invite(stage))
    for person, text in (
        (world.OF_CLIENT, "dentists in 80302"),
        (world.NO_CLIENT, "vets in 80302"),
        (world.HAS_MORE, "4 bakers in 80302"),
    ):
        await stage.order(person, text)
        assert (await stage.hear(person)).file_name
    await stage.ask(ADMIN, f"ADMIN QUOTA +{world.NO_CLIENT} 2 America/Denver")
    await stage.ask(ADMIN, "ADMIN WORKERS 7")
    await run(stage, add_query("locksmiths"))
    await stage.wait_completed(1)


async def leave_work_open(stage, postgres, daemon):
    stage.provider.fail(status(500), when=lambda params: trade_of(params) == "retrying")
    stage.provider.hold(lambda params: trade_of(params) == "claimed")
    await run(stage, add_query("retrying"), add_query("claimed"))
    await stage.wait_for("SELECT count(*) = 2 FROM client_queries WHERE status = 'auto_error'")
    await stage.wait_for("SELECT true FROM client_queries WHERE status = 'auto_processing'")

    await stage.ask(world.HAS_DRAFT, "florists in 80302")
    hold_last_page(stage, "plumbers")
    await stage.order(world.KILLED, "plumbers in 80302")
    await wait_two_pages_stored(stage, "plumbers")
    gyms = stage.provider.hold(lambda params: trade_of(params) == "gyms")
    await stage.order(world.FILE_WAITS, "gyms in 80302")
    await stage.provider.wait_until(lambda: trade_of(stage.provider.calls[-1].params) == "gyms")
    await stage.ask(ADMIN, "ADMIN LIMIT 1")
    await stage.order(world.WAITING, "roofers in 80302")
    await stage.hear(world.WAITING)

    await stage.wait_for("SELECT bool_and(state = 'sent') FROM leadline.outbox")
    await stage.waha.set_status("STARTING")
    await stage.wait_for("SELECT link <> 'working' FROM leadline.instances")
    gyms.release()
    await stage.wait_for("SELECT true FROM leadline.outbox WHERE state = 'waiting' AND file_id IS NOT NULL")

    # The lock stops the message between being stored and being handled.
    psql = [postgres.binaries / "psql", "-XAtq", postgres.url]
    locker = await trio.lowlevel.open_process(psql, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    await locker.stdin.send_all(b"BEGIN; LOCK leadline.accounts IN EXCLUSIVE MODE; SELECT 1;\n")
    await locker.stdout.receive_some()
    await stage.waha.say(world.UNANSWERED, "cafes in 80302")
    await stage.wait_for("SELECT true FROM leadline.inbox WHERE message IS NOT NULL")
    await daemon.kill()
    await locker.stdin.aclose()
    await locker.wait()
    await run(stage, add_query("queued"))


async def capture_state(postgres, folder):
    day = str(datetime.now(UTC).date())
    async with world.open_stage(postgres.url, folder) as stage:
        await store_lists_and_places(stage)
        await read_a_site_and_park_a_query(stage)
        await order_from_the_shell(stage)
        async with stage.daemon(**SETTINGS, RETRY_DELAY_MS=120_000) as daemon:
            await finish_some_work(stage)
            unused_code = await invite(stage, CLIENT)
            await leave_work_open(stage, postgres, daemon)
        # A daemon's report and its lease name the machine.
        await stage.database.execute(
            "DELETE FROM leadline.daemons; UPDATE leadline.leases SET holder = 'gone'"
        )
        done = await stage.command("backup", BACKUP, "--force", DATABASE_URL="")
        assert done.returncode == 0, done.stderr
        assert BACKUP.read_bytes()[5:7] <= NEWEST_ARCHIVE_FORMAT, "Make it with Postgres 14 or 15."
        BACKUP.chmod(0o644)
        shutil.copyfile(folder / "state/sessions.json", CAPTURED / "sessions.json")
        print("Also in the state directory:", *(path.name for path in (folder / "state").iterdir()))
        save("facts", {"day": day, "captured_at": datetime.now(UTC).isoformat(), "unused_code": unused_code})
        save("reports", await observe.reports(stage, day))


async def capture_interface(postgres, folder, release):
    url = postgres.create("interface")
    world.load_database(postgres, url)
    world.make_recent(postgres, url)
    async with world.open_stage(url, folder) as stage:
        commands, unread = set(), {""}
        while unread:
            found = await observe.commands_and_flags(stage, list(unread))
            commands |= found
            unread = {line for line in found if not line.split()[-1].startswith("-")}
        documented = re.findall(r"^\| `([A-Z_]+)`", (release / "docs/settings.md").read_text(), re.MULTILINE)
        settings = await observe.settings_read(stage, documented)
        print("Settings that take any value:", *set(documented) - settings)
        interface = {
            "commands": commands,
            "settings": settings,
            "python": await observe.python_names(stage),
            "sql": observe.sql_names(postgres, url),
            **await observe.running_interface(stage),
        }
    save("interface", {part: sorted(names) for part, names in interface.items()})


def save(name, value):
    (CAPTURED / f"{name}.json").write_text(json.dumps(value, indent=1) + "\n", encoding="utf-8")


async def main(folder):
    install_release(folder / "release")
    (folder / "work").mkdir()
    async with embedded_server(folder / "work/state") as server:
        postgres = Postgres(server.url, server.binaries)
        await capture_state(postgres, folder / "work")
        await capture_interface(postgres, folder / "interface", folder / "release")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch).chmod(0o755)  # Under root, Postgres runs as another user.
        trio.run(main, Path(scratch))
