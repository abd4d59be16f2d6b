"""What one page holds: addresses and their surroundings, links to follow, and signs of why it has none.

Pure. Whose each address is gets decided later, with the whole site in view.
"""

import re
from bisect import bisect
from collections.abc import Callable, Iterator
from itertools import accumulate, islice

from attrs import frozen

from nursery_tasks.emails import addresses
from nursery_tasks.emails.links import Kind, is_page, kind_of, social_profile
from nursery_tasks.emails.markup import SEAM, Markup, parse_markup, unescape
from nursery_tasks.emails.urls import Url, parse_url

Pause = Callable[[], None]

_MAX_SIGHTINGS = 100  # each from tags, text and scripts
_MAX_LINKS = 30
_MAX_SOCIALS = 12
_MAX_SIGNS = 2000  # looked at by each method
_CONTEXT = 250
_SLICE = 8000
_THIN_PAGE = 200  # letters
_SHORT_PAGE = 2000
_ABSOLUTE = re.compile(r"(?:https?:)?//[^/?#]*+", re.IGNORECASE)
_SOCIAL_HINT = re.compile(
    r"facebook|fb\.|instagram|twitter|x\.com|tiktok|youtube|linkedin|pinterest|vk\.|threads"
    r"|\.me|whatsapp|bsky"
)
_CLOUDFLARE_LINK = "/cdn-cgi/l/email-protection#"
_SCRIPT_SIGNS = ("@", "\\u0040", "\\x40", "&#64;", "&#x40;")
_SCRIPT_ESCAPE = re.compile(r"\\++(?:u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|(.))", re.DOTALL)
_JOINED = re.compile(r"""\+ ?["']\Z""")
_SAME_AS = re.compile(r'"sameAs"\s*+:\s*+(\[[^\]]{0,3000}+|"[^"]{0,300}+")')
_BUILDS_ADDRESS = re.compile(r"""mailto:["'] ?\+|mailto:\$\{|["'](?:@|&#64;)["'] ?\+|fromCharCode\(64\)""")
_REFRESH = re.compile(r"""\s*+\d\s*+[;,]\s*+(?:url\s*+=\s*+)?["']?([^"']+)""", re.IGNORECASE)
_FORM_HOSTS = re.compile(r"jotform|typeform|docs\.google\.com/forms|wufoo|hsforms|formstack|tally\.so")
_CHALLENGE = re.compile(
    r"just a moment\.\.\.|checking your browser|attention required"
    r"|verify(?:ing)? (?:that )?you are (?:a )?human"
    r"|are you a robot|access denied|incapsula incident|pardon our interruption|ddos-guard|sgcaptcha"
)
_DOMAIN_SELLERS = frozenset(
    "sedo.com dan.com afternic.com hugedomains.com buydomains.com godaddy.com forsale.godaddy.com".split()
)
_PARKED = re.compile(
    r"domain(?: name)?(?: \S{1,60})? (?:is|may be) (?:for sale|parked|available for)"
    r"|buy this domain|\.\w{2,6} is for sale"
    r"|domain has expired|parked (?:free|domain)|domain (?:steht zum verkauf|kaufen)|domaine est (?:à|en) ven"
    r"|dominio (?:está )?(?:en|a la|à|in) ven"
)


@frozen
class Sighting:
    address: str
    method: str
    before: str  # what leads up to it, in lower case
    place: int = 0  # for keeping the page's order


@frozen
class Page:
    url: Url
    title: str
    sightings: tuple[Sighting, ...]
    links: tuple[tuple[Kind, Url], ...]
    socials: tuple[str, ...]
    forward: Url | None  # where a refresh or a frame set sends the visitor
    has_form: bool
    needs_browser: bool
    is_challenge: bool
    is_parked: bool


def read_page(source: str, url: Url, *, decoding: bool, pause: Pause = lambda: None) -> Page:
    markup = parse_markup(source, pause)
    base = next(
        (parse_url(tag.get("href", ""), url) for name, tag, _ in markup.notes if name == "base"), None
    )
    links, socials = _links(markup, base or url, pause)
    sightings = []
    for found in (
        _in_tags(markup, decoding, pause),
        _in_text(markup, decoding, pause),
        _in_scripts(markup, pause),
    ):
        for sighting in islice(_distinct(found, pause), _MAX_SIGHTINGS):
            sightings.append(sighting)
    words = " ".join("".join(markup.pieces[:20_000]).replace(SEAM, "")[:50_000].split(None, _SHORT_PAGE // 2))
    notice = f"{markup.title} {words}".lower() if len(words) < _SHORT_PAGE else ""
    is_thin = len(words) < _THIN_PAGE
    code = [script for kind, script in markup.scripts if "json" not in kind]
    return Page(
        url,
        markup.title,
        tuple(sorted(sightings, key=lambda sighting: sighting.place)),
        links,
        socials,
        _forward(markup, url) if is_thin else None,
        has_form=any(_is_form(name, tag) for name, tag, _ in markup.notes),
        needs_browser=(is_thin and bool(code) and (len(words) < 30 or "javascript" in notice) and not links)
        or any(len(script) < _SHORT_PAGE and _BUILDS_ADDRESS.search(script) for script in code),
        is_challenge=not sightings and not links and _CHALLENGE.search(notice) is not None,
        is_parked=url.site in _DOMAIN_SELLERS or _PARKED.search(notice or markup.title.lower()) is not None,
    )


def _distinct(sightings: Iterator[Sighting], pause: Pause) -> Iterator[Sighting]:
    seen = set()
    for sighting in sightings:
        pause()
        if sighting.address not in seen:
            seen.add(sighting.address)
            yield sighting


def _tries(pause: Pause) -> Iterator[None]:
    for _ in range(_MAX_SIGNS):
        pause()
        yield


def _in_tags(markup: Markup, decoding: bool, pause: Pause) -> Iterator[Sighting]:
    def seen(found: list[str], method: str, piece: int) -> Iterator[Sighting]:
        pause()
        before = (
            "".join(text[-_CONTEXT:] for text in markup.pieces[max(0, piece - 40) : piece]) if found else ""
        )
        return (Sighting(address, method, _context(before, len(before)), piece) for address in found)

    for link in markup.links:
        if link.href[:7].lower() == "mailto:":
            yield from seen(addresses.in_mailto(link.href), "mailto", link.piece)
        elif decoding and _CLOUDFLARE_LINK in link.href:
            yield from seen(addresses.from_cloudflare(link.href.partition("#")[2]), "cloudflare", link.piece)
    for name, tag, piece in markup.notes:
        if decoding and "data-cfemail" in tag:
            yield from seen(addresses.from_cloudflare(tag["data-cfemail"]), "cloudflare", piece)
        label = tag.get("itemprop") or tag.get("property") or tag.get("name", "")
        value = tag.get("content", "") if label.lower().endswith(("email", "description")) else ""
        if name not in ("input", "textarea") and (value := value or tag.get("data-email", "")):
            yield from seen([found for found, _ in addresses.in_text(value[:500])], "markup", piece)


def _in_text(markup: Markup, decoding: bool, pause: Pause) -> Iterator[Sighting]:
    plain_tries, spelled_tries = _tries(pause), _tries(pause)
    for text, first_piece, ends in _slices(markup.pieces):
        pause()
        text = addresses.plain(text)
        for address, start in addresses.in_text(text, plain_tries):
            yield Sighting(address, "text", _context(text, start), first_piece + bisect(ends, start))
        if decoding:
            lower = text.replace(SEAM, "").lower()
            for address, start in addresses.spelled_out(lower, spelled_tries):
                yield Sighting(
                    address, "spelled_out", _context(lower, start), first_piece + bisect(ends, start)
                )


def _slices(pieces: list[str]) -> Iterator[tuple[str, int, list[int]]]:
    """The text in parts that end between words, each with its first piece and where its pieces end."""
    rest = ""
    first = 0
    while first < len(pieces):
        ends = list(accumulate(map(len, pieces[first : first + _SLICE]), initial=len(rest)))[1:]
        count = min(len(ends), bisect(ends, _SLICE) + 1)
        text = rest + "".join(pieces[first : first + count])
        cut = len(text)
        if first + count < len(pieces):
            cut = text.rfind("\n", -_SLICE // 2) + 1 or text.rfind(" ", -_SLICE // 2) + 1 or cut
        yield text[:cut], first, ends
        rest, first = text[cut:], first + count


def _context(text: str, end: int) -> str:
    return text[max(0, end - _CONTEXT) : end].replace(SEAM, "").lower()


def _in_scripts(markup: Markup, pause: Pause) -> Iterator[Sighting]:
    """Broken JSON-LD is common, so all scripts are searched as text."""
    tries = _tries(pause)
    signs = (
        (kind, script, sign)
        for kind, script in sorted(markup.scripts, key=lambda script: "ld+json" not in script[0])
        for spelling in _SCRIPT_SIGNS
        for sign in addresses.signs(script, tries, spelling)
    )
    for kind, script, sign in signs:
        if script.startswith(("@type", "@id", "@context", "@media"), sign) and script[sign - 1] in '"} ':
            continue
        before = _unescape_script(script[max(0, sign - _CONTEXT) : sign].rstrip("\\"))
        after = _unescape_script(script[sign : sign + _CONTEXT])
        # In code an apostrophe is a quote, unless it has a letter on both sides.
        found = addresses.around(re.sub(r"(?<!\w)'", '"', before) + after, len(before))
        if found and not _JOINED.search(before[: found[1]]):  # 'sa' + 'les@acme.com'
            method = "json_ld" if "ld+json" in kind else "script"
            yield Sighting(found[0], method, before[: found[1]].lower(), len(markup.pieces))


def _unescape_script(text: str) -> str:
    def letter(escape: re.Match[str]) -> str:
        code = escape[1] or escape[2]
        return chr(int(code, 16)) if code else escape[3] if escape[3] in "/\"'" else " "

    return addresses.plain(unescape(_SCRIPT_ESCAPE.sub(letter, text)))


def _links(markup: Markup, base: Url, pause: Pause) -> tuple[tuple[tuple[Kind, Url], ...], tuple[str, ...]]:
    pages: dict[Url, Kind] = {}
    socials: dict[str, None] = {}
    links = dict.fromkeys((link.href.partition("#")[0], link.label) for link in markup.links)
    for kind_of_script, script in markup.scripts:
        if "ld+json" in kind_of_script and (listed := _SAME_AS.search(script)):
            links |= {(href, ""): None for href in listed[1].replace("\\/", "/").split('"')[1:40:2]}
    for href, label in links:
        pause()
        host = _ABSOLUTE.match(href)
        if host and _SOCIAL_HINT.search(host[0].lower()):
            url = parse_url(href, base)
            if url and (profile := social_profile(url)):
                socials[profile] = None
                continue
        kind = kind_of(href[host.end() if host else 0 :][-150:], label) if href else None
        if kind and (url := parse_url(href, base)) and is_page(url):
            pages[url] = min(kind, pages.get(url, kind))
    ranked = sorted(pages, key=lambda url: (url.site != base.site, pages[url], len(url.target)))
    return tuple((pages[url], url) for url in ranked[:_MAX_LINKS]), tuple(socials)[:_MAX_SOCIALS]


def _forward(markup: Markup, url: Url) -> Url | None:
    frames = []
    for name, tag, _ in markup.notes:
        if tag.get("http-equiv", "").lower() == "refresh" and (
            found := _REFRESH.match(tag.get("content", ""))
        ):
            return parse_url(found[1], url)
        if name == "frame" and tag.get("src"):
            frames.append(tag["src"])
    return parse_url(frames[-1], url) if frames else None


def _is_form(name: str, tag: dict[str, str]) -> bool:
    """A search box or a newsletter's sign-up is no way to write to the business."""
    if name == "form":
        return any(
            word in value.lower() for value in tag.values() for word in ("contact", "kontakt", "wpcf7")
        )
    return name == "textarea" or (name == "iframe" and _FORM_HOSTS.search(tag.get("src", "")) is not None)
