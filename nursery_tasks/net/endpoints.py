"""What a request takes from an address in the settings: its proxy, port, target and login."""

import base64
from collections.abc import Mapping
from functools import lru_cache
from itertools import starmap
from urllib.parse import SplitResult, quote, unquote, urlencode, urlsplit
from urllib.request import getproxies, proxy_bypass

_PLAIN_IN_A_TARGET = "%/?:@!$&'()*+,;=~"


def proxy_for(url: SplitResult) -> SplitResult | None:
    if url.hostname in ("localhost", "127.0.0.1", "::1") or proxy_bypass(url.hostname or ""):
        return None
    proxy = getproxies().get(url.scheme)
    return urlsplit(proxy if "://" in proxy else f"http://{proxy}") if proxy else None


def port_of(url: SplitResult) -> int:
    return url.port or (443 if url.scheme == "https" else 80)


def target_of(url: SplitResult, path: str, params: Mapping[str, str | int | float] | None) -> str:
    query = "&".join(
        filter(None, [quote(url.query, _PLAIN_IN_A_TARGET), *starmap(_pair, (params or {}).items())])
    )
    return (quote(url.path + path, _PLAIN_IN_A_TARGET) or "/") + (query and f"?{query}")


@lru_cache(maxsize=256, typed=True)
def _pair(name: str, value: str | int | float) -> str:
    """Most are the same from call to call."""
    return urlencode({name: value})


def login(url: SplitResult, header: str = "authorization") -> dict[str, str]:
    encoded = base64.b64encode(unquote(f"{url.username}:{url.password or ''}").encode()).decode()
    return {header: f"Basic {encoded}"} if url.username or url.password else {}
