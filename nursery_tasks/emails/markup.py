"""HTML to text, links and scripts, in one pass. Pure.

No tree is built. A standard tree builder takes quadratic time on deep nesting and turns a few kilobytes of
unclosed tags into hundreds of megabytes. Each pattern here keeps whatever it scans, so nothing is read twice.
"""

import codecs
import html
import re
from collections.abc import Callable
from contextlib import suppress

from attrs import Factory, define

# Stands in the text where an inline tag was. It may be inside a word, or between two that CSS sets apart.
SEAM = "\x00"

_MAX_LINKS = 1500
_MAX_NOTES = 500
_MAX_TAG = 6000
_MAX_LABEL_PIECES = 40
_SLICE = 4000
_TOKENS_PER_PAUSE = 100
# Text, cut so as not to split an entity; the commonest end tags, to save rounds of the loop; then a tag,
# a comment, a declaration or a lone "<".
_TOKEN = re.compile(
    r"""([^<]{0,8000}+[^<&]{0,32}+)((?:</(?:div|p|li|h\d|ul|td|tr|section)>\s*+){0,20}+)"""
    r"""(?:<(/?)([a-zA-Z][^\s/>]*+)"""
    r"""((?:[^>=]++|=\s*+(?:"[^"]*+"?|'[^']*+'?)?){0,2000}+)>?|(<!--)|<[!?/][^>]*+>?|(<))?"""
)
_ATTRIBUTE = re.compile(r"""([^\s=/"']++)(?:\s*+=\s*+(?:"([^"]*+)"?|'([^']*+)'?|(\S*+)))?""")
_HREF = re.compile(r"""(?<![\w:-])href\s*+=\s*+(?:"([^"]*+)|'([^']*+)|(\S*+))""", re.IGNORECASE)
_HIDDEN = re.compile(r"""display\s*+:\s*+none|\shidden(?:=|\s*+$)""")
_CHARSET = re.compile(rb"""charset\s{0,9}=\s{0,9}["']?([\w-]{1,30})""", re.IGNORECASE)
_WEB_CHARSETS = re.compile(r"utf-8|cp\d+|iso8859-\d+|koi8-.|shift_jis|euc_..|gb\w+|big5|tis-620")
_LONG_NUMBER = re.compile(r"&#[0-9]{20}")
_INLINE = frozenset(
    "span b i u em strong font small big mark abbr bdi bdo code tt kbd s wbr nobr ins var".split()
)
_NOTED = frozenset("meta base form input textarea iframe frame".split())
_RAW_END = {
    name: re.compile(f"</{name}(?=[\\s/>])", re.IGNORECASE)
    for name in ("script", "style", "textarea", "title")
}


@define
class Link:
    href: str
    piece: int  # where in `Markup.pieces` it opens
    label: str = ""


@define
class Markup:
    pieces: list[str] = Factory(list)  # the visible text, with a newline between blocks
    title: str = ""
    links: list[Link] = Factory(list)
    scripts: list[tuple[str, str]] = Factory(list)  # type and source
    notes: list[tuple[str, dict[str, str], int]] = Factory(list)  # other tags of interest, and their piece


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
    """*pause* is called every fraction of a millisecond."""
    markup = Markup()
    pieces = markup.pieces
    link: Link | None = None
    position = tokens = paused_at = 0
    is_decoy = False
    while position < len(source):
        token = _TOKEN.match(source, position)
        assert token  # Every part of it is optional.
        text, block_ends, closing, name, attributes, comment, stray = token.groups()
        position = token.end()
        tokens += 1
        if tokens % _TOKENS_PER_PAUSE == 0 or position - paused_at > 10 * _SLICE:
            paused_at = position
            pause()
        if text and not (is_decoy and closing and "@" not in text):
            if text.isspace():
                pieces.append(" ")
            else:
                pieces.append(unescape(text).replace("\n", " "))
                if len(text) > _SLICE:
                    pause()
        if block_ends:
            pieces.append("\n")
        is_decoy = False
        if not name:
            if comment:
                end = source.find("-->", position - 2)
                position = len(source) if end < 0 else end + 3
                pieces.append(SEAM)
            elif stray:
                pieces.append("<")
            continue
        name = name.lower()
        if name in _INLINE:
            pieces.append(SEAM)
            # info@<span style="display:none">REMOVE</span>acme.com
            is_decoy = ("none" in attributes or "hidden" in attributes) and bool(_HIDDEN.search(attributes))
        elif name == "a":
            if link:
                link.label = "".join(pieces[link.piece : link.piece + _MAX_LABEL_PIECES])[:200]
            pieces.append(" ")
            link = None if closing else _add_link(markup, attributes[:_MAX_TAG])
        else:
            pieces.append("\n")
        if closing:
            continue
        if name == "area":
            _add_link(markup, attributes[:_MAX_TAG])
        elif (name in _NOTED or "mail" in attributes) and len(markup.notes) < _MAX_NOTES:
            markup.notes.append((name, _attributes(attributes), len(pieces)))
            tokens = -1  # That was slow: pause next.
        if name in _RAW_END:
            closer = _RAW_END[name].search(source, position)
            start, position = position, closer.start() if closer else len(source)
            if name == "script" and len(markup.scripts) < _MAX_NOTES:
                markup.scripts.append(
                    (_attributes(attributes).get("type", "").lower(), source[start:position])
                )
            elif name == "title" and not markup.title:
                markup.title = unescape(source[start : min(position, start + 300)]).strip()
    return markup


def _add_link(markup: Markup, attributes: str) -> Link | None:
    if not (found := _HREF.search(attributes)):
        return None
    link = Link(unescape(found[1] or found[2] or found[3] or "").strip(), len(markup.pieces))
    if len(markup.links) == _MAX_LINKS:
        del markup.links[_MAX_LINKS // 2]  # Contacts are in the header and the footer.
    markup.links.append(link)
    return link


def _attributes(source: str) -> dict[str, str]:
    return {
        name.lower(): unescape(double or single or bare)
        for name, double, single, bare in _ATTRIBUTE.findall(source[:_MAX_TAG])
    }
