"""HTML to text, links and scripts. Pure.

No tree is built. A standard tree builder takes quadratic time on deep nesting and turns a few kilobytes of
unclosed tags into hundreds of megabytes. A few patterns pass over the page instead, a stretch at a time, and
only the tags that may matter are looked at one by one.
"""

import codecs
import html
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice, pairwise, repeat

from attrs import Factory, define

# Stands in the text where an inline tag was. It may be inside a word, or between two that CSS sets apart.
SEAM = "\x00"

_MAX_LINKS = 1500
_MAX_NOTES = 500  # of each sort
_MAX_TAG = 6000
_STRETCH = 16_000  # between two pauses
_ATTRIBUTES = r"""[^>=]*+(?:=\s*+(?:"[^"]*+"?|'[^']*+'?)?[^>=]*+){0,1000}+"""
_TAG = re.compile(rf"</?([a-zA-Z][^\s/>]*+|[!?]){_ATTRIBUTES}>?")
_RAW_OR_NOTED = re.compile(
    r"<(?=[!stmbfiSTMBFI])(?:!--|(?i:(script|style|textarea|title|meta|base|form|i?frame))(?=[\s/>]))"
)
# A link's attributes, and what it holds up to the next link or the end of this one.
_LINK = re.compile(
    rf"<[aA](?:rea|REA)?\s({_ATTRIBUTES})>?([^<]{{0,300}}+(?:<(?!/?[aA][\s>]|area|AREA)[^<]{{0,2000}}+){{0,20}}+)"
)
# A tag with one of these may hold an address. Each begins with a literal, which is searched for quickly.
_MARKS = [
    re.compile(mark)
    for mark in (
        r"@(?![\d.]{1,4}x)",
        "&(?:#0*64|#[xX]0*40|commat)",
        "%40",
        "mail",
        "Mail",
        r"atob\(",
        "data-domain",
    )
]
_VISITOR_S = [
    re.compile(rf"{word}[-_]{{1,2}}(?:content|body|text)\b") for word in ("comment", "review", "testimonial")
]
_VISITOR_S_END = re.compile("</(?:li|article|blockquote|section|main)>|<footer")
# info@<span style="display:none">REMOVE</span>acme.com
_DECOYS = [
    re.compile(rf"({hidden}[^<>]{{0,200}}+>)[^<@]{{1,100}}+(?=</(?:span|b|i|em|strong|font|small|s)>)")
    for hidden in (r"display: ?none", r"""hidden(?<=[ "]hidden)(?=[=>"])""")
]
_AT_AS_ALT = re.compile(r"""alt=["'](?:@|at)["']""")
_PICTURED_AT = re.compile(rf"<img [^<>]{{0,200}}?{_AT_AS_ALT.pattern}[^<>]{{0,200}}+>")
_SPACES = re.compile("  +")
_UNSPLIT_ENTITIES = re.compile(r".{1,8000}+[^&]{0,32}+", re.DOTALL)
_ALT = re.compile(r"""(?:alt|title|aria-label)=(?:"([^"]{1,50})"|'([^']{1,50})')""", re.IGNORECASE)
_ATTRIBUTE = re.compile(r"""([^\s=/"']++)(?:\s*+=\s*+(?:"([^"]*+)"?|'([^']*+)'?|(\S*+)))?""")
_HREF = re.compile(r"""(?<![\w:-])href\s*+=\s*+(?:"([^"]*+)|'([^']*+)|(\S*+))""", re.IGNORECASE)
_CHARSET = re.compile(rb"""charset\s{0,9}=\s{0,9}["']?([\w-]{1,30})""", re.IGNORECASE)
_WEB_CHARSETS = re.compile(r"utf-8|cp\d+|iso8859-\d+|koi8-.|shift_jis|euc_..|gb\w+|big5|tis-620")
_LONG_NUMBER = re.compile(r"&#[0-9]{20}")
_INLINE = "span b i u em strong font small big mark abbr bdi bdo code tt kbd s wbr nobr ins var".split()
# What a tag leaves in the text, if not a newline.
_GAPS = {spell(name): SEAM for name in _INLINE for spell in (str.lower, str.upper)} | {"a": " ", "A": " "}
_RAW_END = {
    name: re.compile(f"</{name}(?=[\\s/>])", re.IGNORECASE)
    for name in ("script", "style", "textarea", "title")
}


@define
class Markup:
    pieces: list[str] = Factory(list)  # the visible text, with a newline between blocks
    title: str = ""
    links: list[tuple[str, str]] = Factory(list)  # href and label, each pair once
    scripts: list[tuple[str, str]] = Factory(list)  # type and source
    script_files: list[str] = Factory(list)
    notes: list[tuple[str, dict[str, str], int]] = Factory(list)  # tags of interest, and their piece
    by_visitors: set[int] = Factory(set)  # the pieces in comments and reviews


def decode(body: bytes, content_type: str) -> str:
    if body[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
        return body.decode("utf-16", "replace")
    # Valid UTF-8 is UTF-8, whatever is declared. Our cap may have split the last letter.
    with suppress(UnicodeError):
        return codecs.getincrementaldecoder("utf-8")().decode(body)
    if declared := _CHARSET.search(content_type.encode()) or _CHARSET.search(body, 0, 4096):
        with suppress(LookupError):
            name = codecs.lookup(declared[1].decode()).name
            if _WEB_CHARSETS.fullmatch(name):  # Python also has codecs such as punycode, which is quadratic.
                return body.decode(name, "replace")
    return body.decode("cp1252", "replace")


def unescape(text: str) -> str:
    # int() raises on a number of thousands of digits.
    return html.unescape(_LONG_NUMBER.sub(" ", text)) if "&" in text else text


def parse_markup(source: str, pause: Callable[[], None]) -> Markup:
    """*pause* is called about every millisecond."""
    markup = Markup()
    body, noted = _without_code(source, markup, pause)
    markup.links = _links(body, pause)
    tags = {tag.start(): tag for tag in _tags_with(_MARKS, body, pause)}
    tags |= {start: tag for start in noted if (tag := _TAG.match(body, start, start + _MAX_TAG))}
    quoted = {}
    for tag in _tags_with(_VISITOR_S, body, pause):
        end = _VISITOR_S_END.search(body, tag.end(), tag.end() + _MAX_TAG)
        quoted[tag.start()] = end.start() if end else tag.start()
    cuts = {0, len(body), *tags, *quoted, *quoted.values()}
    cut = 0
    while (cut := body.find("<", cut + _STRETCH)) > 0:
        cuts.add(cut)
    quoted_until = 0
    for start, stop in pairwise(sorted(cuts)):
        first = len(markup.pieces)
        if start in tags:
            name = tags[start][1].lower()
            markup.notes.append((name, _attributes(tags[start][0][len(name) + 1 :].removesuffix(">")), first))
        for piece in _UNSPLIT_ENTITIES.findall(_text(body[start:stop])):
            pause()
            markup.pieces.append(unescape(piece))
        quoted_until = max(quoted_until, quoted.get(start, 0))
        if start < quoted_until:
            markup.by_visitors.update(range(first, len(markup.pieces)))
    return markup


def _without_code(source: str, markup: Markup, pause: Callable[[], None]) -> tuple[str, list[int]]:
    """The page without comments, scripts and styles, and where its forms, frames and meta tags are."""
    kept: list[str] = []
    noted: list[int] = []
    position = kept_from = length = 0
    while position < len(source):
        pause()
        if not (found := _RAW_OR_NOTED.search(source, position, position + _STRETCH + len("<textarea "))):
            position += _STRETCH
            continue
        if not found[1]:
            end = source.find("-->", found.start() + 2)
            position = len(source) if end < 0 else end + 3
            kept.append(source[kept_from : found.start()] + SEAM)
        else:
            name, tag = found[1].lower(), _TAG.match(source, found.start())
            assert tag
            position = tag.end()
            if name not in ("script", "style", "title") and len(noted) < _MAX_NOTES:
                noted.append(length + found.start() - kept_from)
            if name not in _RAW_END:
                continue
            closer = _RAW_END[name].search(source, position)
            position = closer.start() if closer else len(source)
            kept.append(f"{source[kept_from : found.start()]}<{name}>")
            if name == "script" and len(markup.scripts) < _MAX_NOTES:
                attributes = _attributes(tag[0].removesuffix(">"))
                markup.scripts.append((attributes.get("type", "").lower(), source[tag.end() : position]))
                if "src" in attributes:
                    markup.script_files.append(attributes["src"])
            elif name == "title" and not markup.title:
                markup.title = unescape(source[tag.end() : min(position, tag.end() + 300)]).strip()
        kept_from, length = position, length + len(kept[-1])
    return "".join([*kept, source[kept_from:]]), noted


def _tags_with(marks: list[re.Pattern[str]], body: str, pause: Callable[[], None]) -> Iterator[re.Match[str]]:
    for mark in marks:
        pause()
        seen_until = 0
        for found in islice(mark.finditer(body), _MAX_NOTES):
            if found.start() < seen_until:
                continue
            pause()
            start = body.rfind("<", max(seen_until, found.start() - _MAX_TAG), found.start())
            if start >= 0 and (tag := _TAG.match(body, start, start + _MAX_TAG)):
                seen_until = tag.end()
                if seen_until > found.start():
                    yield tag


def _text(source: str) -> str:
    source = source.replace("\n", " ").replace("\r", " ").replace("\t", " ")
    end = _STRETCH + len("</strong>")  # No tag begins later than a stretch from the start.
    for decoy in _DECOYS:
        source = decoy.sub(r"\1", source[:end]) + source[end:]
    if "alt=" in source and _AT_AS_ALT.search(source):
        source = _PICTURED_AT.sub(" [at] ", source)
    parts = _TAG.split(source)
    parts[1::2] = map(_GAPS.get, parts[1::2], repeat("\n"))
    return _SPACES.sub(" ", "".join(parts))


def _links(body: str, pause: Callable[[], None]) -> list[tuple[str, str]]:
    found: dict[tuple[str, str], None] = {}
    start = 0
    while start < len(body):
        pause()
        stop = body.find("<a ", start + _STRETCH, start + 2 * _STRETCH)
        stop = start + 2 * _STRETCH if stop < 0 else stop
        found |= dict.fromkeys(_LINK.findall(body, start, stop))
        start = stop
    tags = list(found)
    del tags[_MAX_LINKS // 2 : -_MAX_LINKS // 2]  # Contacts are in the header and the footer.
    links: dict[tuple[str, str], None] = {}
    for attributes, inside in tags:
        pause()
        if href := _HREF.search(attributes, 0, _MAX_TAG):
            label = _TAG.sub("", inside).strip() if "<" in inside else inside.strip()
            if len(label) < 2 and (alt := _ALT.search(f"{attributes[:_MAX_TAG]} {inside}")):  # a picture
                label = alt[1] or alt[2]
            links[unescape(href[1] or href[2] or href[3] or "").strip(), unescape(label[:200])] = None
    return list(links)


def _attributes(source: str) -> dict[str, str]:
    return {
        name.lower(): unescape(double or single or bare)
        for name, double, single, bare in _ATTRIBUTE.findall(source[:_MAX_TAG])
    }
