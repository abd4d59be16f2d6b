"""Postcodes as people type them, and the territory that a list of them describes."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

from nursery_tasks.places.area import Area
from nursery_tasks.places.postcodes.countries import country_code
from nursery_tasks.places.postcodes.formats import (
    BRITISH_COUNTRIES,
    DIVIDED_DISTRICTS,
    QUIRKS,
    ZIP_COUNTRIES,
    Format,
    format_of,
)
from nursery_tasks.places.postcodes.prefixes import ANY, stem_of
from nursery_tasks.places.postcodes.ranges import plain_range
from nursery_tasks.runtime.text import INVISIBLE, JOINERS, fold

_LONGEST_TYPED_CODE = 40

_OUTWARD = r"[A-Z]{1,2}\d[A-Z\d]?"
_SECTOR = re.compile(rf"{_OUTWARD} \d")  # keeps its space: "E1 1" is not "E11"
_LETTERED = re.compile(rf"{_OUTWARD}(?: ?\d[A-Z][A-Z\d])?")  # British and Canadian codes and districts
_BRITISH_PARTS = re.compile(
    r"(?P<outward>(?P<district>(?P<area>[A-Z]{1,2})\d\d?)[A-Z]?)(?:(?P<sector>\d)[A-Z]{2})?"
)

# The districts that may stand for every code in them. Group 1 of a whole code is its district.
_DISTRICTS = {
    country: (re.compile(quirks.district), re.compile(f"({quirks.district}){quirks.after_district}"))
    for country, quirks in QUIRKS.items()
    if quirks.district
}
# Their letters tell these apart even when the country is unknown or wrong.
_LETTERED_COUNTRIES = ("GB", "CA", "NL", "IE", "AR")

_SEPARATOR = re.compile(r"[,;|/\n\r\t،，、]")
_DASH = re.compile(r" ?[-‐‑‒–—−] ?")
_WRAPPING = re.compile(rf"""["'`‘’“”=()\[\]{{}}*〒{INVISIBLE}{JOINERS}]""")
_FLOAT = re.compile(r"(\d+)\.0{1,2}")
# "CH-8001", "L1234", "NY 10001". Other letters belong to the code, as in Malta's "VLT 1117".
_COUNTRY_PREFIX = re.compile(
    r"^(?:[A-Z]{1,3}-(?=\d\d)|(?:AZ|CH|CP|FL|HT|L|LV|MD|NL|SI) ?(?=\d{4})|(?:FO|PC) ?(?=\d{3})"
    r"|(?!BB)[A-Z]{2} ?(?=\d{5}))"
)
_SPACED_ZIP = re.compile(r"\d{5} \d{4}")
_EIRCODE = re.compile(r"[A-Z]\d[\dW] ?[A-Z\d]{4}")
_ZIP_PLUS_FOUR = re.compile(r"(\d{3,5})[ -]?\d{4}")
_ANY_CODE = re.compile(
    r"\d{3,10}|\d{2,5}[ -]\d{2,5}|\d\d\.\d{3}-\d{3}|\d{4} ?[A-Z]{2}|\d{3}[A-Z]{2}\d{3}|[A-Z]\d{4} ?[A-Z]{3}"
    rf"|{_EIRCODE.pattern}"
    r"|[A-Z]{1,3} ?\d{2,5}|(?:BFPO|LIMA|CALLAO) ?\d{1,4}|KY\d-?\d{4}"
    rf"|[A-Z]{{3,4}} ?(?:1ZZ|0AA)|[A-Z]{{2}} [A-Z]X|{_SECTOR.pattern}|{_OUTWARD}(?:[ -]?\d[A-Z][A-Z\d])?",
    re.ASCII,
)


def split_entry(entry: str) -> list[str]:
    """The separate codes in one entry: "10001, 10002", "8001 8002", "E1 E2"."""
    codes: list[str] = []
    for piece in _SEPARATOR.split(entry):
        words = piece.upper().split()
        text = " ".join(words)
        apart = all(len(word) > 3 if word.isdecimal() else stem_of(word) for word in words)
        if apart and (len(words) != 1 or text.isdecimal()) and not _SPACED_ZIP.fullmatch(text):
            codes += words
        elif len(words) > 1 and not _LETTERED.sub("", text).strip() and not _EIRCODE.fullmatch(text):
            codes += _LETTERED.findall(text)
        else:
            codes.append(piece.strip())
    return codes


def _plain(typed: str) -> str | None:
    """*typed* in ASCII capitals, without what spreadsheets and habit add; None unless shaped like a code."""
    if len(typed) > _LONGEST_TYPED_CODE:
        return None
    if typed.isascii() and typed.isdecimal():
        text = typed
    elif stem_of(typed):
        return None
    else:
        text = _DASH.sub("-", " ".join(_WRAPPING.sub("", fold(typed)).upper().split())).strip(".-")
        text = number[1] if (number := _FLOAT.fullmatch(text)) else _COUNTRY_PREFIX.sub("", text)
    return text if _ANY_CODE.fullmatch(text) and text.strip("0 -") else None


def _compact(text: str) -> str:
    return text if _SECTOR.fullmatch(text) else text.replace(" ", "").replace("-", "").replace(".", "")


def read_postcode(typed: str, country: str | None) -> str | None:
    """One typed postcode or district in its tidy form; None if *country* has no such thing.

    Without a country, only forms that letters give away are tidied, and no lost zero is restored.
    """
    text = _plain(typed)
    if text is None:
        return None
    if code := country_code(country):
        form = format_of(code)
        return _read(text, form) if form else None
    if text[0].isalpha() or text[-1].isalpha():
        for form in filter(None, map(format_of, _LETTERED_COUNTRIES)):
            if tidy := _read(text, form):
                return tidy
    return text


def read_entry(typed: str, country: str | None) -> str | None:
    """Like `read_postcode`, but a territory may also list a prefix, whose tidy form is "803*"."""
    stem = stem_of(typed, country_code(country))
    if stem is None:
        return read_postcode(typed, country)
    # A whole code or a district needs no star.
    return stem if country and read_postcode(stem, country) == stem else stem + ANY


def _read(text: str, form: Format) -> str | None:
    if form.country in BRITISH_COUNTRIES:
        # A district or a sector is real if it begins a real code.
        rest = "AA" if _SECTOR.fullmatch(text) else " 1AA"
        if form.pattern.fullmatch(text + rest):
            return text
    code = _compact(text)
    if form.country in _DISTRICTS.keys() - BRITISH_COUNTRIES and _DISTRICTS[form.country][0].fullmatch(code):
        return code
    candidates = [code, form.country + code]
    # Only a bare number, or the ZIP before a hyphen, can have lost zeros to a spreadsheet.
    if text.isdecimal() or (form.country in ZIP_COUNTRIES and re.fullmatch(r"\d{3,4}-\d{4}", text)):
        candidates += ["0" + code, "00" + code]
    return next((tidy for tidy in map(form.tidy, candidates) if form.pattern.fullmatch(tidy)), None)


class Territory:
    """Where a client works: postcodes, and *areas*, which are ranges, towns and regions. False when empty.

    Entries carry no country, so "2138" admits Swiss 2138, Dutch 2138 AB and the ZIP 02138 alike.
    """

    def __init__(
        self, entries: Iterable[str | None], areas: Sequence[Area] = (), country: str | None = None
    ) -> None:
        self.country = country  # the client's own, where its postcodes are looked for first
        self.entries = [code for entry in filter(None, entries) for code in split_entry(entry)]
        self.areas = areas
        self.named = [area for area in areas if not area.postcode]
        spans = [*self.entries, *(area.postcode for area in areas if area.postcode)]
        self._ranges = list(filter(None, map(plain_range, spans)))
        self._codes: set[str] = set()
        # Kept apart because eight digits may be a ZIP+4 that lost its zero, or a whole Brazilian code.
        self._zips: set[str] = set()
        self._stems: set[str] = set()
        for typed in self.entries:
            if text := _plain(typed):
                self._codes.add(_compact(text))
                if long_zip := _ZIP_PLUS_FOUR.fullmatch(text):
                    self._zips.add(long_zip[1].zfill(5))
            elif stem := stem_of(typed):
                self._stems.add(stem)
        # The same few postcodes come up in record after record.
        self.admits = lru_cache(maxsize=1024)(self._admits)

    def __bool__(self) -> bool:
        return bool(self._codes or self._stems or self._ranges or self.named)

    def _admits(self, postcode: str, country: str | None) -> bool:
        """Whether the list has *postcode*, or the whole of the district that it lies in."""
        if postcode in self._codes:
            return True
        text = _plain(postcode)
        if text is None:
            return False
        code, country = _compact(text), country_code(country)
        if not self._stems.isdisjoint(_beginnings(code, country)):
            return True
        if code.isdecimal() and len(code) in {5, 9}:
            code = code[:5]
            if code in self._zips and (country is None or country in ZIP_COUNTRIES or country == "SA"):
                return True
        return any(
            entry in self._codes or (self._ranges and self._in_a_range(entry))
            for entry in _entries_that_admit(code, country)
        )

    def _in_a_range(self, code: str) -> bool:
        return code.isdecimal() and any(
            len(code) == len(first) and first <= code <= last for first, last in self._ranges
        )

    def reaches_into(self, district: str, country: str | None) -> bool:
        """Whether it has any of the codes that *district* stands for, as "E1 6AN" is one of E1's."""
        start, whole = _compact(district), Territory([district])
        return (
            self.admits(district, country)
            or any(code.startswith(start) and whole.admits(code, country) for code in self._codes)
            or any(stem.startswith(f"{district} ") for stem in self._stems)
            or (
                country in _DISTRICTS
                and any(first[: len(start)] <= start <= last[: len(start)] for first, last in self._ranges)
            )
        )


def _british_parts(code: str, country: str | None) -> list[str]:
    """SW1A 2AA lies in SW, SW1, SW1A and "SW1A 2". SW10 is no part of SW1."""
    parts = _BRITISH_PARTS.fullmatch(code)
    # Alone, "M5V" may be Toronto.
    if not parts or (country == "CA" and not parts["sector"]):
        return []
    sectors = [f"{parts['outward']} {parts['sector']}"] if parts["sector"] else []
    return [parts["area"], *DIVIDED_DISTRICTS & {parts["district"]}, parts["outward"], *sectors]


def _beginnings(code: str, country: str | None) -> list[str]:
    spaced = f"{code[:3]} {code[3:]}"  # as Canada writes it
    return _british_parts(code, country) or [
        text[:end] for text in (code, spaced) for end in range(1, len(text) + 1)
    ]


def _entries_that_admit(code: str, country: str | None) -> Iterator[str]:
    yield code
    if code.isdecimal():
        yield from (code[lost:] for lost in (1, 2) if code.startswith("0" * lost))
        countries: Iterable[str] = [country] if country in _DISTRICTS else []
    else:
        countries = _LETTERED_COUNTRIES
    for name in countries:
        if whole := _DISTRICTS[name][1].fullmatch(code):
            yield whole[1]
    yield from _british_parts(code, country)
    if argentine := re.fullmatch(r"[A-Z](\d{4})(?:[A-Z]{3})?", code):
        yield argentine[1]
