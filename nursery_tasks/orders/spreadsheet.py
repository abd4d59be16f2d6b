"""The leads as an XLSX file. Every text is written as text, so that nothing can become a formula."""

import io
import re
from collections.abc import Iterable
from typing import Any

from nursery_tasks.orders.request import Request
from nursery_tasks.places.place import Place
from nursery_tasks.places.websites import is_social

XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"

_WIDTHS = {
    "Name": 36,
    "Category": 24,
    "Phone": 18,
    "Website": 38,
    "Address": 44,
    "City": 18,
    "Postcode": 11,
    "Rating": 9,
    "Reviews": 10,
    "Map": 24,
    "Note": 24,
}
_LINK_COLUMNS = ("Website", "Map")
# Excel's limits. Past them an address is still there, as plain text.
_MAX_LINKS = 65_000
_MAX_LINK_LENGTH = 690  # 2,079 once every character is escaped


def file_name(request: Request, extension: str) -> str:
    words = " ".join([*request.trades[:3], *(area.label for area in request.areas[:3])])
    stem = "-".join(re.findall(r"[^\W_]+", words.lower()))[:60].strip("-")
    return f"{stem or 'leads'}.{extension}"


def international(phone: str | None, country: str | None) -> str | None:
    """*phone* with its country code, or unchanged when it cannot be read."""
    import phonenumbers

    try:
        number = phonenumbers.parse(phone or "", country)
    except phonenumbers.NumberParseException:
        return phone
    if not phonenumbers.is_possible_number(number) or number.extension:
        return phone
    return phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.E164)


def row_of(place: Place) -> dict[str, str | float | None]:
    notes = {
        "social page only": place.website and is_social(place.website),
        "no address; map point is in the area": not place.address and place.latitude is not None,
    }
    return {
        "Name": place.name,
        "Category": ", ".join(place.types),
        "Phone": international(place.phone, place.country),
        "Website": place.website,
        "Address": place.address,
        "City": place.city,
        "Postcode": place.postcode,
        "Rating": place.rating,
        "Reviews": place.review_count,
        "Map": place.link,
        "Note": "; ".join(note for note, applies in notes.items() if applies),
    }


def write_xlsx(leads: Iterable[Place], about: list[tuple[str, str | int]]) -> bytes:
    """Blocks, so call it in a thread. Rows are streamed through a temporary file."""
    import xlsxwriter

    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"constant_memory": True}) as book:
        bold = book.add_format({"bold": True})
        sheet = book.add_worksheet("Leads")
        header = book.add_format({"bold": True, "bg_color": "#DDE7F0", "bottom": 1})
        for column, (title, width) in enumerate(_WIDTHS.items()):
            sheet.set_column(column, column, width)
            sheet.write_string(0, column, title, header)
        sheet.freeze_panes(1, 1)
        row = 0
        for row, place in enumerate(leads, start=1):
            for column, (title, value) in enumerate(row_of(place).items()):
                _write(sheet, row, column, value, link=title in _LINK_COLUMNS and row * 2 < _MAX_LINKS)
        sheet.autofilter(0, 0, row, len(_WIDTHS) - 1)

        sheet = book.add_worksheet("Receipt")
        sheet.set_column(0, 0, 28, bold)
        sheet.set_column(1, 1, 90, book.add_format({"align": "left"}))
        for row, pair in enumerate(about):
            for column, cell in enumerate(pair):
                _write(sheet, row, column, cell, link=False)
    return content.getvalue()


def _write(sheet: Any, row: int, column: int, value: str | float | None, *, link: bool) -> None:
    if isinstance(value, int | float):
        sheet.write_number(row, column, value)
    elif value and link and re.fullmatch(r"https?://[!-~]+", value) and len(value) < _MAX_LINK_LENGTH:
        sheet.write_url(row, column, value, string=value)
    elif value:
        # XlsxWriter copies a string of this shape into the file unescaped, as rich text.
        sheet.write_string(row, column, f"{value} " if value.startswith("<r>") else value)
