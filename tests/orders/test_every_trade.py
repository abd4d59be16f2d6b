import csv
import io

import pytest
from attrs import evolve

from nursery_tasks.chat.parsing.intent import Draft, revise
from nursery_tasks.emails.cache import SiteReading
from nursery_tasks.emails.findings import Findings
from nursery_tasks.files.formats import Format
from nursery_tasks.orders.lead_file import make_file
from nursery_tasks.orders.refusals import OrderRefused, Refusal, trade_refusal
from nursery_tasks.places.place import Place
from nursery_tasks.places.sources.overture.search import Overture
from nursery_tasks.places.sources.source import Search
from tests.fakes.harness import settings_of
from tests.fakes.orders import begin, finish
from tests.fakes.overture import feature, import_places


def request_of(text):
    return revise(Draft(), text, last=None, homes=("US",)).request


@pytest.mark.parametrize(
    "text",
    "all businesses in|every business in|all kinds of local companies in|dentists and all businesses in"
    "|todos los negocios en|todo tipo de comercios en|todas as empresas em|todos os estabelecimentos em"
    "|toutes les entreprises à|tous les commerces à|كل الشركات في|جميع الأنشطة التجارية في".split("|"),
)
def test_only_a_source_with_the_trait_is_asked_for_all_businesses(text):
    request = request_of(f"{text} 80302")
    assert trade_refusal(request, False).code is Refusal.EVERY_TRADE
    assert request.areas and trade_refusal(request, True) is None


@pytest.mark.parametrize(
    "trade",
    ["all dentists", "business consultants", "moving companies", "law firms", "e-commerce", "شركات تأمين"],
)
def test_a_trade_with_such_a_word_is_still_a_trade(trade):
    request = request_of(f"{trade} in 80302")
    assert request.trades and trade_refusal(request, False) is None


async def test_all_businesses_reach_the_file_once_with_their_social_links(database):
    await import_places(
        database,
        feature("Pearl", socials=["https://www.facebook.com/1", "no link"], alternates=["cafe"]),
        feature("Zoe", "food_and_drink/casual_eatery/cafe"),
        feature("Vague", None),
        feature("Doubtful", None, confidence=0.1),
        feature("Gone", None, operating_status="permanently_closed"),
        feature("Green", "sports_and_recreation/park", alternates=["cafe"]),
        feature("Next door", address={"postcode": "80304"}),
    )
    request = evolve(request_of("all businesses in 80302"), format=Format.CSV)
    source = Overture(settings_of(), database)
    with pytest.raises(OrderRefused, match="every_trade"):
        await begin(database, request, source)
    search = await begin(database, request, source, PLACES_SOURCE="overture")
    await finish(database, search)
    rows = csv.DictReader(
        io.StringIO((await make_file(database, search.order, [])).content.decode("utf-8-sig"))
    )
    found = sorted((row["Name"], row["Social"]) for row in rows)
    assert found == [("Pearl", "https://www.facebook.com/1"), ("Vague", ""), ("Zoe", "")]
    assert len((await source.search(Search("all businesses in 80302", country="us"))).places) == 3


def test_reading_the_site_adds_to_the_listed_social_links():
    place = Place("Pearl", socials=("https://www.facebook.com/pearl/", "https://x.com/pearl"))
    reading = SiteReading(Findings(socials=("https://facebook.com/Pearl", "https://instagram.com/pearl")))
    assert sorted(reading.added_to(place).socials) == sorted([*place.socials, "https://instagram.com/pearl"])
