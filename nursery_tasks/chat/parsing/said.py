"""What one message says about an order, before it is applied to the draft."""

from enum import StrEnum, auto
from typing import Any

from attrs import Factory, define

from nursery_tasks.chat.parsing.narrowing import Unwanted
from nursery_tasks.chat.parsing.repeat import Repeat
from nursery_tasks.chat.parsing.subjects import Subjects


class Note(StrEnum):
    """Something in the last message that was cut, capped or left out."""

    TEXT_CUT = auto()
    TOO_MANY_TRADES = auto()
    TOO_MANY_AREAS = auto()
    TOO_MANY_TERMS = auto()  # categories or names
    COLUMN_UNKNOWN = auto()
    COUNT_CAPPED = auto()
    RADIUS_CAPPED = auto()
    RADIUS_UNUSED = auto()  # a distance from a place whose position we do not know
    FILTER_UNUSED = auto()  # one we do not have, such as "without a phone"
    LINK_UNREADABLE = auto()  # a map link with no coordinates in it
    NEEDS_PIN = auto()  # "near me"
    NO_SUCH_CHOICE = auto()
    NO_LAST_ORDER = auto()


@define
class Said:
    subjects: Subjects = Factory(Subjects)
    pin: tuple[float, float] | None = None
    territory: bool = False  # "in my territory"
    radius_km: float | None = None
    count: int | None = None  # 0: no limit
    filters: dict[str, Any] = Factory(dict)  # changes, by the field of Filters
    file: dict[str, Any] = Factory(dict)  # changes to the Request's format, columns, include_sent and fresh
    unwanted: list[Unwanted] = Factory(list)  # "except Starbucks"
    categories: tuple[str, ...] = ()  # "category: mexican"
    repeat: Repeat | None = None  # "every Monday"
    only: bool = False  # "only Mexican restaurants"
    same: bool = False  # "same for dallas"
    adds: bool = False  # "also vets"
    removes: bool = False  # "remove dallas"
    corrects: bool = False  # "no i meant illinois"
    says_same: bool = False  # with the very word, rather than "now" or "try"
    nearby: bool = False  # "near austin"
    unread: list[str] = Factory(list)  # words that nothing honours
    polite: bool = False  # somewhere it has the wording of a request
    asks: bool = False  # "find me ..."
    notes: list[Note] = Factory(list)

    @property
    def has_details(self) -> bool:
        return bool(self.pin or self.territory or self.notes or self.narrows) or self.radius_km is not None

    @property
    def changes_details(self) -> bool:
        """In spite of words around them that were not understood. "Give me 5 minutes" changes nothing."""
        is_wish = self.asks or self.polite or not self.subjects.chatter
        shaped = self.filters or self.file or self.unwanted or self.categories or self.notes or self.repeat
        return bool(self.pin or (is_wish and (shaped or self.territory or self.radius_km is not None)))

    @property
    def narrows(self) -> bool:
        shaped = self.filters or self.file or self.unwanted or self.categories or self.repeat
        return bool(shaped) or self.count is not None
