"""Secrets and signatures, as Standard Webhooks 1.0.0 has them."""

import hmac
import secrets
from base64 import b64decode, b64encode
from collections.abc import Sequence

_PREFIX = "whsec_"


def new_secret() -> str:
    return _PREFIX + b64encode(secrets.token_bytes(32)).decode()


def signed_headers(keys: Sequence[str], message_id: str, unix_time: int, body: bytes) -> dict[str, str]:
    signed = f"{message_id}.{unix_time}.".encode() + body
    digests = (hmac.digest(b64decode(key.removeprefix(_PREFIX)), signed, "sha256") for key in keys)
    return {
        "webhook-id": message_id,
        "webhook-timestamp": str(unix_time),
        "webhook-signature": " ".join(f"v1,{b64encode(digest).decode()}" for digest in digests),
    }
