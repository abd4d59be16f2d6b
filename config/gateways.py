"""What each value of WHATSAPP_GATEWAY needs of the other settings."""

from collections.abc import Mapping

from attrs import field, frozen


@frozen
class GatewayKind:
    """*required* and *optional* say what each setting must be. ``leadline init`` asks for both."""

    required: Mapping[str, str] = field(factory=dict)
    optional: Mapping[str, str] = field(factory=dict)
    default_url: str = ""
    pairs: bool = True  # it links to a phone
    webhook: bool = False  # its events come to HTTP_LISTEN
    numbered: bool = False  # its instances are ids in digits


_KEY = {"WHATSAPP_API_KEY": "the gateway's API key"}
WEBHOOK_NEEDS = {
    "HTTP_LISTEN": "the host:port to which your proxy passes the webhook, such as 127.0.0.1:9464"
}
GATEWAYS = {
    "none": GatewayKind(pairs=False),
    "waha": GatewayKind({"WHATSAPP_URL": "WAHA's address, such as http://localhost:3000"}, _KEY),
    "cloud": GatewayKind(
        {
            "WHATSAPP_API_KEY": "an access token from Meta",
            "WHATSAPP_INSTANCES": "the phone-number ids that Meta shows under WhatsApp > API Setup",
            "WHATSAPP_APP_SECRET": "the secret of your Meta app, which signs each webhook",
            "WHATSAPP_VERIFY_TOKEN": "a long random text, which you also give Meta for the webhook",
        },
        default_url="https://graph.facebook.com/v25.0",
        pairs=False,
        webhook=True,
        numbered=True,
    ),
    "evolution": GatewayKind({"WHATSAPP_URL": "Evolution's address, such as http://localhost:8080"}, _KEY),
    "builtin": GatewayKind(),
}
NO_GATEWAY = GATEWAYS["none"]


def kind_in(given: Mapping[str, str]) -> GatewayKind:
    return GATEWAYS.get(given.get("WHATSAPP_GATEWAY", "").lower(), NO_GATEWAY)
