"""Words that say what a number in an address is. The patterns expect text that went through `fold`."""

import re
from pathlib import Path

from nursery_tasks.runtime.data_files import read_data_file
from nursery_tasks.runtime.text import fold

_WORDS = read_data_file(Path(__file__).with_name("words.toml"), dict[str, list[str]])


def _any_of(kind: str) -> str:
    return "|".join(re.escape(fold(word)).replace("_", r"\.? ?") for word in _WORDS[kind])


CODE_LABEL = re.compile(rf"(?:\b(?:{_any_of('code_labels')})\.?|〒|邮政编码|邮编|郵遞區號)$")
NUMBER_LABEL = re.compile(rf"(?:(?<![\w'-])(?:{_any_of('number_labels')})\.?|#|私書箱)$")
STREET = re.compile(
    rf"(?<![\w-])(?:{_any_of('street_words')})(?![\w-])"
    rf"|(?:\b(?:{_any_of('street_last_words')})|\w(?:{_any_of('street_endings')}|str))\.?(?: [ns]?[ew]?)?$"
)
