"""Finding the postcode in an address.

A number of the right shape is not enough: house, suite and box numbers have it too. It must also
stand where the country puts its postcode, beside a town or region and not beside a street.
When in doubt the answer is None.
"""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

from nursery_tasks.places.postcodes.countries import country_code, country_named, squeezed
from nursery_tasks.places.postcodes.formats import QUIRKS, Format, format_of
from nursery_tasks.places.postcodes.words import CODE_LABEL, NUMBER_LABEL, STREET
from nursery_tasks.runtime.text import INVISIBLE, JOINERS, fold

_LONGEST_ADDRESS = 600
_SHORTEST_LONG_CODE = 5  # in most countries, house numbers stop short of this many digits

_US_STATES = (
    "A[AEKLPRSZ]|C[AOT]|D[CE]|F[LM]|G[AU]|HI|I[ADLN]|K[SY]|LA|M[ADEHINOPST]|N[CDEHJMVY]|O[HKR]|P[ARW]|RI|"
    "S[CD]|T[NX]|UT|V[AIT]|W[AIVY]"
)
# Most addresses end like this, and need none of the general rules.
_US_ENDING = re.compile(rf", (?:{_US_STATES}) ([0-9]{{5}}(?:-[0-9]{{4}})?)(?:, United States|, USA)?\Z")
_US_ENDING_LENGTH = len(", CO 80302-1234, United States")

# Endings that give the country away when the address does not name it, or the hint is wrong.
_TELLTALES = [f"(?P<{country}>{quirks.telltale})" for country, quirks in QUIRKS.items() if quirks.telltale]
_TELLTALE = re.compile("|".join(_TELLTALES).replace("{states}", _US_STATES))
# With no country at all: a closing "10117 Berlin" or "Bihar 733208", after at least one other field.
_ANY_COUNTRY = re.compile(r"(?P<first>\d{4,7}|\d{3} \d\d) \D+|(?:\D+[ -])?(?P<last>\d{4,7}|\d{3} \d\d)")
# No house number looks like "EH2 2AD", "6826 EM" or "01310-200", so these may stand anywhere.
_UNMISTAKABLE = re.compile(r"(?=.{5})(?:.*[A-Za-z]){2}.*|\d{5}-\d{3}")

_COMMA = re.compile(r"[,،、;()\n]")
_DIGIT = re.compile(r"\d")
_NOT_ASCII_NUMBER = re.compile(rf"(?![0-9])\d|[‐‑‒–—−{INVISIBLE}{JOINERS}]")
_NAME_BESIDE_CODE = re.compile(r"(\D+?) ?\d{3,6}|\d{4} (\D+)")  # "Singapore 018956", "1052 Hungary"
_LEADING_NAME = re.compile(r"(中国|日本|대한민국)|\d*(台灣)")  # these scripts run on without commas


# The same towns and regions come up in address after address.
_folded = lru_cache(maxsize=4096)(fold)


def find_postcode(address_parts: Sequence[str], country: str | None) -> str | None:
    """The address's postcode as its country writes it. *country* counts only if the address names none."""
    return postcode_and_country(address_parts, country)[0]


def postcode_and_country(address_parts: Sequence[str], country: str | None) -> tuple[str | None, str | None]:
    """The country is the one that the address names or gives away: 10117 is Berlin and New York."""
    address = ", ".join(address_parts)
    if ending := _US_ENDING.search(address, len(address) - _US_ENDING_LENGTH):
        return ending[1], "US"
    hint = country_code(country)
    all_fields = _fields(address)
    fields, named = _without_country(all_fields)
    # Granada is a Spanish province before it is a country, and Georgia an American state.
    if named and hint and named != hint and (form := format_of(hint)) and _all_regions(all_fields[-1:], form):
        if code := _find(all_fields, hint):
            return code, hint
        if len(fields) < 2:
            return None, hint
    known = named or hint
    if known and (code := _find(fields, known)):
        return code, known
    telltale = _TELLTALE.search(", ".join(fields))
    if telltale and telltale.lastgroup and (code := _find(fields, telltale.lastgroup)):
        return code, telltale.lastgroup
    return (None, known) if known else (_find_without_country(fields), None)


def _fields(address: str) -> list[str]:
    if len(address) > _LONGEST_ADDRESS:
        address = address[-_LONGEST_ADDRESS:]
    if not address.isascii():
        address = _NOT_ASCII_NUMBER.sub(_plain_character, unicodedata.normalize("NFKC", address))
    return [field for part in _COMMA.split(address) if (field := " ".join(part.split()).strip(" .-"))]


def _plain_character(match: re.Match[str]) -> str:
    """Other scripts' digits and dashes in ASCII; nothing for the marks that steer right-to-left text."""
    character = match[0]
    if character.isdecimal():
        return str(int(character))
    return "-" if unicodedata.category(character) in {"Pd", "Sm"} else ""


def _without_country(fields: list[str]) -> tuple[list[str], str | None]:
    if not fields:
        return fields, None
    *rest, last = fields
    if named := country_named(last):
        return rest, named
    # "Moscow, Russia, 101000"; but "Atlanta, Georgia, 30303" has no Georgian code.
    if rest and last.isdecimal() and (named := country_named(rest[-1])) and _is_code(last, named):
        return fields, named
    beside = _NAME_BESIDE_CODE.fullmatch(last)
    if beside and (named := country_named(name := beside[1] or beside[2])):
        code = last.replace(name, "").strip()
        if named in {"HU", "SG", "TW"} and _is_code(code, named):
            return [*rest, name, code], named
    if leading := _LEADING_NAME.match(fields[0]):
        return fields, country_named(leading[1] or leading[2])
    named = country_named(fields[0])
    return (fields[1:], named) if named in {"CN", "JP", "KR", "TW"} and rest else (fields, None)


def _is_code(text: str, country: str) -> bool:
    form = format_of(country)
    return form is not None and form.pattern.fullmatch(text) is not None


def _find(fields: list[str], country: str) -> str | None:
    form = format_of(country)
    if form is None:
        return None
    for index in reversed(range(len(fields))):
        for match in reversed(list(form.in_text.finditer(fields[index]))):
            if _is_in_place(match, fields[:index], fields[index + 1 :], form):
                return form.tidy(match["code"])
    return None


def _is_in_place(match: re.Match[str], earlier: list[str], later: list[str], form: Format) -> bool:
    """Whether a code-shaped *match*, in the field between *earlier* and *later*, is the postcode."""
    code = match["code"]
    before = _folded(match.string[: match.start()]).rstrip(" -:")
    after = _folded(match.string[match.end() :]).lstrip(" -")
    is_long = len(code) >= _SHORTEST_LONG_CODE
    ends_town = form.after_town and not after and (not later or (is_long and bool(earlier)))
    if CODE_LABEL.search(before) or (ends_town and _ends_with_region(before, form)):
        return True
    label = before if before or after or not earlier else _folded(earlier[-1])
    if NUMBER_LABEL.search(label) or after.startswith("floor"):
        return False
    if len(match["prefix"] or "") > 2:
        return True
    if _UNMISTAKABLE.fullmatch(code):
        return form.after_town or bool(after) or not before  # not the Dutch "Laan 1234 BG"
    if form.opens_address and not earlier and not before:
        return _opens_address(after, later, is_long, form)

    # Once the house number has gone by, a number of the right shape can be little else.
    numbered = any(map(_has_house_number, earlier))
    if not _closes_address(later, form, spare_fields=numbered + (is_long and bool(earlier))):
        return False
    if before and after:
        return _runs_on(before, after, later, form)
    if after:
        return _precedes_town(after, earlier, later, is_long, form)
    if before:
        if later and not (form.after_town and earlier and (is_long or _all_regions(later, form))):
            return False
        return (form.after_town or is_long or numbered) and _ends_with_town(before)
    return _stands_alone(earlier, later, is_long, numbered, form)


def _has_house_number(field: str) -> bool:
    digit = _DIGIT.search(field)
    return digit is not None and not NUMBER_LABEL.search(_folded(field[: digit.start()]).rstrip())


def _all_regions(fields: list[str], form: Format) -> bool:
    return all(squeezed(field) in form.regions for field in fields)


def _ends_with_region(text: str, form: Format) -> bool:
    words = text.split()
    endings = ("".join(words[-count:]) for count in (1, 2, 3))
    return any(squeezed(ending) in form.regions for ending in endings) and not STREET.match(text)


def _ends_with_town(text: str) -> bool:
    """True of "auckland" and "10 bayfront avenue singapore"; not of "county road" or "calle mayor"."""
    street = STREET.search(text)
    return (
        street is None
        or _DIGIT.search(text[street.end() :]) is not None
        or (text[0].isdecimal() and not STREET.search(text.rpartition(" ")[2]))
    )


def _closes_address(later: list[str], form: Format, spare_fields: int) -> bool:
    """Whether *later* holds no more than the town and regions that may follow a postcode."""
    if any(_DIGIT.search(field) or STREET.search(_folded(field)) for field in later):
        return False
    return sum(squeezed(field) not in form.regions for field in later) <= form.fields_after + spare_fields


def _opens_address(after: str, later: list[str], is_long: bool, form: Format) -> bool:
    """True of "101000, Moscow, ..." and "110台北市..."; not of "110 Xinyi Rd"."""
    following = after or (_folded(later[0]) if later else "")
    if squeezed(following).removeprefix("台灣").startswith(tuple(form.regions)):
        return True
    if is_long and not (after and after.isascii()):
        return True
    # Otherwise it is the house number, unless another number follows to be that.
    return following[:1].isdecimal() or (not STREET.search(following) and any(map(_has_house_number, later)))


def _precedes_town(town: str, earlier: list[str], later: list[str], is_long: bool, form: Format) -> bool:
    if not form.before_town or not town.lstrip("'’")[:1].isalpha() or STREET.search(town):
        return False
    # The first field is the street, unless only a region follows: "21970 Vicente Guerrero, B.C."
    return bool(earlier) or not later or (is_long and form.fields_after > 0 and _all_regions(later, form))


def _stands_alone(earlier: list[str], later: list[str], is_long: bool, numbered: bool, form: Format) -> bool:
    """True of "Delhi, 110086"; not of "Av. Rivadavia, 1234"."""
    if not earlier:
        return not later or (is_long and form.before_town)
    if numbered or (form.after_town and len(earlier) > 1 and _all_regions(later, form)):
        return True
    if STREET.search(_folded(earlier[-1])):
        return is_long and form.before_town and bool(later)
    return (is_long and (form.before_town or _all_regions(later, form))) or (form.after_town and not later)


def _runs_on(before: str, after: str, later: list[str], form: Format) -> bool:
    """An address without its commas: "Ritterstraße 2 10969 Berlin"."""
    if STREET.search(after) or _DIGIT.search(after) or not after[0].isalpha():
        return False
    numbered = _has_house_number(before)
    if squeezed(after) in form.regions or country_named(after) == form.country:
        return numbered or (form.after_town and not STREET.search(before))
    return form.before_town and not later and (numbered or (form.after_town and not STREET.search(before)))


def _find_without_country(fields: list[str]) -> str | None:
    match = _ANY_COUNTRY.fullmatch(fields[-1]) if len(fields) > 1 else None
    if match is None:
        return None
    code = match["first"] or match["last"]
    town = _folded(fields[-1].replace(code, "")).strip(" -") or _folded(fields[-2])
    if STREET.search(town) or NUMBER_LABEL.search(town):
        return None
    return code if len(code) >= _SHORTEST_LONG_CODE or any(map(_has_house_number, fields[:-1])) else None
