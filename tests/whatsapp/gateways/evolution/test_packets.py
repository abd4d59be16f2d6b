import pytest
from hypothesis import given
from hypothesis import strategies as st

from nursery_tasks.whatsapp.gateways.evolution.packets import Kind, Packet, Parser
from nursery_tasks.whatsapp.gateways.websocket import MAX_FRAME
from tests.fakes.evolution import event_frames

values = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**53), 2**53) | st.text(max_size=8) | st.binary(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=4), inner, max_size=3),
    max_leaves=8,
)
namespaces = st.sampled_from(["/", "/main", "/42", "/1-2.b_"])
events = st.tuples(namespaces, st.text(max_size=8), values)
noise = st.binary(max_size=8) | st.text('012345-/,[]{}"a', max_size=12) | st.text(max_size=8)


def with_placeholders(value, taken):
    if isinstance(value, bytes):
        taken.append(value)
        return {"_placeholder": True, "num": len(taken) - 1}
    if isinstance(value, dict):
        return {key: with_placeholders(inner, taken) for key, inner in value.items()}
    return [with_placeholders(inner, taken) for inner in value] if isinstance(value, list) else value


def packet_of(namespace, name, payload):
    return Packet(Kind.EVENT, namespace, name, with_placeholders(payload, []))


def read_all(frames):
    return list(filter(None, map(Parser().read, frames)))


@pytest.mark.parametrize(
    ("frame", "expected"),
    [
        ('0{"sid":"A"}', Packet(Kind.OPENED)),
        ("1", Packet(Kind.CLOSED)),
        ("2", Packet(Kind.PING)),
        ('40{"sid":"B"}', Packet(Kind.JOINED)),
        ('40/main,{"sid":"B"}', Packet(Kind.JOINED, "/main")),
        ("41/main,", Packet(Kind.LEFT, "/main")),
        ('44/main,{"message":"Invalid namespace"}', Packet(Kind.REFUSED, "/main")),
        ('42["a"]', Packet(Kind.EVENT, "/", "a")),
        ('42/main,17["a",1,2]', Packet(Kind.EVENT, "/main", "a", 1)),
        *[(bad, Packet(Kind.MALFORMED)) for bad in ("42", "42[]", "42[1]", '42"ab"', '45["a"]', "49", b"2")],
    ],
)
def test_each_kind_of_frame(frame, expected):
    assert Parser().read(frame) == expected


@given(st.lists(events, max_size=5), st.lists(st.integers(0, 20), max_size=3))
def test_every_event_is_read_once_and_in_order_whatever_bytes_and_pings_it_meets(sent, ping_at):
    frames = [frame for event in sent for frame in event_frames(*event)]
    for index in ping_at:
        frames.insert(index, "2")
    packets = read_all(frames)
    assert packets.count(Packet(Kind.PING)) == len(ping_at)
    assert [packet for packet in packets if packet.kind is not Kind.PING] == [packet_of(*one) for one in sent]


@given(st.lists(noise, max_size=5), events, st.integers(0, 30), events)
def test_no_noise_or_cut_packet_costs_the_next_event(junk, cut, length, event):
    frames = [*junk, event_frames(*cut)[0][:length], *event_frames(*event)]
    assert read_all(frames)[-1] == packet_of(*event)


def test_an_oversized_event_takes_its_attachments_with_it():
    frames = [*event_frames("/", "a", ["x" * MAX_FRAME, b"1", b"2"]), b"stray"]
    assert read_all(frames) == [Packet(Kind.OVERSIZED), Packet(Kind.MALFORMED)]
