"""What the contract does not ask of every gateway."""

from contextlib import aclosing

import pytest

from nursery_tasks.files.document import Document
from nursery_tasks.whatsapp.gateway import LinkChange, LinkState, Outbound
from nursery_tasks.whatsapp.gateways.evolution import gateway as module
from nursery_tasks.whatsapp.gateways.evolution.gateway import Evolution
from tests.fakes.evolution import USUAL_EVENTS, Instance, fake_evolution
from tests.whatsapp.drivers import listening

ANA, NOON = "15555550101@c.us", 1_798_000_000


@pytest.fixture
async def server():
    async with fake_evolution("2.4") as server:
        yield server


def gateway_to(server, **options):
    return aclosing(Evolution(server.url, server.key, "default", **options))


@pytest.mark.parametrize(
    ("before", "after"),
    [(None, USUAL_EVENTS), (["CALL", "MESSAGES_UPSERT"], ["CALL", *USUAL_EVENTS]), (USUAL_EVENTS, None)],
)
async def test_our_events_are_added_to_those_that_others_chose(server, before, after):
    server.instances["default"].events = before
    async with gateway_to(server) as gateway, listening(gateway) as heard:
        await server.say(ANA, "hi")
        assert (await heard.next()).text == "hi"
    assert [body["websocket"]["events"] for body in server.calls("websocket/set")] == (
        [list(after)] if after else []
    )


async def test_events_that_cannot_be_turned_on_are_warned_of_once(server, logs):
    server.broken_routes.add("websocket/find")
    async with gateway_to(server, status_seconds=0.01) as gateway, listening(gateway) as heard:
        assert heard.first == LinkChange(LinkState.WORKING)
        await server.wait_until(lambda: len(server.calls("websocket/find")) > 2)
    assert sum("Cannot turn on" in entry["event"] for entry in logs) == 1


async def test_an_instance_made_later_is_picked_up(server):
    server.instances.clear()
    async with gateway_to(server, rejoin_seconds=0.01) as gateway, listening(gateway) as heard:
        assert "leadline pair" in heard.first.detail
        server.instances["default"] = Instance("close", has_namespace=False)
        await server.set_state("open")
        assert (await heard.next()).state is LinkState.WORKING


@pytest.mark.parametrize(
    ("switch", "words"), [("socket_enabled", "WEBSOCKET_ENABLED"), ("licensed", "licence")]
)
async def test_a_server_that_is_not_set_up_says_what_it_lacks(server, switch, words):
    setattr(server, switch, False)
    async with gateway_to(server) as gateway, listening(gateway) as heard:
        assert words in str(heard.first)


@pytest.mark.parametrize("per_second", [1, 3, 5])
async def test_history_is_whole_and_in_order_across_pages(server, monkeypatch, per_second):
    monkeypatch.setattr(module, "PAGE_SIZE", 5)
    for number in range(23):
        await server.say(ANA, str(number), timestamp=NOON + number // per_second, from_me=number % 4 == 3)
    async with gateway_to(server) as gateway:
        texts = [message.text for message in await gateway.history(NOON)]
    assert texts == [str(number) for number in range(23) if number % 4 != 3]


async def test_a_history_too_long_gives_its_newest_part_and_a_warning(server, monkeypatch, logs):
    monkeypatch.setattr(module, "PAGE_SIZE", 2)
    for number in range(9):
        await server.say(ANA, str(number), timestamp=NOON + number)
    async with gateway_to(server, history_pages=2) as gateway:
        assert [message.text for message in await gateway.history(0)] == ["6", "7", "8"]
    assert [entry["event"] for entry in logs] == ["history_cut_short"]


async def test_a_refused_message_does_not_count_as_sent(server):
    server.auto_ack = False
    message = Outbound("3EB0AA", ANA, "hi")
    async with gateway_to(server) as gateway:
        await gateway.send(message)
        await server.ack(server.sent[0], -1)
        assert await gateway.was_sent(message) is None


@pytest.mark.parametrize(
    ("name", "arrives_as"), [("a.jsonl", "a.jsonl.txt"), ("A.NDJSON", "A.NDJSON.txt"), ("a.csv", "a.csv")]
)
async def test_a_file_arrives_with_a_type_that_phones_know(server, name, arrives_as):
    async with gateway_to(server) as gateway:
        await gateway.send(Outbound("3EB0AA", ANA, "", Document(name, "application/x-ndjson", b"{}")))
    assert (server.sent[0].file_name, server.sent[0].file_type[:5]) == (arrives_as, "text/")


@pytest.mark.parametrize("history", ["kept", "off", "broken"])
async def test_a_lid_that_the_live_event_lacks_is_taken_from_the_stored_row(server, history):
    lid, server.version, server.saves_messages = "100000000000101@lid", "2.3", history != "off"
    server.broken_routes = {"chat/findMessages"} if history == "broken" else set()
    async with gateway_to(server) as gateway, listening(gateway) as heard:
        await server.say(lid, "hi", alias=ANA)
        message = await heard.next()
    assert (message.chat, message.aliases) == (ANA, (ANA, lid) if history == "kept" else (ANA,))
