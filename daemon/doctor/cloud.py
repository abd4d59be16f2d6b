"""The check of a Cloud API number. Whether Meta can reach the webhook cannot be seen from here."""

from daemon.doctor.finding import Finding
from nursery_tasks.whatsapp.gateway import GatewayError, KeyRejected, LinkState
from nursery_tasks.whatsapp.gateways.cloud.graph import Cloud


async def check_cloud(gateway: Cloud) -> Finding:
    try:
        link = await gateway.link()
    except KeyRejected:
        fix = "Set WHATSAPP_API_KEY to a system user's token. The one under API Setup soon expires."
        return Finding("fail", "Meta rejected the token.", fix)
    except GatewayError as error:
        fix = "Check that this machine can reach WHATSAPP_URL, and the token's two WhatsApp permissions."
        return Finding("fail", str(error), fix)
    if link.state is not LinkState.WORKING:
        fix = "Check the number in WhatsApp Manager. WHATSAPP_INSTANCES takes its id, not the number itself."
        return Finding("fail", f"{link.detail}.", fix)
    return Finding("ok", "Meta knows the token and the number. To test the webhook, write to the number.")
