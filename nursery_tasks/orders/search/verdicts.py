"""What becomes of each business that an order sees. Pure."""

from collections.abc import Iterable, Sequence

from nursery_tasks.orders.order import Verdict
from nursery_tasks.orders.request import Filters
from nursery_tasks.places.area import TOWN_REACH, Area
from nursery_tasks.places.chains import is_chain
from nursery_tasks.places.domains import is_own_website
from nursery_tasks.places.gazetteer import Whereabouts, whereabouts
from nursery_tasks.places.names import singulars
from nursery_tasks.places.place import Place
from nursery_tasks.places.postcodes import Territory
from nursery_tasks.places.region import region_of
from nursery_tasks.places.region_membership import in_region
from nursery_tasks.runtime.text import fold

# A postcode has a centre but no outline. A business that shows no address is in it only this close by.
_NO_ADDRESS_KM = 2.0


class Bounds:
    """The order's areas together, cut to the client's territory where there is one."""

    def __init__(self, areas: Sequence[Area], territory: "Bounds | None" = None) -> None:
        self._territory = territory
        self._named = [area for area in areas if not area.postcode]
        self._coded = [area for area in areas if area.postcode]
        self._postcodes = {
            country: Territory(area.postcode for area in self._coded if area.country == country)
            for country in {area.country for area in self._coded}
        }

    @classmethod
    def of_territory(cls, territory: Territory, areas: Sequence[Area]) -> "Bounds":
        """*areas* are those of its parts that have a place on the map."""
        bounds = cls(areas)
        bounds._postcodes = {None: territory}
        return bounds

    def contain(self, place: Place) -> bool:
        return self.exclude(place) is None

    def exclude(self, place: Place) -> Verdict | None:
        if self._territory and not self._territory.contain(place):
            return Verdict.OUTSIDE
        if self._in_a_postcode(place):
            return None
        worst = Verdict.OUTSIDE
        for area in self._named:
            if not (verdict := _excluded(area, place)):
                return None
            worst = verdict if verdict is Verdict.OTHER_TOWN else worst
        return worst

    def _in_a_postcode(self, place: Place) -> bool:
        if place.postcode:
            return any(
                not _abroad(country, place) and postcodes.admits(place.postcode, place.country or country)
                for country, postcodes in self._postcodes.items()
            )
        return not place.address and any(
            (distance := area.km_to(place.latitude, place.longitude)) is not None
            and distance <= min(area.radius_km or 0, _NO_ADDRESS_KM)
            for area in self._coded
        )


def _abroad(country: str | None, place: Place) -> bool:
    return bool(country and place.country and country != place.country)


def _excluded(area: Area, place: Place) -> Verdict | None:
    inside = _inside(area, place)
    if area.is_town_alone:
        km = area.km_to(place.latitude, place.longitude)
        if inside or (km is not None and km <= TOWN_REACH * (area.radius_km or 0)):
            said = whereabouts(area, place.city, place.latitude, place.longitude)
            if said is Whereabouts.OTHER_TOWN or _abroad(area.country, place):
                return Verdict.OTHER_TOWN if inside else Verdict.OUTSIDE
            inside |= said is not Whereabouts.UNKNOWN
    return None if inside else Verdict.OUTSIDE


def _inside(area: Area, place: Place) -> bool:
    if region := region_of(area):
        return in_region(place, area, region)
    if area.radius_km is None:
        return not _abroad(area.country, place)
    if (distance := area.km_to(place.latitude, place.longitude)) is not None:
        return distance <= area.radius_km
    town = fold(place.city or "").partition(",")[0]
    return not _abroad(area.country, place) and bool(town) and fold(area.label).startswith(town)


def judge(place: Place, bounds: Bounds, filters: Filters) -> Verdict:
    """The verdict on the business alone; whether it is a repeat is decided afterwards."""
    if excluded := bounds.exclude(place):
        return excluded
    if place.closed:
        return Verdict.CLOSED
    return apply_filters(place, filters)


def apply_filters(place: Place, filters: Filters) -> Verdict:
    if wrong_trade(place, filters):
        return Verdict.OTHER_TRADE
    return Verdict.FILTERED if failed_filter(place, filters) else Verdict.NEW


def failed_filter(place: Place, filters: Filters) -> str | None:
    """The first filter that drops *place*, in words."""
    has_website = bool(place.website and is_own_website(place.website))
    if reason := wrong_trade(place, filters):
        return reason
    if name := _first_mentioned(filters.without_names, [place.name]):
        return f"the order left out the name '{name}'"
    if filters.website is not None and filters.website != has_website:
        return "it has a website" if has_website else "it has no website of its own"
    if filters.phone and not place.phone:
        return "it has no phone"
    if filters.unclaimed and place.claimed is not False:
        return "its owner has claimed it" if place.claimed else "the source does not say that it is unclaimed"
    if filters.no_chains and is_chain(place):
        return "it is a branch of a chain"
    return _wrong_rating(place, filters)


def _wrong_rating(place: Place, filters: Filters) -> str | None:
    """Sources give a business that nobody has rated no rating or a 0, and no count or a 0."""
    if filters.rating_below and not 0 < (place.rating or 0) < filters.rating_below:
        return f"it is not rated below {filters.rating_below:g}"
    if filters.reviews_below and (place.review_count or 0) >= filters.reviews_below:
        return f"it has {filters.reviews_below} or more reviews"
    if filters.reviews_below and place.rating and place.review_count is None:
        return "the source does not say how many reviews it has"
    if filters.min_rating and (place.rating or 0) < filters.min_rating:
        return f"it is not rated {filters.min_rating:g} or more"
    if filters.min_reviews and (place.review_count or 0) < filters.min_reviews:
        return f"it has fewer than {filters.min_reviews} reviews"
    return None


def wrong_trade(place: Place, filters: Filters) -> str | None:
    if filters.categories and not _first_mentioned(filters.categories, place.types):
        return f"its categories ({', '.join(place.types) or 'none'}) are not those asked for"
    category = _first_mentioned(filters.without_categories, place.types)
    return category and f"the order left out the category '{category}'"


def _first_mentioned(phrases: Sequence[str], texts: Iterable[str]) -> str | None:
    """Whole words only, so "bar" is not in "Barber shop". Plurals, accents and apostrophes do not count."""
    if not phrases:
        return None
    spelt = "\n".join(map(_words, texts))
    return next((phrase for phrase in phrases if (words := _words(phrase)).strip() and words in spelt), None)


def _words(text: str) -> str:
    return f" {' '.join(singulars(text))} "
