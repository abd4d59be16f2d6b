"""How each country writes its postcodes: Google's address data, and where Maps departs from it."""

import re
from functools import cache

from attrs import frozen

from nursery_tasks.places.postcodes.countries import name_key

ZIP_COUNTRIES = frozenset({"US", "AS", "FM", "GU", "MH", "MP", "PR", "PW", "UM", "VI"})
BRITISH_COUNTRIES = frozenset({"GB", "GG", "IM", "JE"})

# The data's patterns check a form's field. These are too loose to search with, or miss codes in use.
_PATTERNS = {
    "BH": r"(?:1[0-2]|[1-9])\d{2}",
    "BM": r"(?:CR|DD|DV|FL|GE|HA|HM|HS|MA|PG|SB|SN|WK) ?(?:\d\d|[A-Z]X)",
    "EG": r"\d{5}(?:\d\d)?",
    "IE": r"(?:[AC-FHKNPRTV-Y]\d\d|D6W) ?[\dAC-FHKNPRTV-Y]{4}",
    "IN": r"\d{3} ?\d{3}",
    "MT": r"(?!BOX|APT)[A-Z]{3} ?\d{2,4}",
    "OM": r"\d{3}",
    "PY": r"\d{4}(?:\d\d)?",
    "SA": r"\d{5}(?:[ -]\d{4})?",
    "SO": r"\d{5}",
    "SV": r"[1-3][1-7][0-2]\d",
}
# Maps sometimes knows only the first half of a code.
_HALF_CODES = {
    "CA": r"[A-CEGHJ-NPR-TVXY]\d[A-Z]$",
    "GB": r"(?<=[a-z]{2} )[A-Z]{1,2}\d[A-Z\d]?$",
    "NL": r"[1-9]\d{3}",
    "PT": r"[1-9]\d{3}",
}
# Maps writes "Paphos 8077" where the data has "8077 Paphos".
_MAPS_WRITES_TOWN_FIRST = frozenset({"AL", "AM", "AZ", "CY", "DZ", "GE", "GR", "MA", "MK", "RO", "TN"})

# People there write from the largest place to the smallest, whatever the data says.
_OFTEN_CODE_FIRST = frozenset({"BY", "HU", "KR", "RU", "UA"})

# What parts a code, and where: each pattern matches a whole code that has had its separators removed.
_SEPARATORS = {
    country: (re.compile(pattern), separator)
    for countries, pattern, separator in [
        (ZIP_COUNTRIES | {"SA", "BR", "IR"}, r"(\d{5})(\d+)", "-"),
        (BRITISH_COUNTRIES, r"(BFPO|.+(?=\d\D\D$))(.+)", " "),
        (["AC", "FK", "GI", "GS", "IO", "PN", "SH", "TA", "TC", "LB", "NL"], r"(.{4})(.+)", " "),
        (["CA", "CZ", "GR", "IE", "MT", "SE", "SK"], r"(.{3})(.+)", " "),
        (["BM", "PE"], r"([A-Z]{2}|LIMA|CALLAO)(\d+|.X)", " "),
        (["AI", "LV"], r"([A-Z]{2})(\d+)", "-"),
        (["CR", "JP", "KY"], r"(.{3})(.{4})", "-"),
        (["PL"], r"(..)(.+)", "-"),
        (["PT"], r"(.{4})(.+)", "-"),
    ]
    for country in countries
}


@frozen
class Format:
    country: str
    pattern: re.Pattern[str]  # one whole code
    in_text: re.Pattern[str]  # the same, standing clear of other letters and numbers; group "code"
    before_town: bool  # "10117 Berlin"
    after_town: bool  # "Auckland 1023"
    opens_address: bool  # "101000, Moscow, ..."
    fields_after: int  # how many comma-separated fields may follow the one with the code
    regions: frozenset[str]  # its states or provinces, by `name_key`

    def tidy(self, code: str) -> str:
        """*code* in capitals, with the country's own separator."""
        code = code.upper().replace(" ", "").replace("-", "")
        if self.country in _SEPARATORS:
            pattern, separator = _SEPARATORS[self.country]
            if halves := pattern.fullmatch(code):
                return separator.join(halves.groups())
        return code


@cache
def format_of(country: str) -> Format | None:
    """The format for an ISO alpha-2 code; None for a country without postcodes."""
    from i18naddress import load_validation_data

    data = load_validation_data(country)[country]
    if "zip" not in data:
        return None
    pattern = _PATTERNS.get(country, data["zip"])
    layout = data.get("lfmt", data["fmt"])
    before_town = re.search(r"%Z(?:[ -]+%S|(?:\W|%n)*%C)", layout) is not None
    after_town = not before_town or "%C %Z" in layout or country in _MAPS_WRITES_TOWN_FIRST
    prefix = re.escape(data.get("postprefix", "S" if country == "SG" else country).rstrip("-"))
    whole_or_half = f"{pattern}|{_HALF_CODES[country]}" if country in _HALF_CODES else pattern
    regions = "~".join(data.get(key, "") for key in ("sub_keys", "sub_names", "sub_lnames"))
    # Only these patterns are strict enough that no lower-case word can pass for a code.
    any_case = re.IGNORECASE if country in BRITISH_COUNTRIES | {"CA"} else 0
    return Format(
        country=country,
        pattern=re.compile(pattern, re.ASCII),
        in_text=re.compile(
            rf"(?<![\w+/])(?<!\d[-.])(?P<prefix>(?:{prefix}|{country})-?|[A-Z]-)??"
            rf"(?P<code>{whole_or_half})(?![\w+/]|[-.]\d)",
            re.ASCII | any_case,
        ),
        before_town=before_town,
        after_town=after_town,
        opens_address=bool(re.match("(?:%[NOn]|〒)*%Z", data["fmt"])) or country in _OFTEN_CODE_FIRST,
        fields_after=len(re.findall(r"(?:%n|,) ?%[CS]", layout.partition("%Z")[2])),
        regions=frozenset(name_key(name) for name in re.split("~| — ", regions) if name),
    )
