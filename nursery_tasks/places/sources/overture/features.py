"""Reads one of Overture's places. Any field may be missing or of the wrong type."""

import re
from functools import lru_cache
from typing import Any, NamedTuple

import orjson
from attrs import define, field, fields_dict

from nursery_tasks.places.names import name_key
from nursery_tasks.places.postcodes import country_code, find_postcode, read_postcode
from nursery_tasks.places.websites import clean_website, is_social
from nursery_tasks.runtime.payloads import Records, Strings, structure
from nursery_tasks.runtime.text import one_line

HOW_TO_DOWNLOAD = "overturemaps download --bbox=WEST,SOUTH,EAST,NORTH -f geojsonseq --type=place -o FILE"

_MAX_TEXT = 300
_MAX_KEY = 80
_MAX_ITEMS = 10
_UNSTATED_CONFIDENCE = 0.5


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
    socials: list[str]
    brand: str | None
    types: list[str]
    region_key: str | None
    town_key: str | None
    categories: list[str]  # the main one first
    path: list[str]  # the taxonomy down to the main category; empty in older releases
    former_name: str | None  # the main category in older releases
    closed: bool


class BadLine(NamedTuple):
    unit: str  # what the file is made of: "line", "feature" or "row"
    number: int
    reason: str


@define
class _Names:
    primary: str | None = None


@define
class _Brand:
    names: _Names = field(factory=_Names)


@define
class _Address:
    freeform: str | None = None
    locality: str | None = None
    region: str | None = None
    postcode: str | None = None
    country: str | None = None


@define
class _Categories:
    primary: str | None = None
    hierarchy: Strings | None = None
    alternates: Strings | None = None
    alternate: Strings | None = None  # in older releases


@define
class _Properties:
    id: str | None = None
    names: _Names = field(factory=_Names)
    addresses: list[_Address] = field(factory=list)
    taxonomy: _Categories = field(factory=_Categories)
    categories: _Categories = field(factory=_Categories)
    basic_category: str | None = None
    confidence: float | None = None
    websites: Strings | None = None
    phones: Strings | None = None
    emails: Strings | None = None
    socials: Strings | None = None
    brand: _Brand = field(factory=_Brand)
    operating_status: str | None = None


@define
class _Geometry:
    coordinates: Records | None = None


@define
class _Line:
    id: str | None = None
    geometry: _Geometry = field(factory=_Geometry)
    properties: _Properties = field(factory=_Properties)


PROPERTIES = frozenset(fields_dict(_Properties))
# How GeoPandas saves a list of several texts.
_NUMPY_LIST = re.compile(r"\[(?:'[^']*'[,\s]*)+\]")
_NESTED = ("names", "addresses", "taxonomy", "categories", "websites", "phones", "emails", "socials", "brand")


def _from_text(key: str, text: str) -> object:
    """Raises ``ValueError``: a place that silently lost its website would be sold as having none."""
    if _NUMPY_LIST.fullmatch(text):
        return text.split("'")[1::2]
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError:
        raise ValueError(f"{key.partition('.')[0]} saved as text that is not JSON") from None


def _nested(properties: dict[str, Any]) -> dict[str, Any]:
    """GIS tools save a nested field as JSON text, or as several fields with names like "names.primary"."""
    nested: dict[str, Any] = {}
    for key, value in properties.items():
        outer, dot, inner = key.partition(".")
        if outer in _NESTED and isinstance(value, str) and value.startswith(("{", "[")):
            value = _from_text(key, value)
        if not dot:
            nested[key] = value
        elif isinstance(nested.setdefault(outer, {}), dict):
            nested[outer] = nested[outer] | (_nested({inner: value}) if outer == "brand" else {inner: value})
    return nested


def feature_of(value: object) -> Feature:
    """Raises ``ValueError`` with what the place lacks."""
    if isinstance(value, dict) and isinstance(properties := value.get("properties"), dict):
        value = value | {"properties": _nested(properties)}
    feature = structure(value, _Line) or _Line()
    fields = feature.properties
    # GIS tools move Overture's id among the properties, and may put a row number in its place.
    if not (identity := _text(fields.id or feature.id)):
        raise ValueError("no id")
    if not (name := _text(fields.names.primary)):
        raise ValueError("no name")
    latitude, longitude = _point(feature.geometry.coordinates or [])

    address = next(iter(fields.addresses), _Address())
    street, town = _text(address.freeform), _text(address.locality, _MAX_KEY)
    country = country_code(_text(address.country))
    region = _text(address.region, _MAX_KEY)
    region = region and region.removeprefix(f"{country}-")
    postcode = _postcode(_text(address.postcode), country)

    taxonomy, former = fields.taxonomy, fields.categories
    former_name = _text(former.primary, _MAX_KEY)
    basic = _text(fields.basic_category, _MAX_KEY)
    path = _texts(taxonomy.hierarchy, _MAX_KEY)
    # Where the two differ, it is the primary name that is out of date or misspelt.
    main = path[-1] if path else _text(taxonomy.primary, _MAX_KEY) or former_name or basic
    alternates = _texts(taxonomy.alternates, _MAX_KEY) or _texts(former.alternate, _MAX_KEY)
    others = [other for other in alternates if other != former_name and other not in path]
    categories = list(dict.fromkeys(filter(None, [main, *others])))
    shown = dict.fromkeys(filter(None, [main, former_name, basic, *alternates]))

    websites = list(filter(None, map(clean_website, fields.websites or ())))
    if len(websites) > 1:
        websites.sort(key=is_social)
    confidence = fields.confidence
    return Feature(
        id=identity,
        name=name,
        latitude=latitude,
        longitude=longitude,
        confidence=confidence if confidence is not None and 0 <= confidence <= 1 else _UNSTATED_CONFIDENCE,
        street=street,
        town=town,
        region=region,
        postcode=postcode or (find_postcode([street], country) if street and "," in street else None),
        country=country,
        phone=next(iter(_texts(fields.phones)), None),
        website=next(iter(websites), None),
        emails=_texts(fields.emails),
        socials=list(dict.fromkeys(filter(None, map(clean_website, (fields.socials or ())[:_MAX_ITEMS])))),
        brand=_text(fields.brand.names.primary),
        types=[category.replace("_", " ").capitalize() for category in shown],
        region_key=region and name_key(region)[:_MAX_KEY],
        town_key=town and name_key(town.partition(",")[0])[:_MAX_KEY],
        categories=categories,
        path=path,
        former_name=former_name,
        closed=fields.operating_status in ("closed", "permanently_closed", "temporarily_closed"),
    )


def _text(text: str | None, limit: int = _MAX_TEXT) -> str | None:
    return one_line(text or "", limit) or None


def _texts(texts: Strings | None, limit: int = _MAX_TEXT) -> list[str]:
    return [text for item in (texts or ())[:_MAX_ITEMS] if (text := _text(item, limit))]


def _point(coordinates: list[object]) -> tuple[float, float]:
    longitude, latitude = (structure(value, float) for value in [*coordinates, None, None][:2])
    if latitude is None or longitude is None:
        raise ValueError("no point on the map")
    if abs(latitude) > 90 or abs(longitude) > 180:
        raise ValueError("its point is not longitude and latitude in degrees")
    return latitude, longitude


@lru_cache(maxsize=4096)
def _postcode(text: str | None, country: str | None) -> str | None:
    return read_postcode(text, country) if text else None
