"""Messages that are wholly a command or a choice, and the language a message is in."""

import re

from nursery_tasks.chat.parsing import trades
from nursery_tasks.chat.parsing.known_places import look_up
from nursery_tasks.chat.parsing.vocabulary import (
    ANY,
    EMOJI,
    LANGUAGE_NAMES,
    MARKERS,
    NOT_TYPOS,
    ORDINALS,
    PADDING,
    VOCABULARIES,
    Word,
)
from nursery_tasks.chat.parsing.wording import LINK, fold_letters, pattern
from nursery_tasks.places.names import name_key
from nursery_tasks.places.typos import slips
from nursery_tasks.runtime.text import fold

_MAX_WORDS = 14

_MEANINGS: dict[str, Word] = {}
_LANGUAGES: dict[str, set[str]] = {}
for _language, _vocabulary in VOCABULARIES.items():
    for _word, _phrases in _vocabulary.commands.items():
        for _phrase in map(name_key, _phrases):
            _MEANINGS[_phrase] = _word
            _LANGUAGES.setdefault(_phrase, set()).add(_language)
_MENDABLE = [phrase for phrase in _MEANINGS if len(phrase) >= 4]

# Which wins when a message holds several: "ok stop", "no thanks", "hi, any news?".
_PRECEDENCE = (
    Word.CANT_OPEN,
    Word.SCHEDULES,
    Word.STOP,
    Word.HUMAN,
    Word.RESEND,
    Word.BALANCE,
    Word.STATUS,
    Word.HELP,
    Word.ORDERS,
    Word.NO,
    Word.MORE,
    Word.START,
    Word.THANKS,
    Word.GREETING,
    Word.BOT,
)
_AROUND_A_CHOICE = pattern(r"\b(?:@before_a_choice|@please)\b|(?<=\w) @after_a_choice$")
_LANGUAGE_REQUEST = pattern(r"(?:(?P<keyword>@language) |@speak )?(?P<name>\w+)(?: @please)?")
_DONT, _WEAK_YES, _WAIT = pattern("@dont"), pattern("@weak_yes"), pattern(r"\b@wait\b")
_LAUGHTER = pattern("@laughter")
# "Remove 80304" is about a draft, so such a verb ends only what is called a schedule.
_END = "(?:@to_end|@to_delete(?=.* @a_schedule)|@a_schedule (?:@to_end|@to_delete))"
_ENDS = pattern(rf"(?:@please )?{_END} (?:@article )?(?:@a_schedule )?(?P<number>[0-9]{{1,18}})(?: @please)?")
_ENDS_ALL = pattern(
    rf"{_END} @all_of_them(?: @a_schedule)?|@all_of_them (?:@a_schedule )?@to_end|unsubscribe"
)
_ENDS_SOME = pattern(r"(?:@please |@asks ){0,2}(?:@to_end|@to_delete|@to_pause)(?!\w)")
_PAUSES = pattern("@to_pause (?:@a_schedule )?[0-9]+")
# Only each language's own word for it: "again 50" asks for 50 leads.
_RESEND = {
    name_key(phrase) for one in VOCABULARIES.values() for phrase in one.commands.get(Word.RESEND, [])[:1]
}


def read_choice(text: str) -> int | None:
    key = " ".join(_AROUND_A_CHOICE.sub(" ", name_key(text.replace("\u20e3", ""))).split())
    if re.fullmatch("[0-9]{1,2}", key) and not re.search(r"[+⭐★=]|-\d", text):
        return int(key)
    return ORDINALS.get(key)


def read_order_number(text: str) -> int | None:
    """As in "ORDERS 12" or "resend #12"."""
    found = re.fullmatch(r"(\D+?) ?([0-9]{1,18})", name_key(text))
    if found and (found[1] in _RESEND or _MEANINGS.get(found[1]) is Word.ORDERS):
        return int(found[2])
    return None


def read_schedule_to_end(text: str) -> int | None:
    """As in "STOP 12" or "cancel schedule #12"."""
    return int(found["number"]) if (found := _ENDS.fullmatch(fold_letters(name_key(text)))) else None


def ends_all_schedules(text: str) -> bool:
    return bool(_ENDS_ALL.fullmatch(fold_letters(name_key(text))))


def asks_for_a_pause(text: str) -> bool:
    return bool(_PAUSES.fullmatch(fold_letters(name_key(text))))


def begins_with_stop(text: str) -> bool:
    return bool(_ENDS_SOME.match(fold_letters(text)))


def read_command(text: str) -> tuple[Word | None, str | None]:
    """The command that the whole of *text* makes, and its language if that is plain."""
    key = name_key(text)
    if not key:
        return next((word for word, marks in EMOJI.items() if set(marks) & set(text)), None), None
    if language := _language_asked_for(key):
        return Word.GREETING, language  # the same as being greeted in it
    found = _phrases_in(key) or _with_typos(key)
    meant = {_MEANINGS[phrase] for phrase in found}
    word = next((word for word in _PRECEDENCE if word in meant), None)
    if word is Word.NO and Word.MORE in meant:
        word = Word.STOP  # "no more"
    elif word is Word.STOP and _DONT.fullmatch(found[0]) and "," not in text:
        word = Word.STATUS  # "don't stop"
    elif word is Word.START:
        said = [phrase for phrase in found if _MEANINGS[phrase] is Word.START]
        if Word.THANKS in meant and all(map(_WEAK_YES.fullmatch, said)):
            word = Word.THANKS  # "ok thanks" is too weak a yes to spend on
        elif _WAIT.search(key):
            word = None
    return word, _one_of([_LANGUAGES[phrase] for phrase in found if ANY not in _LANGUAGES[phrase]])


def language_of(text: str) -> str | None:
    """The language of a message that is no command: by its script, its greeting, or two words that agree."""
    # An address is in no language, though its "com" is a Portuguese word.
    text = re.sub(r"\S*\w\.(?:(?:com|de|es)\b|[a-z]{2,}/)\S*", " ", LINK.sub(" ", text))
    latin = len(re.findall("[a-z]", fold(text)))
    for code, vocabulary in VOCABULARIES.items():
        if vocabulary.script and len(re.findall(vocabulary.script, text)) > latin:
            return code
    words = name_key(text).split()
    for length in (3, 2, 1):
        if _MEANINGS.get(opening := " ".join(words[:length])) is Word.GREETING:
            return _one_of([_LANGUAGES[opening]])
    for code, vocabulary in VOCABULARIES.items():
        if words and words[0] in vocabulary.openings:
            return code
    evidence = [
        {code for code in MARKERS if word in MARKERS[code]} or trades.languages_of(word) for word in words
    ]
    evidence = [languages for languages in evidence if languages]
    return _one_of(evidence) if len(evidence) > 1 else None


def _language_asked_for(key: str) -> str | None:
    """As in "LANGUAGE fr", "in English please" or just "Español"."""
    if asked := _LANGUAGE_REQUEST.fullmatch(key):
        for code, names in LANGUAGE_NAMES.items():
            if asked["name"] in names or (asked["keyword"] and asked["name"] == code):
                return code
    return None


def _one_of(evidence: list[set[str]]) -> str | None:
    agreed = set.intersection(*evidence) if evidence else set()
    return agreed.pop() if len(agreed) == 1 else None


def _phrases_in(key: str) -> list[str]:
    """The command phrases that make up *key*; none if anything but padding is left over."""
    words = key.split()
    if len(words) > _MAX_WORDS:
        return []
    # readings[n] covers the first n words in as few pieces as can be, so "not now" is never "now".
    readings: dict[int, list[str]] = {0: []}
    for end in range(1, len(words) + 1):
        options = [
            [*before, piece]
            for start, before in readings.items()
            if (piece := " ".join(words[start:end])) in _MEANINGS or piece in PADDING
        ]
        if options:
            readings[end] = min(options, key=len)
    return [piece for piece in readings.get(len(words), []) if piece in _MEANINGS]


def _with_typos(key: str) -> list[str]:
    if _LAUGHTER.fullmatch(key):  # "kkk" is no long "k"
        return []
    for kept in (r"\1\1", r"\1"):  # "hellllo", "stoooop", "hii"
        if found := _phrases_in(re.sub(r"(\w)\1{2,}", kept, re.sub(r"(\w)\1+$", r"\1", key))):
            return found
    if (
        len(key.split()) > 4
        or trades.is_trade(key)
        or ((place := look_up(key, ())) and place.prominence > 50_000)
    ):
        return []
    return _phrases_in(_mended(key)) or _phrases_in(" ".join(map(_mended, key.split())))


def _mended(typed: str) -> str:
    if len(typed) < 4 or typed in _MEANINGS or typed in PADDING or typed in NOT_TYPOS:
        return typed
    meant = [
        phrase
        for phrase in slips(typed, _MENDABLE)
        # One wrong letter makes another word of a short one: "step", "smart", "mode".
        if phrase[0] == typed[0]
        and (len(phrase) > 5 or len(phrase) > len(typed) or set(phrase) == set(typed))
    ]
    return meant[0] if len({_MEANINGS[phrase] for phrase in meant}) == 1 else typed
