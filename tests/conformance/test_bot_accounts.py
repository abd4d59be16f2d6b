"""Access codes, quotas, and keeping people apart."""

import re
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nursery_tasks.chat.access import MAX_WRONG_CODES
from nursery_tasks.chat.deliveries import settle_deliveries
from nursery_tasks.clients import codes
from nursery_tasks.clients.quotas import start_of_day
from tests.fakes.harness import ADMIN, eventually, rows_of
from tests.fakes.provider import business

A, B = "15555550101", "15555550102"


async def invite(chat, arguments=""):
    invitation = await chat.ask(ADMIN, f"ADMIN INVITE {arguments}")
    return invitation, re.search(r"\w{4}-\w{4}-\w{4}", invitation)[0]


@given(
    st.sampled_from(["-", " ", "", " – ", "\n"]),
    st.booleans(),
    st.sampled_from(["", "my code is *{}*, thanks"]),
)
def test_a_code_is_found_in_any_case_or_spacing(separator, lower, around):
    code = codes.new_code()
    typed = (around or "{}").format((code.lower() if lower else code).replace("-", separator))
    assert codes.hash_of(code) in map(codes.hash_of, codes.candidates(typed))
    assert codes.is_guess(typed)


@pytest.mark.parametrize(
    "text",
    ["hi", "good morning", "dentists in 80302", "bonjour 👋", "gyms near here", "what is this", "rate-limit"],
)
def test_greetings_and_orders_are_not_failed_logins(text):
    assert not codes.is_guess(text)


async def test_a_forwarded_invitation_admits_one_person_and_is_stored_only_as_a_hash(chat, logs, postgres):
    async with chat.tree(ACCESS="code", DEBUG="true"):
        assert "access code" in await chat.ask(A, "dentists in 80302")
        invitation, code = await invite(chat)
        assert "You are in" in await chat.ask(A, invitation)
        assert "not valid" in await chat.ask(B, code)
        await chat.ask(A, code)
        await chat.order(A)
        assert (await chat.hear(A)).file_name
        assert "revoked" in await chat.ask(ADMIN, f"ADMIN REVOKE {code}")
        assert "access code" in await chat.ask(A, "vets in 80302")
    tables = "inbox outbox accounts access_codes admin_commands orders".split()
    stored = postgres.psql(";".join(f"TABLE leadline.{table}" for table in tables), chat.database.url)
    assert code[:9] not in stored.upper()
    assert code[:9] not in str(logs).upper()


async def test_expired_and_revoked_codes_admit_nobody(chat):
    async with chat.tree(ACCESS="code"):
        (_, expired), (_, revoked) = await invite(chat, "1d"), await invite(chat)
        await chat.database.execute(
            "UPDATE leadline.access_codes SET expires_at = expires_at - interval '25 hours'"
        )
        await chat.ask(ADMIN, "ADMIN REVOKE 2")
        assert all(["not valid" in await chat.ask(A, code) for code in (expired, revoked)])


async def test_wrong_guesses_lock_the_chat_even_for_the_right_code_until_the_time_is_up(chat):
    async with chat.tree(ACCESS="code"):
        _, code = await invite(chat)
        replies = [await chat.ask(A, f"AAAA-BBBB-CCC{n}") for n in range(MAX_WRONG_CODES)]
        assert "Too many" in replies[-1]
        await chat.tell(A, code)
        assert not await chat.database.fetchval("SELECT count(used_at) FROM leadline.access_codes")
        await chat.database.execute(
            """UPDATE leadline.accounts SET session = session || '{"locked_until": 1}'"""
        )
        assert "You are in" in await chat.ask(A, code)


async def test_strangers_cannot_drain_the_send_budget(chat):
    async with chat.tree(ACCESS="code", RATE_LIMIT_MESSAGES_PER_MINUTE=20):
        for number in range(25):
            await chat.tell(f"155555503{number:02}", "hi")
        _, code = await invite(chat)
        assert "You are in" in await chat.ask("15555550324", code)
    assert len(chat.waha.sent) == 5 + 2


async def test_a_code_tied_to_a_client_orders_within_its_postcodes(chat):
    await chat.add_client("Acme", zips=("80302", "2138"))
    chat.provider.answer = lambda _: [
        business("Boulder"),
        business("Next door", zip="80301"),
        business("Cambridge", zip="02138", city="Cambridge, MA"),
    ]
    async with chat.tree(ACCESS="code"):
        assert "no client" in await chat.ask(ADMIN, "ADMIN INVITE nobody")
        await chat.ask(A, (await invite(chat, "acme"))[1])
        assert "outside your territory" in await chat.ask(A, "dentists in 80301")
        assert "outside your territory" in await chat.ask(A, "START")
        await chat.ask(A, "STOP")
        assert "your territory" in await chat.ask(A, "dentists")
        await chat.tell(A, "START")
        assert {row["Name"] for row in rows_of((await chat.hear(A)).file_bytes)} == {"Boulder", "Cambridge"}
        await eventually(lambda: chat.database.fetchval("SELECT max(delivered_at) FROM leadline.orders"))
        assert "Acme: 1 orders, 0 queries, 2 leads" in await chat.ask(ADMIN, "ADMIN USAGE")


def test_the_day_begins_at_the_accounts_own_midnight():
    now = datetime(2026, 3, 8, 20, tzinfo=UTC).timestamp()
    assert start_of_day(now, "America/Denver") == datetime(2026, 3, 8, 7, tzinfo=UTC)
    assert start_of_day(now, "Asia/Tokyo") == datetime(2026, 3, 8, 15, tzinfo=UTC)


async def test_the_quota_is_refunded_for_nothing_found_and_resets_in_the_accounts_time_zone(chat):
    chat.provider.answer = lambda params: [business("One")] if "dentists" in params["query"] else []
    async with chat.tree():
        assert "Asia/Tokyo" in await chat.ask(ADMIN, f"ADMIN QUOTA +{A} 1 asia/tokyo")
        await chat.order(A, "vets in 80302")
        assert "did not count" in (await chat.hear(A)).text
        await chat.order(A)
        await chat.hear(A)
        midnight = "date_trunc('day', now(), 'Asia/Tokyo')"
        for moment, left in ((midnight, 0), (f"{midnight} - interval '1 second'", 1)):
            await chat.database.execute(f"UPDATE leadline.orders SET created_at = {moment}")
            assert f"left today: {left}" in await chat.ask(A, "STATUS")


async def test_a_file_that_cannot_be_sent_is_refunded_and_its_leads_are_not_spent(chat):
    async with chat.tree():
        await chat.ask(A, "dentists in 80302")
        chat.waha.fail_sends("no_lid")
        await chat.tell(A, "START")
        await chat.wait_for("SELECT true FROM leadline.outbox WHERE state = 'failed'")
        await chat.database.transaction(settle_deliveries)
        assert "could not send your file" in (await chat.hear(A)).text
        assert not await chat.database.fetchval("SELECT charged FROM leadline.orders")
        await chat.order(A)
        assert len(rows_of((await chat.hear(A)).file_bytes)) == 3


async def test_nobody_can_reach_another_accounts_orders_or_files(chat):
    async with chat.tree():
        await chat.order(A)
        await chat.hear(A)
        chat.provider.hold()
        await chat.order(A, "vets in 80302")
        for text in (
            "RESEND",
            "cant open it",
            "MORE",
            "STATUS",
            "STOP",
            "same for dallas",
            "ADMIN QUEUE",
            "ADMIN CANCEL 2",
        ):
            assert not re.search(
                "vets|dentists in 80302 0|leads", (await chat.ask(B, text)).replace("such as", "")
            )
        assert await chat.database.fetchval("SELECT NOT bool_or(stop_requested) FROM leadline.orders")
    assert not any(sent.file_name for sent in chat.waha.sent_to(B))
