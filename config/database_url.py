"""Reads DATABASE_URL as hosting services print it: for libpq, Prisma or node-postgres.

asyncpg sends every parameter that it does not know to the server, which refuses those meant for a client.
"""

import os
import re
import ssl
from urllib.parse import parse_qsl, urlencode, urlsplit

import certifi
from attrs import frozen

_CONNECT_SECONDS = 10
_LONGEST_CONNECT_SECONDS = 30
_FOR_OTHER_CLIENTS = re.compile(
    # libpq
    "channel_binding|keepalives(_idle|_interval|_count)?|tcp_user_timeout|gssencmode|gssdelegation|sslsni"
    "|sslcompression|sslcertmode|fallback_application_name|load_balance_hosts|(min|max)_protocol_version"
    # Prisma and node-postgres
    "|schema|connection_limit|pool|pool_timeout|socket_timeout|pgbouncer|statement_cache_size"
    "|max_(idle_)?connection_lifetime|uselibpqcompat"
    # Supabase
    "|supa|workaround"
)


@frozen(repr=False)
class DatabaseUrl:
    for_asyncpg: str
    connect_seconds: int
    warnings: tuple[str, ...]


def database_address(text: str) -> str:
    """The setting's reader."""
    try:
        parts = urlsplit(text)
        # Reading the port is what checks it. A list of hosts has no single port.
        usable = parts.scheme in ("postgres", "postgresql") and ("," in parts.netloc or parts.port != 0)
    except ValueError:
        usable = False
    if text.startswith("prisma"):
        raise ValueError("the direct address, postgres://..., because prisma:// leads to an HTTP service")
    if not usable or parts.netloc.count("@") > 1 or parts.fragment:
        raise ValueError(
            "postgresql://USER:PASSWORD@HOST:PORT/DATABASE, with any @ # / ? [ ] in the password "
            "percent-encoded"
        )
    read_url(text)
    return text


def read_url(url: str) -> DatabaseUrl:
    """Raises ``ValueError`` with what it would have accepted."""
    address, _, query = url.partition("?")
    given = dict(parse_qsl(query))
    timeout = given.pop("connect_timeout", "0")
    if not re.fullmatch("-?[0-9]{1,9}", timeout):
        raise ValueError("an address whose connect_timeout is a whole number of seconds")
    seconds = min(int(timeout), _LONGEST_CONNECT_SECONDS) if int(timeout) > 0 else _CONNECT_SECONDS
    kept = {name: value for name, value in _with_tls(given).items() if not _FOR_OTHER_CLIENTS.fullmatch(name)}
    return DatabaseUrl(f"{address}?{urlencode(kept)}" if kept else address, seconds, _warnings(given, kept))


def _with_tls(given: dict[str, str]) -> dict[str, str]:
    options = dict(given)
    if "sslidentity" in options:
        raise ValueError("an address that names a client certificate by sslcert and sslkey, not sslidentity")
    if options.pop("ssl", "") in ("true", "1"):
        options.setdefault("sslmode", "require")
    if options.get("sslmode") == "no-verify":
        options["sslmode"] = "require"
    if accept := options.pop("sslaccept", None):
        authority = options.pop("sslcert", None)  # Prisma's is the server's; libpq's is the client's.
        if accept != "accept_invalid_certs" and options.get("sslmode") != "disable":
            options["sslmode"] = "verify-full"
            options.setdefault("sslrootcert", authority or "system")

    own_root = os.path.expanduser("~/.postgresql/root.crt")  # noqa: PTH111 - Path raises if there is no home
    has_own_root = "PGSSLROOTCERT" in os.environ or os.access(own_root, os.F_OK)
    if options.get("sslmode") == "verify-full" and not has_own_root:
        options.setdefault("sslrootcert", "system")
    if options.get("sslrootcert") == "system":
        # Anyone can get a certificate from a public authority, so only its name proves anything.
        if options.setdefault("sslmode", "verify-full") != "verify-full":
            raise ValueError("an address with sslmode=verify-full, if it has sslrootcert=system")
        options["sslrootcert"] = ssl.get_default_verify_paths().cafile or certifi.where()
    if options.get("sslmode", "").startswith(("require", "verify")):
        for name in ("sslrootcert", "sslcert", "sslkey", "sslcrl"):
            # asyncpg's OSError would pass for an outage, and be waited out for ever.
            if name in options and not os.access(options[name], os.R_OK):
                raise ValueError(f"an address whose {name} names a file that this user can read")
    return options


def _warnings(given: dict[str, str], kept: dict[str, str]) -> tuple[str, ...]:
    warnings = []
    if given.get("channel_binding") == "require" and kept.get("sslmode") != "verify-full":
        warnings.append("channel_binding is not enforced. To prove the server, use sslmode=verify-full.")
    if given.get("gssencmode") == "require":
        warnings.append("gssencmode is not enforced. To encrypt, use sslmode.")
    if given.get("schema", "public") != "public":
        warnings.append("schema is ignored: the tables are in public and leadline.")
    if "connection_limit" in given:
        warnings.append("connection_limit is ignored. Set DATABASE_POOL_SIZE.")
    return tuple(f"In DATABASE_URL, {warning}" for warning in warnings)
