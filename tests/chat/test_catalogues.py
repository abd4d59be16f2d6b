"""BOT_NAME and TEXTS_FILE."""

import re
from pathlib import Path

import pytest
from typer.testing import CliRunner

from config.load import SettingsError
from config.values import LANGUAGES
from daemon.cli import app
from daemon.doctor.settings import check_settings
from nursery_tasks.chat.catalogues import built_in, read_catalogues, use_catalogues
from nursery_tasks.chat.confirmations import Target, confirmation_endings
from nursery_tasks.chat.standing import read_standing
from nursery_tasks.chat.texts import Texts
from nursery_tasks.clients.accounts import identify
from tests.fakes.harness import settings_of

A = "15555550101"


@pytest.fixture
def use(tmp_path):
    def run(content="", encoding="utf-8", **given):
        (tmp_path / "texts.toml").write_text(content, encoding=encoding)
        use_catalogues(settings_of(TEXTS_FILE=tmp_path / "texts.toml", **given))

    yield run
    use_catalogues(settings_of())


@pytest.mark.parametrize("language", LANGUAGES)
def test_the_bot_introduces_itself_by_its_name_as_typed(use, language):
    use(BOT_NAME="Mia {0} & Co")
    for key in ("welcome", "need_code", "help"):
        assert Texts(language)(key).count("Mia {0} & Co") == 1


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_copy_of_a_whole_catalogue_is_accepted_and_changes_nothing(use, language):
    whole = Path(__file__).parents[2] / f"nursery_tasks/chat/texts/{language}.toml"
    before = Texts(language)("help"), confirmation_endings()
    use(f"[{language}]\n{whole.read_text('utf-8')}", BOT_NAME="Mia")
    assert (Texts(language)("help"), confirmation_endings()) == before


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_manuals_example(use, encoding):
    manual = (Path(__file__).parents[2] / "docs/voice.md").read_text("utf-8")
    use(re.search("```toml\n(.*?)```", manual, re.S)[1].replace("\n", "\r\n"), encoding, BOT_NAME="Mia")
    assert {Texts(language)("thanks") for language in LANGUAGES} == {"🙏"}
    assert Texts("en")("welcome") == "Hi, Mia here. Which businesses do you need, and where?"
    assert Texts("es")("welcome").startswith("¡Hola! Soy Mía de Acme. Dime")
    assert Texts("fr")("dropped") == built_in("fr")["dropped"]


def test_one_language_wins_over_all_and_the_old_singular_goes(use):
    use('summary = "all {count}"\nsummary_one = "all one"\n[es]\nsummary = """\nes {{{count}}}\n"""')
    assert [Texts(code)("summary", count=1, request="") for code in ("en", "es")] == ["all one", "es {1}"]


@pytest.mark.parametrize(
    ("content", "named"),
    [
        ('[en]\nsummary = "{cuont} leads"', "summary in [en] cannot have {cuont}"),
        ('thanks = "{}"', "thanks cannot have {}"),
        ('started = "{request.upper}"', "cannot have {request.upper}"),
        ('summary = "{count:s}"', "cannot have {count:s}"),
        ('thanks = "a } b"', "thanks has a { or }"),
        ('welcom = "Hi"', "welcom is not one of the bot's texts. Did you mean welcome?"),
        ('[it]\nwelcome = "Ciao"', "[it] is not a language"),
        ('[en.welcome]\ntext = "Hi"', "welcome in [en] must be a text"),
        ("thanks = 5", "thanks must be a text"),
        ('thanks = " "', "thanks must be a text"),
        (f'thanks = "{"x" * 2001}"', "thanks is longer"),
        ('invitation = "Join us"', "invitation must keep {code}"),
        ('thanks = "Love, {bot_name}"', "BOT_NAME is not set"),
        ('confirm = "Shall I find {request}?"', "confirm must end with words"),
        ('confirm = "{request}. All right?"\nthanks = "Bye. All right?"', "thanks must not end as confirm"),
        ("welcome = Hi", "line 2"),
    ],
    ids=lambda value: value[:20],
)
def test_a_mistake_is_named_once_and_changes_nothing(use, content, named):
    with pytest.raises(SettingsError) as refused:
        use(f'dropped = "Gone"\n{content}')
    [problem] = refused.value.problems
    assert named in problem and "texts.toml" in problem
    assert Texts("en")("dropped") == built_in("en")["dropped"]


@pytest.mark.parametrize(
    ("content", "named"),
    [(None, "cannot be read"), (b'thanks = "\xe9"', "UTF-8"), (b'thanks = "{x}"', "{x}")],
)
def test_the_start_and_the_doctor_refuse_it(tmp_path, content, named):
    if content:
        (tmp_path / "texts.toml").write_bytes(content)
    given = {"TEXTS_FILE": str(tmp_path / "texts.toml"), "PLACES_SOURCE": "overture"}
    result = CliRunner().invoke(app, ["migrate"], env=given)
    assert result.exit_code == 78 and named in result.output
    found = {}
    check_settings(given, None, found.__setitem__)
    assert "fail" in repr(found["texts"]) and named in repr(found["texts"])


async def test_a_thumbs_up_still_knows_a_reworded_confirmation(chat, use):
    use('confirm = "{request}? Say {{START}}, {bot_name} is ready."', BOT_NAME="Mia")
    async with chat.tree():
        await chat.tell(A, "dentists in 80302")
        asked = await chat.hear(A)
        assert asked.text.endswith("Say {START}, Mia is ready.")
    account = await chat.database.transaction(identify, [f"{A}@c.us"])
    asked_id = await chat.database.fetchval("SELECT message_id FROM leadline.outbox")
    assert (await read_standing(chat.database, account, asked_id)).target is Target.LATEST_CONFIRMATION


@pytest.mark.parametrize("value", ["9" * 5000, "[" * 3000], ids=["number", "lists"])
def test_a_value_that_the_toml_reader_gives_up_on_is_explained(tmp_path, value):
    (file := tmp_path / "texts.toml").write_text(f"thanks = {value}")
    with pytest.raises(SettingsError, match="a huge number or deeply nested lists"):
        read_catalogues(settings_of(TEXTS_FILE=file))
