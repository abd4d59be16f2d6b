"""Reading websites, e-mail addresses and phone numbers out of the cells of a CRM export. Pure."""

import re
import unicodedata
from functools import cache

import phonenumbers
from attrs import frozen

from config.whatsapp_ids import other_spelling
from nursery_tasks.places.domains import has_real_ending
from nursery_tasks.places.websites import clean_website
from nursery_tasks.runtime.text import fold, one_line, visible

_MAX_CELL = 4000
_SHORTEST_PHONE, _LONGEST_PHONE = 6, 34  # in characters
# Google Contacts puts " ::: " between values. A comma may also be part of a web address.
_BETWEEN_ADDRESSES = re.compile(r"[\s;|<>\"“”]+|:::|,(?=https?:|[\w.+@-]*\.[^\W\d]{2})")
_EMAIL = re.compile(r"(?:mailto:)?([^\s@/:]{0,64})@([\w-]+(?:\.[\w-]+)+)(?:\?.*)?", re.IGNORECASE)
_HOST = re.compile(r"(?:https?:)?/*(?:[^/?#@]+@)?([^/?#:]+)", re.IGNORECASE)
_BETWEEN_PHONES = re.compile(r"[,;|\n]|:::|(?<=\d) ?(?=\+)|(?<![a-z])(?:x|ext\w*)[.: ]*\d{1,5}\b(?![.-]\d)")
_ROUNDED = re.compile(r"\d[.,]\d+e\+?\d+")
_NUMBER = re.compile(r"\(?\+?[\d(][\d\s()./\-\u2010-\u2015]{4,200}\d")
_GAP = re.compile(r"(?<=\d)(?:[\s./\-\u2010-\u2015]+|(?=\())")
_OTHER_ENDINGS = re.compile(r"(.{7,}?\d)((?: ?/ ?\d{1,4})+)")  # "303-555-0141/0142"


@frozen
class Contacts:
    """One row of a list."""

    where: str
    name: str = ""
    websites: tuple[str, ...] = ()
    emails: tuple[str, ...] = ()
    phones: tuple[phonenumbers.PhoneNumber, ...] = ()


def words_of(cell: str) -> list[str]:
    # A Mac may save an accent apart from its letter.
    text = unicodedata.normalize("NFC", visible(cell[:_MAX_CELL]))
    return [word for piece in _BETWEEN_ADDRESSES.split(text) if (word := piece.strip("'‘’`*()[].,"))]


def addresses_in(cell: str) -> tuple[list[str], list[str]]:
    """Its websites and its e-mail addresses. "@acme.com" is an address with no name."""
    websites, emails = [], []
    for word in words_of(cell) if "." in cell else ():
        if (email := _EMAIL.fullmatch(word)) and word.isprintable():
            if len(email[2]) < 254 and has_real_ending(email[2]):
                emails.append(f"{email[1]}@{email[2]}".lower())
        elif (site := clean_website(word)) and (host := _HOST.match(site)) and has_real_ending(host[1]):
            websites.append(site)
    return websites, emails


def phones_in(cell: str, country: str) -> list[phonenumbers.PhoneNumber]:
    """Those without a country code are taken to be in *country*."""
    text = fold(visible(cell[:_MAX_CELL]))
    if _ROUNDED.search(text):  # A spreadsheet has cut off its last digits.
        return []
    phones: list[phonenumbers.PhoneNumber] = []
    for part in _BETWEEN_PHONES.split(re.sub(r"^(\d{7,})\.0$", r"\1", text)):
        for digits in _NUMBER.findall(part):
            phones += _phones_in_run(one_line(digits, 250), country)
    return phones


def _phones_in_run(run: str, country: str) -> list[phonenumbers.PhoneNumber]:
    """Spaces, dashes and slashes stand within numbers too, so a cut must leave a whole one on each side."""

    @cache
    def from_(start: int) -> list[phonenumbers.PhoneNumber]:
        rest = run[start:]
        if len(rest) <= _LONGEST_PHONE and (whole := _phone(rest, country)):
            return [whole]
        if (short := _OTHER_ENDINGS.fullmatch(rest)) and (first := _phone(short[1], country)):
            stem = phonenumbers.format_number(first, phonenumbers.PhoneNumberFormat.E164)
            others = (_phone(stem[: -len(end)] + end, country) for end in re.findall(r"\d+", short[2]))
            return [first, *filter(None, others)]
        readings = []
        for gap in _GAP.finditer(rest, 0, _LONGEST_PHONE):
            first = _phone(rest[: gap.start()], country) if gap.start() >= _SHORTEST_PHONE else None
            # A slash is the one sign that also parts a number from something that is none.
            if first or "/" in gap[0]:
                later = from_(start + gap.end())
                if later or "/" in gap[0]:
                    readings.append([first, *later] if first else later)
        return max(readings, key=_digits, default=[])

    return from_(0)


def _digits(phones: list[phonenumbers.PhoneNumber]) -> int:
    return sum(len(str(phone.national_number)) for phone in phones)


def _phone(text: str, country: str) -> phonenumbers.PhoneNumber | None:
    # Spreadsheets take the plus off a number, and 00 is not the way abroad from everywhere.
    for spelling in text, "+" + text.removeprefix("00"):
        try:
            phone = phonenumbers.parse(spelling, country)
        except phonenumbers.NumberParseException:
            continue
        other = other_spelling(f"{phone.country_code}{phone.national_number}")
        if other and not phonenumbers.is_valid_number(phone):  # WhatsApp keeps spellings that nobody dials.
            phone = phonenumbers.parse(f"+{other}")
        whole = (
            phonenumbers.is_possible_number_with_reason(phone) == phonenumbers.ValidationResult.IS_POSSIBLE
        )
        if whole and ("+" in text or phonenumbers.is_valid_number(phone)):
            return phone
    return None
