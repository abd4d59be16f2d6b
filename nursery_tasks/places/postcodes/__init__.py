"""Postcodes: finding one in an address, and matching it against a list that someone typed."""

from nursery_tasks.places.postcodes.addresses import find_postcode, postcode_and_country
from nursery_tasks.places.postcodes.countries import country_code
from nursery_tasks.places.postcodes.prefixes import ANY
from nursery_tasks.places.postcodes.territory import Territory, read_entry, read_postcode, split_entry

__all__ = [
    "ANY",
    "Territory",
    "country_code",
    "find_postcode",
    "postcode_and_country",
    "read_entry",
    "read_postcode",
    "split_entry",
]
