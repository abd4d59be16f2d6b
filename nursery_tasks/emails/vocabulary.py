"""The words that websites use, from one file in `languages` for each language. All apply to every site."""

from collections.abc import Callable, Iterable
from pathlib import Path

from attrs import Factory, frozen

from nursery_tasks.runtime.data_files import read_data_file


@frozen
class Vocabulary:
    # Plain words, in lower case.
    at: tuple[str, ...] = ()
    dot: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()  # set beside an address, or drawn as a picture by an icon font
    roles: tuple[str, ...] = ()  # surely a mailbox, before a spelled-out "at"
    not_boxes: tuple[str, ...] = ()  # surely none
    # Regular expressions, in lower case.
    link_words: dict[str, list[str]] = Factory(dict)  # by the kind of page; they may stand anywhere
    link_beginnings: dict[str, list[str]] = Factory(dict)  # must begin a word, so are much quicker to find
    ways_in: tuple[str, ...] = ()  # a splash page's links
    general_boxes: tuple[str, ...] = ()
    departments: tuple[str, ...] = ()
    last_boxes: tuple[str, ...] = ()  # written to only if there is no other
    filler_boxes: tuple[str, ...] = ()  # left over from a template
    examples: tuple[str, ...] = ()  # before an address that only shows the form of one
    third_parties: tuple[str, ...] = ()  # before somebody else's address
    invitations: tuple[str, ...] = ()  # before the way to get in touch
    challenges: tuple[str, ...] = ()  # on a page that keeps readers out
    parked: tuple[str, ...] = ()  # on a domain that is parked, suspended or for sale


Pick = Callable[[Vocabulary], Iterable[str]]

_FILES = sorted(Path(__file__).with_name("languages").glob("*.toml"))
_ALL = [read_data_file(path, Vocabulary) for path in _FILES]


def all_of(pick: Pick) -> list[str]:
    return [word for vocabulary in _ALL for word in pick(vocabulary)]


def any_of(pick: Pick) -> str:
    """A pattern that matches what any language has."""
    return f"(?:{'|'.join(all_of(pick))})"
