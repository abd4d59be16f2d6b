"""Meta's webhook bodies, ids and error codes."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from config import values
from nursery_tasks.runtime.payloads import structure
from nursery_tasks.whatsapp import ids
from nursery_tasks.whatsapp.gateway import Ack, Fault, GatewayError, KeyRejected, Skipped, Status
from nursery_tasks.whatsapp.gateways.cloud.errors import Error, read_error, read_failure
from nursery_tasks.whatsapp.gateways.cloud.wire import address, read_webhook
from tests.fakes.cloud import NUMBER, envelope, message_from

PHONE, USER = "15555550101", "US.10000000000000000101"
PHONE_ID, USER_ID = f"{PHONE}@c.us", f"{USER}@lid"
TEXT = {"id": "wamid.A", "timestamp": "1798000000", "type": "text", "text": {"body": "hi"}}


def read(**value):
    return [item for _, item in read_webhook(json.dumps(envelope(**value)).encode())]


@pytest.mark.parametrize(
    ("message", "contacts", "aliases"),
    [
        ({"from": PHONE}, [], (PHONE_ID,)),
        ({"from": PHONE}, [{"wa_id": PHONE, "user_id": USER}], (PHONE_ID, USER_ID)),
        ({"from_user_id": USER}, [{"wa_id": PHONE, "user_id": USER}], (PHONE_ID, USER_ID)),
        ({"from_user_id": USER}, [{"user_id": USER}], (USER_ID,)),
        ({"from": ""}, [{"wa_id": "", "user_id": USER}], (USER_ID,)),
        ({"from": USER}, [], (USER_ID,)),
        ({"from_user_id": "BR.1aB"}, [], ("BR.1aB@lid",)),
        # Somebody else's contact must not merge two accounts.
        ({"from_user_id": USER}, [{"wa_id": "15555550199", "user_id": "US.9"}], (USER_ID,)),
        ({}, [{"user_id": USER}, {"user_id": "US.9"}], None),
    ],
)
def test_who_wrote(message, contacts, aliases):
    [item] = read(messages=[TEXT | message], contacts=contacts)
    assert (
        item == Skipped("malformed")
        if aliases is None
        else (item.chat, item.aliases) == (aliases[0], aliases)
    )


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ({"type": "button", "button": {"text": "START"}}, ("START", False)),
        ({"type": "interactive", "interactive": {"list_reply": {"title": "MORE"}}}, ("MORE", False)),
        ({"type": "unsupported", "errors": [{"code": 131051}]}, ("", True)),
        ({"type": "reaction", "reaction": {"emoji": "👍"}}, Skipped("empty")),
        ({"type": "location", "location": {"latitude": 91, "longitude": 0}}, Skipped("empty")),
        (TEXT | {"group_id": "G"}, Skipped("unknown_event")),
        (TEXT | {"timestamp": "NaN"}, Skipped("malformed")),
    ],
)
def test_what_was_written(content, expected):
    [item] = read(messages=[{"from": PHONE, "id": "wamid.A", "timestamp": "1"} | content])
    assert (item if isinstance(item, Skipped) else (item.text, item.media)) == expected


def test_every_list_is_read_and_a_bad_item_spoils_no_other():
    status = {"id": "wamid.B", "status": "read", "biz_opaque_callback_data": "3EB0AA"}
    late, early = (TEXT | {"from": PHONE, "id": id, "timestamp": at} for id, at in [("b", "9"), ("a", "8")])
    body = envelope(messages=[late, None, early], statuses=[status])
    body["entry"] += message_from(PHONE, "hi", "2", id="c")["entry"]
    found = [(number, getattr(item, "id", item)) for number, item in read_webhook(json.dumps(body).encode())]
    read_status = Status(Ack("wamid.B", delivered=True), "3EB0AA")
    assert found == [*((NUMBER, item) for item in (Skipped("malformed"), "a", "b", read_status)), ("2", "c")]


JUNK = st.recursive(
    st.none()
    | st.floats()
    | st.text(max_size=5)
    | st.sampled_from([PHONE, USER, "failed", "\x00\ud83d", 10**400]),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["code", "body", "title"]), inner)
    ),
    max_leaves=4,
)
KEYS = [*TEXT, "from", "from_user_id", "wa_id", "profile", "status", "errors", "biz_opaque_callback_data"]


@given(st.dictionaries(st.sampled_from(KEYS), JUNK, max_size=4))
def test_any_value_in_any_field_gives_something_that_postgres_takes(damage):
    item = TEXT | {"from": PHONE, "status": "failed"} | damage
    found = read(messages=[item], statuses=[item], contacts=[item])
    assert len(found) == 2
    assert "\\x00" not in repr(found) and "\\ud83d" not in repr(found)


def test_a_user_id_is_a_hidden_id_everywhere():
    assert (address(USER_ID), address(PHONE_ID)) == ({"recipient": USER}, {"to": f"+{PHONE}"})
    assert (ids.from_typed(USER_ID), ids.phone_of(USER_ID), values.admins(USER_ID)) == (
        USER_ID,
        None,
        (USER_ID,),
    )
    assert ids.masked(USER_ID) == "US.***0101@lid"
    for other in ("100000000000101@lid", "120363000000000001@g.us", "you"):
        with pytest.raises(GatewayError, match="writes only to"):
            address(other)


def test_logs_hide_the_number_inside_a_message_id():
    assert ids.masked("wamid.HBgLMTU1NTU1NTAxMDEVAgASGBYzRUIwQUFBQUFBAA==") == "wamid.***QUFBQUFBAA=="


@pytest.mark.parametrize(
    ("codes", "in_reply", "in_status"),
    [
        ((130429, 80007, 4), Fault.THROTTLED, Fault.THROTTLED),
        ((131056,), Fault.CHAT_THROTTLED, Fault.CHAT_THROTTLED),
        ((131047,), Fault.WINDOW_CLOSED, Fault.WINDOW_CLOSED),
        ((131048, 368, 131031, 131042), Fault.RESTRICTED, Fault.RESTRICTED),
        ((131037, 131045, 131064, 131030, 130497), Fault.RESTRICTED, Fault.RESTRICTED),
        ((201, 250, 299), Fault.OFFLINE, Fault.RETRY),
        ((199, 300), Fault.PERMANENT, Fault.PERMANENT),
        ((131026, 131053, 131062, 100, 999999), Fault.PERMANENT, Fault.PERMANENT),
        ((131000,), Fault.RETRY, Fault.RETRY),
        ((2, 3, 10, 200, 131005, 131016, 131057, 133010), Fault.OFFLINE, Fault.RETRY),
        ((1,), Fault.UNKNOWN, Fault.RETRY),
    ],
)
def test_the_code_decides(codes, in_reply, in_status):
    for code in codes:
        error = {"code": code, "message": "rate limit", "error_data": "not an object"}
        refusal = read_error(400, {"error": error})
        assert (refusal.fault, read_failure(structure(error, Error))[0]) == (in_reply, in_status)
        assert f"(error {code})" in str(refusal)


@pytest.mark.parametrize(
    ("status", "error", "expected"),
    [
        (400, {"code": 190}, KeyRejected),
        (401, None, KeyRejected),
        (400, {"code": 100, "error_subcode": 33}, Fault.OFFLINE),
        (400, {"code": 7, "is_transient": True}, Fault.RETRY),
        (500, {"code": 7, "is_transient": True}, Fault.UNKNOWN),
        (429, None, Fault.THROTTLED),
        (403, None, Fault.OFFLINE),
        (502, None, Fault.UNKNOWN),
        (503, None, Fault.OFFLINE),
    ],
)
def test_other_replies(status, error, expected):
    refusal = read_error(status, {"error": error})
    assert expected in (type(refusal), refusal.fault)


def test_a_number_id_that_cannot_be_stored_is_for_no_instance():
    body = rb'{"entry": [{"changes": [{"value": {"metadata": {"phone_number_id": "2\udcff"}}}]}]}'
    assert [id for id, _ in read_webhook(body)] == [""]
