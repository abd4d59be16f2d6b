"""HTML to text, links and scripts, gathered from lxml's events. Pure. No tree is built."""

import re
from collections import Counter
from collections.abc import Callable, Mapping
from itertools import pairwise

from attrs import Factory, define
from lxml import etree

# Stands in the text where an inline tag was. It may be inside a word, or between two that CSS sets apart.
SEAM = "\x00"
_BREAK = "\x01"  # between blocks, until the source's own newlines have become spaces

_MAX_LINKS = 1500
_MAX_NOTES = 500  # of each sort
_MAX_VALUE = 6000
_MAX_PIECE = 8000
_MAX_DEPTH = 512
_STRETCH = re.compile(r".{1,2000}+[^<]{0,2000}+", re.DOTALL)  # between two pauses
_MENDS = {
    # Browsers break the line at these even when they close nothing. libxml2 drops them.
    **{end: end + _BREAK for end in ("</p>", "</P>", "</br>", "</BR>")},
    # libxml2 takes its content for plain text, but it is a framed site's own summary.
    **dict.fromkeys(("<noframes", "<NOFRAMES"), "<div"),
    "\0": "",
}
_INLINE = "span b i u em strong font small big mark abbr bdi bdo code tt kbd s wbr nobr ins var".split()
_GAPS = dict.fromkeys(_INLINE, SEAM) | {"a": " "}
_UNSEEN = frozenset("script style textarea title iframe noembed".split())
_NOTED = frozenset("meta base form frame iframe textarea".split())
_MAY_HOLD_ADDRESS = re.compile(r"@(?![\d.]{1,4}x)|&#64|%40|mail|Mail|atob\(|data-domain")
_BY_VISITOR = re.compile(r"(?:comment|review|testimonial)[-_]{1,2}(?:content|body|text)\b")
_SPACES = re.compile("  +")


@define
class Markup:
    pieces: list[str] = Factory(list)  # the visible text, with a newline between blocks
    title: str = ""
    links: list[tuple[str, str]] = Factory(list)  # href and label, each pair once
    scripts: list[tuple[str, str]] = Factory(list)  # type and source
    script_files: list[str] = Factory(list)
    notes: list[tuple[str, dict[str, str], int]] = Factory(list)  # tags of interest, and their piece
    by_visitors: set[int] = Factory(set)  # the pieces in comments and reviews


def parse_markup(source: str, pause: Callable[[], None]) -> Markup:
    """*pause* is called about every millisecond."""
    gatherer = _Gatherer()
    parser = etree.HTMLParser(target=gatherer, encoding="utf-8")
    parser.feed(b"<html>")  # It refuses to close an empty document.
    try:
        for stretch in _STRETCH.finditer(source):
            pause()
            # A stray end tag is looked for among all the open ones. Closing forgets those.
            if len(gatherer.open) > _MAX_DEPTH and gatherer.open[-1][0] not in _UNSEEN:
                parser.close()
            parser.feed(_mended(stretch[0]))
        parser.close()
        return gatherer.finish(pause)
    finally:
        gatherer.release()


def _mended(source: str) -> bytes:
    for written, meant in _MENDS.items():
        source = source.replace(written, meant)
    return source.encode(errors="replace")


def _spaced(text: str) -> str:
    text = text.replace("\n", " ").replace("\r", " ").replace("\t", " ")
    return _SPACES.sub(" ", text).replace(_BREAK, "\n")


class _Gatherer:
    """lxml's parser target. A position is an index into the parts of the text."""

    def __init__(self) -> None:
        self._markup = Markup()
        self._parts: list[str] = []
        self.data = self._parts.append
        self.open: list[tuple[str, Mapping[str, str], int]] = []  # with their positions
        self._notes: list[tuple[str, dict[str, str], int]] = []
        self._noted: Counter[tuple[bool, bool]] = Counter()
        self._links: dict[tuple[str, str], None] = {}
        self._picture = ""  # the words for one in the open link
        self._by_visitor: dict[int, bool] = {0: False}  # from each position on
        self._visitor_depth = 0

    def start(self, name: str, tag: Mapping[str, str]) -> None:
        position = len(self._parts)
        self.open.append((name, tag, position))
        self._parts.append(_GAPS.get(name, _BREAK))
        if name == "footer":  # A comment's own tags may never close.
            self._by_visitor[position], self._visitor_depth = False, 0
        if not tag and name not in _NOTED:
            return
        words = " ".join([*tag, *tag.values()])
        if name == "img" and tag.get("alt") in ("@", "at"):
            self._parts[-1] = " [at] "
        elif name in _NOTED or _MAY_HOLD_ADDRESS.search(words):
            self._noted[sort := (name in _NOTED, "@" in words)] += 1
            if self._noted[sort] <= _MAX_NOTES:
                self._notes.append((name, {key: value[:_MAX_VALUE] for key, value in tag.items()}, position))
        if not self._visitor_depth and name != "body" and _BY_VISITOR.search(words):
            self._by_visitor[position], self._visitor_depth = True, len(self.open)
        if name in ("a", "area") or not self._picture:
            self._picture = tag.get("alt") or tag.get("title") or tag.get("aria-label", "")

    def end(self, _name: str) -> None:
        name, tag, position = self.open.pop()
        parts = self._parts
        if name in _UNSEEN:
            self._keep_unseen(name, tag, "".join(parts[position + 1 :]))
            del parts[position + 1 :]
        elif name in ("a", "area") and "href" in tag:
            label = (
                "".join(parts[position : position + 80])[:2000].replace(SEAM, "").replace(_BREAK, "").strip()
            )
            if len(label) < 2 and 0 < len(self._picture) <= 50:
                label = self._picture
            self._links[tag["href"][:_MAX_VALUE].strip(), label[:200]] = None
        elif name in _GAPS and tag and len(parts) == position + 2 and _is_decoy(tag, parts[-1]):
            parts.pop()
        if name != "img":
            parts.append(_GAPS.get(name, _BREAK))
        if self._visitor_depth and len(self.open) < self._visitor_depth:
            self._by_visitor[len(parts)], self._visitor_depth = False, 0

    def comment(self, _text: str) -> None:
        self._parts.append(SEAM)

    def close(self) -> None:
        self.open.clear()

    def release(self) -> None:
        """lxml holds its target in a cycle, which would keep the page until the next garbage collection."""
        self._parts.clear()
        vars(self).clear()

    def finish(self, pause: Callable[[], None]) -> Markup:
        markup, piece_at, by_visitor = self._markup, {}, False
        cuts = {*self._by_visitor, *(position for *_, position in self._notes), len(self._parts)}
        for start, stop in pairwise(sorted(cuts)):
            piece_at[start], by_visitor = len(markup.pieces), self._by_visitor.get(start, by_visitor)
            text = "".join(self._parts[start:stop])
            for offset in range(0, len(text), _MAX_PIECE):
                pause()
                if by_visitor:
                    markup.by_visitors.add(len(markup.pieces))
                markup.pieces.append(_spaced(text[offset : offset + _MAX_PIECE]))
        markup.notes = [(name, tag, piece_at[position]) for name, tag, position in self._notes]
        markup.links = list(self._links)
        del markup.links[_MAX_LINKS // 2 : -_MAX_LINKS // 2]  # Contacts are in the header and the footer.
        return markup

    def _keep_unseen(self, name: str, tag: Mapping[str, str], content: str) -> None:
        markup = self._markup
        if name == "script" and len(markup.scripts) < _MAX_NOTES:
            markup.scripts.append((tag.get("type", "").lower(), content))
            if "src" in tag:
                markup.script_files.append(tag["src"])
        elif name == "title" and not markup.title:
            markup.title = content[:300].strip()


def _is_decoy(tag: Mapping[str, str], text: str) -> bool:
    """As in info@<span style="display:none">REMOVE</span>acme.com"""
    is_hidden = (
        "hidden" in tag
        or tag.get("class", "").rpartition(" ")[2] == "hidden"  # A later class may show it on wide screens.
        or "display:none" in tag.get("style", "").replace(" ", "")
    )
    return is_hidden and len(text) <= 100 and "@" not in text
