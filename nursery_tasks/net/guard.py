"""Where a stranger's URL may lead. Pure. Its owner also chooses its redirects and its DNS."""

from collections.abc import Iterable
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from nursery_tasks.net.urls import USUAL_PORTS, Url

# Written out, because `is_global` differs between Python's patch releases and passes multicast.
_NOT_PUBLIC = [
    ip_network(block)
    for block in """0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24
    192.0.2.0/24 192.88.99.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 224.0.0.0/3
    2001::/23 2001:db8::/32 2002::/16 3fff::/20
    168.63.129.16/32""".split()  # The last is Azure's host agent, which only looks public.
]
_IPV6_UNICAST = ip_network("2000::/3")
_NAT64 = ip_network("64:ff9b::/96")


def is_public(address: str) -> bool:
    try:
        ip = ip_address(address)
    except ValueError:
        return False
    if isinstance(ip, IPv6Address):
        if ip in _NAT64:  # how a host with only IPv6 reaches the rest
            ip = IPv4Address(ip.packed[-4:])
        elif ip not in _IPV6_UNICAST:
            return False
    return not any(ip in block for block in _NOT_PUBLIC)


class Guard:
    def __init__(self, allowed_hosts: Iterable[str]) -> None:
        self._allowed = frozenset(allowed_hosts)

    def permits_port(self, url: Url) -> bool:
        return url.port in USUAL_PORTS.values() or self._is_allowed(url)

    def permits(self, url: Url, address: str) -> bool:
        """Whether *url* may be fetched from *address*, which its host resolved to."""
        return self._is_allowed(url) or (self.permits_port(url) and is_public(address))

    def _is_allowed(self, url: Url) -> bool:
        host = url.bracketed_host
        names = (host, f"*.{host.partition('.')[2]}")
        return any(name in self._allowed or f"{name}:{url.port}" in self._allowed for name in names)
