"""One module per way of reaching WhatsApp."""

from config.settings import Settings
from nursery_tasks.whatsapp.gateway import Gateway


def open_gateways(settings: Settings) -> dict[str, Gateway]:
    """One gateway per instance. None is connected yet."""
    if settings.gateway == "none":
        return {}
    from nursery_tasks.whatsapp.gateways.waha import Waha

    return {
        instance: Waha(
            settings.gateway_url, settings.gateway_key, instance, send_seconds=settings.gateway_timeout
        )
        for instance in settings.instances
    }
