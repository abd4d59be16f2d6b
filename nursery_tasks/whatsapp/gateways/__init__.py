"""One module per way of reaching WhatsApp."""

from config.settings import Settings
from nursery_tasks.whatsapp.gateway import Gateway


def open_gateways(settings: Settings) -> dict[str, Gateway]:
    """One gateway per instance. None is connected yet."""
    return {instance: _open(settings, instance) for instance in settings.chat_instances}


def _open(settings: Settings, instance: str) -> Gateway:
    url, key, seconds = settings.gateway_url, settings.gateway_key, settings.gateway_timeout
    if settings.gateway == "builtin":
        from nursery_tasks.whatsapp.gateways.builtin.gateway import Builtin
        from nursery_tasks.whatsapp.gateways.builtin.process import Bridge

        return Builtin(Bridge(settings, instance), send_seconds=seconds)
    if settings.gateway == "cloud":
        from nursery_tasks.whatsapp.gateways.cloud.graph import Cloud

        return Cloud(url, key, instance, send_seconds=seconds)
    if settings.gateway == "evolution":
        from nursery_tasks.whatsapp.gateways.evolution.gateway import Evolution

        return Evolution(url, key, instance, send_seconds=seconds)
    from nursery_tasks.whatsapp.gateways.waha import Waha

    return Waha(url, key, instance, send_seconds=seconds)
