"""One module per way of reaching WhatsApp."""

from pkgutil import resolve_name

from config.settings import Settings
from nursery_tasks.whatsapp.gateway import Gateway

# By WHATSAPP_GATEWAY. Named in text, so that only the one in use is loaded.
CLASSES = {
    "builtin": "builtin.gateway:Builtin",
    "cloud": "cloud.graph:Cloud",
    "evolution": "evolution.gateway:Evolution",
    "waha": "waha:Waha",
}


def gateway_class(settings: Settings) -> type[Gateway]:
    return resolve_name(f"{__name__}.{CLASSES[settings.gateway]}") if settings.chat_instances else Gateway


def open_gateways(settings: Settings) -> dict[str, Gateway]:
    """One gateway per instance. None is connected yet."""
    return {name: gateway_class(settings).from_settings(settings, name) for name in settings.chat_instances}
