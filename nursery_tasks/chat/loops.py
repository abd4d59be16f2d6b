"""Notices an auto-responder that answers our answers. One reply left out ends such a loop. Pure."""

import re
from zlib import crc32

from attrs import evolve, frozen

from nursery_tasks.runtime.text import fold

MAX_ECHOES = 3
# For a machine that never repeats itself.
MAX_ROUNDS = 20
FORGET_SECONDS = 600
_REMEMBERED = 8
_ALIKE = 0.5
_READ_LENGTH = 500
_WORD_BITS = 512


@frozen
class Print:
    """Enough of a text to know it again, and too little to read it."""

    whole: int
    words: str  # one bit for each word, in hexadecimal


@frozen
class Rounds:
    """A person's last messages that were answered and changed nothing but the draft."""

    prints: tuple[Print, ...] = ()
    echoes: int = 0  # in a row
    count: int = 0
    answered_at: float = 0


def next_round(rounds: Rounds, text: str, now: float, *, new_order: bool) -> tuple[Rounds, bool]:
    """Also says whether to answer. Orders differ by as little as a digit, so only an exact one is an echo."""
    if now - rounds.answered_at > FORGET_SECONDS:
        rounds = Rounds()
    said = _print_of(text)
    echo = any(said.whole == old.whole or (not new_order and _alike(said, old)) for old in rounds.prints)
    if echo and rounds.echoes >= MAX_ECHOES:
        return rounds, False
    if rounds.count >= MAX_ROUNDS:
        return evolve(rounds, count=0), False
    prints = (*rounds.prints, said)[-_REMEMBERED:]
    return Rounds(prints, rounds.echoes + 1 if echo else 0, rounds.count + 1, now), True


def _print_of(text: str) -> Print:
    text = text[:_READ_LENGTH].casefold()
    # What has a digit in it is a time, a counter or a ticket.
    words = filter(str.isalpha, re.findall(r"\w+", fold(text)))
    bits = sum({1 << crc32(word.encode()) % _WORD_BITS for word in words})
    return Print(crc32(text.encode()), f"{bits:x}")


def _alike(one: Print, other: Print) -> bool:
    these, those = int(one.words, 16), int(other.words, 16)
    return (these & those).bit_count() >= _ALIKE * (these | those).bit_count()
