"""Telling a slip of the thumb from a different word."""

from collections.abc import Sequence

_KEY_POSITIONS = {
    letter: (row, column + row / 2)
    for row, letters in enumerate(("qwertyuiop", "asdfghjkl", "zxcvbnm"))
    for column, letter in enumerate(letters)
}
_SOUND_ALIKE = ("aeiouy", "csz", "ck", "bv", "gj")


def _adjacent(one: str, other: str) -> bool:
    if one not in _KEY_POSITIONS or other not in _KEY_POSITIONS:
        return False
    return all(abs(a - b) <= 1 for a, b in zip(_KEY_POSITIONS[one], _KEY_POSITIONS[other], strict=True))


def is_slip(typed: str, word: str) -> bool:
    """Whether *typed* is *word* with one letter dropped, swapped, added or mistaken for a likely one."""
    at = next((i for i, (a, b) in enumerate(zip(typed, word, strict=False)) if a != b), None)
    if at is None:
        at = min(len(typed), len(word))
    got, wanted = typed[at:], word[at:]
    if got == wanted:
        return False
    if got == wanted[1:] or (len(got) > 1 and got[1] + got[0] + got[2:] == wanted):
        return True
    if got[1:] == wanted:
        beside = typed[max(at - 1, 0) : at] + wanted[:1]
        return got[0] in "aeiou" or any(_adjacent(got[0], letter) for letter in beside)
    if got[1:] == wanted[1:]:
        return _adjacent(got[0], wanted[0]) or any({got[0], wanted[0]} <= set(set_) for set_ in _SOUND_ALIKE)
    return False


def slips(typed: str, words: Sequence[str]) -> list[str]:
    """Those of *words* for which *typed* could be a slip."""
    from rapidfuzz import process
    from rapidfuzz.distance import OSA

    near = process.extract(typed, words, scorer=OSA.distance, score_cutoff=1, limit=None)
    return [word for word, _, _ in near if is_slip(typed, word)]
