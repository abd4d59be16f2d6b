import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nursery_tasks.places.domains import is_bare_shared_host, is_own_website
from nursery_tasks.places.websites import clean_website, is_social


@pytest.mark.parametrize(
    "website",
    [
        "http://www.Acme.test/?utm_source=gmb#top",
        "HTTPS://ACME.TEST",
        "acme.test",
        "www.acme.test:8080/a b",
        "//acme.test/",
        "http://127.0.0.1:8000/contact",
        "https://müller.example/café",
        "https://3m.example/",
        "https://acme.test/url?q=https://other.test/",
        "https://medium.example/@acme",
    ],
)
def test_a_web_address_keeps_its_own_text(website):
    assert clean_website(f" {website}\n") == website


@pytest.mark.parametrize(
    "wrapped",
    [
        "/url?q=https://acme.test/&opi=1",
        "https://www.google.co.uk/url?sa=t&q=&url=https%3A%2F%2Facme.test%2F",
        "https://l.facebook.com/l.php?u=https%3A%2F%2Facme.test%2F&h=AT0",
        "https://l.instagram.com/?u=https%3A%2F%2Facme.test%2F",
        "/url?q=https://l.facebook.com/l.php%3Fu%3Dhttps%253A%252F%252Facme.test%252F",
        "\u200ehttps://acme.test/",
    ],
)
def test_wrappers_come_off(wrapped):
    assert clean_website(wrapped) == "https://acme.test/"


@pytest.mark.parametrize(
    "raw",
    [
        *["", " ", "N/A", "n.a.", "none", "-", "4.5", "http://", "Acme Inc.", "see acme.test", "/contact"],
        *["javascript:alert(1)", "javascript://acme.test/", "mailto:a@acme.test", "a@acme.test", "tel:123"],
        *["ftp://acme.test", "=acme.test", "/url?q=javascript:alert(1)", "/url?opi=1", "https://a..test"],
        *["https://acme.test/\x00", "https://acme.test/\ud800", "/url?q=https://acme.test/%00"],
        pytest.param("https://acme.test/" + "é" * 1000, id="over 2000 bytes"),
        pytest.param("a." * 100_000, id="huge"),
    ],
    ids=ascii,
)
def test_what_is_no_web_address_is_none(raw):
    assert clean_website(raw) is None


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.sampled_from(["", "https://acme.test/", "/url?q=http://acme.test/"]), st.text())
def test_cleaning_twice_changes_nothing(start, rest):
    if website := clean_website(start + rest):
        assert clean_website(website) == website


@pytest.mark.parametrize(
    ("website", "social"),
    [
        ("https://m.Facebook.com/acme", True),
        ("instagram.com/acme", True),
        ("https://wa.me/12025550143", True),
        ("https://www.yelp.co.uk/biz/acme", True),
        ("https://linktr.ee/acme", True),
        ("https://l.facebook.com/l.php?u=https%3A%2F%2Facme.test", False),
        ("https://acme.test/facebook.com", False),
        ("https://facebook.com.acme.test/", False),
        ("https://acmex.com/", False),
        ("https://acme.wixsite.com/home", False),
        ("", False),
    ],
)
def test_a_profile_is_not_a_site_of_one_s_own(website, social):
    assert is_social(website) is social


@pytest.mark.parametrize(
    ("website", "own", "bare"),
    [
        ("https://acme.test/", True, False),
        ("https://acme.weebly.com/", True, False),
        ("https://sites.google.com/view/acme", True, False),
        ("https://bit.ly/0aCase0", True, False),
        ("https://www.bbb.org/us/co/acme", False, False),
        ("https://www.checkatrade.com/trades/acme", False, False),
        ("https://www.gelbeseiten.de/gsbiz/1", False, False),
        ("https://acme.booksy.com/", False, False),
        ("https://goo.gl/maps/aB", False, False),
        ("https://maps.google.com/?cid=1", False, False),
        ("https://www.Facebook.com/?utm_source=maps", False, True),
        ("weebly.com", False, True),
        ("https://de-de.facebook.com/", False, True),
        ("https://web.facebook.com/profile.php", False, True),
        ("https://web.facebook.com/profile.php?id=1", False, False),
        ("https://web.weebly.com/", True, False),
        ("https://acme.test/home", True, False),
        ("https://www.local.ch/de/d/acme", False, False),
    ],
)
def test_a_directory_page_or_a_bare_shared_host_is_no_website(website, own, bare):
    assert (is_own_website(website), is_bare_shared_host(website)) == (own, bare)
