"""The trades and places of a sentence, unless it is only talk."""

from attrs import evolve

from nursery_tasks.chat.parsing.lists import items_of, trim
from nursery_tasks.chat.parsing.openings import NOT_THAT, take_lead_in, take_openings
from nursery_tasks.chat.parsing.place_lists import known_places
from nursery_tasks.chat.parsing.said import Note, Said
from nursery_tasks.chat.parsing.small_talk import has_aside
from nursery_tasks.chat.parsing.subjects import Subjects, divide, divide_placed
from nursery_tasks.chat.parsing.trades import could_be_trade
from nursery_tasks.chat.parsing.wording import Wording, fold_letters, pattern
from nursery_tasks.places.gazetteer import Homes

_NEAR = pattern(r"(?<!\S)@near(?:(?<=')|(?!\S))")
CUE = pattern(r"\b@request_cue\b")
_COMMENT = pattern(r"@comment\b")


def with_subjects(text: str, so_far: Said, homes: Homes) -> Said:
    said, wording = evolve(so_far), Wording(text)
    negated = NOT_THAT.search(fold_letters(text))
    take_openings(wording, said, homes)
    if take_lead_in(wording, said):
        take_openings(wording, said, homes)
    # In "mexican or thai only", neither word is the place of the other.
    items = items_of(wording.text) if said.only else []
    lists_kinds = len(items) > 1 and all(divide(i, homes).unsure for i in items)
    read = divide_placed if said.pin or said.territory or Note.NEEDS_PIN in said.notes else divide
    said.subjects = Subjects(unsure=wording.text) if lists_kinds else read(wording.text, homes)
    if _is_only_talk(text, said, homes):
        said.subjects = Subjects(chatter=True)
    if negated and negated.start() and said.subjects.trades and said.subjects.places:
        said.unread = [*said.unread, trim(text[negated.start() : negated.end()])]
    said.unread = [*said.unread, *said.subjects.unread]
    for words in said.subjects.unread:
        wording.text = wording.text.replace(words, "")
    said.nearby = bool(_NEAR.search(fold_letters(wording.text)))
    if said.subjects.chatter and wording.text:
        said.unread.append(wording.text)
    return said


def _is_only_talk(text: str, said: Said, homes: Homes) -> bool:
    """By what stood around the words that were left: "good point", "does it work in Spain?"."""
    subjects = said.subjects
    is_a_question = "?" in fold_letters(text) and not (said.asks or said.polite or said.same or said.adds)
    after = [fold_letters(words) for words in subjects.unread]
    if not (said.asks or said.polite) and any(map(_COMMENT.match, after)):
        return True  # "the dentists in Reno were great"
    if not subjects.trades and any(map(CUE.search, after)):
        return True  # "for Austin I need plumbers" has yet to be read from its request
    if subjects.unsure:
        is_dressed = subjects.unsure != trim(text) and has_aside(text) and not could_be_trade(subjects.unsure)
        return is_dressed or (is_a_question and not known_places(subjects.unsure, homes))
    is_a_sentence = any(len(trade.split()) > 2 and not could_be_trade(trade) for trade in subjects.trades)
    return is_a_question and is_a_sentence
