"""Web addresses in the one form that is checked, dialled and sent. Pure."""

import re
from urllib.parse import quote, unquote, urljoin, urlsplit

import idna
from attrs import frozen

USUAL_PORTS = {"http": 80, "https": 443}
_MAX_LENGTH = 2000
_HOST = re.compile(r"[a-z0-9_-]{1,63}(?:\.[a-z0-9_-]{1,63})*|[0-9a-f.]*:[0-9a-f:.]+")
_UNESCAPED = "/?:@!$&'()*+,;=%[]"


@frozen
class Url:
    scheme: str
    host: str  # ASCII and lower case; an IPv6 address has no brackets
    port: int
    target: str  # the path and query, percent-encoded

    @property
    def bracketed_host(self) -> str:
        return f"[{self.host}]" if ":" in self.host else self.host

    @property
    def authority(self) -> str:
        usual = self.port == USUAL_PORTS[self.scheme]
        return self.bracketed_host if usual else f"{self.bracketed_host}:{self.port}"

    @property
    def origin(self) -> str:
        return f"{self.scheme}://{self.authority}"

    @property
    def site(self) -> str:
        """The same with and without www., by http and by https."""
        return self.authority.removeprefix("www.")

    @property
    def path(self) -> str:
        return self.target.partition("?")[0]

    def __str__(self) -> str:
        return self.origin + self.target


def parse_url(text: str, base: Url | None = None) -> Url | None:
    """None unless it is http or https. A user name, password and fragment are dropped."""
    if len(text) > _MAX_LENGTH:
        return None
    try:
        text = text.strip().replace("\\", "/")
        parts = urlsplit(urljoin(str(base), text) if base else text)
        host = unquote(parts.hostname or "").lower().removesuffix(".")
        if not host.isascii():
            host = idna.encode(host[:254], uts46=True).decode()
        port = parts.port
        target = quote((parts.path or "/") + (f"?{parts.query}" if parts.query else ""), _UNESCAPED)
    except ValueError:
        return None
    if parts.scheme not in USUAL_PORTS or len(host) > 253 or not _HOST.fullmatch(host):
        return None
    url = Url(parts.scheme, host, USUAL_PORTS[parts.scheme] if port is None else port, target)
    return url if len(target) <= _MAX_LENGTH else None
