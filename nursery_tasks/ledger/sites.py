"""Whether a website key belongs to one business. Pure.

A key on a list covers everything beneath it, so one that many businesses share would hide them all.
"""

import re
from contextlib import suppress
from urllib.parse import quote, unquote

from nursery_tasks.places.domains import is_shared_host

# A path made only of these names a section of a shared host, not somebody's page on it.
_SECTIONS = frozenset(
    """pages page people groups events share profile.php photo.php p pg reel in pub company school biz view
    site maps place search url channel c user watch send shop store hotel profile r""".split()
)
_FRONT_PAGE = re.compile(
    r"(?:/[a-z]{2}(?:[-_][a-z]{2})?(?=/))?"
    r"(?:/(?:home|welcome|about(?:-?us)?|contact(?:-?us|o)?|kontakt|impressum|en|en[-_](?:us|gb))(?:\.\w{3,4})?)?"
)


def own_site(website_key: str) -> str | None:
    """What a list should hold for *website_key*; None if it is a shared host, or a whole section of one."""
    host, path = _split(website_key)
    if is_shared_host(host.partition(":")[0]):
        is_section = _SECTIONS.issuperset(path.split("/")[1:]) and not re.search("[?#]", path)
        return None if is_section else website_key
    return host if _FRONT_PAGE.fullmatch(path) else website_key


def spellings(site: str) -> list[str]:
    """*site*, and its other form if its host is not ASCII: sources write müller.de and xn--mller-kva.de."""
    host, path = _split(site)
    with suppress(UnicodeError):
        if "%" in host:
            return [site, unquote(host).encode("idna").decode() + path]
        if "xn--" in host:
            return [site, quote(host.encode().decode("idna")).lower() + path]
    return [site]


def _split(website_key: str) -> tuple[str, str]:
    host = re.split("[/?#]", website_key, maxsplit=1)[0]
    return host, website_key[len(host) :]
