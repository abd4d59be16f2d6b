"""A business's web address, as it is stored.

Whether two addresses are the same site is decided in one place only: `leadline.website_key`, in SQL.
"""

import re
from urllib.parse import unquote

_MAX_BYTES = 2000  # `website` has a unique index, and a btree entry holds about 2,700
_MAX_WRAPPED_LENGTH = 4 * _MAX_BYTES
_MAX_WRAPPERS = 3

# Keep in step with `leadline.website_key`.
_WRAPPER = re.compile(
    r"(?:https?:)?(?://)?(?:www\.)?"
    r"(?:(?:google(?:\.[a-z]{2,3}){1,2})?/(?:url|aclk)|(?:[a-z]+\.)?facebook\.com/l\.php"
    r"|l\.instagram\.com/?|youtube\.com/redirect|linkedin\.com/redir/redirect|yelp\.com/biz_redir"
    r"|[a-z0-9]+\.safelinks\.protection\.outlook\.com/?)\?",
    re.IGNORECASE,
)
_TARGET = re.compile(r"[?&](?:q|u|url|adurl)=([^&#]+)", re.IGNORECASE)

_LABEL = r"[^\s./?#@:\\<>\"'(),;|*=&%\[\]{}]++"
# A bare "info@acme.test" is an e-mail address, so a user name needs a scheme before it.
_ADDRESS = re.compile(
    rf"(?:https?:///?(?:[^\s/?#@]++@)?|//)?"
    rf"(?P<host>(?:{_LABEL}\.)+(?!\d){_LABEL}(?<!\..)|\d{{1,3}}(?:\.\d{{1,3}}){{3}})\.?(?::\d{{1,5}})?(?:[/?#]|\Z)",
    re.IGNORECASE,
)

_FRONT_PAGE = re.compile(r"(?:/(?:[a-z]{2}|home|index)(?:\.\w{3,4})?)?/?(?:[?#]|\Z)", re.IGNORECASE)

SOCIAL_HOST = re.compile(
    r"(?:^|\.)(?:(?:facebook|fb|messenger|instagram|threads|twitter|x|tiktok|youtube|linkedin|snapchat"
    r"|whatsapp|vk|weibo|nextdoor|foursquare)\.com"
    r"|(?:pinterest|yelp|tripadvisor)(?:\.com?)?\.[a-z]{2,3}"
    r"|(?:fb|m|wa|t|telegram|line|zalo)\.me"
    r"|fb\.watch|instagr\.am|threads\.net|youtu\.be|wa\.link|ok\.ru|bsky\.app|lin\.ee|pf\.kakao\.com"
    r"|linktr\.ee|linkin\.bio|beacons\.ai|g\.page|maps\.app\.goo\.gl|maps\.google\.com)\Z"
)


def clean_website(raw: str) -> str | None:
    """*raw* trimmed and freed of redirect wrappers, otherwise as given; None if it is no web address."""
    if len(raw) > _MAX_WRAPPED_LENGTH:
        return None
    website = raw.strip()
    for _ in range(_MAX_WRAPPERS):
        if "?" not in website or not _WRAPPER.match(website):
            break
        target = _TARGET.search(website)
        if target is None:
            return None
        website = unquote(target[1]).strip()
    if not website.isprintable():
        website = website.strip("\u200b\u200e\u200f\u202a\u202b\u202c\ufeff")
        if not website.replace("\u200c", "").isprintable():  # Persian spells with U+200C
            return None
    return website if len(website.encode()) <= _MAX_BYTES and _ADDRESS.match(website) else None


def host_and_rest(website: str) -> tuple[str, str]:
    """The host is in lower case, and empty if *website* is no web address."""
    address = _ADDRESS.match(website)
    return (address["host"].lower(), website[address.end("host") :]) if address else ("", "")


def front_page_host(website: str) -> str | None:
    """Without "www.". None for a page further in, which may be one of many businesses on that site."""
    host, rest = host_and_rest(website)
    return host.removeprefix("www.") if host and _FRONT_PAGE.match(rest) else None


def is_social(website: str) -> bool:
    """Whether *website* is a profile on somebody else's network or directory, not a site of one's own."""
    return SOCIAL_HOST.search(host_and_rest(clean_website(website) or "")[0]) is not None
