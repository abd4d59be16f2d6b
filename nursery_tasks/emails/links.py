"""Which links lead to a contact, and which to a social profile. Pure."""

import re
import unicodedata
from enum import IntEnum
from functools import lru_cache
from urllib.parse import unquote

from nursery_tasks.emails.vocabulary import all_of, any_of
from nursery_tasks.net.urls import Url
from nursery_tasks.places.domains import is_platform


class Kind(IntEnum):
    """What a page is about, in the order in which pages are read."""

    LISTED = 0
    CONTACT = 1
    PART = 2  # of the page that leads to it: a frame, the site behind a splash page, an empty page's script
    IMPRINT = 3
    TEAM = 4
    ABOUT = 5
    LEGAL = 6
    OTHER = 7


_ACCENTS = re.compile("[\u0300-\u036f]")
_SEPARATORS = re.compile(r"""[\s_+/.=?&\x00'"’(),:!¿¡»›>-]+""")


def _words(text: str) -> str:
    if not text.isascii():
        text = _ACCENTS.sub("", unicodedata.normalize("NFKD", text))
    return _SEPARATORS.sub(" ", f" {text.lower()} ")


def _pattern(kind: Kind) -> re.Pattern[str]:
    anywhere = all_of(lambda words: words.link_words.get(kind.name.lower(), ()))
    beginnings = any_of(lambda words: words.link_beginnings.get(kind.name.lower(), ()))
    # Decomposed like the text that it is tried on.
    return re.compile(unicodedata.normalize("NFKD", "|".join([*anywhere, f" {beginnings}"])))


_PATTERNS = {kind: _pattern(kind) for kind in (Kind.CONTACT, Kind.IMPRINT, Kind.TEAM, Kind.ABOUT, Kind.LEGAL)}
_WAY_IN = re.compile(f" {any_of(lambda words: words.ways_in)} ")
# Pages that say little of the business itself, and much of other people.
_ASIDE = re.compile(
    r"blog|news|galler|galeri|photo|categor|collections|search|account|log-?in|cart|feed|review|testimonial"
    r"|links|partner|sponsor|resources|guestbook|forum|members|directory|/20\d\d/|@",
    re.IGNORECASE,
)
_FILE = re.compile(
    r"\.(?:pdf|jpe?g|png|gif|webp|svg|zip|docx?|xlsx?|mp[34]|css|js|xml|ics|vcf)\Z", re.IGNORECASE
)
_NOT_A_PAGE = re.compile(
    r"/(?:cdn-cgi|wp-admin|wp-json|cart|checkout|log-?(?:in|out)|products?|tag)/|add-to-cart"
)
_LONGEST_LABEL = 50

_PROFILE = re.compile(
    r"(?:facebook|fb|instagram|twitter|x|tiktok|youtube|linkedin|pinterest|vk)\.com|threads\.(?:net|com)"
    r"|(?:wa|t|m)\.me|api\.whatsapp\.com|bsky\.app"
)
_SOCIAL_PREFIX = re.compile(r"\A(?:www|m|mobile|web|[a-z]{2}(?:-[a-z]{2})?)\.(?=.+\.)")
_NOT_A_PROFILE = re.compile(
    r"/(?:sharer?|sharearticle|sharing|intent|dialog|plugins|pin|tr|p|reels?|watch|embed"
    r"|shorts|hashtag|explore"
    r"|search|home|login|policy|policies|privacy|legal|help|about|i)(?:\.php)?(?:/|\Z)"
    r"|.*/(?:status|posts|video)/"
    r"|(?:/company|/user|/c)?/@?(?:wix|wixcom|wix-com|wixstudio|squarespace|shopify|godaddy|weebly|wordpress"
    r"|wordpresscom|wordpressdotcom|webflow|jimdo|envato|elementor|username|yourpage|yourusername)\Z"
)
_PROFILE_ID = re.compile(r"[?&](id|phone)=(?:%2B|\+)?(\d{5,20})")
_SHORTENERS = frozenset("bit.ly tinyurl.com goo.gl".split())
_GOOGLE_SITE = re.compile(r"/[^/]+/[^/?]+")


@lru_cache(maxsize=2048)  # Every page of a site repeats its menu.
def kind_of(href: str, label: str) -> Kind | None:
    """*href* is without its host. A long label is a headline, and says nothing of the page."""
    label = " ".join(label.split())
    words = _words(f"{unquote(href)} | {label if len(label) <= _LONGEST_LABEL else ''}")
    return next((kind for kind, pattern in _PATTERNS.items() if pattern.search(words)), None)


def is_way_in(href: str, label: str) -> bool:
    """Whether a splash page's link chooses a language or enters the site."""
    return _WAY_IN.search(_words(f"{href} | {label[:_LONGEST_LABEL]}")) is not None


def is_navigation(href: str) -> bool:
    """Whether a link with no telling word may still be one of the site's main pages."""
    return href.strip("/").count("/") <= 1 and ":" not in href and len(href) <= 40 and not _ASIDE.search(href)


def is_page(url: Url) -> bool:
    return not (_FILE.search(url.path) or _NOT_A_PAGE.search(url.target))


def is_shortener(url: Url) -> bool:
    return url.site in _SHORTENERS


def is_listing(url: Url) -> bool:
    """A page about the business on a network, directory or booking site."""
    return is_platform(url.host) and not is_shortener(url) and url.host != "sites.google.com"


def root_of(url: Url) -> str:
    """The path beneath which the pages are this business's."""
    found = _GOOGLE_SITE.match(url.target) if url.host == "sites.google.com" else None
    return f"{found[0]}/" if found else "/"


def social_profile(url: Url) -> str | None:
    """In one spelling. None for share buttons, single posts and a site builder's own accounts."""
    host = _SOCIAL_PREFIX.sub("", url.host)
    path = url.path.rstrip("/")
    if not _PROFILE.fullmatch(host) or not path or len(path) > 200 or _NOT_A_PROFILE.match(path.lower()):
        return None
    if host == "api.whatsapp.com" or path == "/profile.php":
        if not (found := _PROFILE_ID.search(url.target)):
            return None
        return f"https://wa.me/{found[2]}" if found[1] == "phone" else f"https://{host}{path}?id={found[2]}"
    return f"https://{host}{path}"
