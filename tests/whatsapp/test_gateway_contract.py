"""What every gateway must do, checked against its stand-in over real sockets."""

import logging
import traceback

import pytest

from nursery_tasks.files.document import Document
from nursery_tasks.whatsapp.gateway import (
    Ack,
    Fault,
    GatewayError,
    Inbound,
    KeyRejected,
    LinkChange,
    LinkState,
    Outbound,
    Skipped,
)
from nursery_tasks.whatsapp.ids import new_message_id
from tests.whatsapp.drivers import DRIVERS, listening

ANA, ANA_LID, GROUP = "15555550101@c.us", "100000000000101@lid", "120363000000000001@g.us"
NOON = 1_798_000_000


@pytest.fixture(params=DRIVERS)
def open_driver(request):
    for marker in request.node.iter_markers("needs"):
        if reason := getattr(DRIVERS[request.param], "lacks", {}).get(marker.args[0]):
            pytest.skip(reason)
    if require := getattr(DRIVERS[request.param], "require", None):
        require()
    return DRIVERS[request.param]


@pytest.fixture
async def driver(open_driver):
    async with open_driver() as driver:
        yield driver


@pytest.fixture
async def server(driver):
    return driver.server


@pytest.fixture
async def gateway(driver):
    async with driver.gateway() as gateway:
        yield gateway


@pytest.fixture
async def heard(gateway):
    async with listening(gateway) as heard:
        assert heard.first == LinkChange(LinkState.WORKING)
        yield heard


def outbound(text="Your leads", chat=ANA, document=None):
    return Outbound(new_message_id(), chat, text, document)


def has(driver, capability):
    return capability not in getattr(driver, "lacks", {})


async def failure_of(call):
    with pytest.raises(GatewayError) as caught:
        await call
    return caught.value


# Receiving


async def test_a_message_arrives_once_and_reads_the_same_in_history(driver, server, gateway, heard):
    id = await server.say(ANA, "مطاعم في الرباط 👋", timestamp=NOON, name="Ana")
    await server.say(ANA, "next", timestamp=NOON)
    first, second = await heard.next(), await heard.next()
    assert first == Inbound(id, ANA, (ANA,), NOON, "Ana", "مطاعم في الرباط 👋")
    assert second.text == "next"
    assert await gateway.history(NOON) == ([first, second] if has(driver, "history") else [])


async def test_a_repeat_keeps_its_id_under_either_alias(server, heard):
    id = await server.say(ANA, "START", copies=2)
    await server.say(ANA_LID, "START", id=id)
    assert [(await heard.next()).id for _ in range(3)] == [id] * 3


async def test_quotes_thumbs_up_and_edits_arrive_and_other_reactions_do_not(server, heard):
    await server.say(ANA, "START", quotes="OLD")
    for emoji in ("❤️", "", "👍🏽"):
        await server.say(ANA, emoji, reacts_to="OLD")
    await server.say(ANA, "vets", edits="OLD")
    await server.say(ANA, "", edits="OLD")
    await server.say(ANA, "end")
    said = []
    while not said or said[-1].text != "end":
        if isinstance(event := await heard.next(), Inbound):
            said.append(event)
    assert [(one.text, one.refers_to, one.reaction, one.edit) for one in said[:-1]] == [
        ("START", "OLD", False, False),
        ("👍", "OLD", True, False),
        ("vets", "", False, True),
        ("", "", False, True),
    ]
    assert len({"OLD", *(one.id for one in said)}) == 6
    assert {one.chat for one in said} == {ANA}


async def test_an_author_is_known_by_every_alias_shown(driver, server, heard):
    await server.say(ANA_LID, "hi")
    assert (await heard.next()).aliases == (ANA_LID,)
    await server.say(ANA_LID, "hi", alias=ANA)
    message = await heard.next()
    chat = ANA if getattr(driver, "replies_to_the_phone", False) else ANA_LID
    assert message.chat == chat
    assert set(message.aliases) == ({ANA, ANA_LID} if driver.shows_aliases else {chat})


@pytest.mark.needs("groups")
async def test_a_group_is_the_chat_and_never_the_author(server, heard):
    id = await server.say(ANA, "hi", group=GROUP)
    message = await heard.next()
    assert (message.id, message.chat, message.aliases) == (id, GROUP, (ANA,))


@pytest.mark.parametrize("disappearing", [False, True])
async def test_text_pins_and_media_are_told_apart(driver, server, heard, disappearing):
    for said, expected in [
        ({"text": "gyms"}, ("gyms", None, False, False)),
        ({"text": "gy\x00ms\x1b\ud83d\nnow"}, ("gyms\nnow", None, False, False)),
        ({"pin": (40.01, -105.27)}, ("", (40.01, -105.27), False, False)),
        ({"pin": (51.48, 0.0), "live": True}, ("", (51.48, 0.0), True, False)),
        ({"media": True}, ("", None, False, True)),
        ({"media": True, "text": "like this"}, ("like this", None, False, True)),
    ]:
        if said.get("live") and not has(driver, "live pins"):
            continue
        await server.say(ANA, disappearing=disappearing, **said)
        message = await heard.next()
        assert (message.text, message.pin, message.live_pin, message.media) == expected


@pytest.mark.needs("echoes")
async def test_own_messages_stories_and_channels_are_never_inbound(server, gateway, heard):
    await server.say(ANA, "mine", from_me=True)
    await server.say(ANA, "a story", group="status@broadcast")
    await server.say("120363000000000002@newsletter", "a post")
    await server.say(ANA, "real")
    while isinstance(event := await heard.next(), Skipped):
        assert event.reason in ("own", "broadcast")
    assert event.text == "real"
    assert await gateway.history(0) == [event]


async def test_bad_frames_are_skipped_and_the_link_holds(driver, server, heard):
    for frame in ("{", "", "[]", b"\xff\x00", "[" * 100_000):
        await server.push_raw(frame)
        assert await heard.next() == Skipped("malformed")
    if has(driver, "frames"):
        await server.push_raw("x" * 2 * 2**20)
        assert await heard.next() == Skipped("oversized")
    await driver.push_unknown_event()
    assert await heard.next() == Skipped("unknown_event")
    await server.say(ANA, "still here")
    assert (await heard.next()).text == "still here"


async def test_instances_keep_to_their_own_messages(driver, server, heard):
    async with driver.gateway(instance="second") as second, listening(second) as heard_second:
        await server.say(ANA, "two", "second")
        await server.say(ANA, "one")
        assert ((await heard.next()).text, (await heard_second.next()).text) == ("one", "two")
        await second.send(outbound())
    assert [sent.session for sent in server.sent] == ["second"]


# The link


async def test_a_logout_is_reported_live_and_on_connecting(driver, gateway, heard):
    await driver.log_out()
    assert (await heard.next()).state is LinkState.UNPAIRED
    async with listening(gateway) as again:
        assert again.first.state is LinkState.UNPAIRED


@pytest.mark.needs("key")
async def test_a_bad_key_is_not_an_outage(driver):
    async with driver.gateway(key="wrong") as gateway, listening(gateway) as heard:
        assert isinstance(heard.first, KeyRejected)
        assert isinstance(await failure_of(gateway.send(outbound())), KeyRejected)


async def test_an_outage_is_not_a_bad_key_and_history_fills_the_gap(driver, server, gateway, heard):
    await server.go_down()
    async with listening(gateway) as refused:
        for error in (await heard.error(), refused.first, await failure_of(gateway.send(outbound()))):
            assert (type(error), error.fault) == (GatewayError, Fault.OFFLINE)
    await server.say(ANA, "too old", timestamp=NOON - 1)
    await server.say(ANA, "second", timestamp=NOON + 5)
    await server.say(ANA_LID, "first", timestamp=NOON)
    await server.say(ANA, "third", timestamp=NOON + 5)
    await server.come_up()
    async with listening(gateway) as again:
        assert again.first == LinkChange(LinkState.WORKING)
        if has(driver, "history"):
            assert [message.text for message in await gateway.history(NOON)] == ["first", "second", "third"]


async def test_a_socket_that_is_open_but_dead_is_noticed(driver, server):
    async with driver.gateway(quick_pings=True) as gateway, listening(gateway) as heard:
        server.deafen_sockets()
        assert not isinstance(await heard.error(), KeyRejected)


async def test_an_error_in_the_consumer_comes_out_as_itself(gateway):
    async def emit(event):
        raise LookupError

    with pytest.raises(LookupError):
        await gateway.listen(emit)


@pytest.mark.needs("key")
async def test_the_key_reaches_no_log_error_or_repr(driver, server, gateway, caplog):
    caplog.set_level(logging.DEBUG)
    server.fail_sends(f"proxy refused key={server.key} for {ANA}: Your leads")
    async with listening(gateway) as heard, driver.gateway(key=f"{server.key}\n") as mistyped:
        errors = [await failure_of(gateway.send(outbound())), await failure_of(mistyped.send(outbound()))]
        await server.drop_sockets()
        errors.append(await heard.error())
    logging.getLogger("a_library").debug("A library's lines are caught.")
    assert caplog.records
    assert server.key not in caplog.text + repr(gateway) + repr(errors)
    assert all(server.key not in "".join(traceback.format_exception(error)) for error in errors)
    assert "Your leads" not in str(errors[0])
    assert "15555550101" not in str(errors[0])


# Sending


@pytest.mark.parametrize("chat", [ANA, ANA_LID, pytest.param(GROUP, marks=pytest.mark.needs("groups"))])
async def test_a_send_goes_out_once_and_its_ack_carries_the_returned_id(server, gateway, heard, chat):
    id = await gateway.send(outbound('déjà "vu" 👍', chat))
    assert [(sent.chat, sent.text) for sent in server.sent] == [(chat, 'déjà "vu" 👍')]
    assert await heard.next() == Ack(id, delivered=True)


async def test_a_document_arrives_intact(driver, server, gateway):
    kind = getattr(driver, "document_type", "application/zip")
    content = bytes(range(256)) * 2000
    await gateway.send(outbound("12 leads", document=Document("cafés 80302.xlsx", kind, content)))
    [sent] = server.sent
    assert (sent.text, sent.file_name, sent.file_type) == ("12 leads", "cafés 80302.xlsx", kind)
    assert sent.file_bytes == content


async def test_a_late_refusal_is_an_ack_with_a_fault(server, gateway, heard):
    server.auto_ack = False
    id = await gateway.send(outbound())
    await server.ack(server.sent[0], -1)
    ack = await heard.next()
    assert (ack.id, ack.delivered, ack.fault) == (id, False, Fault.PERMANENT)


async def test_nothing_is_sent_to_stories_or_channels(server, gateway):
    for chat in ("status@broadcast", "120363000000000002@newsletter"):
        assert (await failure_of(gateway.send(outbound(chat=chat)))).fault is Fault.PERMANENT
    assert server.tries == []


async def test_refusals_are_classified_and_never_retried(server, gateway):
    faults = {
        "throttle": Fault.THROTTLED,
        "463": Fault.RESTRICTED,
        "475": Fault.RESTRICTED,
        "no_lid": Fault.PERMANENT,
        "not_ready": Fault.OFFLINE,
        "not_connected": Fault.UNKNOWN,
    }
    server.fail_sends(*faults)
    # An error may echo the message, whose words must not decide.
    message = outbound("rate limit: too many requests, server returned error 463")
    assert {name: (await failure_of(gateway.send(message))).fault for name in faults} == faults
    assert (len(server.tries), server.sent) == (len(faults), [])


@pytest.mark.parametrize(("fault", "went_out"), [("drop_before", 0), ("drop_after", 1), ("hang_after", 1)])
async def test_a_lost_reply_is_unknown_and_history_never_lies(driver, server, fault, went_out):
    server.fail_sends(fault)
    message = outbound()
    async with driver.gateway(quick_sends=True) as gateway:
        assert (await failure_of(gateway.send(message))).fault is Fault.UNKNOWN
        await server.wait_sent(went_out)
        can_tell = driver.finds_own_messages and (went_out or getattr(driver, "proves_unsent", True))
        assert await gateway.was_sent(message) is (bool(went_out) if can_tell else None)
    assert (len(server.tries), len(server.sent)) == (1, went_out)


@pytest.mark.needs("look-ups")
async def test_typing_and_look_ups(server, gateway):
    server.phones[ANA_LID] = ANA
    server.groups[GROUP] = "Sales\x1b team"
    await gateway.show_typing(ANA)
    assert [call.chat for call in server.typing] == [ANA]
    assert await gateway.phone_id(ANA_LID) == ANA
    assert await gateway.phone_id("100000000000102@lid") is None
    assert await gateway.group_name(GROUP) == "Sales team"
    assert await gateway.group_name("120363000000000009@g.us") is None
