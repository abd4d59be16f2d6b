"""What a message means, by rules alone. This is all of the reader that the conversation needs to import."""

from attrs import frozen

from nursery_tasks.chat.parsing.commands import (
    asks_for_a_pause,
    begins_with_stop,
    ends_all_schedules,
    language_of,
    read_choice,
    read_command,
    read_order_number,
    read_schedule_to_end,
)
from nursery_tasks.chat.parsing.draft import Draft, with_pin
from nursery_tasks.chat.parsing.file_options import asks_for_all_again
from nursery_tasks.chat.parsing.order_parser import parse
from nursery_tasks.chat.parsing.revising import revise
from nursery_tasks.chat.parsing.said import Note, Said
from nursery_tasks.chat.parsing.trades import could_be_trade
from nursery_tasks.chat.parsing.vocabulary import SMALL_WORDS, Word
from nursery_tasks.chat.parsing.wording import tidy
from nursery_tasks.places.gazetteer import Homes, is_region

__all__ = ["Draft", "Homes", "Intent", "Note", "Word", "read", "revise", "with_pin"]


@frozen
class Intent:
    word: Word | None = None  # None: not understood
    language: str | None = None  # only when the message shows it clearly
    order_id: int | None = None  # whose file is wanted again
    schedule_id: int | None = None  # to end
    ends_all: bool = False  # of the person's schedules


def read(text: str, *, homes: Homes) -> Intent:
    text = tidy(text)
    if read_choice(text) is not None:
        return Intent(Word.CHOICE)
    if (order_id := read_order_number(text)) is not None:
        return Intent(Word.ORDERS, order_id=order_id)
    if (schedule_id := read_schedule_to_end(text)) is not None:
        return Intent(Word.SCHEDULES, schedule_id=schedule_id)
    if asks_for_a_pause(text):
        return Intent(Word.SCHEDULES)  # which says what can be done
    if ends_all_schedules(text):
        return Intent(Word.STOP, ends_all=True)
    command, language = read_command(text)
    if command and not asks_for_all_again(text):
        return Intent(command, language or language_of(text))
    said = parse(text, homes)
    if said.repeat and begins_with_stop(text):
        return Intent(Word.SCHEDULES)  # "stop the list every Monday" must not draft another
    subjects = said.subjects
    is_order = (
        subjects.trades
        or subjects.places
        or (said.changes_details if subjects.chatter or subjects.unsure else said.has_details or said.unread)
        or (said.same and not subjects.chatter and (said.says_same or not subjects.unsure))
        or (subjects.unsure and (_asks_for_a_trade(said) or (said.corrects and is_region(subjects.unsure))))
        or (is_region(text) and (text.isupper() or text.lower() not in SMALL_WORDS))  # "tx", "OR"
    )
    return Intent(Word.ORDER if is_order else None, language_of(text))


def _asks_for_a_trade(said: Said) -> bool:
    return (said.asks or said.count is not None) and could_be_trade(said.subjects.unsure)
