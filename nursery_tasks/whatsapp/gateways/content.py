"""WhatsApp's own message object, as the gateways built on Baileys or whatsmeow pass it on."""

from typing import Any

from attrs import frozen

from nursery_tasks.whatsapp.gateways.loose_json import dig, number_at, text_at

_WRAPPERS = (
    "ephemeralMessage",
    "viewOnceMessage",
    "viewOnceMessageV2",
    "viewOnceMessageV2Extension",
    "documentWithCaptionMessage",
)
_MAX_WRAPPERS = 5
_MEDIA = (
    "imageMessage",
    "videoMessage",
    "ptvMessage",
    "audioMessage",
    "stickerMessage",
    "documentMessage",
    "contactMessage",
    "contactsArrayMessage",
)
_TEXTS = (("conversation",), ("extendedTextMessage", "text"), *((kind, "caption") for kind in _MEDIA))


@frozen
class Content:
    text: str
    pin: tuple[float, float] | None
    live_pin: bool
    media: bool


def read_content(message: Any) -> Content:
    message = _unwrapped(message)
    live = dig(message, "liveLocationMessage")
    location = live or dig(message, "locationMessage")
    return Content(
        text=next(filter(None, (text_at(message, *path) for path in _TEXTS)), ""),
        pin=read_pin(location, "degreesLatitude", "degreesLongitude"),
        live_pin=bool(live or dig(location, "isLive")),
        media=any(dig(message, kind) is not None for kind in _MEDIA),
    )


def read_pin(location: Any, latitude_key: str, longitude_key: str) -> tuple[float, float] | None:
    latitude, longitude = number_at(location, latitude_key), number_at(location, longitude_key)
    if latitude is None or longitude is None or abs(latitude) > 90 or abs(longitude) > 180:
        return None
    return latitude, longitude


def _unwrapped(message: Any) -> Any:
    for _ in range(_MAX_WRAPPERS):
        inner = next(filter(None, (dig(message, wrapper, "message") for wrapper in _WRAPPERS)), None)
        if inner is None:
            break
        message = inner
    return message
