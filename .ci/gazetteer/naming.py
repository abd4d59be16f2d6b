"""What each place is called, and how surely each name means it."""

import re
import unicodedata
from collections import Counter, defaultdict

from babel import Locale, localedata
from i18naddress import load_validation_data
from rapidfuzz.fuzz import ratio

from gazetteer.places import distance_km, grouped
from gazetteer.sources import ADDITIONS
from nursery_tasks.places.gazetteer.entries import POSTAL_STATES, Naming
from nursery_tasks.places.gazetteer.region_words import without_region_word
from nursery_tasks.places.names import name_key

LANGUAGES = ("en", "es", "pt", "fr", "ar", "de", "it", "nl")
# Elsewhere nobody says "Cook" for Cook County.
BARE_COUNTIES = {"GB", "IE", "FR", "ES", "IT", "DE", "BE"}
UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "Ä": "Ae", "Ö": "Oe", "Ü": "Ue"})
# Frankfurt am Main, Sarlat-la-Canéda, Halle (Saale)
TAIL = re.compile(
    r"[ -](?:am|an der|im|in|ob der|bei|upon|on|under|sur|en|la|le|les|de|del|aan)[ -].*| ?[(/,].*"
)
ARTICLE = re.compile(r"^(?:The|Le|La|Les|El|Los|Las|O|A|Al) (?=\w{4})|^L['’]")
NO_NAME_ALONE = {"villa", "ciudad", "puerto", "santa", "saint", "castillo", "campo", "pont", "port", "mont"}


def script_of(name):
    letter = next((letter for letter in name if letter.isalpha()), "?")
    return unicodedata.name(letter, "?").split()[0]


def local_names(code, country):
    languages = {language.partition("-")[0] for language in country["languages"].split(",")}
    locales = (Locale(language) for language in sorted(languages) if language and localedata.exists(language))
    return [locale.territories[code] for locale in locales if code in locale.territories]


def name_towns(sources, towns, postcodes):
    scripts = {code: set(map(script_of, local_names(code, row))) for code, row in sources.countries.items()}
    postal = defaultdict(list)
    for postcode in postcodes:
        for name, point in postcode.places:
            postal[postcode.country, name].append(point)
    for town in towns:
        own = name_key(town.name)
        call(town, town.name, Naming.OWN)
        for short in (TAIL.sub("", town.name), ARTICLE.sub("", town.name)):
            if len(short) >= 4 and short.lower() not in NO_NAME_ALONE:
                call(town, short, Naming.OTHER)
        for name in town.alternates:
            key, script = name_key(name), script_of(name)
            if script != "LATIN":
                abroad = 100_000 if script in ("ARABIC", "CYRILLIC", "CJK") else 1_000_000
                if script in scripts[town.country] or town.population >= abroad:
                    town.call(name, Naming.OTHER)
                    town.call(re.sub("(?<=..)(?:市|특별시|광역시|시)$|^مركز ", "", name), Naming.OTHER)
            # Lower-case alternates are machine transliterations, and upper-case ones are airport codes.
            elif name.islower() or name.isupper() or len(key) < 3:
                continue
            elif town.country != "US" and any(
                distance_km(point, town.point) < town.radius
                for point in postal.get((town.country, name), ())[:50]
            ):
                call(town, name, Naming.OWN if ratio(key, own) >= 50 else Naming.OTHER)
            elif f" {key} " in f" {own} " or f" {own} " in f" {key} ":
                call(town, name, Naming.OTHER)
            elif ratio(key, own) >= 58 and town.population >= 5000:
                town.call(name, Naming.OTHER)
            elif town.population >= 50_000 and len(key) >= 5:
                town.call(name, Naming.REMOTE)
        town.alternates = []


def call(place, name, naming):
    place.call(name, naming)
    if place.country in ("DE", "AT", "CH"):
        place.call(name.translate(UMLAUTS), naming)


def name_regions(sources, regions, postcodes, outline_names):
    postal = defaultdict(list)
    for (_, name), codes in grouped(postcodes, lambda code: (code.country, code.state)).items():
        ((state, count),) = Counter(code.county.rpartition(".")[0] for code in codes).most_common(1)
        if len(name) > 3:
            postal[state].append((count, name))
    for key, region in regions.items():
        if region.kind == "country":
            country = sources.countries[key]
            names = [Locale(language).territories.get(key, "") for language in LANGUAGES]
            for name in [region.name, country["name"], *names, *local_names(key, country)]:
                region.call(name, Naming.OWN)
        else:
            codes = sum(count for count, _ in postal[key])
            local = [name for count, name in postal[key] if count > 0.7 * codes]
            spoken = region.kind == "state" or region.country in BARE_COUNTIES
            # Nor is the Free State called "Free", or the District of Columbia "Columbia".
            spoken_bare = region.kind == "county" and spoken
            for name in [region.name, *region.alternates, *local]:
                bare = without_region_word(name_key(name))[0]
                call(region, name, Naming.OWN if spoken or bare != name_key(name) else Naming.QUALIFIER)
                region.call(bare, Naming.OWN if spoken_bare else Naming.QUALIFIER)
            for name in outline_names.get(key, ()):
                region.call(name, Naming.OTHER if spoken else Naming.QUALIFIER)
                bare = without_region_word(name_key(name))[0]
                region.call(bare, Naming.OTHER if spoken_bare else Naming.QUALIFIER)
        for name in ADDITIONS["names"].get(key, ()):
            call(region, name, Naming.OWN)
    for country in POSTAL_STATES:
        abbreviate([region for region in regions.values() if region.country == country], country)
    for key, abbreviations in ADDITIONS["abbreviations"].items():
        for abbreviation in abbreviations.split():
            regions[key].call(abbreviation, Naming.ABBREVIATION)


def abbreviate(regions, country):
    states = [region for region in regions if region.kind == "state"]
    codes = ADDITIONS["state_codes"].get(country, "").split()
    for state in states:
        state.code = codes[int(state.key[3:]) - 1] if codes else state.key[3:]
    if country == "GB":
        return
    data = load_validation_data(country)[country]
    columns = [data[column].split("~") for column in ("sub_keys", "sub_isoids", "sub_names")]
    by_code = {state.code: state for state in states}
    for short, code, name in zip(*columns, strict=True):
        if state := by_code.get(code):
            state.call(name, Naming.OWN)
            if len(name_key(short)) <= 4 and name_key(short) != "sin":
                state.call(short, Naming.ABBREVIATION)


def name_rows(places):
    bearers = defaultdict(list)
    for number, place in enumerate(places):
        for key, naming in place.names.items():
            bearers[key].append(f"{naming:d}{number:x}")
    return ((key, *references) for key, references in bearers.items())


def spelling_rows(places):
    """The names that a typo may be corrected to."""
    for place in places:
        least = {"state": 0, "country": 0, "town": 10_000}.get(place.kind, 100_000)
        for key, naming in place.names.items():
            if naming == Naming.OWN and len(key) >= 4 and place.population >= least:
                yield f"{key[0]}{len(key)}", place.country, key
