"""The Cloud API through the real tree: the webhook, uploads, late failures and the 24-hour window."""

import json
import time
from contextlib import aclosing

import pytest

from config.load import SettingsError
from daemon.cli import init
from daemon.observe.health import Health
from daemon.web import webhook
from daemon.web.endpoints import http_service
from nursery_tasks.chat import notifiers
from nursery_tasks.chat.deliveries import settle_deliveries
from nursery_tasks.files.document import Document, store_file
from nursery_tasks.runtime.nurseries import open_helpers
from nursery_tasks.send_pump import delivery, failure_runs
from nursery_tasks.send_pump.outbox import MAX_WAITING_REPLIES, StoredOutbox, enqueue
from nursery_tasks.send_pump.pacing import Pace, Priority
from nursery_tasks.send_pump.statistics import get_queue_stats
from nursery_tasks.whatsapp.gateway import Fault, GatewayError, LinkState, Outbound
from nursery_tasks.whatsapp.gateways.cloud.graph import Cloud
from nursery_tasks.whatsapp.gateways.cloud.webhook import MetaWebhook
from tests.daemon.test_doctor import amiss, examine
from tests.fakes.cloud import ACCOUNT, NUMBER, XLSX, fake_cloud, free_address, graph_error, message_from
from tests.fakes.harness import ADMIN, Stage, besides_acknowledgements, eventually, rows_of, settings_of

ANA, BEN, USER = "15555550101@c.us", "15555550102@c.us", "US.10000000000000000101@lid"
FILE = Document("leads.xlsx", XLSX, b"PK\r\n--\x00\xff")
INBOX = "SELECT count(*) FROM leadline.inbox"
HELD = "SELECT count(*) = $1 FROM leadline.outbox WHERE held AND state = 'waiting'"
ALL_RELAYED = "SELECT NOT EXISTS (SELECT FROM leadline.statuses WHERE ack IS NOT NULL)"


class CloudStage(Stage):
    def environment(self, **given):
        return super().environment(**(self.waha.settings() | given))


@pytest.fixture
async def meta():
    async with fake_cloud() as meta:
        yield meta


@pytest.fixture
async def bot(stage, meta):
    return CloudStage(stage.database, stage.folder, stage.provider, meta)


@pytest.fixture
async def gateway(meta):
    async with aclosing(Cloud(meta.url, meta.key, NUMBER)) as gateway:
        yield gateway


async def queue(bot, chat=ANA, text="hello", file=None):
    file_id = file and await store_file(bot.database, file)
    return await enqueue(bot.database, NUMBER, chat, text, Priority.OUTGOING, file_id=file_id)


async def order_state(bot):
    await bot.database.transaction(settle_deliveries)
    return tuple(await bot.database.fetchrow("SELECT charged, delivered_at IS NOT NULL FROM leadline.orders"))


async def miss_the_window(bot, meta, person=ANA):
    """An order whose file Meta accepts, and refuses only after it was counted as delivered."""
    await bot.ask(person, "dentists in 80302")
    meta.auto_ack = False
    await bot.tell(person, "START")
    await bot.hear(person)
    await bot.wait_for("SELECT true FROM leadline.outbox WHERE file_id IS NOT NULL AND state = 'sent'")
    assert await order_state(bot) == (True, True)
    refusal, meta.auto_ack = meta.status(meta.sent[-1].id, "failed", 131047), True
    await meta.deliver(refusal)
    await bot.wait_for(HELD, 1)
    return refusal


# The main job


@pytest.mark.parametrize("person", [ANA, USER])
async def test_an_order_comes_in_and_a_spreadsheet_goes_out(bot, meta, person):
    async with bot.tree() as tree:
        await bot.order(person)
        file = await bot.hear(person)
        await bot.wait_for("SELECT bool_and(delivered_at IS NOT NULL) FROM leadline.outbox")
        tree.pumps[NUMBER].show_typing(person)
        await meta.wait_until(lambda: meta.typing)
    assert (file.file_name, file.file_type) == ("dentists-80302.xlsx", XLSX)
    assert len(rows_of(file.file_bytes)) == 3
    assert ({call.chat for call in meta.typing}, len(besides_acknowledgements(meta.sent))) == ({person}, 2)


async def test_a_killed_daemon_has_stored_what_it_answered_and_logs_no_secret(bot, meta):
    async with bot.daemon(DEBUG="true", LEASE_SECONDS=1) as first:
        query = {"hub.mode": "subscribe", "hub.verify_token": meta.verify_token, "hub.challenge": "7"}
        assert (await meta.call("GET", params=query)).text == "7"
        meta.fail_sends(f"echo {meta.key} {meta.app_secret} {meta.verify_token}")
        await meta.say(BEN, "hello")
        await first.wait_logged("Message not sent")
        await meta.go_down()
        await meta.say(ANA, "dentists in 80302")
        await first.kill()
    assert not [
        secret for secret in (meta.key, meta.app_secret, meta.verify_token) if secret in str(first.lines)
    ]
    assert await bot.database.fetchval(INBOX) == 2


# The webhook


async def test_only_metas_own_calls_are_taken(bot, meta, logs):
    body = json.dumps(message_from(ANA, "café"), ensure_ascii=False, indent=1).encode()
    respelled = json.dumps(json.loads(body)).encode()
    async with bot.tree():
        await meta.deliver({"object": "whatsapp_business_account"})
        for signature in (
            "",
            "sha256=",
            "sha256=" + "0" * 64,
            "sha256=é".encode(),
            meta.signature(respelled),
        ):
            reply = await meta.call("POST", content=body, headers={"x-hub-signature-256": signature})
            assert reply.status_code == 403
        for mode, token in [("subscribe", ""), ("subscribe", "é"), ("other", meta.verify_token)]:
            query = {"hub.mode": mode, "hub.verify_token": token, "hub.challenge": "7"}
            assert (await meta.call("GET", params=query)).status_code == 403
        assert await bot.database.fetchval(INBOX) == 0
        assert await meta.post(body) == 200
        assert await bot.database.fetchval(INBOX) == 1
    assert len([entry for entry in logs if "WHATSAPP_APP_SECRET" in entry.get("reason", "")]) == 1


async def test_a_body_is_capped_whether_or_not_it_declares_its_length(bot, meta):
    largest = json.dumps(message_from(ANA, "hi")).encode().ljust(webhook.MAX_BODY)

    async def chunks():
        yield largest
        yield b" "

    async with bot.tree():
        assert await meta.post(largest + b" ") == 413
        headers = {"x-hub-signature-256": meta.signature(largest + b" ")}
        assert (await meta.call("POST", content=chunks(), headers=headers)).status_code == 413
        assert await bot.database.fetchval(INBOX) == 0
        assert await meta.post(largest) == 200


async def test_repeats_and_other_numbers_are_answered_but_not_acted_on(bot, meta):
    async with bot.tree():
        await meta.say(ANA, "not ours", "200000000000009")
        await meta.say(ANA, "hello", copies=3, timestamp=time.time() - 7 * 3600)
        await bot.hear(ANA)
    assert (await bot.database.fetchval(INBOX), len(meta.sent)) == (1, 1)


async def test_a_starting_daemon_asks_meta_to_call_again(bot, meta):
    settings, health = settings_of(**bot.environment()), Health()
    with http_service(settings.http_listen, health, webhook.webhook_routes(settings, health)) as serve:
        async with open_helpers() as helpers:
            helpers.start_soon(serve)
            assert await meta.post(message_from(ANA, "hi")) == 503


async def test_nothing_is_answered_200_until_it_is_committed(bot, meta, monkeypatch):
    body = message_from(ANA, "hello")

    async def lose_the_connection(connection, items):
        await keep(connection, items)
        await connection.execute("SELECT pg_terminate_backend(pg_backend_pid())")

    async def hang(connection, items):
        await keep(connection, items)
        await connection.execute("SELECT pg_sleep(2)")

    keep = MetaWebhook.keep
    async with bot.tree():
        for trouble in (lose_the_connection, hang):
            with monkeypatch.context() as patch:
                patch.setattr(MetaWebhook, "keep", staticmethod(trouble))
                patch.setattr(webhook, "ANSWER_SECONDS", 0.5)
                assert await meta.post(body) == 503
            assert await bot.database.fetchval(INBOX) == 0
        assert await meta.post(body) == 200
        await bot.hear(ANA)


async def test_a_standby_passes_messages_and_statuses_to_the_owner(bot, meta):
    async with bot.tree(HTTP_LISTEN=free_address()) as owner:
        await eventually(lambda: owner.chat_lease.held)
        async with bot.tree(STATE_DIRECTORY=bot.folder / "standby") as standby:
            meta.late_failures[ANA] = [131000]
            await bot.ask(ANA, "hello")
            await bot.wait_for("SELECT delivered_at IS NOT NULL FROM leadline.outbox")
            assert not standby.chat_lease.held
    assert (len(meta.tries), len(meta.sent)) == (2, 1)


# Files


@pytest.mark.parametrize(
    ("name", "kind", "uploaded_as"),
    [
        ('ca"fé\r\n.xlsx', XLSX, XLSX),
        ("leads.csv", "text/csv", "text/plain"),
        ("leads.jsonl", "application/jsonl", "text/plain"),
        ("LEADS.JSONL", "application/octet-stream", "text/plain"),
    ],
)
async def test_every_format_is_uploaded_as_a_type_that_meta_takes(meta, gateway, name, kind, uploaded_as):
    meta.auto_ack = False
    await gateway.send(Outbound("1", ANA, "x" * 1025, Document(name, kind, FILE.content)))
    [sent] = meta.sent
    assert (sent.file_name, sent.file_type, sent.file_bytes) == (
        name.replace("\r", ""),
        uploaded_as,
        FILE.content,
    )
    assert sent.text == "x" * 1023 + "…"


async def test_a_failed_upload_leaves_no_doubt_that_nothing_went_out(meta, gateway):
    meta.upload_faults.extend(["drop", graph_error(1, status=500), graph_error(4)])
    for fault in (Fault.RETRY, Fault.RETRY, Fault.THROTTLED, Fault.PERMANENT):
        with pytest.raises(GatewayError) as caught:
            await gateway.send(Outbound("1", ANA, "", Document("a.zip", "application/zip", b"PK")))
        assert caught.value.fault is fault
    assert "application/zip" in str(caught.value) and not meta.tries


# Statuses


async def test_a_status_settles_a_send_whose_reply_was_lost(bot, meta):
    meta.fail_sends("drop_after")
    await queue(bot)
    async with bot.tree():
        await bot.wait_for("SELECT state = 'sent' FROM leadline.outbox")
    assert len(meta.tries) == 1


async def test_a_file_that_fails_late_is_refunded(bot, meta, monkeypatch):
    monkeypatch.setattr(notifiers, "ACKNOWLEDGE_AFTER_SECONDS", 3600)
    async with bot.tree():
        await bot.ask(ANA, "dentists in 80302")
        meta.late_failures[ANA] = [131026]
        await bot.tell(ANA, "START")
        await bot.wait_for("SELECT true FROM leadline.outbox WHERE state = 'failed' AND error ~ '131026'")
        assert await order_state(bot) == (False, False)


async def test_a_throttled_person_waits_while_others_are_served(bot, meta, monkeypatch):
    monkeypatch.setattr(delivery, "_CHAT_PAUSES", (3600,))
    meta.late_failures[ANA] = [131056]
    await queue(bot, text="first")
    async with bot.tree(RATE_LIMIT_INITIAL_BACKOFF_MS=300_000):
        await bot.wait_for("SELECT state = 'waiting' AND error IS NOT NULL FROM leadline.outbox")
        await queue(bot, text="second")
        await queue(bot, BEN, "other")
        await meta.wait_sent(1)
        await bot.database.execute("UPDATE leadline.outbox SET due_at = now()")
        await queue(bot, text="third")
        assert [sent.text for sent in await meta.wait_sent(4)] == ["other", "first", "second", "third"]


async def test_a_refusal_counts_even_if_the_send_ended_after_it_was_looked_up(bot):
    outbox, id = StoredOutbox(bot.database, NUMBER), await queue(bot)
    for state in ("sending", "unsure", "sent", "unknown"):
        await bot.database.execute("UPDATE leadline.outbox SET state = $1", state)
        await outbox.settle(id, delivery.State.SENT, delivery.Settlement(delivery.State.WAITING), Pace())
        assert await bot.database.fetchval("SELECT state FROM leadline.outbox") == "waiting"


async def test_a_revoked_token_stops_the_pump_and_spends_no_try(bot, meta):
    async with bot.tree() as tree:
        link = tree.pumps[NUMBER].link
        await link.wait_working()
        meta.key = "another"
        await queue(bot)
        await eventually(lambda: link.state is LinkState.KEY_REJECTED)
        del meta.key
        await bot.hear(ANA)
    assert await bot.database.fetchval("SELECT tries FROM leadline.outbox WHERE chat = $1", ANA) == 1


# The 24-hour window


async def test_a_held_file_outlasts_a_restart_and_goes_once_when_the_person_writes(bot, meta):
    async with bot.tree():
        refusal = await miss_the_window(bot, meta)
        refused_id = meta.sent[-1].id
    await bot.database.execute(
        "UPDATE leadline.outbox SET queued_at = queued_at - interval '13 days', "
        "expires_at = expires_at - interval '13 days'"
    )
    async with bot.tree():
        await meta.deliver(meta.status(refused_id, "sent"))  # overtaken by the failure
        await bot.ask(BEN, "hello")
        assert await order_state(bot) == (True, False)
        assert (await get_queue_stats(bot.database, NUMBER)).delayed == 1

        await bot.tell(ANA, "hello")
        file, reply = await bot.hear(ANA), await bot.hear(ANA)
        assert (file.file_name, reply.file_name) == ("dentists-80302.xlsx", None)
        await meta.deliver(refusal)
        await bot.wait_for(ALL_RELAYED)
        assert await order_state(bot) == (True, True)
    assert len(besides_acknowledgements(meta.sent_to(ANA))) == 4


async def test_a_failure_replayed_after_a_crash_does_not_fail_the_next_try(bot, meta):
    async with bot.tree():
        await miss_the_window(bot, meta)
        meta.auto_ack = False
        await bot.tell(ANA, "hello")
        await bot.hear(ANA)
        await bot.hear(ANA)
        replay = json.dumps({"id": "x", "fault": "retry"})
        await bot.database.execute(
            "UPDATE leadline.statuses SET ack = $1::text::jsonb WHERE rank = 2", replay
        )
    async with bot.tree():
        await bot.wait_for(ALL_RELAYED)
        assert await bot.database.fetchval("SELECT bool_and(state = 'sent') FROM leadline.outbox")
    assert len(besides_acknowledgements(meta.sent_to(ANA))) == 4


async def test_a_file_held_for_two_weeks_expires_and_is_refunded(bot, meta):
    async with bot.tree() as tree:
        await miss_the_window(bot, meta)
        life = await bot.database.fetchval("SELECT expires_at - queued_at FROM leadline.outbox WHERE held")
        assert life.days == 14
        await bot.database.execute("UPDATE leadline.outbox SET expires_at = now()")
        tree.listener.ring(f"outbox:{NUMBER}")
        await bot.wait_for("SELECT true FROM leadline.outbox WHERE state = 'expired'")
        assert await order_state(bot) == (False, False)


async def test_held_files_block_nothing_and_any_alias_releases_them(bot, meta):
    async with bot.tree():
        await bot.ask(ANA, "hello", alias=USER)
        meta.closed_windows.add(ANA)
        for number in range(MAX_WAITING_REPLIES):
            await queue(bot, text=str(number), file=FILE)
        await bot.wait_for(HELD, MAX_WAITING_REPLIES)
        meta.closed_windows.clear()
        assert await enqueue(bot.database, NUMBER, ANA, "later", Priority.REPLY, mergeable=True)
        assert (await bot.hear(ANA)).text == "later"
        await bot.tell(USER, "hello")
        files = (await meta.wait_sent(2 + MAX_WAITING_REPLIES, ANA))[2:]
    assert [file.text for file in files] == list(map(str, range(MAX_WAITING_REPLIES)))


async def test_writing_before_the_refusal_arrives_releases_the_file_too(bot, meta):
    meta.auto_ack, meta.closed_windows = False, {ANA}
    await queue(bot, file=FILE)
    async with bot.tree():
        await meta.wait_until(lambda: meta.accepted)
        [refused_id] = meta.accepted
        await bot.ask(ANA, "hello")
        await meta.deliver(meta.status(refused_id, "failed", 131047))
        assert (await bot.hear(ANA)).file_name == FILE.name


# Setting up


async def test_the_settings(meta):
    given = meta.settings()
    assert {meta.key, meta.app_secret, meta.verify_token} <= set(settings_of(**given).secrets())
    assert settings_of(**given | {"WHATSAPP_URL": ""}).gateway_url == "https://graph.facebook.com/v25.0"
    for name in ("WHATSAPP_API_KEY", "WHATSAPP_APP_SECRET", "WHATSAPP_VERIFY_TOKEN", "WHATSAPP_INSTANCES"):
        with pytest.raises(SettingsError, match=f"{name} is missing"):
            settings_of(**given | {name: ""})
    with pytest.raises(SettingsError, match="digits only"):
        settings_of(**given | {"WHATSAPP_INSTANCES": "default"})


async def test_init_asks_for_what_meta_needs(meta, monkeypatch):
    answers = meta.settings() | {"PLACES_SOURCE": "overture", "DATABASE_URL": "", "ADMINS": f"+{ADMIN}"}
    monkeypatch.setattr(init, "_ask", lambda name, *_: answers[name])
    init._interview(given := {}, everything=True)
    assert answers.keys() - given.keys() == {"WHATSAPP_URL"}


async def test_doctor_checks_the_token_the_number_and_the_listener(bot, meta):
    assert amiss(await examine(bot)) == {}
    assert "rejected" in (await examine(bot, WHATSAPP_API_KEY="wrong"))[f"gateway {NUMBER}"].detail
    assert amiss(await examine(bot, WHATSAPP_INSTANCES="15555550100")) == {"gateway 15555550100": "fail"}
    assert amiss(await examine(bot, HTTP_LISTEN="")) == {"settings": "fail"}
    assert amiss(await examine(bot, HTTP_LISTEN="off")) == {"settings": "warn"}
    assert not meta.tries


async def test_doctor_checks_that_an_app_is_subscribed_to_the_business_account(bot, meta):
    async def finding(account):
        return (await examine(bot, WHATSAPP_BUSINESS_ACCOUNT_ID=account))[f"gateway {NUMBER}"]

    assert "Leads" in (await finding(ACCOUNT)).detail
    assert "WHATSAPP_BUSINESS_ACCOUNT_ID" in (await finding("")).detail
    assert "no such business account" in (await finding(NUMBER)).detail
    meta.subscribed = False
    assert amiss(await examine(bot, WHATSAPP_BUSINESS_ACCOUNT_ID=ACCOUNT)) == {f"gateway {NUMBER}": "fail"}
    with pytest.raises(SettingsError, match="WHATSAPP_BUSINESS_ACCOUNT_ID"):
        settings_of(WHATSAPP_BUSINESS_ACCOUNT_ID="../me")


@pytest.mark.parametrize("code", [131037, 131030])
async def test_a_refusal_that_only_the_operator_can_mend_alerts_and_others_still_go(bot, meta, code):
    meta.fail_sends(code)
    await queue(bot)
    await queue(bot, BEN)
    async with bot.tree():
        assert f"error {code}" in (await bot.hear(ADMIN)).text
        await bot.hear(BEN)
    assert not meta.sent_to(ANA)


async def test_a_missing_permission_alerts_though_the_link_works(bot, meta, monkeypatch):
    monkeypatch.setattr(failure_runs, "STUCK_SECONDS", 0)
    meta.fail_sends(230, 230)
    await queue(bot)
    async with bot.tree():
        assert "lacks a permission" in (await bot.hear(ADMIN)).text
        await bot.hear(ANA)
