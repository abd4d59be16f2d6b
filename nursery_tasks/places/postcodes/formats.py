"""How each country writes its postcodes: Google's address data, and where Maps departs from it."""

import re
from functools import cache
from pathlib import Path

from attrs import frozen

from nursery_tasks.places.postcodes.countries import squeezed
from nursery_tasks.runtime.data_files import read_data_file

ZIP_COUNTRIES = frozenset({"US", "AS", "FM", "GU", "MH", "MP", "PR", "PW", "UM", "VI"})
BRITISH_COUNTRIES = frozenset({"GB", "GG", "IM", "JE"})
# London districts whose every code has a further letter: SW1A, EC1V. E1 is still in use beside E1W.
DIVIDED_DISTRICTS = frozenset({"EC1", "EC2", "EC3", "EC4", "SW1", "W1", "WC1", "WC2"})


@frozen
class Quirks:
    pattern: str = ""  # where the data's is too loose to search with, or misses codes in use
    half_code: str = ""  # Maps sometimes knows only the first half of a code
    halves: str = ""  # matches a whole code without separators; *separator* goes between its groups
    separator: str = ""
    district: str = ""  # may stand for every code that it begins
    after_district: str = ""
    telltale: str = ""  # an address's ending that gives the country away
    town_first: bool = False  # Maps writes "Paphos 8077" where the data has "8077 Paphos"
    code_first: bool = False  # people write from the largest place to the smallest, whatever the data says


QUIRKS = read_data_file(Path(__file__).with_suffix(".toml"), dict[str, Quirks])


@frozen
class Format:
    country: str
    quirks: Quirks
    pattern: re.Pattern[str]  # one whole code
    in_text: re.Pattern[str]  # the same, standing clear of other letters and numbers; group "code"
    before_town: bool  # "10117 Berlin"
    after_town: bool  # "Auckland 1023"
    opens_address: bool  # "101000, Moscow, ..."
    fields_after: int  # how many comma-separated fields may follow the one with the code
    regions: frozenset[str]  # its states or provinces, by `squeezed`

    def tidy(self, code: str) -> str:
        """*code* in capitals, with the country's own separator."""
        code = code.upper().replace(" ", "").replace("-", "")
        halves = self.quirks.halves and re.fullmatch(self.quirks.halves, code)
        return self.quirks.separator.join(halves.groups()) if halves else code


@cache
def format_of(country: str) -> Format | None:
    """The format for an ISO alpha-2 code; None for a country without postcodes."""
    from i18naddress import load_validation_data

    data = load_validation_data(country)[country]
    if "zip" not in data:
        return None
    quirks = QUIRKS.get(country, Quirks())
    pattern = quirks.pattern or data["zip"]
    layout = data.get("lfmt", data["fmt"])
    before_town = re.search(r"%Z(?:[ -]+%S|(?:\W|%n)*%C)", layout) is not None
    after_town = not before_town or "%C %Z" in layout or quirks.town_first
    prefix = re.escape(data.get("postprefix", "S" if country == "SG" else country).rstrip("-"))
    whole_or_half = f"{pattern}|{quirks.half_code}" if quirks.half_code else pattern
    regions = "~".join(data.get(key, "") for key in ("sub_keys", "sub_names", "sub_lnames"))
    # Only these patterns are strict enough that no lower-case word can pass for a code.
    any_case = re.IGNORECASE if country in BRITISH_COUNTRIES | {"CA"} else 0
    return Format(
        country=country,
        quirks=quirks,
        pattern=re.compile(pattern, re.ASCII),
        in_text=re.compile(
            rf"(?<![\w+/])(?<!\d[-.])(?P<prefix>(?:{prefix}|{country})-?|[A-Z]-)??"
            rf"(?P<code>{whole_or_half})(?![\w+/]|[-.]\d)",
            re.ASCII | any_case,
        ),
        before_town=before_town,
        after_town=after_town,
        opens_address=bool(re.match("(?:%[NOn]|〒)*%Z", data["fmt"])) or quirks.code_first,
        fields_after=len(re.findall(r"(?:%n|,) ?%[CS]", layout.partition("%Z")[2])),
        regions=frozenset(squeezed(name) for name in re.split("~| — ", regions) if name),
    )
