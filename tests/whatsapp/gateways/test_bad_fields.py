"""A field that a message does not need may hold anything, and the message still arrives."""

import json

import pytest

from nursery_tasks.runtime.payloads import structure
from nursery_tasks.whatsapp.gateways import waha_wire
from nursery_tasks.whatsapp.gateways.builtin import wire as builtin
from nursery_tasks.whatsapp.gateways.cloud.wire import read_webhook
from nursery_tasks.whatsapp.gateways.evolution.events import read_event
from tests.fakes.cloud import envelope

PHONE = "15555550101"
BAILEYS = {
    "key": {"id": "A", "remoteJid": f"{PHONE}@s.whatsapp.net"},
    "messageTimestamp": 1,
    "message": {"conversation": "hi"},
}


def from_waha(extra):
    payload = {"id": "A", "timestamp": 1, "from": f"{PHONE}@c.us", "body": "hi"} | extra
    return waha_wire.read_frame(json.dumps({"event": "message", "session": "s", "payload": payload}), "s")


def from_evolution(extra):
    return read_event("messages.upsert", {"instance": "s", "data": BAILEYS | extra}, "s")


def from_builtin(extra):
    content = {"message": BAILEYS["message"] | extra}
    return builtin.read_event(structure({"event": "message", "message": BAILEYS | content}, builtin.Frame))


def from_cloud(extra):
    message = {"id": "A", "timestamp": "1", "from": PHONE, "text": {"body": "hi"}} | extra
    [(_, item)] = read_webhook(json.dumps(envelope(messages=[message], contacts=[extra])).encode())
    return item


@pytest.mark.parametrize(
    ("read", "names"),
    [
        (from_waha, "_data ack participant author hasMedia location"),
        (from_evolution, "id pushName MessageUpdate"),
        (
            from_builtin,
            "extendedTextMessage imageMessage locationMessage liveLocationMessage ephemeralMessage",
        ),
        (from_cloud, "type from_user_id button interactive image location profile wa_id"),
    ],
)
def test_a_bad_field_does_not_lose_the_message(read, names):
    for name in names.split():
        for junk in (None, True, 1.5, 10**400, "x", [], [None], {}, {"latitude": [], "text": {}, "key": 3}):
            message = read({name: junk})
            assert (message.id, message.chat, message.text) == ("A", f"{PHONE}@c.us", "hi"), (name, junk)
