"""A territory as people type it: postcodes, prefixes, ranges, British areas, towns and regions, mixed."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import TypeAlias

from attrs import frozen

from nursery_tasks.clients.territory_areas import postcodes_of
from nursery_tasks.places.area import Area
from nursery_tasks.places.gazetteer import Homes, look_up
from nursery_tasks.places.gazetteer.by_name import postal_regions
from nursery_tasks.places.names import name_key
from nursery_tasks.places.postcodes import ANY, Territory, read_entry, read_postcode, split_entry
from nursery_tasks.places.postcodes.formats import BRITISH_COUNTRIES
from nursery_tasks.places.postcodes.prefixes import stem_of
from nursery_tasks.places.postcodes.ranges import THROUGH, ends_of
from nursery_tasks.runtime.bad_input import BadInput, Notes

Part: TypeAlias = str | Area  # text is an entry of ``zip_codes``

_BETWEEN_PARTS = re.compile(r"[;|\n\r\t]")
_DISTRICT = re.compile(r"([A-Z]{1,2})(\d\d?)")
_STATE_AND_ZIP = re.compile(r"[A-Z]{2} \d{5}")
_HALF_A_RANGE = re.compile(r"\d{5}-\d\d")
# Provinces abroad have these names too.
_SALES_REGION = re.compile(
    r"(?:(?:north|south|east|west)(?:ern)? ?){1,2}|central|cent(?:re|er)|coast|capital"
)
_MOST_WORDS = 4  # of a name that lost its quotes
_MOST_QUALIFIERS = 3  # "Boulder, Boulder County, Colorado, USA"


@frozen
class TerritoryReader:
    country: str | None  # the one that was given, which every part must fit
    home: str  # where a name is looked for first
    where: str
    notes: Notes
    states: bool = False  # the names are states, so WA is no British area and Washington no city

    @property
    def _homes(self) -> Homes:
        return (self.country or self.home,)

    def read(self, typed: str) -> list[Part]:
        """Raises ``BadInput`` with every cause."""
        lists = [list(filter(None, split_entry(text))) for text in _BETWEEN_PARTS.split(typed)]
        self._refuse_loose_words([word if len(split_entry(word)) == 1 else "" for word in typed.splitlines()])
        parts: list[Part] = []
        problems: list[str] = []
        for text in (text for pieces in lists for text in self._joined(pieces)):
            try:
                parts += self._parts(text)
            except BadInput as problem:
                problems += problem.args
        if problems:
            raise BadInput(*problems)
        return parts

    def _refuse_loose_words(self, words: list[str]) -> None:
        """Without its quotes, Austin TX would be Austin and all of Texas."""
        for start in (index for index, word in enumerate(words) if _is_name(word)):
            for end in range(min(start + _MOST_WORDS, len(words)), start + 1, -1):
                run = words[start:end]
                if all(map(_is_name, run)) and self._find(name := " ".join(run)) and not self._is_list(run):
                    raise BadInput(f'{name!r} is one place. Write it as one, in quotes: "{name}".')

    def _is_list(self, names: list[str]) -> bool:
        """Of states or of British areas, though "Kansas Oklahoma" is also a village."""
        return all(map(self._british_area, names)) or all(self._kind(name) == "state" for name in names)

    def _joined(self, pieces: list[str]) -> Iterator[str]:
        """A comma parts a list, and also a town from its region."""
        start = 0
        while start < len(pieces):
            end = start + 1
            while (
                end < len(pieces)
                and end - start <= _MOST_QUALIFIERS
                and self._goes_on(pieces[start:end], pieces[end])
            ):
                end += 1
            yield ", ".join(pieces[start:end])
            start = end

    def _goes_on(self, before: list[str], piece: str) -> bool:
        if not _is_name(before[-1]):
            return False
        if not _is_name(piece):
            return bool(_STATE_AND_ZIP.match(piece)) and not self._british_area(before[-1])
        names = [*before, piece]
        if all(map(self._british_area, names)):
            return False
        # The city is named like a state, and its state follows as a code.
        if len(piece) == 2 < len(before[-1]) and self._find(", ".join(names)):
            return True
        if self._is_list(names):
            if (town := self._find(", ".join(names))) and not town[0].is_region:
                raise BadInput(
                    f"{', '.join(names)!r} may be two states or a town. "
                    f'Write "{"; ".join(names)}" or "{town[0].label}".'
                )
            return False
        # "Boulder, TX" is a mistake, not Boulder and all of Texas.
        is_local = len(before) == 1 and self._kind(before[0]) not in ("state", "country")
        return bool(self._find(", ".join(names))) or (is_local and self._kind(piece) in ("state", "country"))

    def _parts(self, typed: str) -> list[Part]:
        if _is_name(typed) and not read_entry(typed, self.country):
            return [self._named(typed)]
        # Where a country writes one code so, it is that code.
        ends = None if self.country and read_postcode(typed, self.country) else ends_of(typed)
        return (ends and self._range(typed, *ends)) or [self._postcode(typed)]

    def _range(self, typed: str, *ends: str) -> list[Part]:
        if all(districts := [_DISTRICT.fullmatch(end) for end in ends]):
            (area, low), (other, high) = (district.groups() for district in filter(None, districts))
            if area != other or int(low) > int(high) or not self._british_area(area):
                raise BadInput(f"{typed!r} is not a range of one British area's districts, such as E1-E18.")
            numbers = range(int(low), int(high) + 1)
            self.notes.add("Ranges read", self.where, f"{typed!r} as {len(numbers)} districts")
            return [code for number in numbers if (code := read_postcode(f"{area}{number}", "GB"))]
        if not self.country and read_postcode(typed, None):
            if len(ends[0]) != len(ends[1]) or len(ends[0]) < 4:
                return []
            if len(ends[0]) == 4 and not all(read_postcode(end, self.home) == end for end in ends):
                raise BadInput(f"{typed!r} may be a range or a ZIP+4 that lost a zero. Give its country.")
        codes = [read_postcode(end, self.country) or "" for end in ends]
        first, last = (re.sub("[ -]", "", code) for code in codes)
        if not (first.isdecimal() and last.isdecimal() and len(first) == len(last)):
            return []
        if first > last:
            raise BadInput(f"The range {typed!r} runs backwards.")
        label = (" to " if "-" in codes[0] else "-").join(codes)
        self.notes.add("Ranges read", self.where, f"{codes[0]} to {codes[1]}")
        span = f"{first}{THROUGH}{last}"
        if not any(postcodes_of(span, self._homes)):
            self.notes.add("Ranges that filter results, but that orders cannot search by", self.where, label)
        return [Area(label, self.country, span, kind="postcode")]

    def _postcode(self, typed: str) -> str:
        country, where, notes = self.country, self.where, self.notes
        code = read_entry(typed, country)
        if code is None or (not country and _HALF_A_RANGE.fullmatch(code)):
            raise self._unknown(typed)
        if code.endswith(ANY) and not any(postcodes_of(code, self._homes)):
            notes.add("Prefixes that filter results, but that orders cannot search by", where, code)
        if code.startswith("0") and not re.match(r"\D*0", typed):
            notes.add("Leading zeros put back", where, f"{typed} as {code}")
        elif not country and code.isdecimal() and len(code) < 5:
            kind = "Short codes, kept as written; they also match with leading zeros (a country settles it)"
            notes.add(kind, where, code)
        elif code != typed:
            notes.add("Postcodes tidied", where, f"{typed!r} as {code}")
        return code

    def _named(self, typed: str) -> Part:
        areas, prefix = self._find(typed), self._british_area(typed)
        states = self._states(typed)
        if states and (self.states or len(typed) == 2):
            areas = states
        elif not any(area.is_region and area.country in self._homes for area in areas):
            areas = list(dict.fromkeys([*states, *areas]))  # An order for New York means the city.
        if prefix and not (states and self.states):
            if states and not self.country:
                raise _ambiguous(typed, [states[0].label, f"{prefix} (the British postcode area)"])
            self.notes.add("British postcode areas", self.where, f"{typed} as {prefix}")
            return prefix
        known = [
            area.label + " state" * (area.kind == "state" and name_key(area.label) == name_key(typed))
            for area in areas
            if area.key
        ]
        if not known or (_SALES_REGION.fullmatch(name_key(typed)) and areas[0].country not in self._homes):
            raise self._unknown(typed)
        if len(areas) > 1:
            raise _ambiguous(typed, known)
        self.notes.add("Names read as places", self.where, f"{typed!r} as {describe(areas[0])}")
        return areas[0]

    def _british_area(self, typed: str) -> str | None:
        if not (typed.isalpha() and len(typed) <= 2 and self.country in {None, *BRITISH_COUNTRIES}):
            return None
        return (stem := stem_of(typed + ANY, "GB")) and stem + ANY

    def _find(self, name: str) -> list[Area]:
        match = look_up(name, self._homes)
        return [area for area in (match.areas if match else ()) if self.country in (None, area.country)]

    def _kind(self, name: str) -> str | None:
        return next((area.kind for area in self._states(name) or self._find(name)), None)

    def _states(self, name: str) -> list[Area]:
        found = postal_regions(name_key(name))
        return [entry.area() for entry in found if entry.kind == "state" and entry.country in self._homes]

    def _unknown(self, typed: str) -> BadInput:
        within = f" in {self.country}" if self.country else ""
        return BadInput(f"{typed[:60]!r} is not a postcode, a range, or a known town or region{within}.")


def describe(area: Area) -> str:
    return f"{area.label} ({kind_of(area)})"


def kind_of(area: Area) -> str:
    return "range" if area.postcode else area.kind


@lru_cache(maxsize=16)  # Each piece is asked about several times in a row.
def _is_name(typed: str) -> bool:
    return bool(typed) and not re.search(r"[\d*]", typed) and not Territory([typed])


def _ambiguous(typed: str, choices: list[str]) -> BadInput:
    return BadInput(f"{typed!r} may be several places. Write one of: {'; '.join(choices)}.")
