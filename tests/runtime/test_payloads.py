from enum import StrEnum

import pytest
from attrs import field, frozen
from hypothesis import given
from hypothesis import strategies as st

from nursery_tasks.runtime.payloads import key, parse_json, structure


class Colour(StrEnum):
    RED = "red"


@frozen
class Inner:
    id: str


@frozen
class Outer:
    sender: str = field(default="nobody", metadata=key("from"))
    count: int | None = None
    share: float = 0
    on: bool = False
    colour: Colour | None = None
    inner: Inner | None = None
    items: list[Inner] = field(factory=list)


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({"from": "a", "other": 1}, Outer("a")),
        ({"from": None, "count": 2}, Outer(count=2)),
        ({"from": 15555550101}, Outer("15555550101")),
        ({"from": ["a"], "count": "7", "share": "0.5"}, Outer(count=7, share=0.5)),
        ({"count": True, "share": "nan", "on": "false"}, Outer()),
        ({"count": 2**70, "share": 10**400}, Outer(count=2**70)),
        ({"colour": "red"}, Outer(colour=Colour.RED)),
        ({"colour": "blue"}, Outer()),
        ({"inner": {"id": None}, "on": True}, Outer(on=True)),
        ({"items": [{"id": "a"}, {}, 5, None, {"id": "b"}]}, Outer(items=[Inner("a"), Inner("b")])),
        ({"items": "ab"}, Outer()),
        ([], None),
        ("from", None),
    ],
)
def test_bad_data_costs_only_itself(given, expected):
    assert structure(given, Outer) == expected


NAMES = st.sampled_from(["from", "count", "share", "on", "colour", "inner", "items", "id"])
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(NAMES, inner),
)


@given(st.dictionaries(NAMES, JSON))
def test_any_object_is_read(value):
    assert isinstance(structure(value, Outer).sender, str)


def test_a_bad_byte_does_not_lose_the_document():
    assert parse_json(b'["\xff", "a"]') == ["\ufffd", "a"]
    assert parse_json(b"<html>") is None
