import copy
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nursery_tasks.whatsapp import ids
from nursery_tasks.whatsapp.gateway import (
    MAX_TEXT,
    Ack,
    Event,
    Fault,
    Inbound,
    KeyRejected,
    LinkState,
    Skipped,
)
from nursery_tasks.whatsapp.gateways.waha_wire import raw_id, read_error, read_frame
from tests.fakes.waha import ENGINES
from tests.fakes.waha_shapes import Said, ack_payload, message_payload

ANA = "15555550101@c.us"
MESSAGE = {"id": f"false_{ANA}_3EB0AA", "timestamp": 1798000000, "from": ANA, "fromMe": False, "body": "hi"}


def read(event, payload, session="main"):
    return read_frame(json.dumps({"event": event, "session": session, "payload": payload}), "main")


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"fromMe": True}, "own"),
        ({"from": "status@broadcast"}, "broadcast"),
        ({"_data": {"Info": {"Chat": "status@broadcast"}}}, "broadcast"),
        ({"from": "13135550002@bot"}, "malformed"),
        ({"from": "120363000000000001@g.us"}, "malformed"),
        ({"id": None}, "malformed"),
        ({"timestamp": "NaN"}, "malformed"),
        ({"body": " \x00"}, "empty"),
        ({"body": None, "_data": {"message": {"reactionMessage": {"text": "👍"}}}}, "empty"),
        ({"location": {"latitude": "91", "longitude": "0"}}, "empty"),
    ],
)
def test_messages_that_are_skipped(change, reason):
    assert read("message", MESSAGE | change) == Skipped(reason)


def test_other_sessions_and_repeating_events_are_skipped():
    assert read("message", MESSAGE, "other") == read("message.any", MESSAGE) == Skipped("unknown_event")


def test_a_contact_card_is_media_and_not_text():
    message = read("message", MESSAGE | {"body": "BEGIN:VCARD", "vCards": ["BEGIN:VCARD"]})
    assert (message.text, message.media) == ("", True)


def test_long_text_is_cut():
    assert read("message", MESSAGE | {"body": "a" * 70_000}).text == "a" * MAX_TEXT


@pytest.mark.parametrize(
    ("full", "raw"),
    [
        ("false_100000000000101@lid_3EB0AA", "3EB0AA"),
        (f"false_120363000000000001@g.us_3EB0AA_{ANA}", "3EB0AA"),
        (f"false_{ANA}_A_B", "A_B"),
        ("3EB0AA", "3EB0AA"),
    ],
)
def test_raw_id(full, raw):
    assert raw_id(full) == raw


@pytest.mark.parametrize(
    ("level", "event"), [(0, Skipped("empty")), (1, Ack("A")), (2, Ack("A", True)), (4, Ack("A", True))]
)
def test_accepted_and_delivered_are_different_acks(level, event):
    assert read("message.ack", ack_payload(ANA, "A", level)) == event


def test_an_unknown_status_is_shown_and_is_not_working():
    link = read("session.status", {"status": "SLEEPING"})
    assert link.state is LinkState.CONNECTING
    assert "SLEEPING" in link.detail


@pytest.mark.parametrize(
    ("status", "body", "fault"),
    [
        (500, {"exception": {"message": "Rate-Overlimit"}}, Fault.THROTTLED),
        (500, {"exception": {"details": "TOO MANY REQUESTS"}}, Fault.THROTTLED),
        (400, {"message": ["Rate limit hit"]}, Fault.THROTTLED),
        (429, None, Fault.THROTTLED),
        (500, {"exception": {"message": "Error", "data": 429}}, Fault.THROTTLED),
        (500, {"exception": {"output": {"statusCode": 429}}}, Fault.THROTTLED),
        (500, {"exception": {"message": "2 UNKNOWN: server returned error 429"}}, Fault.THROTTLED),
        (500, {"exception": {"message": "rate limit", "data": "463"}}, Fault.RESTRICTED),
        (500, {"exception": {"message": "no LID found for 14634294750@s.whatsapp.net"}}, Fault.PERMANENT),
        (500, {"exception": {"message": "timed out waiting for message send response"}}, Fault.UNKNOWN),
        (500, {"request": {"body": {"text": "rate-overlimit", "data": 429}}}, Fault.UNKNOWN),
        (422, {"message": "The feature is available only in Plus version."}, Fault.PERMANENT),
        (422, None, Fault.OFFLINE),
        (301, None, Fault.OFFLINE),
        (404, None, Fault.OFFLINE),
        (408, None, Fault.RETRY),
        (413, None, Fault.PERMANENT),
        (503, None, Fault.OFFLINE),
        (504, None, Fault.UNKNOWN),
    ],
)
def test_errors(status, body, fault):
    assert read_error(status, body).fault is fault


def test_a_key_without_the_session_is_rejected():
    assert isinstance(read_error(403, {"message": "Forbidden"}), KeyRejected)


def test_a_reason_is_short_and_holds_no_url():
    reason = str(read_error(500, {"message": "GET http://waha.example/ws?k=1 failed\n" + "x" * 9000}))
    assert reason.startswith("WAHA answered HTTP 500: GET ... failed x")
    assert len(reason) < 200


def paths(value):
    for key, inner in value.items() if isinstance(value, dict) else ():
        yield (key,)
        yield from ((key, *path) for path in paths(inner))


SAMPLES = [
    message_payload(engine, Said("3EB0AA", ANA, "hi", 1798000000, **details))
    for engine in ENGINES
    for details in ({}, {"pin": (1, 2), "disappearing": True}, {"group": "12036@g.us", "alias": "10@lid"})
]
JUNK = st.sampled_from(
    [None, True, 0, -1, 10**400, float("inf"), "", "\x00\ud800", "x@lid", [], [{}], {"a": 1}]
)


@settings(derandomize=True, deadline=None, max_examples=300, database=None)
@given(st.sampled_from(SAMPLES), st.sampled_from(["message", "message.ack", "session.status"]), st.data())
def test_any_field_may_hold_anything(sample, event, data):
    payload = copy.deepcopy(sample)
    for _ in range(data.draw(st.integers(1, 3))):
        *parents, key = data.draw(st.sampled_from(list(paths(payload))))
        holder = payload
        for parent in parents:
            holder = holder[parent]
        holder[key] = copy.deepcopy(data.draw(JUNK))
    result = read(event, payload)
    assert isinstance(result, Event)
    if isinstance(result, Inbound):
        assert result.aliases
        assert all(ids.canonical(id) == id for id in (result.chat, *result.aliases))
        assert b"\x00" not in (result.id + result.name + result.text).encode()
