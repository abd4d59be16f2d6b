"""The guard as a pure function. Nothing here opens a socket."""

import pytest

from config import values
from nursery_tasks.net.guard import Guard, is_public
from nursery_tasks.net.urls import parse_url

PUBLIC = "93.184.216.34"


@pytest.mark.parametrize(
    "address",
    """0.0.0.0 10.1.2.3 100.64.0.1 127.0.0.1 127.255.0.9 169.254.169.254 172.31.0.1 192.0.0.192 192.168.1.1
    198.18.0.1 203.0.113.5 224.0.0.1 255.255.255.255 168.63.129.16 :: ::1 ::ffff:127.0.0.1
    ::127.0.0.1 fe80::1%lo fd00:ec2::254 fec0::1 ff02::1 64:ff9b::10.0.0.1 64:ff9b:1::1
    2002:7f00:1:: 2001::1 2001:db8::1 nonsense""".split(),
)
def test_addresses_that_are_not_public(address):
    assert not is_public(address)


@pytest.mark.parametrize(
    "address", [PUBLIC, "172.32.0.1", "100.128.0.1", "2606:2800::1", f"64:ff9b::{PUBLIC}"]
)
def test_public_addresses(address):
    assert is_public(address)


@pytest.mark.parametrize(
    ("url", "address", "permitted"),
    [
        ("https://acme.test/", PUBLIC, True),
        ("http://acme.test:22/", PUBLIC, False),
        ("http://acme.test:0/", PUBLIC, False),
        ("http://acme.test/", "10.0.0.1", False),
        ("http://INTRANET.test.:9000/", "10.0.0.1", True),
        ("http://www.intranet.test/", "10.0.0.1", False),
        ("http://intranet.test@acme.test/", "10.0.0.1", False),
        ("http://acme.test\\@intranet.test/", "10.0.0.1", False),
        ("http://127.0.0.1:8080/", "127.0.0.1", True),
        ("http://127.0.0.1:8081/", "127.0.0.1", False),
        ("http://acme.test:8080/", "127.0.0.1", False),
        ("http://[::1]:5/", "::1", True),
    ],
)
def test_only_the_hosts_named_are_excepted(url, address, permitted):
    guard = Guard(values.hosts("Intranet.test, 127.0.0.1:8080, [::1]"))
    assert guard.permits(parse_url(url), address) is permitted


@pytest.mark.parametrize(
    "text",
    [
        "file:///etc/passwd",
        "ftp://a.test/",
        "http://",
        "http://a b/",
        "http://[x/",
        "http://a:99999/",
        "http://a%0d%0a/",
    ],
)
def test_what_is_no_web_address(text):
    assert parse_url(text) is None


def test_a_url_is_sent_as_ascii_on_one_line():
    assert (
        str(parse_url("http://u:p@Müller.test:80/a b/é\r\n?q=1#x"))
        == "http://xn--mller-kva.test/a%20b/%C3%A9?q=1"
    )


@pytest.mark.parametrize("text", ["http://a.test", "*", "a.test:0", "a.test:70000", "10.0.0.0/8"])
def test_a_wrong_allowed_host_is_explained(text):
    with pytest.raises(ValueError, match="comma-separated hosts"):
        values.hosts(text)
