"""What is known of how a source answers."""

from attrs import frozen

USUAL_CAP = 120


@frozen
class Behaviour:
    """None is "not known"."""

    view_width: float | None = None  # in map tiles: a view is at least this large
    view_height: float | None = None
    page_size: int | None = None  # the most that one call gives, where that is less than was asked for
    cap: int | None = None  # the most that one search shows, over all its pages
    short_page_is_last: bool | None = None
