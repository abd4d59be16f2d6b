"""robots.txt as Protego reads it, and the copies that are kept. Pure."""

import logging
import re
from collections import OrderedDict

from protego import Protego

MAX_BYTES = 500 * 1024
_PRODUCT = "leadline"
_KEEP_SECONDS = 24 * 3600
_CACHE_CHARACTERS = 4 * 2**20
_ENTRY_CHARACTERS = 500  # what an entry costs besides its rules
_AGENT = re.compile(r"\s*+user[\s-]*+agent[\s:]*+([a-z_-]+|\*|)", re.IGNORECASE)

logging.getLogger("protego").setLevel(logging.INFO)  # It would log each of a site's mistakes.


def parse_rules(body: bytes) -> str:
    """The text, with one name for all other agents: Protego's work grows with agents times rules.

    Without their lines, their rules would become ours. Text is kept because it is far smaller than its parse.
    """
    return "\n".join(map(_renamed, body.decode("utf-8-sig", "replace").splitlines()))


def _renamed(line: str) -> str:
    if not (agent := _AGENT.match(line)):
        return line
    return f"User-agent: {agent[1] if agent[1].lower() in (_PRODUCT, '*') else 'other'}"


def allows(rules: str, url: str) -> bool:
    return Protego.parse(rules).can_fetch(url, _PRODUCT)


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
