"""The words that the reader knows, from one file in `languages` for each language.

They are compared by `name_key`, so accents and punctuation do not matter. A word listed under several
languages, or under ANY, says nothing about the language of the person who typed it.
"""

from collections.abc import Iterable
from enum import StrEnum, auto
from pathlib import Path
from typing import Any

from attrs import Factory, asdict, frozen

from config.values import LANGUAGES
from nursery_tasks.files.formats import Column
from nursery_tasks.places.names import name_key
from nursery_tasks.runtime.data_files import read_data_file

ANY = "any"


class Word(StrEnum):
    GREETING = auto()
    HELP = auto()
    START = auto()
    NO = auto()
    STOP = auto()
    STATUS = auto()
    BALANCE = auto()
    MORE = auto()
    RESEND = auto()
    HUMAN = auto()
    BOT = auto()
    ORDERS = auto()
    SCHEDULES = auto()
    CANT_OPEN = auto()
    THANKS = auto()
    CHOICE = auto()
    ORDER = auto()


@frozen
class Vocabulary:
    names: tuple[str, ...] = ()  # of the language, in any language
    markers: tuple[str, ...] = ()  # small words that show the language of an order
    script: str = ""  # a regular expression for one letter, if the language has an alphabet to itself
    openings: tuple[str, ...] = ()  # first words that show the language by themselves
    countries: tuple[str, ...] = ()  # where a slip is mended to one of its trades
    commands: dict[Word, list[str]] = Factory(dict)
    emoji: dict[Word, str] = Factory(dict)
    # May stand beside a command without changing it: "can you send the file again please".
    padding: tuple[str, ...] = ()
    ordinals: dict[int, list[str]] = Factory(dict)
    counts: dict[str, int] = Factory(dict)
    columns: dict[Column, list[str]] = Factory(dict)  # regular expressions, for folded text
    # Regular expressions for folded text, tried in order. The reader's patterns name them: @without.
    phrases: dict[str, list[str]] = Factory(dict)
    # A trade that we do not know is taken on trust, unless it has one of these words in it.
    chatter: tuple[str, ...] = ()
    # Talk as well, unless the rest of the message is plainly an order: "invoice", "weather".
    asides: tuple[str, ...] = ()
    # In lower case and alone, these are words and not the states whose letters they share.
    small_words: tuple[str, ...] = ()
    # Towns that are more often ordinary words, and so are read as towns only after "in" and its like.
    not_just_towns: tuple[str, ...] = ()
    contractions: dict[str, str] = Factory(dict)  # a preposition, and the article of a town that it hides
    case_endings: dict[str, list[str]] = Factory(
        dict
    )  # of a town's name: a pattern, and what it may stand for
    trades: tuple[str, ...] = ()
    other_trades: tuple[str, ...] = ()  # never mended to, as they are close to other words: "shipping"
    trade_endings: tuple[str, ...] = ()  # a longer word that ends in one is a trade: "Zahnarztpraxis"
    plurals: dict[str, str] = Factory(dict)  # of trades: the first pattern that fits, and its replacement
    compounds: tuple[str, ...] = ()  # trades with "and" or "in" inside them
    misspelt: dict[str, str] = Factory(dict)  # trades, further off than one slip
    not_typos: tuple[str, ...] = ()  # real words that happen to be one slip from a trade or a command
    spellings: dict[str, str] = Factory(dict)  # letters that may be typed another way: "ä" as "ae"


def _keys(lists: Iterable[Iterable[str]]) -> frozenset[str]:
    return frozenset(name_key(phrase) for phrases in lists for phrase in phrases)


def _in_both_spellings(words: Any, spellings: dict[int, str]) -> Any:
    if isinstance(words, dict):
        return {key: _in_both_spellings(value, spellings) for key, value in words.items()}
    if isinstance(words, list | tuple):
        return type(words)(dict.fromkeys([*words, *(word.translate(spellings) for word in words)]))
    return words


def _read(code: str) -> Vocabulary:
    written = read_data_file(Path(__file__).with_name("languages") / f"{code}.toml", Vocabulary)
    return Vocabulary(**_in_both_spellings(asdict(written, recurse=False), str.maketrans(written.spellings)))


VOCABULARIES = {code: _read(code) for code in (ANY, *LANGUAGES)}
_ALL = VOCABULARIES.values()

LANGUAGE_NAMES = {code: _keys([VOCABULARIES[code].names]) for code in LANGUAGES}
MARKERS = {code: _keys([VOCABULARIES[code].markers]) for code in LANGUAGES}
GREETINGS = [greeting for one in _ALL for greeting in one.commands.get(Word.GREETING, ())]
EMOJI = VOCABULARIES[ANY].emoji
PADDING = _keys(one.padding for one in _ALL)
ORDINALS = {key: number for one in _ALL for number, names in one.ordinals.items() for key in _keys([names])}
COUNTS = {name_key(name): number for one in _ALL for name, number in one.counts.items()}
COLUMN_NAMES = {column: [name for one in _ALL for name in one.columns.get(column, ())] for column in Column}
CHATTER = _keys(one.chatter for one in _ALL)
ASIDES = _keys(one.asides for one in _ALL)
CASE_ENDINGS = [(bent, plain) for one in _ALL for bent, some in one.case_endings.items() for plain in some]
CONTRACTIONS = {word: article for one in _ALL for word, article in one.contractions.items()}
SMALL_WORDS = CHATTER | _keys(one.small_words for one in _ALL)
NOT_JUST_TOWNS = _keys(one.not_just_towns for one in _ALL)
COMPOUNDS = _keys(one.compounds for one in _ALL)
MISSPELT = {typed: meant for one in _ALL for typed, meant in one.misspelt.items()}
NOT_TYPOS = _keys(one.not_typos for one in _ALL)


def phrases(name: str) -> list[str]:
    found = [phrase for one in _ALL for phrase in one.phrases.get(name, ())]
    if not found:
        raise LookupError(f"No language has phrases for {name}.")
    return found


def any_phrase(name: str) -> str:
    return f"(?:{'|'.join(dict.fromkeys(phrases(name)))})"
