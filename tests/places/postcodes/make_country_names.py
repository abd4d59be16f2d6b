"""Writes the table of country names from the Unicode CLDR, as packaged by Babel.

    pip install babel
    python tests/places/postcodes/make_country_names.py \\
        > nursery_tasks/places/postcodes/country_names.tsv

Babel itself is too large and too slow to load for the one table that the product needs.
"""

from collections import defaultdict

from babel import Locale, UnknownLocaleError
from babel.core import get_cldr_version, get_global
from babel.languages import get_official_languages
from i18naddress import load_validation_data

# Every country is named in these, and in its own official languages.
LANGUAGES = ["en", "ar", "de", "es", "fr", "it", "ja", "ko", "nl", "pl", "pt", "ru", "tr", "zh"]


def names_of(code):
    for language in [*LANGUAGES, *get_official_languages(code, de_facto=True)]:
        try:
            name = Locale.parse(language).territories.get(code)
        except UnknownLocaleError:
            continue
        if name:
            yield name


def main():
    aliases = get_global("territory_aliases")
    three_letters = defaultdict(list)
    for old, new in aliases.items():
        if len(old) == 3 and old.isalpha() and len(new) == 1:
            three_letters[new[0]].append(old)
    print(f"# From CLDR {get_cldr_version()}, © Unicode, Inc., under the Unicode License v3.")
    print("# Made by tests/places/postcodes/make_country_names.py. Columns: alpha-2, alpha-3, names.")
    for code in sorted(key for key in load_validation_data() if len(key) == 2 and key != "ZZ"):
        print(code, " ".join(three_letters[code]), *dict.fromkeys(names_of(code)), sep="\t")


if __name__ == "__main__":
    main()
