"""Invented places in the shape that `overturemaps download -f geojsonseq` writes."""

import hashlib
import io
import uuid

import orjson

from nursery_tasks.places.sources.overture.formats import read_features
from nursery_tasks.places.sources.overture.store import Tally, load

DENTIST = "health_care/outpatient_care_facility/dental_clinic"


def feature(
    name, path=DENTIST, at=(40.0176, -105.2797), *, former=None, alternates=None, address=(), **fields
):
    """Its id and website follow from its name. *path* is its place in the taxonomy."""
    digest = hashlib.sha256(name.encode()).hexdigest()
    hierarchy = path.split("/") if path else None
    usual = {
        "freeform": "1 Elm St",
        "locality": "Boulder",
        "postcode": "80302",
        "region": "CO",
        "country": "US",
    }
    return {
        "id": str(uuid.UUID(digest[:32])),
        "type": "Feature",
        "geometry": {"type": "Point", "coordinates": [at[1], at[0]]},
        "properties": {
            "names": {"primary": name, "common": None, "rules": None},
            "categories": hierarchy and {"primary": former or hierarchy[-1], "alternate": alternates},
            "taxonomy": hierarchy and {"primary": hierarchy[-1], "hierarchy": hierarchy, "alternates": None},
            "basic_category": hierarchy and hierarchy[:3][-1],
            "confidence": 0.9,
            "operating_status": "open",
            "websites": [f"https://site-{digest[:10]}.example/"],
            "phones": [f"+1{200 + int(digest[8:16], 16) % 600}555{int(digest[:8], 16) % 10_000:04}"],
            "emails": None,
            "socials": None,
            "addresses": [usual | dict(address)],
            "sources": [{"property": "", "dataset": "meta", "license": "CDLA-Permissive-2.0"}],
            "version": 1,
        }
        | fields,
    }


def sequence(features):
    return b"".join(orjson.dumps(one) + b"\n" for one in features)


async def import_places(database, *features, min_confidence=0.2):
    tally = Tally()
    await load(
        database, read_features(io.BufferedReader(io.BytesIO(sequence(features)))), min_confidence, tally
    )
    return tally
