"""What somebody asked for."""

import re

import cattrs
from attrs import evolve, field, frozen

from nursery_tasks.files.formats import Column, Format, Layout
from nursery_tasks.places.area import Area


@frozen
class Filters:
    website: bool | None = None  # True: only with one; False: only without
    emails: bool = False
    min_rating: float | None = None
    min_reviews: int | None = None
    categories: tuple[str, ...] = ()  # keep only these
    # Each drops the businesses that have it, as whole words, in a category or in their name.
    without_categories: tuple[str, ...] = ()
    without_names: tuple[str, ...] = ()
    phone: bool = False
    rating_below: float | None = None
    reviews_below: int | None = None
    unclaimed: bool = False
    no_chains: bool = False

    @property
    def need_ratings(self) -> bool:
        return bool(self.min_rating or self.min_reviews or self.rating_below or self.reviews_below)

    @property
    def clashes(self) -> list[tuple[str, str]]:
        """The pairs of bounds that leave nothing between them."""
        return [
            (least, below)
            for least, below in (("min_rating", "rating_below"), ("min_reviews", "reviews_below"))
            if getattr(self, below) is not None and (getattr(self, least) or 0) >= getattr(self, below)
        ]


@frozen
class Request:
    trades: tuple[str, ...] = ()
    areas: tuple[Area, ...] = ()
    count: int | None = None
    filters: Filters = field(factory=Filters)
    whole_territory: bool = False  # the client's postcodes stand in for the areas
    include_sent: bool = False  # also the leads that the account has had before
    format: Format = Format.XLSX
    columns: tuple[Column, ...] = ()  # empty: the usual ones
    fresh: bool = False  # pay for every search again, whatever the cache holds
    layout: Layout = Layout.PLAIN


def request_of(stored: object) -> Request:
    """One that cannot be read comes out with no trades, so that it fails alone."""
    try:
        return cattrs.structure(stored, Request)
    except Exception:
        return Request()


def in_layout(request: Request, layout: Layout, usual_columns: tuple[Column, ...] = ()) -> Request:
    """It also asks for what the importer needs, so that nobody pays for a lead that the file leaves out."""
    if layout is Layout.PLAIN:
        return evolve(request, layout=layout, columns=request.columns or usual_columns)
    emails = request.filters.emails or layout is Layout.INSTANTLY
    phone = request.filters.phone or (layout is Layout.GOHIGHLEVEL and not emails)
    filters = evolve(request.filters, emails=emails, phone=phone)
    return evolve(request, layout=layout, format=Format.CSV, columns=(), filters=filters)


def file_name(request: Request) -> str:
    words = " ".join([*request.trades[:3], *(area.label for area in request.areas[:3])])
    stem = "-".join(re.findall(r"[^\W_]+", words.lower()))[:60].strip("-")
    return f"{stem or 'leads'}.{request.format}"
