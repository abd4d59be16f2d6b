"""Running the service from a phone, and from the shell."""

import pytest

from nursery_tasks.chat.admin import COMMANDS, admin_command
from nursery_tasks.chat.admin.command import Caller
from tests.fakes import provider as faults
from tests.fakes.harness import ADMIN, BUSY, eventually, settings_of

A, B = "15555550101", "15555550102"
GROUP = "120363000000000001@g.us"


async def obey(database, text):
    return await database.transaction(admin_command, text, Caller("shell:test"), settings_of())


async def test_a_wrong_argument_gets_the_usage_line_and_changes_nothing(database):
    wrong = [f"LIMIT {n}" for n in ("", "0", "-1", "2.5", "two", "٢", "101", "2 3", "9" * 40)]
    wrong += [
        "WORKERS 5001",
        "STATUS now",
        "PAUSE 5",
        "CANCEL",
        "QUOTA 3",
        f"QUOTA {A} many",
        f"QUOTA {A} 2 Mars/Base",
    ]
    wrong += ["BLOCK", "UNBLOCK everyone", "USAGE 0", "INVITE 0d", "REVOKE", "QUEUE all", "USERS ?"]
    for text in wrong:
        assert (await obey(database, f"ADMIN {text}")).text.startswith(f"Usage: ADMIN {text.split()[0]}"), (
            text
        )
    assert not await database.fetch("SELECT FROM leadline.controls UNION ALL SELECT FROM leadline.accounts")


async def test_help_lists_every_command_in_any_letter_case(database):
    text = (await obey(database, "  aDmin   help")).text
    assert all(f"ADMIN {name}" in text for name in COMMANDS)
    assert (await obey(database, "admin")).text == text
    assert "ADMIN HELP" in (await obey(database, "admin reboot")).text


async def test_only_listed_senders_are_admins_and_each_use_is_logged(chat, logs):
    chat.waha.groups[GROUP] = "Office"
    async with chat.tree() as tree:
        assert "admins only" in await chat.ask(A, "ADMIN LIMIT 9")
        await chat.tell(A, "ADMIN LIMIT 9", group=GROUP)
        await chat.tell(ADMIN, "dentists in 80302", group=GROUP)
        assert await chat.ask(ADMIN, "Admin Limit 2", group=GROUP) == "The limit is now 2."
        await eventually(lambda: tree.orders.admission.get_limit() == 2)
        (entry,) = await eventually(
            lambda: [entry for entry in logs if entry["event"].startswith("Admin command")]
        )
    assert (entry["command"], entry["admin"], entry["group"]) == (
        "LIMIT 2",
        f"{ADMIN}@c.us",
        "Office",
    )
    assert len(chat.waha.sent_to(GROUP)) == 1


async def test_with_no_admins_listed_nobody_is_one(chat):
    async with chat.tree(ADMINS=""):
        assert "admins only" in await chat.ask(ADMIN, "ADMIN STATUS")


async def test_a_group_sees_no_code_and_no_customer(chat):
    async with chat.tree():
        for command in ("INVITE", "USERS", "QUEUE", "USAGE", f"BLOCK {A}"):
            assert "in private" in await chat.ask(ADMIN, f"ADMIN {command}", group=GROUP)
    assert not await chat.database.fetch("SELECT FROM leadline.access_codes")


async def test_status_queue_cancel_block_and_unblock(chat):
    chat.provider.hold()
    await chat.add_queries("waiting")
    async with chat.tree(SCRAPE_LIMIT=1, MAX_CONCURRENCY=0):
        await chat.order(A)
        await chat.order(B, "vets in 80302")
        await chat.hear(B)
        status = await chat.ask(ADMIN, "ADMIN STATUS")
        for fact in (
            "limit 1, 1 running, 1 waiting",
            "Bulk: 1 queued",
            "Provider: ok",
            "WhatsApp default: working",
        ):
            assert fact in status
        assert "Order 2, waiting: vets in 80302" in await chat.ask(ADMIN, "ADMIN QUEUE")
        assert await chat.ask(ADMIN, "ADMIN CANCEL 2") == "Order 2 is cancelled."
        assert "cancelled" in (await chat.hear(B)).text
        await chat.ask(ADMIN, "ADMIN BLOCK +1 555 555 0101")
        assert "cancelled" in (await chat.hear(A)).text
        await chat.tell(A, "hello")
        assert f"+{A}, 0 of 4 today, blocked" in await chat.ask(ADMIN, "ADMIN USERS")
        await chat.ask(ADMIN, "ADMIN UNBLOCK #1")
        assert "left today: 4" in await chat.ask(A, "STATUS")


async def test_pause_holds_orders_and_queries_until_resume(chat):
    await chat.add_client()
    async with chat.tree() as tree:
        await chat.ask(ADMIN, "ADMIN PAUSE")
        await eventually(lambda: tree.orders.admission.get_limit() == 0)
        await chat.add_queries("held")
        await chat.order(A)
        assert (await chat.hear(A)).text == BUSY
        assert not chat.provider.calls
        await chat.ask(ADMIN, "ADMIN RESUME")
        assert (await chat.hear(A)).file_name
        await chat.wait_completed(1)


async def test_the_shell_steers_a_running_bulk_daemon_which_logs_who_did(stage, logs):
    stage.provider.hold()
    await stage.add_client()
    await stage.add_queries(*"abcde")
    await stage.database.execute(
        "UPDATE client_queries SET status = 'auto_error', leadline_due_at = 'infinity'"
    )
    async with stage.tree(MAX_CONCURRENCY=1):
        assert "again: 5" in (await obey(stage.database, "ADMIN RETRY client_a")).text
        await stage.provider.wait_calls(1)
        assert (await stage.command("admin", "workers", "4")).returncode == 0
        await stage.provider.wait_calls(4)
        wrong = await stage.command("admin", "limit", "-1")
    assert (wrong.returncode, wrong.stderr[:18], stage.provider.peak) == (65, "Usage: ADMIN LIMIT", 4)
    assert next(entry for entry in logs if entry.get("command") == "WORKERS 4")["admin"].startswith("shell:")


async def test_admins_get_one_alert_when_the_provider_goes_down_and_one_when_it_is_back(chat):
    chat.provider.fail(faults.status(402, {"message": "Out of credit"}), when=lambda _: True)
    await chat.add_client()
    await chat.add_queries("dentists")
    async with chat.tree():
        assert "Out of credit" in (await chat.hear(ADMIN)).text
    async with chat.tree():
        await chat.provider.wait_calls(len(chat.provider.calls) + 1)
        chat.provider.recover()
        assert "working again" in (await chat.hear(ADMIN)).text
    assert len(chat.waha.sent) == 2


@pytest.mark.parametrize("instances", ["default", "default,spare"])
async def test_admins_hear_of_an_instance_through_another_or_else_afterwards(chat, instances):
    chat.waha.sessions["spare"] = type(chat.waha.sessions["default"])()
    async with chat.tree(WHATSAPP_INSTANCES=instances) as tree:
        await eventually(lambda: all(pump.link.working for pump in tree.pumps.values()))
        await chat.waha.set_status("FAILED")
        await chat.wait_for("SELECT true FROM leadline.outbox")
        if "spare" in instances:
            await chat.waha.wait_sent(1)
        await chat.waha.set_status("WORKING")
        down, up = await chat.waha.wait_sent(2)
    assert ("default is down" in down.text, "working again" in up.text) == (True, True)
    assert down.session == instances.split(",")[-1]
