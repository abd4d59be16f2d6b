"""Categories, exclusions and options about the file. The examples are model-written."""

import pytest
from attrs import evolve
from hypothesis import given, settings
from hypothesis import strategies as st

from config.values import LANGUAGES
from nursery_tasks.chat.parsing.draft import MAX_TERM_LENGTH, MAX_TERMS
from nursery_tasks.chat.parsing.file_options import columns_in
from nursery_tasks.chat.parsing.intent import Note, Word, read
from nursery_tasks.chat.texts import Texts, catalogue
from nursery_tasks.files.formats import Column, Format
from nursery_tasks.orders.request import Filters, Request
from tests.chat.test_reading_orders import LAST, after, summary

THREE = (Column.NAME, Column.PHONE, Column.EMAIL)


def both(*terms, **others):
    return Filters(without_categories=terms, without_names=terms, **others)


def names(*terms):
    return Filters(without_names=terms)


def only(*terms):
    return Filters(categories=terms)


@pytest.mark.parametrize(
    ("messages", "filters"),
    [
        ("restaurants in austin | only Mexican restaurants", only("Mexican restaurants")),
        ("restaurants in austin | mexican or thai only", only("mexican", "thai")),
        ("restaurants in austin | only restaurants", only("restaurants")),
        ("restaurants in austin | category: pizza | categories: sushi, thai", only("sushi", "thai")),
        ("restaurants in austin, category: mexican", only("mexican")),
        ("restaurants category: mexican in austin", only("mexican")),
        ("restaurants in austin, only mexican", only("mexican")),
        ("restaurants in austin | category: sushi, thai | remove thai", only("sushi")),
        ("restaurantes en austin | solo restaurantes mexicanos", only("restaurantes mexicanos")),
        ("restaurantes em austin | categoria: japonês", only("japonês")),
        ("restaurants à austin | seulement les restaurants italiens", only("restaurants italiens")),
        ("مطاعم في austin | مطاعم إيطالية فقط", only("مطاعم إيطالية")),
        ("restaurants in austin, no chains like McDonald's", names("McDonald's")),
        ("restaurants in austin | no chains like McDonald's or Wendy's", names("McDonald's", "Wendy's")),
        ("restaurants in austin | exclude names: Boston Market, Denver", names("Boston Market", "Denver")),
        ("restaurants in austin without category: bar", Filters(without_categories=("bar",))),
        ("cafes in austin except Starbucks and Subway", both("Starbucks", "Subway")),
        ("cafes except starbucks, subway and 7-Eleven in austin", both("starbucks", "subway", "7-Eleven")),
        ("cafes in austin and dallas | remove dallas and Planet Fitness", both("Planet Fitness")),
        ("cafes in reno | except Starbucks, cafes in austin", both("Starbucks")),
        ("cafes in austin but not Barnes & Noble", both("Barnes & Noble")),
        ("cafes in austin except Jack in the Box", both("Jack in the Box")),
        ("hotels in austin | except bed and breakfast", both("bed and breakfast")),
        ("restaurants without fast food in austin", both("fast food")),
        ("restaurants in austin | without fast food", both("fast food")),
        ("restaurants in austin | no fast food | remove KFC | also drop kfc", both("fast food", "kfc")),
        ("restaurants in austin | no fast food like KFC", both("fast food", "KFC")),
        ("cafes in austin | no Starbucks please", both("Starbucks")),
        ("cafes in austin no starbucks no dunkin", both("starbucks", "dunkin")),
        ("cafes in austin except Starbucks without website", both("Starbucks", website=False)),
        ("cafes in austin except Starbucks, category: tea", both("Starbucks", categories=("tea",))),
        ("cafes in austin, only tea, no Starbucks | no filters", Filters()),
        ("restaurantes en austin sin comida rápida ni bares", both("comida rápida", "bares")),
        ("restaurantes en austin | sin cadenas como McDonald's", names("McDonald's")),
        ("restaurantes em austin exceto Subway e KFC", both("Subway", "KFC")),
        ("restaurants sauf Quick à austin", both("Quick")),
        ("restaurants à austin | pas de chaînes comme Quick", names("Quick")),
        ("مطاعم في austin ما عدا ماكدونالدز وكنتاكي", both("ماكدونالدز", "كنتاكي")),
        ("مطاعم في austin | بدون سلاسل مثل ماكدونالدز", names("ماكدونالدز")),
    ],
)
def test_categories_and_names(messages, filters):
    draft = after(messages)
    assert (draft.request.filters, draft.notes) == (filters, ())
    assert summary(draft) == f"{messages.split()[0]} @ Austin TX"


@pytest.mark.parametrize(
    ("messages", "expected"),
    [
        ("gyms and vets in austin | only vets", "vets @ Austin TX"),
        ("gyms in austin | only dentists", "dentists @ Austin TX"),
        ("gyms in austin and dallas | only dallas", "gyms @ Dallas TX"),
        ("gyms, vets and spas in austin | without the vets and spas", "gyms @ Austin TX"),
        ("gyms in austin and dallas | except austin, tx", "gyms @ Dallas TX"),
        ("gyms in 80302 and 80301 | drop 80301", "gyms @ 80302"),
        ("gyms in austin | remove gyms and add vets", "vets @ Austin TX"),
        ("gyms in austin | only good ones | only open now", "gyms @ Austin TX"),
        ("gyms in austin | no vets", "vets @ Austin TX"),
        ("gyms in austin | no Dallas", "gyms @ Dallas TX"),
        ("gyms in austin | not sure | remove that | remove the limit | only joking", "gyms @ Austin TX"),
        ("Category: dentists\nCity: Austin", "dentists @ Austin TX"),
        ("gyms in reno | Category: dentists\nCity: Austin", "dentists @ Austin TX"),
        ("City: Austin\nCategory: dentists", "dentists @ Austin TX"),
        ("restaurantes sin gluten en austin", "restaurantes sin gluten @ Austin TX"),
        ("no fault lawyers in austin", "fault lawyers @ Austin TX"),
        ("skip hire in austin", "skip hire @ Austin TX"),
        ("soccer fields in austin", "soccer fields @ Austin TX"),
        ("excel trainers in austin", "excel trainers @ Austin TX"),
    ],
)
def test_the_same_words_elsewhere_filter_nothing(messages, expected):
    draft = after(messages)
    assert (summary(draft), draft.request) == (expected, Request(draft.request.trades, draft.request.areas))


@pytest.mark.parametrize(
    ("wish", "changes"),
    [
        *(
            (wish, {"format": Format.CSV})
            for wish in ("as CSV", "csv please", "send it as a csv file", "en formato CSV", "بصيغة CSV")
        ),
        *((wish, {"format": Format.JSONL}) for wish in ("as JSON", "em json", "au format JSON", "jsonl")),
        ("as csv | as excel", {}),
        *(
            (wish, {"columns": THREE})
            for wish in (
                "columns: name, phone, email",
                "only the columns name, phone number and e-mail",
                "columnas: nombre, teléfono y correo",
                "colunas: nome, telefone e e-mail",
                "colonnes : nom, téléphone et adresse mail",
                "الأعمدة: الاسم، الهاتف والبريد الإلكتروني",
            )
        ),
        ("columns: name | all columns", {}),
        (
            "columns: zip, name, zip, as csv",
            {"columns": (Column.POSTCODE, Column.NAME), "format": Format.CSV},
        ),
        *(
            (wish, {"include_sent": True})
            for wish in (
                "including ones I already have",
                "all again",
                "incluyendo los que ya tengo",
                "tudo de novo",
                "y compris ceux que j'ai déjà",
                "بما فيها ما لدي",
            )
        ),
        ("all again | only new ones", {}),
        ("except the ones I already have", {}),
        ("no more than 50", {"count": 50}),
        ("except KFC, max 50", {"count": 50, "filters": both("KFC")}),
    ],
)
@pytest.mark.parametrize("joint", [" ", ", ", " | "])
def test_a_wish_in_the_order_or_after_it(wish, changes, joint):
    draft = after(f"gyms in austin{joint}{wish}")
    assert (draft.request, draft.notes) == (evolve(after("gyms in austin").request, **changes), ())
    assert read(wish.split(" | ")[0], homes=("US",)).word is Word.ORDER


@pytest.mark.parametrize("text", ["again", "send it all again", "de nuevo"])
def test_asking_for_the_file_again_is_still_free(text):
    assert read(text, homes=("US",)).word is Word.RESEND


def test_remarks_refer_to_the_last_order():
    assert after("all again", last=LAST).request == evolve(LAST, include_sent=True)
    assert after("as csv", last=LAST).request == evolve(LAST, format=Format.CSV, include_sent=True)
    assert after("only metal roofers", last=LAST).request.filters.categories == ("metal roofers",)
    assert after("same but without Acme", last=LAST).request == evolve(
        LAST, filters=both("Acme", emails=True)
    )
    assert not after("same for dallas", last=evolve(LAST, include_sent=True)).request.include_sent


@pytest.mark.parametrize(
    ("wish", "note"),
    [
        ("without a phone", Note.FILTER_UNUSED),
        ("except Denver", Note.FILTER_UNUSED),
        ("except " + "x" * 41, Note.FILTER_UNUSED),
        ("except " + ", ".join(f"Brand{n}" for n in range(11)), Note.TOO_MANY_TERMS),
        ("columns: name, fax, phone", Note.COLUMN_UNKNOWN),
    ],
)
def test_what_cannot_be_done_is_said(wish, note):
    draft = after(f"cafes in austin, {wish}")
    assert (summary(draft), draft.notes) == ("cafes @ Austin TX", (note,))


@pytest.mark.parametrize("language", LANGUAGES)
def test_the_confirmation_shows_every_wish_once(language):
    say = Texts(language)
    request = after(
        "cafes in austin | category: tea | except KFC | no chains like Costa | without category: pub"
        " | as csv | columns: postcode, reviews | all again"
    ).request
    shown = say.request(request)
    for wish in ("tea", "KFC", "Costa", "pub", "CSV", "postcode", "reviews", say("include_sent")):
        assert shown.count(wish) == 1, wish


@pytest.mark.parametrize("language", LANGUAGES)
def test_the_columns_on_offer_are_understood(language):
    assert columns_in(catalogue(language)["note_column_unknown"].rpartition(":")[2][:-1]) == (
        tuple(Column),
        [],
    )


PIECES = """cafes in austin , ; : and except without no only remove chains like names category: columns:
    name fax as csv all again KFC " & 7 the sin sauf بدون و ß İ"""


@settings(max_examples=150)
@given(st.lists(st.lists(st.sampled_from(PIECES.split()), max_size=30).map(" ".join), min_size=1, max_size=4))
def test_the_lists_stay_bounded(texts):
    filters = after(" | ".join(texts), last=LAST).request.filters
    for terms in (filters.categories, filters.without_categories, filters.without_names):
        assert len(terms) <= MAX_TERMS
        assert all(0 < len(term.strip()) <= MAX_TERM_LENGTH for term in terms)


@pytest.mark.parametrize(
    ("text", "unknown"),
    [("name and fax, phone", ["fax"]), ("name" + " /" * 20_000 + " fax phone", ["fax"])],
    ids=["a few", "thousands"],
)
def test_what_joins_columns_is_passed_once_and_is_no_unknown_column(text, unknown):
    assert columns_in(text) == ((Column.NAME, Column.PHONE), unknown)
