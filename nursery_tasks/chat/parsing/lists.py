"""Dividing a list, of trades or of anything else, at its commas and its "and"s."""

import re

from nursery_tasks.chat.parsing.trades import could_be_trade, is_trade
from nursery_tasks.chat.parsing.vocabulary import COMPOUNDS
from nursery_tasks.chat.parsing.wording import between, fold_letters, pattern, split, without
from nursery_tasks.places.names import name_key

MAX_TRADE_WORDS = 8

IN = pattern(r"(?<!\S)(?:@near|@in)(?:(?<=')|(?![^ ,:]))")
AND = pattern(r"(?<!\S)(?:@between_items|&|\+|/)(?!\S)")
COMMA = pattern(r";|(?<!\d),|,(?!\d{3}(?!\d))")  # not that of "10,000"

_JOINED_AND = pattern(r" @joined_and(?=\w{3})")
_OTHER_ANDS = pattern(rf" @nor |{_JOINED_AND.pattern}")
_LOOSE_ENDS = pattern(r"^[,;:!?|( ]+(?![^(]*\))|^\.+(?: |$)|[,;:.!?| ]+$|^[-–] | [-–]$|(?:^| )@loose_end$")


def trim(text: str) -> str:
    return without(text, _LOOSE_ENDS)


def joints(text: str, joint: re.Pattern[str]) -> list[re.Match[str]]:
    return [found for found in joint.finditer(fold_letters(text)) if not _inside_compound(text, found)]


def items_of(text: str) -> list[str]:
    """The things that *text* lists. "Barnes & Noble" and "bed and breakfast" are one each."""
    items = []
    for piece in split(text, COMMA):
        for part in between(piece, (joint for joint in joints(piece, AND) if joint[0] not in "&+")):
            items += split(part, _OTHER_ANDS)
    return [item for item in map(trim, items) if name_key(item)]


def trades_in(text: str) -> tuple[str, ...]:
    """None, if one of them is too long to be a trade."""
    parts = []
    items = split(text, COMMA)
    is_list = all(map(name_key, items)) and not re.search(r"\([^)]*[,;]", text)
    for item in items if is_list else [text]:
        start = 0
        for joint in joints(item, AND):
            before, after = item[start : joint.start()].strip(), item[joint.end() :].strip()
            # "tax and accounting firms" is one trade; "dentists and vets" is two.
            if not before or (could_be_trade(before) and could_be_trade(after)):
                parts.append(before)
                start = joint.end()
        # Arabic writes "and" onto the next word, but "ورش" merely begins with that letter.
        joined = split(item[start:], _JOINED_AND)
        parts += joined if all(map(is_trade, joined[1:])) else [item[start:]]
    trades = [part.strip() for part in parts if any(letter.isalnum() for letter in part)]
    return () if any(len(trade.split()) > MAX_TRADE_WORDS for trade in trades) else tuple(trades)


def _inside_compound(text: str, joint: re.Match[str]) -> bool:
    before, after = name_key(text[: joint.start()]).split()[-1:], name_key(text[joint.end() :]).split()[:1]
    word = "and" if joint[0] in "&+" else joint[0]
    spans = ([*before, word, *after], [*before, word], [word, *after])
    return any(
        phrase in COMPOUNDS or phrase.removesuffix("s") in COMPOUNDS for phrase in map(" ".join, spans)
    )
