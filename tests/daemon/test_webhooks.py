"""``leadline webhooks``, and a daemon that posts to a receiver."""

import pytest
import trio
from starlette.responses import Response, StreamingResponse

from nursery_tasks.chat.deliveries import settle_deliveries
from nursery_tasks.runtime.backoff import Backoff
from nursery_tasks.webhooks import posting, retries
from tests.fakes.harness import eventually
from tests.fakes.people import add_person
from tests.fakes.receiver import fake_receiver

ALLOWED = {"WEBHOOKS_ALLOW_HOSTS": "127.0.0.1"}
ALL_SENT = "SELECT NOT EXISTS (SELECT FROM leadline.webhook_events)"


@pytest.fixture
async def receiver(stage, monkeypatch):
    monkeypatch.setenv("WEBHOOKS_ALLOW_HOSTS", "127.0.0.1")
    monkeypatch.setattr(retries, "_OF_AN_EVENT", Backoff(0.01, 0.01))
    monkeypatch.setattr(retries, "_OF_AN_ENDPOINT", Backoff(0.01, 0.01))
    await stage.add_client("acme")
    async with fake_receiver() as receiver:
        yield receiver


@pytest.fixture
def add(leadline, receiver):
    def add(*words, path="/hook"):
        return leadline("webhooks", "add", receiver.url + path, "--client", "acme", *words, "--json")

    return add


async def never(_):
    await trio.sleep_forever()


def answering(status, **headers):
    async def answer(_):
        return Response("its own words", status, headers)

    return answer


async def test_adding_testing_changing_and_removing(leadline, receiver, add, monkeypatch):
    added = await add("--header", "x-make-apikey: k3y")
    assert "Delivered" in await leadline("webhooks", "test", added["id"])
    assert receiver.posted[0].verified(added["secret"])["type"] == "webhook.test"
    assert receiver.posted[0].headers["x-make-apikey"] == "k3y"
    listed = str(await leadline("webhooks", "list", "--json")) + await leadline("webhooks", "list")
    assert "x-make-apikey" in listed and "k3y" not in listed and added["secret"] not in listed

    again = "webhooks", "add", f"{receiver.url}/hook"
    assert "would arrive twice" in await leadline(*again, "--client", "ACME", code=65)
    assert "Did you mean 'acme'" in await leadline(*again, "--client", "acne", code=65)
    assert "--all-clients" in await leadline(*again, code=65)

    changed = await leadline("webhooks", "change", 1, "--each", "--header", "", "--new-secret", "--json")
    await leadline("webhooks", "test", 1, "--event", "leads.added")
    sample = receiver.posted[1]
    assert sample.verified(added["secret"]) == sample.verified(changed["secret"])
    assert sample.verified(changed["secret"])["data"]["phone"] == "+13035550100"
    assert "x-make-apikey" not in sample.headers

    receiver.answer = answering(307, location=f"{receiver.url}/moved")
    assert "Redirects are not followed" in await leadline("webhooks", "test", 1, code=69)
    monkeypatch.delenv("WEBHOOKS_ALLOW_HOSTS")
    assert "to WEBHOOKS_ALLOW_HOSTS" in await leadline("webhooks", "test", 1, code=69)
    assert "to WEBHOOKS_ALLOW_HOSTS" in await leadline(*again, "--all-clients", code=65)
    assert len(receiver.posted) == 3

    assert "Removed" in await leadline("webhooks", "remove", 1)
    for verb in ("remove", "test", "retry", "failed"):
        assert "There is no webhook 1" in await leadline("webhooks", verb, 1, code=65)


async def test_only_the_status_counts_and_silence_is_a_failure(leadline, receiver, add, monkeypatch):
    async def endless():
        yield b"ok"
        await trio.sleep_forever()

    async def with_no_end(_):
        return StreamingResponse(endless())

    await add()
    monkeypatch.setattr(posting, "_BODY_SECONDS", 0.01)
    receiver.answer = with_no_end
    assert (await leadline("webhooks", "test", 1, "--json"))["delivered"]
    monkeypatch.setattr(posting, "TIMEOUT_SECONDS", 0.05)
    receiver.answer = never
    assert "No answer" in await leadline("webhooks", "test", 1, code=69)


async def test_two_daemons_post_each_bulk_lead_once_while_another_receiver_hangs(stage, receiver, add):
    released = trio.Event()

    async def answer(posted):
        if posted.path == "/slow":
            await released.wait()

    receiver.answer = answer
    await add(path="/slow")
    secret = (await add("--each"))["secret"]
    async with stage.tree(**ALLOWED), stage.tree(**ALLOWED):
        await stage.add_queries(*"abcde", tag="acme")
        await receiver.wait_posted(15)
        assert len(await receiver.wait_posted(1, "/slow")) == 1
        released.set()
        await stage.wait_for(ALL_SENT)
    names = [one.verified(secret)["data"]["name"] for one in receiver.at("/hook")]
    assert sorted(names) == [f"{query} {number}" for query in "abcde" for number in range(3)]


async def test_a_chat_order_reaches_the_endpoint(chat, receiver, add, leadline):
    secret = (await add())["secret"]
    await add_person(chat.database, "15555550101@c.us", "acme")
    async with chat.tree(**ALLOWED):
        await chat.order("15555550101")
        await chat.wait_for("SELECT true FROM leadline.outbox WHERE file_id IS NOT NULL AND state = 'sent'")
        await chat.database.transaction(settle_deliveries)
        finished, added = (one.verified(secret) for one in await receiver.wait_posted(2))
    assert (finished["type"], finished["data"]["origin"]) == ("order.finished", "chat")
    assert len(added["data"]["leads"]) == finished["data"]["leads"] > 0


async def test_a_scheduled_run_names_its_schedule(stage, receiver, add, leadline):
    secret = (await add())["secret"]
    words = "dentists in 80302", "--client", "acme", "--cron", "0 8 29 2 *", "--json"
    schedule = await leadline("schedules", "add", *words)
    await leadline("schedules", "run", schedule["id"])
    async with stage.tree(**ALLOWED):
        finished, added = (one.verified(secret)["data"] for one in await receiver.wait_posted(2))
    assert (finished["schedule_id"], finished["id"]) == (schedule["id"], added["order_id"])
    assert len(added["leads"]) == finished["leads"] > 0


async def test_an_event_is_retried_given_up_and_replayed_under_one_id(stage, receiver, add, leadline, logs):
    secret = (await add("--header", "x-key: k3y", path="/hook?t0ken"))["secret"]
    receiver.answer = answering(500)
    async with stage.tree(**ALLOWED):
        await stage.add_queries("a", tag="acme")
        alert = await stage.wait_for("SELECT text FROM leadline.incidents")
        assert "given up" in alert and len(receiver.posted) == retries.MAX_ATTEMPTS
        (failed,) = await leadline("webhooks", "failed", "--json")
        assert (failed["leads"], failed["next_try"], failed["attempts"]) == (3, None, retries.MAX_ATTEMPTS)
        assert "It answered 500" in await leadline("webhooks", "failed", "--client", "acme")
        receiver.answer = None
        await leadline("webhooks", "retry", failed["id"])
        await stage.wait_for(ALL_SENT)
    assert {(one.id, one.body) for one in receiver.posted} == {(failed["id"], receiver.posted[0].body)}
    (endpoint,) = await leadline("webhooks", "list", "--json")
    assert (endpoint["state"], endpoint["delivered"]) == ("active", 1)
    assert not any(hidden in str(logs) for hidden in (secret, "k3y", "t0ken", "its own words"))


@pytest.mark.parametrize(("status", "state"), [(410, "disabled"), (429, "failing")])
async def test_gone_and_retry_after_stop_the_backlog_and_lose_none(
    stage, receiver, add, leadline, status, state
):
    await add("--each")
    receiver.answer = answering(status, **{"retry-after": "600"} if status == 429 else {})
    async with stage.tree(**ALLOWED) as branches:
        await stage.add_queries("a", tag="acme")
        await stage.wait_for("SELECT error FROM leadline.webhooks")
        await stage.add_queries("b", tag="acme")
        await stage.wait_completed(2)
        await branches.webhooks.nursery.wait_idle()
        (endpoint,) = await leadline("webhooks", "list", "--json")
        assert (endpoint["state"], endpoint["waiting"], len(receiver.posted)) == (state, 6, 1)
        receiver.answer = None
        assert await leadline("webhooks", "retry", 1, "--json") == {"retried": 6}
        await stage.wait_for(ALL_SENT)
    assert len({one.id for one in receiver.posted[1:]}) == 6


async def test_an_event_that_is_refused_or_broken_holds_up_no_other(stage, receiver, add):
    async def answer(posted):
        return Response(status_code=422 if b'"a 0"' in posted.body else 200)

    receiver.answer = answer
    await add("--each")
    await stage.database.execute(
        "INSERT INTO leadline.webhook_events (webhook_id, type, order_id) VALUES (1, 'order.failed', 404)"
    )
    async with stage.tree(**ALLOWED):
        await stage.add_queries("a", tag="acme")
        await stage.wait_for("SELECT delivered = 2 FROM leadline.webhooks")
    assert await stage.database.fetchval("SELECT count(error) FROM leadline.webhook_events") == 2


@pytest.mark.parametrize(("drain", "repeats"), [(30, 0), (0, 1)])
async def test_a_drain_ends_the_request_and_a_cut_one_is_made_again(stage, receiver, add, drain, repeats):
    async def answer(_):
        await eventually(lambda: not branches.webhooks._following) if drain else await trio.sleep_forever()

    receiver.answer = answer
    await add("--each")
    async with stage.tree(**ALLOWED, DRAIN_SECONDS=drain) as branches:
        await stage.add_queries("a", tag="acme")
        await receiver.wait_posted(1)
    assert len(receiver.posted) == 1
    receiver.answer = None
    async with stage.tree(**ALLOWED):
        await stage.wait_for(ALL_SENT)
    assert (len({one.id for one in receiver.posted}), len(receiver.posted)) == (3, 3 + repeats)
