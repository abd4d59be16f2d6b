"""Which requests reach the console, and what a browser may do with its answers."""

import ipaddress
from collections.abc import Mapping
from urllib.parse import urlsplit

from config.settings import Settings


def is_our_host(host: str, settings: Settings) -> bool:
    """DNS rebinding needs a name that somebody else controls, so a bare address is always safe."""
    ours = {"localhost", urlsplit(settings.console_url).hostname or "localhost"}
    if settings.http_listen:
        ours.add(settings.http_listen[0].lower())
    try:
        name = urlsplit(f"//{host}").hostname or ""
        return name in ours or bool(ipaddress.ip_address(name))
    except ValueError:
        return False


def is_from_our_page(headers: Mapping[str, str]) -> bool:
    """Over plain HTTP, browsers send Sec-Fetch-Site only to loopback. SameSite would let other ports in."""
    if site := headers.get("sec-fetch-site"):
        return site in ("same-origin", "none")
    return headers.get("origin", "").partition("://")[2] == headers.get("host")


def security_headers(settings: Settings) -> dict[str, str]:
    tiles = urlsplit(settings.map_tiles)
    images = f" {tiles.scheme}://{tiles.netloc.replace('{s}', '*')}" if tiles.netloc else ""
    return {
        "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
        f"img-src 'self' data:{images}; font-src 'self'; connect-src 'self'; form-action 'self'; "
        "base-uri 'none'; frame-ancestors 'none'",
        "X-Content-Type-Options": "nosniff",
        # With no-referrer, a form would send "Origin: null".
        "Referrer-Policy": "same-origin",
        "Cross-Origin-Opener-Policy": "same-origin",
        "Cross-Origin-Resource-Policy": "same-origin",
    }
