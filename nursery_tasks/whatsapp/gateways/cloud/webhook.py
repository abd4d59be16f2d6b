"""How Meta proves that a webhook's call is its own."""

import hmac
import re
from collections.abc import Mapping

from config.settings import Settings
from nursery_tasks.whatsapp.gateway import CallRefused, Item
from nursery_tasks.whatsapp.gateways.cloud import store
from nursery_tasks.whatsapp.gateways.cloud.wire import read_webhook

_SIGNATURE = re.compile(r"sha256=([0-9a-fA-F]{64})")


class MetaWebhook:
    keep = staticmethod(store.keep)

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def challenge(self, query: Mapping[str, str]) -> str:
        given, expected = query.get("hub.verify_token", "").encode(), self._settings.verify_token.encode()
        if query.get("hub.mode") != "subscribe" or not hmac.compare_digest(given, expected):
            raise CallRefused("it does not give WHATSAPP_VERIFY_TOKEN")
        return query.get("hub.challenge", "")

    def signature(self, headers: Mapping[str, str]) -> bytes:
        if not (signature := _SIGNATURE.fullmatch(headers.get("x-hub-signature-256", ""))):
            raise CallRefused("it has no signature")
        return bytes.fromhex(signature[1])

    def read(self, signature: bytes, body: bytes) -> list[tuple[str, Item]]:
        if not hmac.compare_digest(
            hmac.digest(self._settings.app_secret.encode(), body, "sha256"), signature
        ):
            raise CallRefused("its signature was not made with WHATSAPP_APP_SECRET")
        return read_webhook(body)
