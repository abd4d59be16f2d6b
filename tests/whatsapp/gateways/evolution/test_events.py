import pytest
from hypothesis import given
from hypothesis import strategies as st

from nursery_tasks.whatsapp.gateway import Ack, Event, Inbound, Skipped
from nursery_tasks.whatsapp.gateways.evolution.errors import read_error
from nursery_tasks.whatsapp.gateways.evolution.events import read_event

PHONE, LID = "15555550101@s.whatsapp.net", "100000000000101@lid"


def record(message=None, at=1_798_000_000, **key):
    message = message or {"conversation": "START"}
    return {"key": {"id": "3EB0AA", "remoteJid": PHONE, **key}, "message": message, "messageTimestamp": at}


def event(name, data):
    return read_event(
        name, {"instance": "main", "sender": "15555550100@s.whatsapp.net", "data": data}, "main"
    )


def read_message(data):
    return event("messages.upsert", data)


@pytest.mark.parametrize(
    ("key", "aliases"),
    [
        ({"remoteJid": PHONE, "remoteJidAlt": PHONE, "participant": ""}, ["15555550101@c.us"]),  # live, 2.3
        ({"remoteJid": PHONE, "remoteJidAlt": LID}, ["15555550101@c.us", LID]),  # live, 2.4
        ({"remoteJid": LID, "remoteJidAlt": PHONE}, ["15555550101@c.us", LID]),  # stored
        ({"remoteJid": LID}, [LID]),
    ],
)
def test_the_reply_goes_to_the_phone_however_the_ids_are_arranged(key, aliases):
    message = event("messages.upsert", record(**key))
    assert (message.chat, list(message.aliases)) == (aliases[0], aliases)


@pytest.mark.parametrize(
    "wrappers",
    [["ephemeralMessage"], ["viewOnceMessageV2"], ["ephemeralMessage", "documentWithCaptionMessage"]],
)
def test_wrapped_messages_are_opened(wrappers):
    message = {"imageMessage": {"caption": "START", "mediaKey": {"_placeholder": True, "num": 0}}}
    for wrapper in wrappers:
        message = {wrapper: {"message": message}}
    assert read_message(record(message)).text == "START"


def test_a_time_may_come_as_a_protobuf_long():
    assert read_message(record(at={"low": 1_798_000_000, "high": 0})) == read_message(record())


@pytest.mark.parametrize(
    ("name", "data", "expected"),
    [
        (
            "messages.update",
            {"keyId": "A", "messageId": "row", "fromMe": True, "status": "SERVER_ACK"},
            Ack("A"),
        ),
        ("messages.update", {"keyId": "A", "fromMe": True, "status": "READ"}, Ack("A", delivered=True)),
        ("messages.update", {"keyId": "A", "fromMe": True, "status": "PENDING"}, None),
        ("messages.update", {"keyId": "A", "fromMe": False, "status": "READ"}, None),
        ("messages.update", {"messageId": "row"}, Skipped("malformed")),
        ("messages.upsert", record({"reactionMessage": {"text": "👍"}}), Skipped("empty")),
        ("messages.edited", record(), None),
        ("send.message", record(), None),
        ("connection.update", {}, Skipped("malformed")),
    ],
)
def test_other_events(name, data, expected):
    assert event(name, data) == expected


FIELDS = "key id remoteJid remoteJidAlt message conversation messageTimestamp keyId state status exists jid"
anything = st.recursive(
    st.none() | st.booleans() | st.floats() | st.sampled_from([PHONE, LID, "", "ERROR", "open", "7"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(FIELDS.split()), inner),
    max_leaves=12,
)


@given(st.sampled_from(["messages.upsert", "messages.update", "connection.update"]), anything)
def test_no_shape_of_data_raises(name, data):
    assert isinstance(event(name, data), Event | None)
    assert isinstance(read_message(record(data)), Inbound | Skipped)
    assert str(read_error(400, {"response": {"message": data}}))
