"""Which of the provider's records become a client's leads."""

from collections import defaultdict

from nursery_tasks.maps_fetch.query import Completed, Query
from nursery_tasks.places.postcodes import Territory, country_code
from nursery_tasks.places.sources import records
from nursery_tasks.places.sources.records import text_of


def sift(query: Query, found: list[object], territory: Territory) -> Completed:
    """Every record is either a lead or counted under the first reason to drop it."""
    country = country_code(query.region)
    leads: list[dict[str, object]] = []
    dropped: defaultdict[str, int] = defaultdict(int)
    for record in found:
        if not isinstance(record, dict):
            dropped["bad_record"] += 1
            continue
        postcode, its_country = records.whereabouts(record, records.address_parts(record), country)
        if not postcode:
            dropped["no_postcode"] += 1
        elif not territory.admits(postcode, country) or (country and its_country != country):
            dropped["outside_territory"] += 1
        elif not (website := records.website_of(record)):
            dropped["bad_website" if record.get("website") else "no_website"] += 1
        else:
            leads.append(
                {
                    "client_query_id": query.id,
                    "client_tag": query.client_tag,
                    "name": text_of(record.get("name")),
                    "website": website,
                    "types": records.texts_of(record.get("types")),
                    "zip_code": postcode,
                    "phone_number": text_of(record.get("phone_number")),
                    "full_address": text_of(record.get("full_address")),
                    "city": text_of(record.get("city")),
                    "place_link": text_of(record.get("place_link")),
                    "timezone": text_of(record.get("timezone")),
                    "review_count": records.review_count_of(record),
                    "rating": records.rating_of(record),
                }
            )
    return Completed(len(found), leads, dict(dropped))
