"""The filters that find businesses in need of help. The examples are model-written."""

import pytest

from config.values import LANGUAGES
from nursery_tasks.chat.conversation import Effect
from nursery_tasks.chat.texts import Texts, catalogue
from nursery_tasks.files.formats import Column
from nursery_tasks.orders.request import Filters
from nursery_tasks.places.sources.overture.search import Overture
from nursery_tasks.places.sources.serpapi import SerpApi
from nursery_tasks.places.sources.serper import Serper
from tests.chat.test_conversation import say, talk
from tests.chat.test_reading_orders import after

ORDERS = dict(
    zip(
        ("en", "es", "pt", "fr", "de", "ar"),
        ("dentists in", "dentistas en", "dentistas em", "dentistes à", "Zahnärzte in", "مطاعم في"),
        strict=True,
    )
)
# In the order of the languages above; further wordings after a slash.
WISHES = {
    Filters(
        phone=True
    ): "with a phone/that have phone numbers|con teléfono/con número de teléfono|com telefone"
    "|avec un numéro de téléphone/avec téléphone|mit Telefonnummer|مع رقم هاتف",
    Filters(rating_below=4): "rated below 4/under 4 stars/with bad reviews/rating < 4/poorly rated"
    "|con menos de 4 estrellas/con calificación inferior a 4/mal valorados|com nota abaixo de 4/mal avaliados"
    "|avec une note inférieure à 4/moins de 4 étoiles/mal notés|unter 4 Sternen/mit schlechten Bewertungen"
    "|بتقييم أقل من 4/أقل من 4 نجوم/بتقييم منخفض",
    Filters(
        rating_below=3.6
    ): "3.5 stars or less/rated 3.5 or lower/at most 3.5 stars|con 3,5 estrellas o menos"
    "|com no máximo 3,5 estrelas|3,5 étoiles ou moins|mit höchstens 3,5 Sternen|3.5 نجوم أو أقل",
    Filters(
        reviews_below=10
    ): "with few reviews/with fewer than 10 reviews/with 9 reviews or less/max 9 reviews"
    "|con pocas reseñas/con menos de 10 reseñas|com poucas avaliações|avec peu d'avis/avec moins de 10 avis"
    "|mit wenigen Bewertungen/mit weniger als 10 Bewertungen|بمراجعات قليلة/بأقل من 10 مراجعات",
    Filters(reviews_below=1): "with no reviews/without reviews|sin reseñas|sem avaliações|sans avis"
    "|ohne Bewertungen|بدون مراجعات",
    Filters(unclaimed=True): "unclaimed/with an unclaimed listing/that are not claimed/unclaimed only"
    "|sin reclamar/con ficha no reclamada|não reivindicados|non revendiqués/avec une fiche non revendiquée"
    "|nicht beansprucht/mit nicht beanspruchtem Eintrag|غير مطالب بها",
    Filters(
        no_chains=True
    ): "no chains/without franchises/not chains/no chains or franchises/excluding chains"
    "|sin cadenas/que no sean franquicias|sem redes/sem franquias|sans chaînes/pas de franchises/hors chaînes"
    "|keine Ketten/ohne Filialen|بدون سلاسل",
}
CASES = [
    (order, wish, filters)
    for filters, wordings in WISHES.items()
    for order, wishes in zip(ORDERS.values(), wordings.split("|"), strict=True)
    for wish in wishes.split("/")
]


@pytest.mark.parametrize("joint", [" ", ", ", " | "])
def test_each_filter_is_read_in_each_language(joint):
    misread = []
    for order, wish, filters in CASES:
        plain, draft = after(f"{order} 80302"), after(f"{order} 80302{joint}{wish}")
        read = draft.request.trades, draft.request.areas, draft.request.filters, draft.notes, draft.unread
        if read != (plain.request.trades, plain.request.areas, filters, (), ()):
            misread.append(wish)
    assert not misread


@pytest.mark.parametrize(
    ("text", "trade", "filters"),
    [
        ("unclaimed dentists in 80302", "dentists", Filters(unclaimed=True)),
        ("non-chain cafes in 80302", "cafes", Filters(no_chains=True)),
        ("low rated gyms with a phone in 80302", "gyms", Filters(rating_below=4, phone=True)),
        ("gyms in 80302 between 3 and 4 stars", "gyms", Filters(min_rating=3, rating_below=4.1)),
        ("gyms in 80302 with 5-20 reviews", "gyms", Filters(min_reviews=5, reviews_below=21)),
        ("gyms in 80302 over 3 stars and under 4 stars", "gyms", Filters(min_rating=3, rating_below=4)),
        ("gyms in 80302 4+ stars, under 20 reviews", "gyms", Filters(min_rating=4, reviews_below=20)),
        ("gyms in 80302 4+ stars | under 3 stars", "gyms", Filters(rating_below=3)),
        ("gyms in 80302 no chains | including chains", "gyms", Filters()),
        ("gyms in 80302 unclaimed, few reviews | no filters", "gyms", Filters()),
        ("gyms in 80302 with addresses", "gyms", Filters()),
        ("hotels under 3 stars in 80302", "hotels", Filters(rating_below=3)),
        ("unclaimed property lawyers in 80302", "unclaimed property lawyers", Filters()),
        ("independent schools in 80302", "independent schools", Filters()),
        ("phone repair shops in 80302", "phone repair shops", Filters()),
    ],
)
def test_filters_combine_and_leave_trades_alone(text, trade, filters):
    draft = after(text)
    assert (draft.request.trades, draft.request.filters, draft.notes) == ((trade,), filters, ())


@pytest.mark.parametrize("language", LANGUAGES)
def test_each_filter_shows_in_the_confirmation(language):
    shown = {Texts(language).request(after(f"gyms in 80302, {wish}").request) for _, wish, _ in CASES}
    assert len(shown - {Texts(language).request(after("gyms in 80302").request)}) == len(WISHES)


@pytest.mark.parametrize(
    ("wish", "source", "key"),
    [
        ("4+ stars", Overture, "no_ratings"),
        ("few reviews", Overture, "no_ratings"),
        ("unclaimed", Overture, "no_claims"),
        ("unclaimed", Serper, "no_claims"),
        ("over 4 stars and under 3 stars", SerpApi, "filters_clash"),
    ],
)
def test_a_filter_that_cannot_be_answered_starts_nothing(wish, source, key):
    order = f"dentists in 80302, {wish}"
    for refused in (talk(order, source=source.traits), talk(order, "start", source=source.traits)):
        assert (refused.reply, refused.effect) == (say(key), None)
    for language in LANGUAGES:
        way_out = catalogue(language)["no_ratings"].rpartition(": ")[2]
        assert talk(order, way_out, "start", source=source.traits).effect is Effect.PLACE


def test_the_extra_columns_are_asked_for_by_name():
    columns = after("gyms in 80302, columns: name, opening hours, claimed, CID").request.columns
    assert columns == (Column.NAME, Column.HOURS, Column.CLAIMED, Column.CID)
