"""The catalogues agree with each other, and whatever they tell people to type is understood."""

import re
from string import Formatter

import pytest

from config.values import LANGUAGES
from nursery_tasks.chat.parsing.intent import Draft, Note, Word, read, revise
from nursery_tasks.chat.texts import Texts, catalogue
from nursery_tasks.orders.order import Verdict

ENGLISH = catalogue("en")
COMMAND = re.compile(r"\b[A-ZÁ]{3,}\b|«[ء-ي ]+»")

pytestmark = pytest.mark.parametrize("language", LANGUAGES)


def placeholders(text):
    return {name for _, name, _, _ in Formatter().parse(text) if name}


def commands_in(text):
    return [read(typed, homes=("US",)).word for typed in COMMAND.findall(text)]


def drafted(text):
    assert read(text, homes=("US",)).word is Word.ORDER
    return revise(Draft(), text, last=None, homes=("US",))


def test_no_text_is_missing(language):
    missing = [key for key in ENGLISH if key not in catalogue(language)]
    assert not missing, f"nursery_tasks/chat/texts/{language}.toml lacks these texts of en.toml: {missing}"


def test_keys_and_placeholders_match_the_english(language):
    assert {key: placeholders(text) for key, text in catalogue(language).items()} == {
        key: placeholders(text) for key, text in ENGLISH.items()
    }


def test_every_note_and_verdict_has_a_text(language):
    keys = {f"note_{note}" for note in Note} | {f"verdict_{verdict}" for verdict in Verdict}
    assert keys <= catalogue(language).keys()


def test_every_command_named_means_what_the_english_one_means(language):
    texts = catalogue(language)
    assert commands_in(texts["help"]) == [
        Word.START,
        Word.STOP,
        Word.STATUS,
        Word.MORE,
        Word.RESEND,
        Word.ORDERS,
        Word.HUMAN,
        Word.BALANCE,
        Word.SCHEDULES,
    ]
    for key, text in texts.items():
        assert commands_in(text) == commands_in(ENGLISH[key]), key
        assert None not in commands_in(text), key


def test_the_example_order_is_ready_to_start(language):
    texts = catalogue(language)
    keys = [key for key, text in ENGLISH.items() if "dentists in 80302" in text and key != "help"]
    (example,) = {texts[key].splitlines()[0].rpartition(": ")[2] for key in keys}
    assert example in texts["help"]
    draft = drafted(example)
    assert draft.ready
    assert draft.request.trades == (example.split()[0],)
    assert draft.request.areas[0].latitude is not None


def test_the_long_example_gives_its_count_and_filter(language):
    draft = drafted(re.search(r"\b50 [^.]+", catalogue(language)["help"])[0])
    assert draft.ready
    assert (draft.request.count, draft.request.filters.website) == (50, False)


def test_help_names_each_language_in_a_way_that_selects_it(language):
    names = Texts(language)("help").rpartition(": ")[2].split(", ")
    for typed in (names, [f"LANGUAGE {code}" for code in LANGUAGES]):
        readings = [read(text, homes=("US",)) for text in typed]
        assert [(r.word, r.language) for r in readings] == [(Word.GREETING, code) for code in LANGUAGES]


@pytest.mark.parametrize("key", ["summary", "quota_used", "min_reviews"])
def test_one_and_many_are_worded_apart(language, key):
    one, many = (Texts(language)(key, count=count, request="R", zone="Z") for count in (1, 7))
    assert "7" in many
    assert one == catalogue(language)[f"{key}_one"].format(request="R", zone="Z")
