"""Socket.IO 5 packets inside Engine.IO 4 frames, as far as a client that only listens needs them. No I/O."""

import re
from enum import Enum, auto
from typing import Any

from attrs import frozen

from nursery_tasks.runtime.payloads import parse_json
from nursery_tasks.whatsapp.gateways.websocket import MAX_FRAME

ROOT = "/"
PONG = "3"


class Kind(Enum):
    OPENED = auto()
    CLOSED = auto()
    PING = auto()
    JOINED = auto()
    LEFT = auto()  # the server put us out of a namespace
    REFUSED = auto()
    EVENT = auto()
    MALFORMED = auto()
    OVERSIZED = auto()


@frozen
class Packet:
    kind: Kind
    namespace: str = ROOT
    name: str = ""
    payload: Any = None


_BARE = {"1": Kind.CLOSED, "2": Kind.PING}
_NAMESPACE_NEWS = {"0": Kind.JOINED, "1": Kind.LEFT, "4": Kind.REFUSED}
# The type (5 with a count of attachments), a namespace unless it is the root, and an ack id.
_HEADER = re.compile(r"4(?:(?P<type>[0124])|5(?P<attachments>[0-9]{1,6})-)(?:(?P<namespace>/[^,]*),)?[0-9]*")


def join(namespace: str) -> str:
    return "40" if namespace == ROOT else f"40{namespace},"


class Parser:
    """Reads one connection's frames in order.

    Even a plain text message comes as a binary event when it holds a byte field, such as a key. We need
    none of those bytes, so the event is given at once, with its placeholders, and its attachments dropped.
    """

    def __init__(self) -> None:
        self._attachments_due = 0

    def read(self, frame: str | bytes) -> Packet | None:
        """None for an attachment."""
        if isinstance(frame, bytes):
            if not self._attachments_due:
                return Packet(Kind.MALFORMED)
            self._attachments_due -= 1
            return None
        if frame in _BARE:
            return Packet(_BARE[frame])
        if frame.startswith("0{"):
            return Packet(Kind.OPENED)
        header = _HEADER.match(frame)
        self._attachments_due = int(header["attachments"] or 0) if header else 0
        if len(frame) > MAX_FRAME:
            return Packet(Kind.OVERSIZED)
        if not header:
            return Packet(Kind.MALFORMED)
        namespace = header["namespace"] or ROOT
        if header["type"] in _NAMESPACE_NEWS:
            return Packet(_NAMESPACE_NEWS[header["type"]], namespace)
        match parse_json(frame[header.end() :]):
            case [str(name), *arguments]:
                return Packet(Kind.EVENT, namespace, name, arguments[0] if arguments else None)
        return Packet(Kind.MALFORMED)
