"""Finding the postcode in an address.

A number of the right shape is not enough: house, suite and box numbers have it too. It must also
stand where the country puts its postcode, beside a town or region and not beside a street.
When in doubt the answer is None.
"""

import re
import unicodedata
from collections.abc import Sequence

from nursery_tasks.places.postcodes.countries import country_code, country_named, name_key
from nursery_tasks.places.postcodes.formats import Format, format_of
from nursery_tasks.places.postcodes.words import CODE_LABEL, NUMBER_LABEL, STREET
from nursery_tasks.text import fold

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
_TELLTALES = {
    "US": rf"\b(?:{_US_STATES}),? \d{{5}}(?:[ -]\d{{4}})?$|[a-z] \d{{5}}-\d{{4}}$",
    "CA": r"(?i:\b[A-Z]\d[A-Z] ?\d[A-Z]\d\b)",
    "GB": r"(?i:\b[A-Z]{1,2}\d[A-Z\d]? ?\d[A-Z]{2}\b)",
    "AU": r"\b(?:ACT|NSW|NT|QLD|SA|TAS|VIC|WA),? \d{4}$",
    "BR": r"\b\d{5}-\d{3}$",
    "JP": r"〒|[a-z],? \d{3}-\d{4}$",
    "IE": r"\b[A-Z]\d[\dW] [A-Z\d]{4}$",
    "NL": r", \d{4} ?[A-Z]{2} [^\d,]+$",
    "PT": r"\b\d{4}-\d{3} [^\d,]+$",
    "PL": r"\b\d\d-\d{3} [^\d,]+$",
    "AR": r", [A-Z]\d{4}(?:[A-Z]{3})? \D+$",
    "LV": r"\bLV-\d{4}\b",
}
_TELLTALE = re.compile("|".join(f"(?P<{country}>{pattern})" for country, pattern in _TELLTALES.items()))
# With no country at all: a closing "10117 Berlin" or "Bihar 733208", after at least one other field.
_ANY_COUNTRY = re.compile(
    r"(?P<first>\d{4,7}|\d{3} \d\d) \D+|(?:\D+ )?(?P<last>\d{5,7}|\d{3} \d\d)|\D+ (?P<short>\d{4})"
)

_COMMA = re.compile(r"[,،、;\n]")
_DIGIT = re.compile(r"\d")
_NOT_ASCII_NUMBER = re.compile(r"(?![0-9])\d|[‐‑‒–—−\u200b-\u200f\u202a-\u202e\u2066-\u2069]")
_NAME_BESIDE_CODE = re.compile(r"(\D+?) ?\d{3,6}|\d{4} (\D+)")  # "Singapore 018956", "1052 Hungary"
_LEADING_NAME = re.compile(r"(中国|日本|대한민국)|\d*(台灣)")  # these scripts run on without commas


def find_postcode(address_parts: Sequence[str], country: str | None) -> str | None:
    """The address's postcode as its country writes it. *country* counts only if the address names none."""
    address = ", ".join(address_parts)
    if ending := _US_ENDING.search(address, len(address) - _US_ENDING_LENGTH):
        return ending[1]
    fields, named = _without_country(_fields(address))
    hint = country_code(country)
    if known := named or hint:
        if code := _find(fields, known):
            return code
        # "Luxembourg", "Georgia" and "Holland" are also provinces and towns elsewhere.
        if named and format_of(named) is None:
            return None
    if telltale := _TELLTALE.search(", ".join(fields)):
        code = _find(fields, str(telltale.lastgroup))
        if code:
            return code
    return None if known else _find_without_country(fields)


def address_country(address_parts: Sequence[str]) -> str | None:
    """The country that the address itself names, if any: 10117 is in Berlin and in New York."""
    return _without_country(_fields(", ".join(address_parts)))[1]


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
    before = fold(match.string[: match.start()]).rstrip(" -:")
    after = fold(match.string[match.end() :]).lstrip(" -")
    if CODE_LABEL.search(before):
        return True
    if not after and before and _ends_with_region(before, form) and not later and not STREET.search(before):
        return True
    if NUMBER_LABEL.search(before or (fold(earlier[-1]) if earlier and not after else "")):
        return False
    if (match["prefix"] and len(match["prefix"]) > 2) or _has_letters_inside(code):
        return True

    is_long = len(code) >= _SHORTEST_LONG_CODE
    if form.opens_address and not earlier and not before:
        return _opens_address(after, later, is_long, form)
    if any(_DIGIT.search(field) for field in later) and not form.opens_address:
        return False
    towns_later = sum(name_key(field) not in form.regions for field in later)
    if towns_later > form.fields_after + (is_long and bool(earlier)):
        return False
    if before and after:
        return _runs_on(before, after, code, later, form)
    if after:
        return _precedes_town(after, earlier, later, is_long, form)
    if before:
        return _follows_town(before, earlier, later, is_long, form)
    return _stands_alone(earlier, later, is_long, form)


def _has_letters_inside(code: str) -> bool:
    """Codes like "EH2 2AD" and "6826 EM" are no house number, wherever they stand."""
    return sum(map(str.isalpha, code)) >= 2


def _ends_with_region(text: str, form: Format) -> bool:
    words = text.split()
    return any(name_key("".join(words[-count:])) in form.regions for count in (1, 2, 3))


def _opens_address(after: str, later: list[str], is_long: bool, form: Format) -> bool:
    """ "101000, Moscow, ..." and "110台北市...", but not Taiwan's "110 Xinyi Rd"."""
    if is_long:
        return not STREET.search(after) or not after.isascii()
    return any(name_key(after).removeprefix("台灣").startswith(region) for region in form.regions)


def _precedes_town(town: str, earlier: list[str], later: list[str], is_long: bool, form: Format) -> bool:
    if not form.before_town or (not town[0].isalpha() and town[0] != "'") or STREET.search(town):
        return False
    # The first field is the street, unless only a region follows: "21970 Vicente Guerrero, B.C."
    return bool(earlier) or not later or (is_long and form.fields_after > 0 and _all_regions(later, form))


def _all_regions(fields: list[str], form: Format) -> bool:
    return all(name_key(field) in form.regions for field in fields)


def _follows_town(town: str, earlier: list[str], later: list[str], is_long: bool, form: Format) -> bool:
    if STREET.search(town) and not _ends_with_region(town, form):
        return False
    if later:
        return form.after_town and bool(earlier) and (is_long or _all_regions(later, form))
    return form.after_town or is_long or any(_DIGIT.search(field) for field in earlier)


def _stands_alone(earlier: list[str], later: list[str], is_long: bool, form: Format) -> bool:
    """ "Delhi, 110086", but not "Av. Rivadavia, 1234"."""
    if not earlier:
        return is_long or not later
    if STREET.search(fold(earlier[-1])) and not _DIGIT.search(earlier[-1]):
        return False
    return is_long or len(earlier) > 1 or bool(_DIGIT.search(earlier[0])) or (form.after_town and not later)


def _runs_on(before: str, after: str, code: str, later: list[str], form: Format) -> bool:
    """An address without its commas: "Ritterstraße 2 10969 Berlin"."""
    if STREET.search(after) or _DIGIT.search(after) or not after[0].isalpha():
        return False
    if name_key(after) in form.regions or country_named(after) == form.country:
        return not STREET.search(before) or bool(_DIGIT.search(before))
    return form.before_town and not later and bool(_DIGIT.search(before))


def _find_without_country(fields: list[str]) -> str | None:
    match = _ANY_COUNTRY.fullmatch(fields[-1]) if len(fields) > 1 else None
    if match is None:
        return None
    group = str(match.lastgroup)
    before = fold(fields[-1][: match.start(group)]).strip() or fold(fields[-2])
    if STREET.search(fold(fields[-1])) or NUMBER_LABEL.search(before):
        return None
    return match[group]
