"""Reading websites, e-mail addresses and phone numbers out of the cells of a CRM export. Pure."""

import re

import phonenumbers
from attrs import frozen

from nursery_tasks.places.domains import has_real_ending
from nursery_tasks.places.websites import clean_website
from nursery_tasks.runtime.text import fold, one_line

_MAX_CELL = 4000
_INVISIBLE = re.compile("[\u00ad\u200b\u200e\u200f\u202a-\u202e\u2060\ufeff]")
# Google Contacts puts " ::: " between values. A comma may also be part of a web address.
_BETWEEN_ADDRESSES = re.compile(r"[\s;|<>\"“”]+|:::|,(?=https?:|[\w.+@-]*\.[^\W\d]{2})")
_EMAIL = re.compile(r"(?:mailto:)?([^\s@/:]{0,64})@([\w-]+(?:\.[\w-]+)+)(?:\?.*)?", re.IGNORECASE)
_HOST = re.compile(r"(?:https?:)?/*(?:[^/?#@]+@)?([^/?#:]+)", re.IGNORECASE)
_BETWEEN_PHONES = re.compile(r"[,;|\n]|:::| / | or |(?<=\d) (?=\+)")
_ROUNDED = re.compile(r"\d[.,]\d+e\+?\d+")
_NUMBER = re.compile(r"\(?\+?[\d(][\d\s()./\-\u2010-\u2015]{4,30}\d")


@frozen
class Contacts:
    """One row of a list."""

    where: str
    name: str = ""
    websites: tuple[str, ...] = ()
    emails: tuple[str, ...] = ()
    phones: tuple[phonenumbers.PhoneNumber, ...] = ()


def words_of(cell: str) -> list[str]:
    text = _INVISIBLE.sub("", cell[:_MAX_CELL])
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
    text = fold(_INVISIBLE.sub("", cell[:_MAX_CELL]))
    if _ROUNDED.search(text):  # A spreadsheet has cut off its last digits.
        return []
    found = (_NUMBER.search(re.sub(r"^(\d{7,})\.0$", r"\1", part)) for part in _BETWEEN_PHONES.split(text))
    return [phone for number in found if number and (phone := _phone(one_line(number[0], 40), country))]


def _phone(text: str, country: str) -> phonenumbers.PhoneNumber | None:
    # Spreadsheets take the plus off a number, and 00 is not the way abroad from everywhere.
    for spelling in text, "+" + text.removeprefix("00"):
        try:
            phone = phonenumbers.parse(spelling, country)
        except phonenumbers.NumberParseException:
            continue
        whole = (
            phonenumbers.is_possible_number_with_reason(phone) == phonenumbers.ValidationResult.IS_POSSIBLE
        )
        if whole and ("+" in text or phonenumbers.is_valid_number(phone)):
            return phone
    return None
