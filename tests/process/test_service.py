"""The daemon as systemd, a load balancer and a second machine see it."""

import json
import signal
import uuid

import httpx
import pytest
import trio
from prometheus_client.parser import text_string_to_metric_families

from daemon.observe.heartbeat import task_tree
from tests.fakes.harness import BUSY, besides_acknowledgements, eventually, rows_of
from tests.fakes.process import PATIENCE, Daemon

ANA, BO, CY = "15555550101", "15555550102", "15555550103"


@pytest.fixture
async def systemd(tmp_path):
    """Call it with a line to wait for. It returns every line that came up to that one."""
    with trio.socket.socket(trio.socket.AF_UNIX, trio.socket.SOCK_DGRAM) as socket:
        await socket.bind(f"\0{uuid.uuid4()}")

        async def wait_told(wanted):
            lines = []
            with trio.fail_after(PATIENCE):
                while not any(line.startswith(wanted) for line in lines):
                    lines += (await socket.recv(4096)).decode().splitlines()
            return lines

        wait_told.settings = {
            "NOTIFY_SOCKET": f"@{socket.getsockname()[1:].decode()}",
            "WATCHDOG_USEC": 200_000,
        }
        yield wait_told


async def get(daemon, path):
    port = (await daemon.wait_logged("Listening for HTTP"))["port"]
    async with httpx.AsyncClient(trust_env=False, timeout=PATIENCE) as client:
        return await client.get(f"http://127.0.0.1:{port}{path}")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
async def test_systemd_hears_ready_then_stopping_and_pings_go_on_through_the_drain(stage, systemd, number):
    await stage.add_client()
    await stage.add_queries("dentists")
    hold = stage.provider.hold()
    async with stage.daemon(DRAIN_SECONDS=60, HTTP_LISTEN="127.0.0.1:0", **systemd.settings) as daemon:
        assert "STOPPING=1" not in await systemd("READY=1")
        await systemd("STATUS=Running: 1 queries in hand")
        daemon.process.send_signal(number)
        await systemd("STOPPING=1")
        assert {"WATCHDOG=1", "EXTEND_TIMEOUT_USEC=30000000"} <= set(await systemd("STATUS=Draining"))
        assert [(await get(daemon, path)).status_code for path in ("/healthz", "/readyz")] == [200, 503]
        hold.release()
        assert await daemon.wait_exit() == 0
    assert daemon.entries[-1]["event"] == "Goodbye."
    await stage.wait_completed(1, seconds=1)


async def test_outages_at_start_up_are_waited_out(chat, postgres, systemd):
    await chat.add_client()
    await chat.add_queries("dentists")
    await chat.waha.go_down()
    await chat.provider.go_down()
    (late := chat.folder / "late").mkdir()
    real = httpx.URL(chat.database.url)
    url = str(real.copy_set_param("host", str(late)))
    environment = chat.environment(DATABASE_URL=url, HTTP_LISTEN="127.0.0.1:0", **systemd.settings)
    async with Daemon.start(environment | {"MAX_ATTEMPTS": "100"}, chat.folder, wait_ready=False) as daemon:
        assert "READY=1" not in await systemd("STATUS=Starting: waiting for the database")
        assert [(await get(daemon, path)).status_code for path in ("/healthz", "/readyz")] == [200, 503]
        assert "leadline_database_up 0.0" in (await get(daemon, "/metrics")).text
        (late / ".s.PGSQL.5432").symlink_to(f"{real.params['host']}/.s.PGSQL.5432")
        await systemd("READY=1")
        await daemon.wait_logged("unreachable")
        await chat.waha.come_up()
        await chat.provider.come_up()
        await chat.wait_completed(1)
        assert "START" in await chat.ask(ANA, "dentists in 80302")
        assert (await get(daemon, "/readyz")).status_code == 200


async def test_metrics_and_status_count_the_work_and_name_nobody(chat):
    await chat.add_client("secret_client")
    await chat.add_queries("secret trade", tag="secret_client")
    async with chat.daemon(HTTP_LISTEN="127.0.0.1:0") as daemon:
        await chat.wait_completed(1)
        await chat.order(ANA)
        await chat.wait_for("SELECT delivered_at FROM leadline.orders")
        hold = chat.provider.hold()
        calls = len(chat.provider.calls)
        await chat.add_queries("secret 1", "secret 2", tag="secret_client")
        await chat.provider.wait_calls(calls + 2)
        text = (await get(daemon, "/metrics")).text
        shown, as_json = (
            (await chat.command("status")).stdout,
            (await chat.command("status", "--json")).stdout,
        )
        hold.release()
        assert await daemon.stop() == 0

    values = {
        (sample.name, *sorted(sample.labels.values())): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }
    assert values["leadline_provider_calls_total", "ok"] == calls
    assert values["leadline_leads_kept_total", "query"] == 3
    assert values["leadline_queries", "processing"] == 2
    assert values["leadline_messages_total", "default", "sent"] == len(chat.waha.sent) >= 2
    assert values["leadline_order_seconds_count",] == values["leadline_chat_owner",] == 1
    for private in ("secret", ANA, "dentists", "80302"):
        assert private not in text
    assert "└ work: orders, queries (query ×2)" in shown
    (report,) = (one["report"] for one in json.loads(as_json)["daemons"])
    assert (report["pid"], report["provider_calls"]) == (daemon.process.pid, {"ok": calls})
    assert [task["name"] for task in report["tasks"]][-3:] == ["inbox", "work", "intake"]
    assert "No daemon is running." in (await chat.command("status")).stdout


async def test_a_port_in_use_stops_the_start_with_its_cause(stage):
    done = await stage.command("run", HTTP_LISTEN=stage.provider.wire.url.removeprefix("http://"))
    assert (done.returncode, "Address already in use" in done.stderr) == (69, True)


async def test_after_a_second_signal_the_next_daemon_serves_everyone_in_order(chat):
    hold = chat.provider.hold()
    async with chat.daemon(SCRAPE_LIMIT=1, DRAIN_SECONDS=3600) as daemon:
        await chat.order(ANA)
        await chat.provider.wait_calls(1)
        for person in (BO, CY):
            await chat.order(person)
            assert (await chat.hear(person)).text == BUSY
        daemon.process.send_signal(signal.SIGTERM)
        await daemon.wait_logged("SIGTERM")
        assert await daemon.stop(signal.SIGINT) == 0
    assert [(left["queries"], left["orders"]) for left in daemon.logged("Leaving work")] == [(0, 1)]
    async with chat.daemon(SCRAPE_LIMIT=1):
        assert "number 2 in line" in await chat.ask(CY, "STATUS")
        hold.release()
        await chat.hear(CY)
    files = [sent for sent in chat.waha.sent if sent.file_bytes]
    assert [(sent.chat.partition("@")[0], len(rows_of(sent.file_bytes))) for sent in files] == [
        (ANA, 3),
        (BO, 3),
        (CY, 3),
    ]


async def test_a_standby_takes_over_and_the_frozen_owner_wakes_to_silence(chat):
    async def owns(daemon):
        return "leadline_chat_owner 1.0" in (await get(daemon, "/metrics")).text

    shared = {"LEASE_SECONDS": 4, "HTTP_LISTEN": "127.0.0.1:0"}
    async with chat.daemon(**shared) as first:
        await eventually(lambda: owns(first))
        async with chat.daemon(STATE_DIRECTORY=chat.folder / "other", **shared) as second:
            assert "standby" in (await get(second, "/readyz")).text
            first.process.send_signal(signal.SIGSTOP)
            await chat.waha.say(ANA, "dentists in 80302")
            assert "START" in (await chat.hear(ANA)).text
            first.process.send_signal(signal.SIGCONT)
            await chat.tell(ANA, "START")
            assert (await chat.hear(ANA)).file_bytes
            assert (await owns(first), await owns(second)) == (False, True)
    assert len(besides_acknowledgements(chat.waha.sent)) == 2


async def test_a_daemon_with_no_gateway_prunes_what_shell_orders_saw(stage, monkeypatch):
    monkeypatch.setattr("nursery_tasks.database.pruning._FIRST_SECONDS", 0)
    await stage.command("order", "dentists in 80302", "--yes")
    assert await stage.database.fetchval("SELECT count(*) FROM leadline.order_places")
    await stage.database.execute("UPDATE leadline.orders SET finished_at = now() - interval '31 days'")
    async with stage.tree():
        await stage.wait_for("SELECT count(*) = 0 FROM leadline.order_places")


async def test_the_task_tree_counts_jobs_together_and_keeps_the_names_of_services():
    async with trio.open_nursery() as nursery:
        for name in ("order of account 7", "order of account 8", "order queue"):
            nursery.start_soon(trio.sleep_forever, name=name)
        tasks = task_tree(trio.lowlevel.current_task())
        nursery.cancel_scope.cancel()
    assert {task.name: task.count for task in tasks} == {"order queue": 1, "order": 2}
