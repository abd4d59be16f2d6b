"""Finds the website, e-mail and phone columns of a CRM export, by heading and by content."""

import re
from collections.abc import Iterable, Iterator
from enum import StrEnum
from pathlib import Path

from attrs import define, field, frozen

from nursery_tasks.files.tables.header import SEARCHED_ROWS
from nursery_tasks.files.tables.sheet import Line, Sheet, TableError
from nursery_tasks.files.tables.table import read_grids, where_in
from nursery_tasks.ledger.contacts import Contacts, addresses_in, phones_in, words_of
from nursery_tasks.places.postcodes import country_code
from nursery_tasks.runtime.bad_input import Notes
from nursery_tasks.runtime.text import fold, one_line


class Kind(StrEnum):
    EMAIL = "e-mail"
    WEBSITE = "website"
    PHONE = "phone"


_HEADINGS = {
    Kind.EMAIL: re.compile(r"\b(?:e?mails?|emailaddress|correo|courriel)\b"),
    Kind.WEBSITE: re.compile(
        r"\b(?:web(?:si|sei|pa)\w*|web|site|sitio|urls?|domains?|dominio|homepage|www)\b"
    ),
    Kind.PHONE: re.compile(
        r"\b(?:\w*phone\w*|tel|telef\w+|mobile?|movil|cell|celular|portable|handy"
        r"|whats ?app|contact n(?:o|umber))\b"
    ),
}
# These hold addresses and numbers too, but not the business's own.
_OTHERS = re.compile(
    r"\b(?:id|fax|photo|logo|image|avatar|referr\w+|source|(?:first|last) (?:page|url)|zip|postal|postcode"
    r"|(?:created|modified|updated) (?:by|at|on|date)|assigned"
    r"|(?:contact|company|account|deal|lead|record|organization|person) owner)\b"
)
_NAMES = [
    re.compile(
        r"(?:associated )?(?:company|account|organi[sz]ation|business)(?: 1)?(?: name)?|empresa|firma"
    ),
    re.compile(r"(?:person |full |contact )?name|nombre|nom|nome"),
]
_COUNTRY = re.compile(r"\b(?:country|pais|pays|land)\b")
_OF_COMPANY = re.compile(
    r"\b(?:company|account|organi[sz]ation|org|business|billing|office|corporate|hq|empresa|firm\w*)\b"
)
_DATE = re.compile(r"(?:\d{4}-\d\d-\d\d|\d\d?[./]\d\d?[./]\d{4})(?!\d)")
_AMOUNT = r"\d{1,3}(?:[ .]\d{3})+\Z"
_FORMATTED_PHONE = re.compile(rf"(?!{_DATE.pattern}|{_AMOUNT})'?(?:[+(0]\d|\d+[ .-]\d+[ .-])[\d ()./-]{{6,}}")
_NOTHING = frozenset(["", "-", "–", "—", "n/a", "na", "null", "none", "nan", "\\n"])
_SAMPLE = 200


@define
class Column:
    title: str
    kind: Kind
    by_content: bool
    read: int = 0
    unread: int = 0


@frozen
class Export:
    rows: list[Contacts] = field(factory=list)
    columns: list[Column] = field(factory=list)
    notes: list[str] = field(factory=list)


def read_export(
    file: Path | bytes, country: str, notes: Notes, *, sheet: str | None = None, encoding: str | None = None
) -> Export:
    """Phones without a country code are in their row's country, or else in *country*."""
    export, first_row = Export(), None
    for grid in read_grids(
        file, lambda start: _fit(start, country), export.notes, sheet=sheet, encoding=encoding
    ):
        if not (lines := list(grid.lines)):
            continue
        first_row = first_row or ", ".join(filter(None, lines[0][1]))
        at = _header_index(lines[:SEARCHED_ROWS], country)
        titles = [] if at is None else lines[at][1]
        body = [line for line in lines[0 if at is None else at + 1 :] if line[1] != titles]
        if not (columns := _columns(titles, body, country)):
            export.notes.append(f"Sheet {grid.name!r} has no website, e-mail or phone, and was left out.")
            continue
        if at:
            export.notes.append(f"{where_in(grid, lines[at][0])} is the header; what is above was left out.")
        export.rows.extend(_rows(grid, titles, body, columns, country, notes))
        export.columns.extend(columns.values())
    if first_row is None:
        raise TableError("The file has no rows of data.")
    if not export.rows:
        raise TableError(
            f"No column holds websites, e-mail addresses or phone numbers. "
            f"The first row is {first_row[:100]!r}."
        )
    return export


def _heading(title: str) -> str:
    """One spelling for "MobilePhone", "mobile_phone" and "Person - Mobile phone"."""
    return " ".join(re.findall(r"[a-z]+|\d+", fold(re.sub("(?<=[a-z])(?=[A-Z])", " ", title[:100]))))


def _kind_of_title(title: str) -> Kind | None:
    heading = _heading(title)
    return next((kind for kind, words in _HEADINGS.items() if words.search(heading)), None)


def _kind_of_cell(cell: str, country: str, *, bare_digits: bool = False) -> Kind | None:
    """What the cell holds, if it holds nothing else."""
    websites, emails = addresses_in(cell)
    if (websites or emails) and len(websites) + len(emails) == len(words_of(cell)):
        return Kind.EMAIL if emails else Kind.WEBSITE
    looks_right = _FORMATTED_PHONE.fullmatch(cell) or (bare_digits and cell.isdigit())
    return (
        Kind.PHONE if looks_right and sum(map(str.isdigit, cell)) >= 9 and phones_in(cell, country) else None
    )


def _fit(start: Iterable[Line], country: str) -> tuple[int, int]:
    """How many cells are one heading or one value. A wrong separator leaves several in a cell."""
    rows = [[cell.strip() for cell in cells[:1000]] for _, cells in start]
    single = [cell for row in rows for cell in row if not re.search("[,;\t|~^]|^//", cell)]
    values = sum(_kind_of_cell(cell, country, bare_digits=True) is not None for cell in single)
    headings = sum(_kind_of_title(cell) is not None for cell in single if "." not in cell)
    return values + headings, -sum(cell.startswith("//") for row in rows for cell in row)


def _header_index(start: list[Line], country: str) -> int | None:
    """The row with the most known headings. A plain list has none, and may name a firm "Phone Repair"."""
    best, best_score, values_seen = None, 0, False
    for index, (_, cells) in enumerate(start):
        if any(_kind_of_cell(cell, country, bare_digits=True) for cell in cells):
            values_seen = True
            continue
        score = sum(
            bool(_kind_of_title(cell) or any(name.fullmatch(_heading(cell)) for name in _NAMES))
            for cell in cells
        )
        if not values_seen:
            if score >= best_score:
                best, best_score = index, score
        elif score > max(best_score, 1):
            best, best_score = index, score
    return best


def _columns(titles: list[str], body: list[Line], country: str) -> dict[int, Column]:
    filled: dict[int, list[str]] = {}
    for _, cells in body:
        for place, cell in enumerate(cells):
            if (
                cell
                and cell.lower() not in _NOTHING
                and len(sample := filled.setdefault(place, [])) < _SAMPLE
            ):
                sample.append(cell)
    columns = {}
    for place, sample in sorted(filled.items()):
        title = _cell(titles, place)
        if _OTHERS.search(_heading(title)):
            continue
        kinds = [kind for cell in sample if (kind := _kind_of_cell(cell, country, bare_digits=not titles))]
        shown = one_line(title, 60) or f"column {place + 1}"
        named = _kind_of_title(title)
        # "Email opt out" and "Phone 1 - Label" have the word but no such values.
        if (named is Kind.PHONE and any(sum(map(str.isdigit, cell)) >= 7 for cell in sample)) or (
            named and named is not Kind.PHONE and any(any(addresses_in(cell)) for cell in sample)
        ):
            columns[place] = Column(shown, named, by_content=False)
        elif 2 * len(kinds) > len(sample):
            columns[place] = Column(shown, max(Kind, key=kinds.count), by_content=True)
    return columns


def _rows(
    grid: Sheet, titles: list[str], body: list[Line], columns: dict[int, Column], country: str, notes: Notes
) -> Iterator[Contacts]:
    headings = list(enumerate(map(_heading, titles)))
    names = [
        place
        for name in _NAMES
        for place, heading in headings
        if name.fullmatch(heading.removeprefix("person ") if "organi" in heading else heading)
    ]
    countries = [
        place for place, heading in headings if _COUNTRY.search(heading) and " ip " not in f" {heading} "
    ]
    homes = {place: _likeliest_first(countries, titles, _cell(titles, place)) for place in columns}
    for number, cells in body:
        where = where_in(grid, number)
        websites, emails, phones = [], [], []
        for place, column in columns.items():
            if (cell := _cell(cells, place)).lower() in _NOTHING:
                continue
            home = next(filter(None, (country_code(_cell(cells, at)) for at in homes[place])), country)
            # People type into the wrong field, and a plain list may mix all three.
            its_websites, its_emails = addresses_in(cell)
            is_phone = column.kind is Kind.PHONE or _FORMATTED_PHONE.fullmatch(cell)
            its_phones = phones_in(cell, home) if is_phone else []
            websites += its_websites
            emails += its_emails
            phones += its_phones
            if its_websites or its_emails or its_phones:
                column.read += 1
            else:
                column.unread += 1
                abroad = f" in {home} (see --country)" if column.kind is Kind.PHONE else ""
                notes.add(f"Cells that hold no {column.kind}{abroad}", where, repr(cell[:40]))
        name = next(filter(None, (_cell(cells, place) for place in names)), "")
        yield Contacts(where, one_line(name, 200), tuple(websites), tuple(emails), tuple(phones))


def _likeliest_first(countries: list[int], titles: list[str], phone_title: str) -> list[int]:
    """The country columns, by how well each goes with a phone: "Company Country" with "Company Phone"."""
    phone = _heading(phone_title)

    def distance(place: int) -> tuple[bool, int]:
        heading = _heading(titles[place])
        other_owner = bool(_OF_COMPANY.search(heading)) != bool(_OF_COMPANY.search(phone))
        return other_owner, -len(set(heading.split()) & set(phone.split()))

    return sorted(countries, key=distance)


def _cell(cells: list[str], place: int) -> str:
    return cells[place] if place < len(cells) else ""
