"""What one page holds: addresses and their surroundings, links to follow, and signs of why it has none.

Pure. Whose each address is gets decided later, with the whole site in view.
"""

import re
from bisect import bisect
from collections.abc import Callable, Iterator
from itertools import accumulate, islice

from attrs import evolve, frozen

from nursery_tasks.emails import addresses, cloaks
from nursery_tasks.emails.links import Kind, is_navigation, is_page, is_way_in, kind_of, social_profile
from nursery_tasks.emails.markup import SEAM, Markup, parse_markup
from nursery_tasks.emails.vocabulary import any_of
from nursery_tasks.net.urls import Url, parse_url
from nursery_tasks.places.domains import is_shared_mail, owned_domain

Pause = Callable[[], None]

_MAX_SIGHTINGS = 100  # each from tags, text and scripts
_MAX_LINKS = 30
_MAX_OTHERS = 5  # links with no telling word, and parts of a page
MAX_SOCIALS = 12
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
# A link that lacks its mailto:, or has a misspelt one. An editor may have put http:// in its place.
_BARE_LINK = re.compile(
    r"(?:https?://|e?-?mail(?: ?to)?[:;] ?|/)?([^\s/:@?]{1,64}@[\w.-]{4,100})/?", re.IGNORECASE
)
_SCRIPT_SIGNS = ("@", "\\u0040", "\\x40", "&#64;", "&#x40;")
_GOES_ON = re.compile(r"""["'] ?\+ ?["'][\w.]""")
_LIBRARY = re.compile(r"vendor|polyfill|runtime|jquery|framework|webpack|bootstrap")
_JOINED = re.compile(r"""\+ ?["']\Z""")
_SAME_AS = re.compile(r'"sameAs"\s*+:\s*+(\[[^\]]{0,3000}+|"[^"]{0,300}+")')
_BUILDS_ADDRESS = re.compile(r"""mailto:["'] ?\+|mailto:\$\{|["'](?:@|&#64;)["'] ?\+|fromCharCode\(64\)""")
_REFRESH = re.compile(r"""\s*+\d\s*+[;,]\s*+(?:url\s*+=\s*+)?["']?([^"']+)""", re.IGNORECASE)
_FORM_HOSTS = re.compile(r"jotform|typeform|docs\.google\.com/forms|wufoo|hsforms|formstack|tally\.so")
_CHALLENGE = re.compile(any_of(lambda words: words.challenges))
_DOMAIN_SELLERS = frozenset(
    "sedo.com dan.com afternic.com hugedomains.com buydomains.com godaddy.com forsale.godaddy.com".split()
)
_PARKED = re.compile(any_of(lambda words: words.parked))


@frozen
class Sighting:
    address: str
    method: str
    before: str  # what leads up to it, in lower case
    place: int = 0  # for keeping the page's order
    by_visitor: bool = False  # in a comment or a review
    label: str = ""  # the words of its link, in lower case


@frozen
class Page:
    url: Url
    title: str
    sightings: tuple[Sighting, ...]
    links: tuple[tuple[Kind, Url], ...]
    socials: tuple[str, ...]
    forward: Url | None  # where a refresh, or a frame around another site, sends the visitor
    has_form: bool
    needs_browser: bool
    is_challenge: bool
    is_parked: bool


def read_page(source: str, url: Url, *, decoding: bool, pause: Pause = lambda: None) -> Page:
    markup = parse_markup(source, pause)
    base = next(
        (parse_url(tag.get("href", ""), url) for name, tag, _ in markup.notes if name == "base"), None
    )
    sightings = []
    for found in (
        _in_tags(markup, decoding, pause),
        _in_text(markup, url, decoding, pause),
        _in_scripts(markup, decoding, pause),
    ):
        for sighting in islice(_distinct(found, pause), _MAX_SIGHTINGS):
            sightings.append(evolve(sighting, by_visitor=sighting.place in markup.by_visitors))
    words = " ".join("".join(markup.pieces)[:50_000].replace(SEAM, "").split(None, _SHORT_PAGE // 2))
    notice = f"{markup.title} {words}".lower() if len(words) < _SHORT_PAGE else ""
    is_thin = len(words) < _THIN_PAGE
    code = [script for kind, script in markup.scripts if "json" not in kind]
    links, socials = _links(markup, base or url, is_thin, pause)
    is_bare = all(kind is Kind.OTHER for kind, _ in links)
    is_shell = is_thin and bool(code) and (len(words) < 30 or "javascript" in notice) and is_bare
    return Page(
        url,
        markup.title,
        tuple(sorted(sightings, key=lambda sighting: sighting.place)),
        _parts(markup, base or url, is_shell) + links,
        socials,
        _forward(markup, url) if is_thin else None,
        has_form=any(_is_form(name, tag) for name, tag, _ in markup.notes),
        needs_browser=is_shell
        or any(len(script) < _SHORT_PAGE and _BUILDS_ADDRESS.search(script) for script in code),
        is_challenge=not sightings and is_bare and _CHALLENGE.search(notice) is not None,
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
    labels = {href: label for href, label in reversed(markup.links) if href.strip("#")}
    for name, tag, piece in markup.notes:
        pause()
        if name in ("input", "textarea"):
            continue
        for method, found in _in_tag(tag, decoding):
            if found:
                before = "".join(text[-_CONTEXT:] for text in markup.pieces[max(0, piece - 40) : piece])
                before = _context(before, len(before))
                label = _label(labels.get(tag.get("href", "").strip(), ""), tag.get("title", ""))
                yield from (Sighting(one, method, before, piece, label=label) for one in found)


def _label(text: str, title: str) -> str:
    return " ".join(word for word in f"{text} {title[:200]}".lower().split() if "@" not in word)


def _in_tag(tag: dict[str, str], decoding: bool) -> Iterator[tuple[str, list[str]]]:
    href = tag.get("href") or tag.get("action", "")
    for value in (href, *(value for key, value in tag.items() if key.startswith(("data-", "on")))):
        is_joined = "+" in value.partition("?")[0].partition("'")[2]
        if (start := value.lower().find("mailto:")) >= 0 and not is_joined:
            yield "mailto", addresses.in_mailto(value[start:].rstrip("';) "))
    if bare := _BARE_LINK.fullmatch(href):
        yield "mailto", addresses.in_mailto(f"mailto:{bare[1]}")
    label = tag.get("itemprop") or tag.get("property") or tag.get("name") or tag.get("http-equiv", "")
    keys = ["data-email", "data-mail", "alt", "title", "aria-label"]
    if label.lower().endswith(("email", "e-mail", "description", "reply-to", "reply_to", "replyto")):
        keys.append("content")
    for key in keys:
        if "@" in tag.get(key, ""):
            yield "markup", [found for found, _ in addresses.in_text(tag[key][:500])]
    if decoding:
        code = href.partition(_CLOUDFLARE_LINK)[2] or tag.get("data-cfemail", "")
        yield "cloudflare", addresses.from_cloudflare(code)
        yield "cloaked", cloaks.in_tag(tag)


def _in_text(markup: Markup, url: Url, decoding: bool, pause: Pause) -> Iterator[Sighting]:
    plain_tries, spelled_tries, backward_tries = _tries(pause), _tries(pause), _tries(pause)
    for text, first_piece, ends in _slices(markup.pieces):
        pause()
        text = addresses.plain(text)
        turned = {
            start: address
            for address, start in addresses.backwards(text, backward_tries)
            if _is_likely_domain(address.partition("@")[2], url)
        }
        for address, start in addresses.in_text(text, plain_tries):
            if start not in turned or _is_likely_domain(address.partition("@")[2], url):
                turned.pop(start, None)
                yield Sighting(address, "text", _context(text, start), first_piece + bisect(ends, start))
        if decoding:
            for start, address in turned.items():
                yield Sighting(address, "cloaked", _context(text, start), first_piece + bisect(ends, start))
            lower = text.replace(SEAM, "").lower()
            for address, start in addresses.spelled_out(lower, spelled_tries):
                yield Sighting(
                    address, "spelled_out", _context(lower, start), first_piece + bisect(ends, start)
                )


def _is_likely_domain(domain: str, url: Url) -> bool:
    """Too telling to be spelled backwards by chance. The style that turns it may be in another file."""
    return domain == owned_domain(url.host) or (len(domain) >= 6 and is_shared_mail(domain))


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


def _in_scripts(markup: Markup, decoding: bool, pause: Pause) -> Iterator[Sighting]:
    """Broken JSON-LD is common, so all scripts are searched as text."""
    for kind, script in markup.scripts if decoding else ():
        pause()
        if "json" not in kind:
            yield from (
                Sighting(found, "cloaked", "", len(markup.pieces)) for found in cloaks.in_script(script)
            )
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
        before = cloaks.unescape_script(script[max(0, sign - _CONTEXT) : sign].rstrip("\\"))
        after = cloaks.unescape_script(script[sign : sign + _CONTEXT])
        # In code an apostrophe is a quote, unless it has a letter on both sides.
        found = addresses.around(re.sub(r"(?<!\w)'", '"', before) + after, len(before))
        if not found:
            continue
        address, lead_in = found[0], before[: found[1]]
        # 'sa' + 'les@acme.co' + '.uk'
        if not (_JOINED.search(lead_in) or _GOES_ON.match(after, len(address.partition("@")[2]) + 1)):
            method = "json_ld" if "ld+json" in kind else "script"
            yield Sighting(address, method, lead_in.lower(), len(markup.pieces))


def _links(
    markup: Markup, base: Url, is_thin: bool, pause: Pause
) -> tuple[tuple[tuple[Kind, Url], ...], tuple[str, ...]]:
    pages: dict[Url, Kind] = {}
    socials: dict[str, None] = {}
    others = 0
    links = dict.fromkeys((href.partition("#")[0], label) for href, label in markup.links)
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
        if not href or (not host and "@" in href):
            continue
        path = href[host.end() if host else 0 :][-150:]
        kind = kind_of(path, label) or (Kind.PART if is_thin and is_way_in(path, label) else None)
        if not kind and others < _MAX_OTHERS and is_navigation(path) and (not host or base.site in host[0]):
            kind, others = Kind.OTHER, others + 1
        if kind and (url := parse_url(href, base)) and is_page(url):
            pages[url] = min(kind, pages.get(url, kind))
    # Links with no telling word stay in the menu's order.
    ranked = sorted(
        pages,
        key=lambda url: (url.site != base.site, pages[url], pages[url] != Kind.OTHER and len(url.target)),
    )
    return tuple((pages[url], url) for url in ranked[:_MAX_LINKS]), tuple(socials)[:MAX_SOCIALS]


def _parts(markup: Markup, base: Url, is_shell: bool) -> tuple[tuple[Kind, Url], ...]:
    """Frames, and the script that holds an empty page's words."""
    sources = [tag["src"] for name, tag, _ in markup.notes if name in ("frame", "iframe") and tag.get("src")]
    if is_shell:
        sources += [source for source in markup.script_files if not _LIBRARY.search(source)]
    urls = (parse_url(source, base) for source in sources[:_MAX_LINKS])
    parts = (url for url in urls if url and url.site == base.site and (is_shell or is_page(url)))
    return tuple((Kind.PART, url) for url in islice(parts, _MAX_OTHERS))


def _forward(markup: Markup, url: Url) -> Url | None:
    for _, tag, _ in markup.notes:
        is_refresh = tag.get("http-equiv", "").lower() == "refresh"
        if is_refresh and (found := _REFRESH.match(tag.get("content", ""))):
            return parse_url(found[1], url)
    frames = [tag["src"] for name, tag, _ in markup.notes if name == "frame" and tag.get("src")]
    framed = parse_url(frames[-1], url) if frames else None
    return framed if framed and framed.site != url.site else None


def _is_form(name: str, tag: dict[str, str]) -> bool:
    """A search box or a newsletter's sign-up is no way to write to the business."""
    if name == "form":
        return any(
            word in value.lower() for value in tag.values() for word in ("contact", "kontakt", "wpcf7")
        )
    return name == "textarea" or (name == "iframe" and _FORM_HOSTS.search(tag.get("src", "")) is not None)
