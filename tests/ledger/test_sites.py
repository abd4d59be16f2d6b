import pytest

from nursery_tasks.ledger.forgetting import search_terms
from nursery_tasks.ledger.sites import own_site, spellings
from nursery_tasks.places.domains import is_shared_mail


@pytest.mark.parametrize(
    "key",
    """facebook.com facebook.com/pages facebook.com/profile.php linkedin.com/company sites.google.com/view
    google.com/maps m.yelp.com/biz wixsite.com business.site co.uk gmail.com order.toasttab.com""".split(),
)
def test_a_shared_host_is_nobody_s_own(key):
    assert own_site(key) is None


@pytest.mark.parametrize(
    "key",
    """acme.test acme.co.uk acme.wixsite.com acme.business.site facebook.com/acme facebook.com/about
    sites.google.com/view/acme maps.google.com?cid=12 chain.test/shops/12
    chain.test/ny acme.free.fr""".split(),
)
def test_a_site_or_a_page_stands_for_itself(key):
    assert own_site(key) == key


@pytest.mark.parametrize("page", ["/contact-us", "/en", "/de/kontakt.html", "/home"])
def test_a_front_page_stands_for_its_site(page):
    assert own_site(f"acme.test{page}") == "acme.test"


def test_mail_domains():
    assert all(map(is_shared_mail, ["gmail.com", "Yahoo.co.uk", "nyc.rr.com", "t-online.de", "sympatico.ca"]))
    assert not any(map(is_shared_mail, ["acme.com", "acme.co.uk", "notgmail.test"]))


def test_both_spellings_of_a_host():
    both = ["m%c3%bcller.test/a", "xn--mller-kva.test/a"]
    assert spellings(both[0]) == both == spellings(both[1])[::-1]
    assert spellings("xn--.test") == ["xn--.test"]


@pytest.mark.parametrize(("site", "piece"), [("ab.com", "ab"), ("vets.example", "vets"), ("x.com/jo", "jo")])
def test_forgetting_does_not_search_by_the_ending_that_most_sites_have(site, piece):
    assert {found for _, found in search_terms(site)} == {piece}
