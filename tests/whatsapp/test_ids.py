import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from config import values
from nursery_tasks.whatsapp.ids import (
    canonical,
    from_typed,
    is_group,
    is_lid,
    masked,
    new_message_id,
    phone_of,
)

ANA = "15555550101@c.us"


@pytest.mark.parametrize(
    ("raw", "id"),
    [
        (ANA, ANA),
        ("15555550101@s.whatsapp.net", ANA),
        ("15555550101:7@s.whatsapp.net", ANA),
        ("15555550101.0:7@s.whatsapp.net", ANA),
        ("100000000000101:12@lid", "100000000000101@lid"),
        ("120363000000000001@g.us", "120363000000000001@g.us"),
        ("15555550101-1600000000@g.us", "15555550101-1600000000@g.us"),
        ("status@broadcast", None),
        ("1600000000@broadcast", None),
        ("120363000000000002@newsletter", None),
        ("15555550101", None),
        ("../1@c.us", None),
        ("@c.us", None),
        ("", None),
    ],
)
def test_canonical(raw, id):
    assert canonical(raw) == id


@pytest.mark.parametrize(
    ("id", "facts"),
    [
        (ANA, ("15555550101", False, False)),
        ("15555550101@lid", (None, True, False)),
        ("1@g.us", (None, False, True)),
    ],
)
def test_only_a_phone_id_has_a_phone(id, facts):
    assert (phone_of(id), is_lid(id), is_group(id)) == facts


@pytest.mark.parametrize(
    ("typed", "id"),
    [
        ("+1 (555) 555-0101", ANA),
        (" 1.555.555.0101 ", ANA),
        ("\u202a+1\u00a0555\u2011555\u20110101\u202c", ANA),
        ("+١٥٥٥٥٥٥٠١٠١", ANA),
        ("0044 20 7946 0000", "442079460000@c.us"),
        ("+44 (0)20 7946 0000", "442079460000@c.us"),
        ("15555550101@S.WhatsApp.net", ANA),
        ("100000000000101@lid", "100000000000101@lid"),
        ("020 7946 0000", None),
        ("(555) 555-0101", None),
        ("555-555-0101", None),
        ("80302", None),
        ("1" * 16, None),
        ("call 15555550101", None),
        ("ana@mail.example", None),
        ("", None),
    ],
)
def test_from_typed(typed, id):
    assert from_typed(typed) == id


def test_message_ids_are_fresh_and_in_the_form_of_whatsapp_web():
    made = {new_message_id() for _ in range(100)}
    assert len(made) == 100
    assert all(re.fullmatch("3EB0[0-9A-F]{18}", id) for id in made)


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        (f"false_{ANA}_3EB01234567890", "false_***0101@c.us_3EB01234567890"),
        ("15555550101:7@s.whatsapp.net", "***0101:7@s.whatsapp.net"),
        ("/lids/100000000000101%40lid", "/lids/***0101%40lid"),
        ("15555550101-1600000000@g.us", "***0000@g.us"),
        ("call +1 (555) 555-0101, or 15555550102.", "call ***0101, or ***0102."),
        ("06 39 98 01 01 or 555.555.0101", "***0101 or ***0101"),
    ],
)
def test_masked_hides_numbers(text, shown):
    assert masked(text) == shown


@pytest.mark.parametrize(
    "text", ["2026-12-23 04:26:40", "80302-1234 40.0149856,-105.2705456", "127.0.0.1:5432", "error 463"]
)
def test_masked_leaves_other_numbers(text):
    assert masked(text) == text


@settings(derandomize=True, deadline=None, database=None)
@given(
    st.integers(10**7, 10**15 - 1).map(str),
    st.sampled_from(["", "@c.us", ":3@lid"]),
    st.text("ab _:+(=", max_size=4),
)
def test_no_id_survives_masking(digits, suffix, before):
    assert digits not in masked(f"{before} {digits}{suffix} x")


@pytest.mark.parametrize(
    "typed",
    [
        "+1 555 555 0101",
        "011 1 555 555 0101",
        "\u202a+1 555\u2013555\u20130101\u202c",
        "+1/555/5550101",
        "+\u0661 555 555 0101",
        "15555550101:7@S.WhatsApp.net",
    ],
)
def test_admins_are_read_as_every_other_typed_number_is(typed):
    assert values.admins(typed) == (from_typed(typed),) == ("15555550101@c.us",)


@pytest.mark.parametrize("typed", ["(555) 555-0101", "1+5555550101", "120363000000000001@g.us", "ana"])
def test_an_admin_who_could_never_be_recognised_is_refused(typed):
    with pytest.raises(ValueError, match="country code"):
        values.admins(f"+1 555 555 0199, {typed}")
