import json
import re

import pytest

from nursery_tasks.runtime.payloads import structure
from nursery_tasks.whatsapp.gateway import Ack, Fault, LinkState, Skipped
from nursery_tasks.whatsapp.gateways.builtin import wire
from nursery_tasks.whatsapp.gateways.builtin.host import OLDEST_NODE
from nursery_tasks.whatsapp.gateways.builtin.packages import SOURCE

KEY = {"remoteJid": "15555550101@s.whatsapp.net", "id": "A1", "participant": ""}
MESSAGE = {"key": KEY, "messageTimestamp": "1798000000", "message": {"conversation": "hi"}}


@pytest.mark.parametrize(
    ("problem", "fault"),
    [
        ({"kind": "offline", "text": "Connection Closed"}, Fault.OFFLINE),
        ({"kind": "failed", "text": "Media upload failed on all hosts"}, Fault.RETRY),
        ({"kind": "unknown", "text": "rate limit"}, Fault.UNKNOWN),
        ({"kind": "refused", "code": 429, "text": "rate-overlimit"}, Fault.THROTTLED),
        ({"kind": "refused", "code": 463}, Fault.RESTRICTED),
        ({"kind": "refused", "code": 475}, Fault.RESTRICTED),
        ({"kind": "refused", "code": 479}, Fault.PERMANENT),
        ({"kind": "refused", "code": 403, "text": "forbidden"}, Fault.PERMANENT),
        ({"kind": "refused", "code": None}, Fault.PERMANENT),
        ({"kind": "refused", "code": 408}, Fault.RETRY),
        ({"kind": "refused", "code": 500}, Fault.RETRY),
        ({"kind": "refused", "code": 503}, Fault.OFFLINE),
        ("nonsense", Fault.UNKNOWN),
    ],
)
def test_every_problem_has_its_fault(problem, fault):
    assert wire.read_problem(problem).fault is fault


def test_a_reason_quotes_nothing_private():
    problem = {
        "kind": "failed",
        "text": "Your leads for 15555550101@s.whatsapp.net at https://a.example/?auth=x",
    }
    assert str(wire.read_problem(problem, "Your leads")) == "... for ***0101@s.whatsapp.net at ..."


@pytest.mark.parametrize(
    ("frame", "event"),
    [
        ({"event": "message", "message": None}, Skipped("malformed")),
        ({"event": "message", "message": MESSAGE | {"messageTimestamp": None}}, Skipped("malformed")),
        (
            {"event": "message", "message": MESSAGE | {"key": KEY | {"remoteJid": "1@g.us"}}},
            Skipped("malformed"),
        ),
        ({"event": "message", "message": MESSAGE | {"message": {"reactionMessage": {}}}}, Skipped("empty")),
        ({"event": "ack"}, Skipped("malformed")),
        ({"event": "ack", "id": "A1"}, Ack("A1")),
    ],
)
def test_odd_frames(frame, event):
    assert wire.read_event(structure(frame, wire.Frame)) == event


@pytest.mark.parametrize(
    ("state", "code", "link", "said"),
    [
        ("connecting", 405, LinkState.CONNECTING, "WHATSAPP_WEB_VERSION"),
        ("connecting", 500, LinkState.CONNECTING, "(code 500); reconnecting"),
        ("stopped", 403, LinkState.UNPAIRED, "banned"),
        ("full", None, LinkState.CONNECTING, "wait at WhatsApp"),
        ("damaged", None, LinkState.UNPAIRED, "leadline pair"),
    ],
)
def test_a_link_that_is_down_says_why(state, code, link, said):
    change = wire.read_link(wire.Frame(state=state, code=code))
    assert (change.state, said in change.detail) == (link, True)


def test_the_lock_file_pins_every_package_by_its_hash_and_names_no_address():
    packages = json.loads((SOURCE / "package-lock.json").read_text())["packages"]
    assert packages["node_modules/baileys"]["version"] == "7.0.0-rc14"
    assert all("integrity" in entry and "resolved" not in entry for name, entry in packages.items() if name)


def test_no_locked_package_asks_for_a_newer_node_than_the_manual_does():
    packages = json.loads((SOURCE / "package-lock.json").read_text())["packages"]
    asked = {name: entry.get("engines", {}).get("node", "0") for name, entry in packages.items()}
    assert not [
        name for name, node in asked.items() if float(re.search(r"\d+(\.\d+)?", node)[0]) > OLDEST_NODE
    ]
