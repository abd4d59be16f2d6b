"""Requests from many countries, and what the person is told. The examples are model-written."""

from types import SimpleNamespace

import pytest

from nursery_tasks.chat.homes import homes_of, sender_country
from nursery_tasks.chat.standing import Standing
from nursery_tasks.places.postcodes import Territory
from tests.benchmarks.reading import ASKED, CASES, RIGHT, WRONG, judge, rows_of
from tests.chat.test_conversation import talk
from tests.chat.test_reading_orders import after

# The gazetteer lacks the place, has a rival for it, or has only its postcode's point.
MISSES = {
    "fish and chips Whitby": ASKED,
    "antique malls in Why, AZ": ASKED,
    "kayak hire in Flåm": ASKED,
    "Tischler im Landkreis Rosenheim": ASKED,
    "gift shops in Robin Hood's Bay": WRONG,
}
ROWS = [row for path in sorted(CASES.glob("*.jsonl")) for row in rows_of(path)]


@pytest.mark.parametrize("kind", sorted({row["kind"] for row in ROWS}))
def test_requests(kind):
    for row in (row for row in ROWS if row["kind"] == kind):
        outcome, reply = judge(row)
        assert outcome in (RIGHT, MISSES.get(row["text"])), (row["text"], reply)


@pytest.mark.parametrize(
    "change",
    [{"trade": "vets"}, {"latitude": 50}, {"country": "US"}, {"expect": "ask"}, {"expect": "not an order"}],
)
def test_the_scorer_sees_a_wrong_order(change):
    assert (judge(ROWS[0])[0], judge(ROWS[0] | change)[0]) == (RIGHT, WRONG)


@pytest.mark.parametrize(
    ("text", "unread"),
    [
        ("dentists in Denver open every Monday", ("open every Monday",)),
        ("cheap dentists open now in Denver", ("cheap", "open now")),
        ("dentists that take Medicaid in Denver", ("that take Medicaid",)),
        ("dentists Denver with a car park", ("with a car park",)),
        ("dentists in Denver and message them my offer", ("and message them my offer",)),
        ("dentists within a 20 minute drive of Denver", ("within a 20 minute drive",)),
        ("dentists in Denver | with a car park", ("with a car park",)),
        ("Hi, could you kindly find the best dentists in Denver for me? Regards, Sam", ()),
    ],
)
def test_unused_words_are_named_back_and_the_rest_is_the_order(text, unread):
    draft = after(text)
    assert (draft.unread, draft.request.trades) == (unread, ("dentists",))
    assert [area.label for area in draft.request.areas] == ["Denver CO"]
    reply = talk(*text.split(" | ")).reply
    assert all(f'"{words}"' in reply for words in unread)
    assert "cannot apply" not in talk(*text.split(" | "), "status").reply


@pytest.mark.parametrize("where", ["near me", "near 40.01, -105.27", "40.01, -105.27", "in my territory", ""])
@pytest.mark.parametrize("wish", ["that take Medicaid", "with parking", "who speak Spanish"])
@pytest.mark.parametrize("form", ["dentists {wish} {where}", "I need dentists {where} {wish}"])
def test_unused_words_are_named_back_where_no_place_is_named(form, wish, where):
    text = form.format(wish=wish, where=where)
    draft, plain = after(text), after(f"dentists {where}")
    assert draft.request.trades == ("dentists",)
    assert (draft.request, draft.notes, draft.unread) == (plain.request, plain.notes, (wish,))
    assert f'"{wish}"' in talk(text).reply


@pytest.mark.parametrize(
    ("text", "trade", "wish"),
    [
        ("dentistas que aceptan Medicaid cerca de mi", "dentistas", "que aceptan Medicaid"),
        ("Zahnärzte die Englisch sprechen in meiner Nähe", "Zahnärzte", "die Englisch sprechen"),
        ("dentistes qui parlent anglais près de moi", "dentistes", "qui parlent anglais"),
        ("dentistas que aceptan Medicaid", "dentistas", "que aceptan Medicaid"),
        ("Zahnärzte die Englisch sprechen", "Zahnärzte", "die Englisch sprechen"),
        ("dentistes qui parlent anglais", "dentistes", "qui parlent anglais"),
        ("dentists that take Medicaid within 5 km of 40.01, -105.27", "dentists", "that take Medicaid"),
        ("dentists that take Medicaid near me in Denver", "dentists", "that take Medicaid"),
    ],
)
def test_a_wish_is_no_part_of_the_trade_without_a_town(text, trade, wish):
    draft = after(text)
    assert (draft.request.trades, draft.unread) == ((trade,), (wish,))


@pytest.mark.parametrize(
    "text",
    [
        "the vets that you sent are not near me",
        "the gyms that you sent are here",
        "the gyms that you sent were closed",
        "the dentist that I saw was great",
    ],
)
def test_a_remark_on_them_is_no_order(text):
    assert after(text) == after("hmm")


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("vets in 80302", "in 80302 (Colorado, United States)."),
        ("vets near Boulder", "near Boulder CO (Colorado, United States)."),
        ("vets in Kassel", "in Kassel, Germany (Hesse)."),
        ("vets in Texas", "in Texas (United States)."),
        ("vets in 80301-80303", "in 80301, 80302 and 80303 (Colorado, United States)."),
        ("vets in 80001-80997", "postcodes from 80001 to 80997 (Colorado, United States)."),
        ("vets in Nowhereville", 'I have no position for "Nowhereville".'),
    ],
)
def test_the_confirmation_says_where(text, shown):
    assert shown in talk(text).reply


@pytest.mark.parametrize(
    ("text", "nearby"),
    [
        ("vets in Boulder", False),
        ("vets near Boulder", True),
        ("vets cerca de Boulder", True),
        ("vets near Springfield | 2", True),
        ("vets in Boulder near the river", False),
    ],
)
def test_near(text, nearby):
    assert [area.nearby for area in after(text).request.areas] == [nearby]


def test_an_unknown_part_of_a_city_is_a_question():
    asked = after("bars in Nowhere Heights, Chicago")
    assert not asked.ready
    assert [(area.label, area.kind) for area in asked.choices] == [
        ("Chicago IL", "town"),
        ("Nowhere Heights, Chicago", "name"),
    ]


@pytest.mark.parametrize(
    ("aliases", "country"),
    [
        (["447700900123@c.us"], "GB"),
        (["14165550123@c.us"], "CA"),
        (["15555550101@c.us"], "US"),
        (["100000000000101@lid", "4915112345678@c.us"], "DE"),
        (["BR.1234567890@lid"], "BR"),
        (["447700900123@lid"], None),
        (["80012345678@c.us"], None),
        (["9991@c.us"], None),
        (["you"], None),
    ],
)
def test_the_senders_country(aliases, country):
    assert sender_country(aliases) == country


def test_homes_are_strongest_first():
    assert homes_of("NZ", "GB", "US") == ("NZ", "GB", "US")
    assert homes_of(None, "US", "US") == ("US",)


@pytest.mark.parametrize("pin", ["near 40.0176,-105.2797", "https://maps.google.com/?q=40.01,-105.27"])
def test_unused_words_are_named_back_beside_a_pin_too(pin):
    draft = after(f"cheap dentists {pin}")
    assert (draft.unread, [area.kind for area in draft.request.areas]) == (("cheap",), ["pin"])


@pytest.mark.parametrize(
    ("postcodes", "sender", "homes"),
    [
        (["80302", "80304"], "4915155550102", ("US", "DE")),
        (["10115", "80331", "50667"], "4915155550102", ("DE", "US")),
        (["LS6", "LS7"], "447400123456", ("GB", "US")),
        (["LS6"], "4915155550102", ("DE", "US")),
    ],
)
def test_a_client_with_no_country_is_at_home_in_its_territory(postcodes, sender, homes):
    person = SimpleNamespace(aliases=[f"{sender}@c.us"])
    assert Standing(person, territory=Territory(postcodes)).homes("US") == homes
