"""robots.txt by RFC 9309, and the copies that are kept. Pure.

urllib.robotparser knows no patterns, and Protego's work grows with agents times rules.
"""

import re
from collections import OrderedDict
from collections.abc import Callable
from urllib.parse import quote

MAX_BYTES = 500 * 1024
_PRODUCT = "leadline"
_KEEP_SECONDS = 24 * 3600
_CACHE_CHARACTERS = 4 * 2**20
_ENTRY_CHARACTERS = 500  # what an entry costs besides its rules
_MAX_PATTERN = 2000  # as long as a URL
_TOKEN = re.compile(r"[a-z_-]+|\*")
_ESCAPE = re.compile("%[0-9A-Fa-f]{2}")
_UNRESERVED = re.compile("[A-Za-z0-9._~-]")


def parse_rules(body: bytes, pause: Callable[[], None] = lambda: None) -> str:
    """The rules that bind us, one a line: + or -, then the pattern. One string is cheap to keep."""
    groups: dict[str, list[str]] = {}
    agents: set[str] = set()
    in_rules = False
    for number, line in enumerate(body.removeprefix(b"\xef\xbb\xbf").splitlines()):
        if number % 100 == 99:
            pause()
        name, _, value = line.partition(b"#")[0].partition(b":")
        name, value = name.strip().lower(), value.strip()
        if name == b"user-agent":
            if in_rules:
                agents, in_rules = set(), False
            token = _TOKEN.match(value.decode("latin-1").lower())
            if token and token[0] in (_PRODUCT, "*"):
                agents.add(token[0])
                groups.setdefault(token[0], [])
        elif name in (b"allow", b"disallow"):
            in_rules = True
            for agent in agents if value else ():
                groups[agent].append(("+" if name == b"allow" else "-") + _pattern(value[:_MAX_PATTERN]))
    return "\n".join(groups.get(_PRODUCT, groups.get("*", [])))


def allows(rules: str, target: str, pause: Callable[[], None] = lambda: None) -> bool:
    """The longest rule that matches wins, and Allow wins a tie."""
    if not rules:
        return True
    target = _normal(target.encode()).replace("*", "%2A").replace("$", "%24")
    best = (0, True)
    for number, rule in enumerate(rules.split("\n")):
        if number % 100 == 99:
            pause()
        if _matches(rule[1:], target):
            best = max(best, (len(rule), rule[0] == "+"))
    return best[1]


def _pattern(value: bytes) -> str:
    pattern = _normal(value)
    return pattern[:-1].replace("$", "%24") + pattern[-1]


def _normal(raw: bytes) -> str:
    def spell(escape: re.Match[str]) -> str:
        letter = chr(int(escape[0][1:], 16))
        return letter if _UNRESERVED.match(letter) else escape[0].upper()

    return _ESCAPE.sub(spell, quote(raw, "/?:@!$&'()*+,;=%[]"))


def _matches(pattern: str, target: str) -> bool:
    """The earliest place for each piece is always as good as a later one, so nothing is tried twice."""
    anchored = pattern.endswith("$")
    first, *pieces = pattern.removesuffix("$").split("*")
    if not target.startswith(first):
        return False
    if not pieces:
        return not anchored or target == first
    last = pieces.pop() if anchored else ""
    position = len(first)
    for piece in pieces:
        if (position := target.find(piece, position)) < 0:
            return False
        position += len(piece)
    return target.endswith(last, position)


class RulesCache:
    """By origin. The least recently used go first."""

    def __init__(self, capacity: int = _CACHE_CHARACTERS) -> None:
        self._entries: OrderedDict[str, tuple[float, str]] = OrderedDict()
        self._room = capacity

    def get(self, origin: str, now: float) -> str | None:
        entry = self._entries.get(origin)
        if entry is None or now - entry[0] >= _KEEP_SECONDS:
            return None
        self._entries.move_to_end(origin)
        return entry[1]

    def put(self, origin: str, rules: str, now: float) -> None:
        if origin in self._entries:
            self._drop(origin)
        self._entries[origin] = now, rules
        self._room -= len(rules) + _ENTRY_CHARACTERS
        while self._room < 0:
            self._drop(next(iter(self._entries)))

    def _drop(self, origin: str) -> None:
        self._room += len(self._entries.pop(origin)[1]) + _ENTRY_CHARACTERS
