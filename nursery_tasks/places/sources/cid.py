"""The CID: the number by which Google Maps knows a business, whichever source lists it. Pure.

It is kept as text, since it overflows both a float and a bigint. ``leadline.cid`` reads stored ids likewise.
"""

import re
from base64 import urlsafe_b64decode

_FEATURE_ID = re.compile("0x[0-9a-f]{1,16}:0x([0-9a-f]{1,16})", re.IGNORECASE)
_DECIMAL = re.compile("-?[0-9]{1,20}")
_PLACE_ID = re.compile("ChIJ[A-Za-z0-9_-]{23}")
_SECOND_HALF = 0x11  # A place id is a protobuf of the feature id's two halves; this tag begins the second.


def cid_of(*ids: str | None) -> str | None:
    """From the first of these that holds it: a CID, a feature id (``0x…:0x…``) or a place id (``ChIJ…``)."""
    for text in ids:
        if text and (number := _number_in(text)):
            return str(number)
    return None


def map_link(cid: str | None) -> str | None:
    return cid and f"https://www.google.com/maps?cid={cid}"


def _number_in(text: str) -> int:
    if halves := _FEATURE_ID.fullmatch(text):
        return int(halves[1], 16)
    if _DECIMAL.fullmatch(text) and -(2**63) <= int(text) < 2**64:
        return int(text) % 2**64
    if _PLACE_ID.fullmatch(text) and (raw := urlsafe_b64decode(text + "="))[11] == _SECOND_HALF:
        return int.from_bytes(raw[12:], "little")
    return 0
