"""Reads an Overture download: a GeoJSON sequence of places. Any field may be missing or of the wrong type."""

import gzip
import zlib
from collections.abc import Iterator
from functools import lru_cache
from io import BufferedReader
from typing import Any, NamedTuple

import orjson

from nursery_tasks.places.names import name_key
from nursery_tasks.places.postcodes import country_code, find_postcode, read_postcode
from nursery_tasks.places.sources.records import number_of, texts_of
from nursery_tasks.places.websites import clean_website, is_social
from nursery_tasks.runtime.text import one_line

MAX_LINE = 2**20
HOW_TO_DOWNLOAD = "overturemaps download --bbox=WEST,SOUTH,EAST,NORTH -f geojsonseq --type=place -o FILE"

_MAX_TEXT = 300
_MAX_KEY = 80
_MAX_ITEMS = 10
_UNSTATED_CONFIDENCE = 0.5
_AROUND_A_LINE = b"\x1e\xef\xbb\xbf \t\r\n"  # RFC 8142's record separator, and a byte order mark


class BadFile(Exception):
    """The text gives the cause and what to do."""


class Feature(NamedTuple):
    id: str
    name: str
    latitude: float
    longitude: float
    confidence: float
    street: str | None
    town: str | None
    region: str | None
    postcode: str | None
    country: str | None
    phone: str | None
    website: str | None
    emails: list[str]
    types: list[str]
    region_key: str | None
    town_key: str | None
    categories: list[str]  # the main one first
    path: list[str]  # the taxonomy down to the main category; empty in older releases
    former_name: str | None  # the main category in older releases
    closed: bool


class BadLine(NamedTuple):
    number: int
    reason: str


def read_features(file: BufferedReader) -> Iterator[Feature | BadLine]:
    """Plain or gzipped, whatever the file is called."""
    number = 0
    try:
        start = file.peek(4)
        if start.startswith((b"PAR1", b"PK\x03\x04")):
            kind = "Parquet file" if start.startswith(b"PAR1") else "ZIP archive"
            raise BadFile(f"It is a {kind}, not a GeoJSON sequence. Make one with: {HOW_TO_DOWNLOAD}")
        if start.startswith((b"\xff\xfe", b"\xfe\xff")):
            raise BadFile("It is UTF-16 text. Save it as UTF-8, or download it again with -o FILE.")
        stream = gzip.GzipFile(fileobj=file) if start.startswith(b"\x1f\x8b") else file
        while line := stream.readline(MAX_LINE + 1):
            number += 1
            if len(line) > MAX_LINE or (number == 1 and b'"FeatureCollection"' in line[:200]):
                raise BadFile(f"Line {number:,} is not one place. Make the file with: {HOW_TO_DOWNLOAD}")
            if line := line.strip(_AROUND_A_LINE):
                try:
                    yield feature_of(orjson.loads(line))
                except orjson.JSONDecodeError:
                    yield BadLine(number, "not JSON in UTF-8")
                except ValueError as lack:
                    yield BadLine(number, str(lack))
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise BadFile(f"It is cut short or damaged after line {number:,}. Download it again.") from None
    except OSError as error:
        raise BadFile(f"It cannot be read after line {number:,}: {error.strerror}.") from None


def feature_of(value: object) -> Feature:
    """Raises ``ValueError`` with what the place lacks."""
    feature = _object(value)
    fields = _object(feature.get("properties"))
    if not (identity := _text(feature.get("id") or fields.get("id"))):
        raise ValueError("no id")
    if not (name := _text(_object(fields.get("names")).get("primary"))):
        raise ValueError("no name")
    latitude, longitude = _point(_object(feature.get("geometry")))

    addresses = fields.get("addresses")
    address = _object(addresses[0] if isinstance(addresses, list) and addresses else None)
    street, town = _text(address.get("freeform")), _text(address.get("locality"), _MAX_KEY)
    country = _country(_text(address.get("country")))
    region = _text(address.get("region"), _MAX_KEY)
    region = region and region.removeprefix(f"{country}-")
    postcode = _postcode(_text(address.get("postcode")), country)

    taxonomy, former = _object(fields.get("taxonomy")), _object(fields.get("categories"))
    former_name = _text(former.get("primary"), _MAX_KEY)
    basic = _text(fields.get("basic_category"), _MAX_KEY)
    path = _texts(taxonomy.get("hierarchy"), _MAX_KEY)
    # Where the two differ, it is the primary name that is out of date or misspelt.
    main = path[-1] if path else _text(taxonomy.get("primary"), _MAX_KEY) or former_name or basic
    alternates = _texts(taxonomy.get("alternates"), _MAX_KEY) or _texts(former.get("alternate"), _MAX_KEY)
    others = [other for other in alternates if other != former_name and other not in path]
    categories = list(dict.fromkeys(filter(None, [main, *others])))
    shown = dict.fromkeys(filter(None, [main, former_name, basic, *alternates]))

    websites = list(filter(None, map(clean_website, texts_of(fields.get("websites")) or ())))
    if len(websites) > 1:
        websites.sort(key=is_social)
    confidence = number_of(fields.get("confidence"), 0, 1)
    return Feature(
        id=identity,
        name=name,
        latitude=latitude,
        longitude=longitude,
        confidence=_UNSTATED_CONFIDENCE if confidence is None else confidence,
        street=street,
        town=town,
        region=region,
        postcode=postcode or (find_postcode([street], country) if street and "," in street else None),
        country=country,
        phone=next(iter(_texts(fields.get("phones"))), None),
        website=next(iter(websites), None),
        emails=_texts(fields.get("emails")),
        types=[category.replace("_", " ").capitalize() for category in shown],
        region_key=region and name_key(region)[:_MAX_KEY],
        town_key=town and name_key(town.partition(",")[0])[:_MAX_KEY],
        categories=categories,
        path=path,
        former_name=former_name,
        closed=fields.get("operating_status") in ("closed", "permanently_closed", "temporarily_closed"),
    )


def _object(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _text(value: object, limit: int = _MAX_TEXT) -> str | None:
    return one_line(value, limit) or None if isinstance(value, str) else None


def _texts(value: object, limit: int = _MAX_TEXT) -> list[str]:
    return [text for item in (texts_of(value) or ())[:_MAX_ITEMS] if (text := item.strip()[:limit])]


def _point(geometry: dict[str, Any]) -> tuple[float, float]:
    coordinates = geometry.get("coordinates")
    if isinstance(coordinates, list) and len(coordinates) >= 2:
        longitude, latitude = number_of(coordinates[0], -180, 180), number_of(coordinates[1], -90, 90)
        if latitude is not None and longitude is not None:
            return latitude, longitude
    raise ValueError("no point on the map")


_country = lru_cache(maxsize=512)(country_code)


@lru_cache(maxsize=4096)
def _postcode(text: str | None, country: str | None) -> str | None:
    return read_postcode(text, country) if text else None
