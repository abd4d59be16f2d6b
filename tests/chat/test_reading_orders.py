"""How messages build a draft. The examples are model-written; " | " separates messages."""

import json

import cattrs
import pytest
from attrs import evolve
from hypothesis import given, settings
from hypothesis import strategies as st

from nursery_tasks.chat.parsing.draft import MAX_AREAS, MAX_TRADES
from nursery_tasks.chat.parsing.intent import Draft, Note, read, revise, with_pin
from nursery_tasks.orders.request import Filters, Request
from nursery_tasks.places.area import Area

LAST = Request(("roofers",), (Area("Tulsa OK"),), 40, Filters(emails=True))


def after(messages, country="US", draft=None, last=None):
    draft = draft or Draft()
    for text in messages.split(" | "):
        draft = revise(draft, text, last=last, homes=(country,) if country else ())
    return draft


def summary(draft):
    return f"{'; '.join(draft.request.trades)} @ {'; '.join(area.label for area in draft.request.areas)}"


ORDERS = {
    "US": {
        "dentsts in austn tx": "dentists @ Austin TX",
        "plummers in chicgo": "plumbers @ Chicago IL",
        "bikers clubs in austin": "bikers clubs @ Austin TX",
        "message centers in austin": "message centers @ Austin TX",
        "Hey there! I need a list of roofers in Tampa FL": "roofers @ Tampa FL",
        "I run a marketing agency and need dentists in Reno": "dentists @ Reno NV",
        "Trade: dentists\nCity: Austin": "dentists @ Austin TX",
        "austin dentists": "dentists @ Austin TX",
        "77002 plumbers": "plumbers @ 77002",
        "hvac companies dallas fort worth": "hvac companies @ Dallas TX; Fort Worth TX",
        "mobile mechanics": "mobile mechanics @ ",
        "new york pizza in denver": "new york pizza @ Denver CO",
        "walk in clinics in st louis": "walk in clinics @ St. Louis MO",
        "second hand shops in austin": "second hand shops @ Austin TX",
        "dentists in Lake in the Hills": "dentists @ Lake in the Hills IL",
        "dentists in portland, or": "dentists @ Portland OR",
        "dentists in the bay area": "dentists @ San Francisco Bay Area CA",
        "dentists in Gueliz, Marrakech | 2": "dentists @ Gueliz, Marrakech",
        "dentists and vets in 80302, 80301": "dentists; vets @ 80302; 80301",
        "florists in 10001 10002 10001": "florists @ 10001; 10002",
        "gyms in austin, tx, dallas and houston": "gyms @ Austin TX; Dallas TX; Houston TX",
        "bed and breakfast in bath, uk": "bed and breakfast @ Bath, England",
        "plumbers m5v 2t6": "plumbers @ M5V 2T6, Canada",
        "gyms | in springfield | no i meant illinois": "gyms @ Springfield IL",
        "gyms in springfield | ٢": "gyms @ Springfield MA",
        "gyms in springfield | OR": "gyms @ Springfield OR",
        "gyms in springfield | texas": "gyms @ Springfield, Texas",
        "gyms in springfield and columbia | 3 | 2": "gyms @ Springfield IL; Columbia MO",
        "gyms in portland | no i meant maine": "gyms @ Portland ME",
        "gyms in austin | *dallas": "gyms @ Dallas TX",
        "gyms in austin | not gyms, spas": "spas @ Austin TX",
        "gyms in austin | also vets | and dallas | remove austin": "gyms; vets @ Dallas TX",
        "gyms in austin | lol | who are they": "gyms @ Austin TX",
        "dentists | telluride": "dentists @ Telluride CO",
        "in boulder | falconry": "falconry @ Boulder CO",
    },
    "GB": {"plumbers in sw1 and e1": "plumbers @ SW1, United Kingdom; E1, United Kingdom"},
    "MA": {
        "dentiste casa": "dentiste @ Casablanca, Morocco",
        "مطاعم في الرباط": "مطاعم @ Rabat, Morocco",
        "مطاعم ومقاهي بالرباط": "مطاعم; مقاهي @ Rabat, Morocco",
        "صيدليات في الرباط وسلا": "صيدليات @ Rabat, Morocco; Salé, Morocco",
        "bghit les garages f fes": "garages @ Fes, Morocco",
        "avocats rabat hay riad | 1": "avocats @ Rabat, Morocco",
    },
    "FR": {
        "plombiers à aix en provence": "plombiers @ Aix-en-Provence, France",
        "j'ai besoin d'avocats à Saint-Étienne": "avocats @ Saint-Étienne, France",
    },
    "MX": {"me puedes dar talleres en la ciudad de mexico": "talleres @ Mexico City, Mexico"},
    "BR": {"preciso de dentistas no rio de janeiro": "dentistas @ Rio de Janeiro RJ, Brazil"},
}


@pytest.mark.parametrize(
    ("country", "messages", "expected"),
    [(country, *row) for country, rows in ORDERS.items() for row in rows.items()],
)
def test_trades_and_areas(country, messages, expected):
    assert summary(after(messages, country)) == expected


@pytest.mark.parametrize(
    "trade",
    [
        "=1+1",
        "@SUM(A1,B1)",
        '"joe\'s" a/c repair',
        "../../etc/passwd",
        "'; DROP TABLE x; --",
        ".NET developers",
        "24 hour gyms",
        "5 star hotels",
        "3d printing",
        "website designers",
    ],
)
def test_a_trade_stays_as_typed(trade):
    request = after(f"{trade} in 80302").request
    assert (request.trades, request.count, request.filters) == ((trade,), None, Filters())


@pytest.mark.parametrize(
    ("messages", "count", "filters"),
    [
        ("can u get me 50 plumbers near 77002 with emails pls", 50, Filters(emails=True)),
        ("10000 plumbers in 77002", 10_000, Filters()),
        ("top twenty plumbers in 77002", 20, Filters()),
        ("plumbers in 77002, max 30", 30, Filters()),
        ("plumbers in 77002 | make it 100", 100, Filters()),
        ("50 plumbers in 77002 | no limit", None, Filters()),
        ("plumbers in 77002 that don't have a website", None, Filters(website=False)),
        ("plumbers with website and email in 77002", None, Filters(website=True, emails=True)),
        ("plumbers in 77002 with 4.5+ stars and at least 20 reviews", None, Filters(None, False, 4.5, 20)),
        ("plumbers in 77002 no website | with or without website", None, Filters()),
        ("plomeros en 77002 | solo los que no tienen página web", None, Filters(website=False)),
        ("encanadores em 77002 com nota acima de 4,5", None, Filters(min_rating=4.5)),
        ("20 plombiers à 77002 sans site web", 20, Filters(website=False)),
        ("اريد ٥٠ سباك في ٧٧٠٠٢ بدون موقع", 50, Filters(website=False)),
        ("9 gyms in austin with emails | plumbers in 77002", None, Filters()),
    ],
)
def test_counts_and_filters(messages, count, filters):
    request = after(messages).request
    assert (request.count, request.filters) == (count, filters)
    assert [area.postcode for area in request.areas] == ["77002"]
    assert [len(trade.split()) for trade in request.trades] == [1]


def test_an_ambiguous_town_holds_the_order_back():
    asked = after("gyms in springfield")
    assert not asked.ready
    assert after("99", draft=asked) == evolve(asked, notes=(Note.NO_SUCH_CHOICE,))
    chosen = after("1", draft=asked)
    assert chosen.ready and chosen.request.areas == asked.choices[:1]


CAFES = Request(("cafes",), (Area("", None, None, 40.015, -105.27, 2.0, kind="pin"),))


def test_a_pin_joins_the_trade_in_either_order():
    assert after("cafes 2km", draft=with_pin(Draft(), 40.015, -105.27)).request == CAFES
    assert with_pin(after("cafes 2km"), 40.015, -105.27).request == CAFES


def test_a_pin_keeps_the_choice_of_excel_over_a_clients_layout():
    assert with_pin(after("cafes as excel"), 40.015, -105.27).plain
    assert after("cafes as excel | 40.015,-105.27").plain


@pytest.mark.parametrize(
    "link",
    [
        "https://www.google.com/maps/@40.015,-105.27,15z",
        "https://www.google.com/maps/place/X/@41.1,-104.1,17z/data=!3d40.015!4d-105.27",
        "https://maps.google.com/?q=40.015%2C-105.27",
        "geo:40.015,-105.27",
        "40.015, -105.27",
    ],
)
def test_a_link_with_coordinates_is_a_pin(link):
    assert after(f"{link} | cafes near me 2000m").request == CAFES
    assert after(f"cafes within 2 km of {link}").request == CAFES


def test_a_distance_from_a_zip_is_a_circle():
    (area,) = after("dentists within 5 miles of 80302").request.areas
    assert area.postcode is None and area.radius_km == pytest.approx(8.05, abs=0.02)


def test_remarks_refer_to_the_last_order():
    dallas = after("same for dallas", last=LAST)
    assert summary(dallas) == "roofers @ Dallas TX"
    assert evolve(dallas.request, areas=LAST.areas) == LAST
    narrowed = after("only ones without website", last=LAST)
    assert narrowed.request == evolve(LAST, filters=Filters(website=False, emails=True))
    assert after("gyms", last=LAST).request == Request(("gyms",))


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ("gyms, spas, vets, bars, pubs, cafes in 80302", Note.TOO_MANY_TRADES),
        ("gyms in " + ", ".join(map(str, range(10001, 10031))), Note.TOO_MANY_AREAS),
        ("gyms in 80302" + "!" * 1_000_000, Note.TEXT_CUT),
        ("999999999 gyms in 80302", Note.COUNT_CAPPED),
        ("gyms in 80302 within 500 km", Note.RADIUS_CAPPED),
        ("gyms within 5 km of Nowhereville", Note.RADIUS_UNUSED),
        ("gyms in 80302 under 1 star", Note.FILTER_UNUSED),
        ("https://maps.app.goo.gl/abc", Note.LINK_UNREADABLE),
        ("gyms near me", Note.NEEDS_PIN),
        ("same for dallas", Note.NO_LAST_ORDER),
    ],
    ids=lambda value: value[:30],
)
def test_what_was_left_out_is_noted_once(text, note):
    draft = after(text)
    assert draft.notes == (note,)
    assert after("with emails", draft=draft).notes == ()


PIECES = """in near and , ; de a no not same for with without website emails 50 ٢ 80302 99999 4.5 stars km top
    dentists gyms springfield austin tx la casa في و مطاعم
    e1 only remove also me geo:91,0 40.01,-105.27 ß İ ﷺ ²"""
messages = st.text(max_size=60) | st.lists(st.sampled_from(PIECES.split()), max_size=40).map(" ".join)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(messages, max_size=4), st.sampled_from(["US", "MA", "GB", None]))
def test_any_conversation_leaves_a_bounded_draft_that_can_be_stored(texts, country):
    draft = Draft()
    for text in texts:
        read(text, homes=(country,) if country else ())
        draft = revise(draft, text, last=LAST, homes=(country,) if country else ())
        assert len(draft.request.trades) <= MAX_TRADES
        assert len(draft.request.areas) + len(draft.questions) <= MAX_AREAS
        assert all(0 < len(trade) <= 80 and "\0" not in trade for trade in draft.request.trades)
        assert all(area.label or area.radius_km for area in draft.request.areas)
    assert cattrs.structure(json.loads(json.dumps(cattrs.unstructure(draft))), Draft) == draft


@pytest.mark.parametrize(
    ("messages", "expected", "unread"),
    [
        ("dentists in my territory", "dentists @ ", ()),
        ("50 kite shops across our whole territory without website", "kite shops @ ", ()),
        ("vets in the client's territory", "vets @ ", ()),
        ("I need all the gyms in all my zip codes", "gyms @ ", ()),
        ("dentistas en toda mi zona sin web", "dentistas @ ", ()),
        ("plombiers sur tout mon territoire", "plombiers @ ", ()),
        ("dentistas na minha região", "dentistas @ ", ()),
        ("Zahnärzte in meinem Gebiet", "Zahnärzte @ ", ()),
        ("Zahnärzte im gesamten Gebiet", "Zahnärzte @ ", ()),
        ("مطاعم في منطقتي", "مطاعم @ ", ()),
        ("مطاعم بمنطقتي", "مطاعم @ ", ()),
        ("gyms in springfield | in my territory", "gyms @ ", ()),
        ("gyms in Denver | my whole territory", "gyms @ ", ()),
        ("gyms in Denver | vets in my territory", "vets @ ", ()),
        ("gyms in Denver within my territory", "gyms @ Denver CO", ()),
        ("gyms in Denver and in my territory", "gyms @ Denver CO", ("in my territory",)),
        ("gyms in the Northern Territory", "gyms @ Northern Territory, Australia", ()),
        ("dentistes dans le Territoire de Belfort", "dentistes @ Territoire de Belfort, France", ()),
    ],
)
def test_ones_own_territory_is_no_place_name(messages, expected, unread):
    draft = after(messages)
    assert (summary(draft), draft.unread, draft.questions, draft.notes) == (expected, unread, (), ())
