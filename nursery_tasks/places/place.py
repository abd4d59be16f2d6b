"""A business."""

import hashlib

from attrs import frozen

from nursery_tasks.runtime.text import fold


@frozen(slots=False)  # Quicker to build, which bulk work does thousands of times a second.
class Place:
    """A business as a source lists it, cleaned so that every field can be stored."""

    name: str  # empty if the listing gives none
    place_id: str | None = None
    types: tuple[str, ...] = ()
    address: str | None = None  # without the name
    city: str | None = None
    postcode: str | None = None
    country: str | None = None
    phone: str | None = None
    website: str | None = None
    rating: float | None = None
    review_count: int | None = None
    latitude: float | None = None
    longitude: float | None = None
    link: str | None = None
    closed: bool = False
    emails: tuple[str, ...] = ()  # the likeliest contact first
    email_page: str | None = None  # where the first was found, or else the contact page
    email_note: str | None = None  # how it was found, or why none was; None until the site is read
    socials: tuple[str, ...] = ()
    source: str | None = None
    listed_address: str | None = None  # on one line as the source gives it, which may begin with the name
    time_zone: str | None = None
    bad_website: bool = False  # it lists one that is no web address
    cid: str | None = None  # Google's number for it, the same from every source of Maps listings
    claimed: bool | None = None  # by its owner; None when the source does not say
    hours: tuple[tuple[str, str], ...] = ()  # each day with its opening hours, in the source's words
    brand: str | None = None  # the chain that it belongs to, where the source says

    @property
    def key(self) -> str:
        """What tells one listing from another: its CID, or else the source's id, or else a digest."""
        if self.cid:
            return f"id:{self.cid}"
        if self.place_id and len(self.place_id) <= 200:
            return f"id:{self.place_id}"
        listing = fold(f"{self.place_id}|{self.name}|{self.address or self.phone or ''}")
        return f"listing:{hashlib.sha256(listing.encode()).hexdigest()[:32]}"
