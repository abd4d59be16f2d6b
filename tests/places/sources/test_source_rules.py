import pytest

from config.load import SettingsError, load_settings
from config.sources import SOURCE_KINDS
from nursery_tasks.places.sources.listing import town_in
from nursery_tasks.places.sources.registry import SOURCES
from nursery_tasks.places.sources.web_source import addresses


@pytest.mark.parametrize(
    ("address", "town"),
    [
        ("1 Elm St, Boulder, CO 80302", "Boulder"),
        ("1 Elm St Suite B, St. Louis, MO 63101-1234, United States", "St. Louis"),
        ("Shirley, NY 11967", "Shirley"),
        ("1 King St W, Toronto, ON M5H 1A1, Canada", "Toronto"),
        ("1 Park Row, Newcastle upon Tyne NE1 4AP, United Kingdom", "Newcastle upon Tyne"),
        ("1 George St, Sydney NSW 2000", "Sydney"),
        ("Unter den Linden 1, 10117 Berlin, Germany", "Berlin"),
        ("Via Roma, 1, 00184 Roma RM, Italy", "Roma"),
        ("Damrak 1, 1012 LG Amsterdam", "Amsterdam"),
        ("Calle Mayor, 1, 28801 Alcalá de Henares, Madrid, Spain", "Alcalá de Henares"),
        ("1 Hill Rd, Mumbai, Maharashtra 400050, India", None),
        ("Elm Plaza, 1200 Pearl St, Boulder, CO 80302", "Boulder"),
        ("Elm Plaza, 1200 Pearl St, Boulder, CO", None),
        ("12000 Pearl St", None),
        (None, None),
    ],
)
def test_the_town_is_read_only_where_the_form_leaves_no_doubt(address, town):
    assert town_in(address) == town


@pytest.mark.parametrize(
    ("given", "search", "account"),
    [
        ("", "https://usual.example/v1/maps", "https://usual.example/me"),
        ("http://own.example:81/", "http://own.example:81/v1/maps", "http://own.example:81/me"),
        (
            "http://own.example/x/v1/maps?t=1",
            "http://own.example/x/v1/maps?t=1",
            "http://own.example/x/me?t=1",
        ),
        ("http://own.example/other", "http://own.example/other", "http://own.example/me"),
    ],
)
def test_an_address_replaces_the_endpoint_or_only_its_host(given, search, account):
    assert addresses(given, "https://usual.example/v1/maps", "/me") == (search, account)


def test_every_choice_is_a_source():
    assert SOURCE_KINDS.keys() == SOURCES.keys()


@pytest.mark.parametrize("name", ["dataforseo", "Serper", "serpapi"])
def test_a_key_is_all_that_is_needed(name):
    loaded = load_settings({"PLACES_SOURCE": name, "SCRAPER_API_KEY": "me:secret"}, None, searching=True)
    assert loaded.settings.places_source == name.lower()


@pytest.mark.parametrize(
    ("name", "key", "url", "problem"),
    [
        ("serper", "", "", "SCRAPER_API_KEY is missing. It must be your key for Serper"),
        ("dataforseo", "password-alone", "", "as login:password"),
        ("dataforseo", "me:", "", "as login:password"),
        ("serpapi", "key", "https://api.scraper.tech/searchmaps.php", "belongs to another provider"),
        ("serpapi", "key", "https://google.serper.dev/maps", "belongs to another provider"),
    ],
)
def test_a_key_that_cannot_work_or_would_go_astray_is_refused(name, key, url, problem):
    given = {"PLACES_SOURCE": name, "SCRAPER_API_KEY": key, "EXTERNAL_API_URL": url}
    with pytest.raises(SettingsError) as error:
        load_settings(given, None, searching=True)
    [said] = error.value.problems
    assert problem in said and "password-alone" not in said
