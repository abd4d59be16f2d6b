"""German, and that its words change nothing in the other languages. The examples are model-written."""

import pytest

from nursery_tasks.chat.parsing.intent import Note, Word, read
from nursery_tasks.chat.parsing.trades import is_trade, mend
from nursery_tasks.files.formats import Column, Format
from nursery_tasks.orders.request import Filters
from nursery_tasks.places.gazetteer import town_name
from tests.chat.test_reading_orders import LAST, after


def reading(text):
    return read(text, homes=("DE",))


def order(text, **more):
    return after(text, "DE", **more)


MESSAGES = {
    Word.GREETING: "Hallo|Guten Tag!|moin moin|Grüß Gott|gruess gott|Deutsch|auf Deutsch bitte",
    Word.HELP: "Hilfe|wie funktioniert das?|ich verstehe das nicht",
    Word.START: "ja|Ja, bitte|passt|los geht's|bestaetigen|ja genau",
    Word.NO: "nein|nein danke|stimmt nicht|noch nicht|bitte nicht starten",
    Word.STOP: "Stopp|bitte abbrechen|hör auf|hoer auf|nicht mehr",
    Word.STATUS: "schon fertig?|wie lange dauert das noch|wo bleibt meine Liste?|nicht abbrechen",
    Word.CHOICE: "Nummer 2|die zweite bitte|fuenf",
    Word.MORE: "mehr|mehr davon bitte|weiter",
    Word.RESEND: "schick mir die Datei nochmal|ich habe nichts bekommen|erneut senden",
    Word.CANT_OPEN: "ich kann die Datei nicht öffnen|die Datei laesst sich nicht oeffnen",
    Word.THANKS: "danke|Vielen Dank!|ok danke|tschüß|alles klar, danke",
    None: "ich sitze im Zug|wer hat Ihnen meine Nummer gegeben|ich brauche eine Rechnung|Grüße aus Hamburg|"
    "wir sehen uns in Berlin|einen Augenblick|bad|bad service|bad list",
}


@pytest.mark.parametrize(
    ("text", "word"), [(text, word) for word, texts in MESSAGES.items() for text in texts.split("|")]
)
def test_the_kind_of_message(text, word):
    assert reading(text).word is word


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("hallo", "de"),
        ("Zahnärzte in Leipzig", "de"),
        ("Hotels in Leipzig ohne Webseite", "de"),
        ("dentists in Leipzig", "en"),
        ("Hotels in Leipzig", None),
        ("stopp", None),
    ],
)
def test_the_language(text, language):
    assert reading(text).language == language


ORDERS = {
    "Kinderzahnarztpraxis Leipzig": "Kinderzahnarztpraxis @ Leipzig",
    "Dresden Hundeschulen": "Hundeschulen @ Dresden",
    "Zahnaerzte Bremen": "Zahnaerzte @ Bremen",
    "Fusspflege in Kiel": "Fusspflege @ Kiel",
    "Zahnarzt Essen": "Zahnarzt @ Essen",
    "Welche Hotels gibt es in Kiel?": "Hotels @ Kiel",
    "Wo finde ich Schuster in Kiel?": "Schuster @ Kiel",
    "Friseure Bad Kissingen": "Friseure @ Bad Kissingen",
    "Friseure in Essen": "Friseure @ Essen",
    "Essen auf Rädern in Bonn": "Essen auf Rädern @ Bonn",
    "Bäcker und Metzger in Bonn oder Trier": "Bäcker; Metzger @ Bonn; Trier",
    "Heizung und Sanitär in Bonn": "Heizung und Sanitär @ Bonn",
    "Garten- und Landschaftsbau in Bonn": "Garten- und Landschaftsbau @ Bonn",
    "Maler in Mülheim an der Ruhr": "Maler @ Mülheim",
    "Maler in der Nähe von Rostock": "Maler @ Rostock",
    "Maler in der Naehe von Rostock": "Maler @ Rostock",
    "Maler im Raum Augsburg": "Maler @ Augsburg",
    "Maler bei Augsburg": "Maler @ Augsburg",
    "Maler in Augsburg und Umgebung": "Maler @ Augsburg",
    "Guten Morgen, könnten Sie mir bitte alle Notare in Bremen heraussuchen?": "Notare @ Bremen",
    "Ich hätte gern eine Liste der Hotels in Potsdam, vielen Dank": "Hotels @ Potsdam",
    "wir suchen einen Dachdecker in Jena": "Dachdecker @ Jena",
    "Maler in Bonn | auch Tischler": "Maler; Tischler @ Bonn",
    "Maler in Bonn | nein, lieber Trier": "Maler @ Trier",
    "Maler in Bonn | das gleiche für Trier": "Maler @ Trier",
    "die casting in Bremen": "die casting @ Bremen",
    "hat shops in Bremen": "hat shops @ Bremen",
    "bin cleaning in Bremen": "bin cleaning @ Bremen",
    "fast food in Bremen": "fast food @ Bremen",
}


@pytest.mark.parametrize(("text", "expected"), ORDERS.items())
def test_trades_and_places(text, expected):
    draft = order(text)
    towns = "; ".join(town_name(area) for area in draft.request.areas)
    assert (f"{'; '.join(draft.request.trades)} @ {towns}", draft.notes) == (expected, ())


@pytest.mark.parametrize(
    "place", ["in 01067", "PLZ 01067", "in PLZ 01067", "in der Postleitzahl 01067", "im PLZ-Gebiet 01067"]
)
def test_a_postcode(place):
    request = order(f"Maler {place}").request
    assert (request.trades, [area.postcode for area in request.areas]) == (("Maler",), ["01067"])


@pytest.mark.parametrize(
    "place",
    [
        "im Umkreis von 5 km um Bonn",
        "in Bonn im Umkreis von 5 km",
        "in einem Radius von 5 Kilometern um Bonn",
        "in Bonn und 5km Umkreis",
        "Bonn Umkreis 5 km",
    ],
)
def test_a_distance(place):
    request = order(f"Maler {place}").request
    assert request.trades == ("Maler",)
    assert [(town_name(area), area.radius_km) for area in request.areas] == [("Bonn", 5)]


@pytest.mark.parametrize(
    ("wish", "field", "expected"),
    [
        ("ohne Webseite", "filters", Filters(website=False)),
        ("ohne eigene Homepage", "filters", Filters(website=False)),
        (", die keine Internetseite haben", "filters", Filters(website=False)),
        ("mit Webseite und E-Mail-Adresse", "filters", Filters(website=True, emails=True)),
        ("ab 4,5 Sternen", "filters", Filters(min_rating=4.5)),
        ("mit mindestens 20 Bewertungen", "filters", Filters(min_reviews=20)),
        ("außer Tchibo", "filters", Filters(without_names=("Tchibo",), without_categories=("Tchibo",))),
        ("ausser Tchibo", "filters", Filters(without_names=("Tchibo",), without_categories=("Tchibo",))),
        (", höchstens 40", "count", 40),
        ("als CSV", "format", Format.CSV),
        ("mit aktuellen Daten", "fresh", True),
        ("einschließlich der bereits gesendeten", "include_sent", True),
        (", Spalten: Name, Telefon und PLZ", "columns", (Column.NAME, Column.PHONE, Column.POSTCODE)),
    ],
)
def test_a_wish(wish, field, expected):
    draft = order(f"Cafés in Bonn {wish}")
    request = draft.request
    assert (request.trades, [town_name(area) for area in request.areas]) == (("Cafés",), ["Bonn"])
    assert (getattr(request, field), draft.notes) == (expected, ())


def test_near_me_needs_a_pin():
    draft = order("Apotheken in meiner Nähe")
    assert (draft.request.trades, draft.notes) == (("Apotheken",), (Note.NEEDS_PIN,))


def test_the_last_order_again():
    assert order("dasselbe für Bonn", last=LAST).request.trades == LAST.trades


@pytest.mark.parametrize("word", ["Tierarztpraxen", "Fachanwaelte", "Bioläden", "Druckereien", "Frisoere"])
def test_compounds_and_plurals_are_trades_as_typed(word):
    assert (is_trade(word), mend(word)) == (True, word)


@pytest.mark.parametrize("word", ["Opladen", "Neumarkt", "Nordhausen", "confirma", "poderei"])
def test_a_word_that_ends_like_a_trade_is_none(word):
    assert not is_trade(word)


@pytest.mark.parametrize("word", ["writer", "waiter", "starter", "state", "past", "droguerie", "apotheek"])
def test_a_word_of_another_language_is_no_german_typo(word):
    assert (reading(word).word in (None, Word.ORDER), mend(word)) == (True, word)
