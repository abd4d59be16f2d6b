"""One module per way of reaching WhatsApp."""

from config.settings import Settings
from nursery_tasks.whatsapp.gateway import Gateway


def open_gateways(settings: Settings) -> dict[str, Gateway]:
    """One gateway per instance. None is connected yet."""
    if settings.gateway == "none":
        return {}
    if settings.gateway == "builtin":
        from nursery_tasks.whatsapp.gateways.builtin.gateway import Builtin
        from nursery_tasks.whatsapp.gateways.builtin.process import Bridge

        return {
            name: Builtin(Bridge(settings, name), send_seconds=settings.gateway_timeout)
            for name in settings.instances
        }
    if settings.gateway == "cloud":
        from nursery_tasks.whatsapp.gateways.cloud.graph import Cloud

        return {
            number: Cloud(
                settings.gateway_url, settings.gateway_key, number, send_seconds=settings.gateway_timeout
            )
            for number in settings.instances
        }
    if settings.gateway == "evolution":
        from nursery_tasks.whatsapp.gateways.evolution.gateway import Evolution

        url, key, seconds = settings.gateway_url, settings.gateway_key, settings.gateway_timeout
        return {name: Evolution(url, key, name, send_seconds=seconds) for name in settings.instances}
    from nursery_tasks.whatsapp.gateways.waha import Waha

    return {
        instance: Waha(
            settings.gateway_url, settings.gateway_key, instance, send_seconds=settings.gateway_timeout
        )
        for instance in settings.instances
    }
