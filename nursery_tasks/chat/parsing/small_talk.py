"""Telling talk from the name of a trade or a place, by its words."""

from nursery_tasks.chat.parsing.trades import is_trade
from nursery_tasks.chat.parsing.vocabulary import ASIDES, CHATTER
from nursery_tasks.chat.parsing.wording import fold_letters, pattern, without
from nursery_tasks.places.names import name_key

_NOT_CHATTER = pattern(r"\b@not_chatter\b")
_INSIDE_TRADES = pattern("@inside_trades")
_LAUGHTER = pattern("@laughter")
_SMALL_WORD = pattern("@article|@an|@of")


def is_chatter(text: str) -> bool:
    words = name_key(without(text, _NOT_CHATTER)).split()
    chatty = CHATTER.intersection(words)
    # "IT services" and "do it yourself stores" are trades for all that; "are these dentists" is not.
    if is_trade(text):
        return not all(map(_INSIDE_TRADES.fullmatch, chatty))
    return bool(chatty or _LAUGHTER.fullmatch("".join(words)))


def has_aside(text: str) -> bool:
    """Whether it has a word such as "invoice", which is talk unless the message is plainly an order."""
    return any(map(_is_aside, name_key(text).split()))


def is_all_asides(text: str) -> bool:
    words = [word for word in name_key(text).split() if not _SMALL_WORD.fullmatch(fold_letters(word))]
    return bool(words) and all(map(_is_aside, words))


def _is_aside(word: str) -> bool:
    return word in ASIDES or word.removesuffix("s") in ASIDES
