"""Whether a listing shows by itself that it is a branch of a chain. Pure."""

import re
from functools import cache
from pathlib import Path

from nursery_tasks.places.domains import is_platform, owned_domain
from nursery_tasks.places.place import Place
from nursery_tasks.places.websites import host_and_rest
from nursery_tasks.runtime.data_files import read_data_file

# Where a chain's site keeps the page of one branch.
_BRANCHES = (
    "locations?|stores|store-?(?:locator|finder|details)|find-a-store|branches"
    "|filialen?|standorte?|magasins|agences|tiendas|sucursales|lojas|unidades"
)
_BRANCH_HOST = re.compile(rf"(?:{_BRANCHES}|restaurants|local|agents?|agency|advisors?)\.")
_BRANCH_PAGE = re.compile(
    rf"(?:/[\w-]{{2,5}}){{0,2}}/(?:{_BRANCHES})/[^/?#]|/store/[^?#]*\d{{3}}", re.IGNORECASE
)


@cache
def _well_known() -> frozenset[str]:
    return frozenset(read_data_file(Path(__file__).with_suffix(".toml"), dict[str, str])["domains"].split())


def is_chain(place: Place) -> bool:
    if place.brand:
        return True
    host, rest = host_and_rest(place.website or "")
    if not host or is_platform(host):
        return False
    domain = owned_domain(host)
    return domain in _well_known() or bool(
        (host != domain and _BRANCH_HOST.match(host)) or _BRANCH_PAGE.match(rest)
    )
