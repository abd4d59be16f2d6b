"""What somebody asked for."""

from attrs import field, frozen

from nursery_tasks.places.area import Area


@frozen
class Filters:
    website: bool | None = None  # True: only with one; False: only without
    emails: bool = False
    min_rating: float | None = None
    min_reviews: int | None = None


@frozen
class Request:
    trades: tuple[str, ...] = ()
    areas: tuple[Area, ...] = ()
    count: int | None = None
    filters: Filters = field(factory=Filters)
    whole_territory: bool = False  # the client's postcodes stand in for the areas
