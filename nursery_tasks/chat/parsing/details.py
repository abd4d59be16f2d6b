"""The filters and the distance in a message, and the wishes in it that no search can meet."""

import re

from attrs import asdict

from nursery_tasks.chat.parsing.ratings import OPENING, take_ratings
from nursery_tasks.chat.parsing.said import Note, Said
from nursery_tasks.chat.parsing.wording import Wording, fold_letters, pattern
from nursery_tasks.orders.request import Filters

_MAX_CONDITIONS = 6
# What a distance is rewritten to. English is always among the languages.
_NEAR_WORD = "near"

_ITEM = r"(?:@their )?(?:@website|@email|@a_phone|@phone)(?!\w)"
_EITHER_WAY = pattern(r"\b@with @and @without @website\b")
_CONTACTS = pattern(
    rf"""(?<!\w)(?:@and ?)?(?:(?P<without>@without)|@with)(?: |(?<=/))
    (?P<items>{_ITEM}(?:(?: ?[,&/+] ?| @and ?){_ITEM}){{0,3}})(?! @design)"""
)
_WEBSITE, _EMAIL, _PHONE = pattern(r"\b@website\b"), pattern("@email"), pattern(r"\b@a_phone\b")
_JUST_EMAILS = pattern(
    r"(?:(?<=\W)|^)(?:(?:@between_items|\+) ?@email|@email (?:@only|@as_well|@required))(?=$|,)"
)
_NO_FILTERS = pattern(r"\b@no_filters\b")
_UNCLAIMED = pattern(rf"{OPENING}(?:@their )?(?:@only )?@unclaimed(?: @only)?(?!\w)")
_NOT_CHAINS = pattern(r"(?<![\w-])(?:@but )?@not_chains(?![\w-])")
_CHAINS_TOO = pattern(r"(?<!\w)(?:@including (?:@article )?@chains(?: @as_well)?|@chains @as_well)(?=$|,)")

_RADIUS = pattern(
    r"""(?<![\w.])(?:@within )?(?:@an )?(?:@radius (?:@of )?)?(?P<number>\d{1,5}(?:[.,]\d{1,3})?)[ -]?
    (?:(?P<km>@kilometres)|(?P<miles>@miles)|@metres)(?!\w)(?: @away)?"""
)
_FROM = pattern("^ ?@from(?: |$)")
_TRAVEL_TIME = pattern(r"(?<!\w)(?:@within )?(?:@an )?@travel_time(?!\w)")
_CANNOT_DO = pattern(r"(?<![\w-])(?:@and )?(?P<words>@cannot_do)(?![\w-])")
_ALONG = pattern(r"(?<= )@along(?= )")


def take_conditions(wording: Wording, said: Said) -> None:
    """Wishes that no search can meet."""
    if found := _TRAVEL_TIME.search(fold_letters(wording.text)):
        said.unread.append(wording.text[found.start() : found.end()])
        _take_distance(wording, found)
    if found := _ALONG.search(fold_letters(wording.text)):
        said.unread.append(wording.text[found.start() : found.end()])
        wording.replace(found, _NEAR_WORD)
    for _ in range(_MAX_CONDITIONS):
        if found := _CANNOT_DO.search(fold_letters(wording.text)):
            said.unread.append(wording.text[found.start("words") : found.end()])
            wording.cut(*found.span())


def take_filters(wording: Wording, said: Said) -> None:
    if wording.take(_NO_FILTERS):
        said.filters = asdict(Filters(), recurse=False)
    if wording.take(_EITHER_WAY):
        said.filters["website"] = None
    for found in wording.take_all(_CONTACTS):
        if _WEBSITE.search(found["items"]):
            said.filters["website"] = not found["without"]
        if _EMAIL.search(found["items"]):
            said.filters["emails"] = not found["without"]
        if _PHONE.search(found["items"]):
            said.filters["phone"] = not found["without"]
            if found["without"]:
                said.notes.append(Note.FILTER_UNUSED)
    if wording.take(_JUST_EMAILS):
        said.filters["emails"] = True
    if wording.take(_UNCLAIMED):
        said.filters["unclaimed"] = True
    if wording.take(_NOT_CHAINS):
        said.filters["no_chains"] = True
    elif wording.take(_CHAINS_TOO):
        said.filters["no_chains"] = False
    take_ratings(wording, said)


def take_radius(wording: Wording, said: Said) -> None:
    found = _RADIUS.search(fold_letters(wording.text))
    # "3m dealers" and "5k runs" are trades.
    if not found or (
        found.start() == 0 and re.fullmatch(r"\d[km]", found[0]) and found.end() < len(wording.text)
    ):
        return
    unit = 1.0 if found["km"] else 1.609 if found["miles"] else 0.001
    said.radius_km = round(float(found["number"].replace(",", ".")) * unit, 2)
    _take_distance(wording, found)


def _take_distance(wording: Wording, found: re.Match[str]) -> None:
    after = Wording(wording.text[found.end() :])
    joint = f" {_NEAR_WORD} " if after.take(_FROM) else " "
    wording.text = f"{wording.text[: found.start()].strip()}{joint}{after.text}".strip()
