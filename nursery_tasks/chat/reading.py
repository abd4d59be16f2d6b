"""What a message means."""

import re
from enum import StrEnum, auto

from attrs import evolve, frozen

from nursery_tasks.orders.request import Request
from nursery_tasks.places.area import Area
from nursery_tasks.places.gazetteer import locate
from nursery_tasks.text import fold, one_line


class Word(StrEnum):
    GREETING = auto()
    HELP = auto()
    START = auto()
    NO = auto()
    STOP = auto()
    STATUS = auto()
    MORE = auto()
    RESEND = auto()
    CANT_OPEN = auto()
    THANKS = auto()
    CHOICE = auto()
    ORDER = auto()


class Note(StrEnum):
    """Something that was cut, capped or left out of the last message."""

    TEXT_CUT = auto()
    TOO_MANY_TRADES = auto()
    TOO_MANY_AREAS = auto()
    COUNT_CAPPED = auto()
    RADIUS_CAPPED = auto()
    LINK_UNREADABLE = auto()
    NEEDS_PIN = auto()
    NO_SUCH_CHOICE = auto()
    NO_LAST_ORDER = auto()


@frozen
class Reading:
    word: Word | None = None
    language: str | None = None
    choice: int | None = None


@frozen
class Draft:
    request: Request = Request()  # noqa: RUF009
    choices: tuple[Area, ...] = ()
    notes: tuple[Note, ...] = ()

    @property
    def ready(self) -> bool:
        return bool(self.request.trades and self.request.areas and not self.choices)


_WORDS = {"hi": Word.GREETING, "ok": Word.START, "yes": Word.START} | {word.value: word for word in Word}


def read(text: str, *, default_country: str | None) -> Reading:
    key = " ".join(re.findall(r"\w+", fold(one_line(text, 500))))
    return Reading(_WORDS.get(key, Word.ORDER if " in " in key else None))


def revise(draft: Draft, text: str, *, last: Request | None, default_country: str | None) -> Draft:
    trade, _, place = one_line(text, 500).partition(" in ")
    return Draft(Request((trade,), locate(place, default_country))) if place else draft


def with_pin(draft: Draft, latitude: float, longitude: float) -> Draft:
    return Draft(evolve(draft.request, areas=(Area("", None, None, latitude, longitude, 3.0),)))
