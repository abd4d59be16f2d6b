"""The manual's links lead somewhere, its examples parse, and what it names exists."""

import re
import shlex
import subprocess
import tomllib

import pytest

from config.settings import DEFINITIONS
from nursery_tasks.emails.client import USER_AGENT
from nursery_tasks.files.formats import Column
from tests.docs.generate import BLOCK, GENERATORS, LEADLINE, PAGES, ROOT, current

every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
FENCED = re.compile(r"^ *```(\w*)\n(.*?)```", re.DOTALL | re.MULTILINE)
# Other programs' settings, fields of the log, and constants in the source.
NOT_SETTINGS = {
    *"HTTP_PROXY HTTPS_PROXY NO_PROXY SUPABASE_URL SUPABASE_SERVICE_KEY".split(),
    *"RATE_LIMIT_REDIS_URI CACHE_REDIS_URI WHATSAPP_DEFAULT_ENGINE WHATSAPP_DOWNLOAD_MEDIA".split(),
    *"WEBSOCKET_ENABLED WEBSOCKET_GLOBAL_EVENTS".split(),
    *"DATABASE_SAVE_DATA_NEW_MESSAGE DATABASE_SAVE_MESSAGE_UPDATE REQUIRE_NODE".split(),
}


def prose(page):
    return FENCED.sub("", BLOCK.sub(lambda block: "\n".join(headings(block[0])), page.read_text("utf-8")))


def headings(text):
    return re.findall(r"^#+ .+", text, flags=re.MULTILINE)


def spans(page):
    return [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", prose(page))]


def anchors(page):
    """As GitHub makes them from headings."""
    return {re.sub(r"[^\w -]", "", one.lower()).strip().replace(" ", "-") for one in headings(prose(page))}


def links(page):
    return re.findall(r"\]\((?!\w+:)([^)\s]+)\)", prose(page))


def resolves(link, page):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


def examples(text):
    """The words after ``leadline``, wherever a shell would run it."""
    for _, block in FENCED.findall(text):
        start = r"(?:^ *|\$ |\$\(|&& |\| )(?:sudo )?leadline "
        for line in re.findall(start + r"([^|<&\n]*)", block.replace("\\\n", ""), re.MULTILINE):
            yield shlex.split(line, comments=True)


def named_command(words):
    """The command that *words* name, and the words that are left for it."""
    command = LEADLINE
    while words and hasattr(command, "commands") and words[0].islower() and words[0][0] != "-":
        name, *words = words
        command = command.get_command(None, name)
        assert command, f"There is no command {name}"
    return command, words


def parse(words):
    command, rest = named_command(words)
    command.make_context("leadline", rest)


def flags_of(command):
    own = {flag for one in command.params for flag in (*one.opts, *one.secondary_opts)}
    names = command.list_commands(None) if hasattr(command, "commands") else ()
    return own.union({"--help"}, *(flags_of(command.get_command(None, name)) for name in names))


@every_page
def test_relative_links_and_anchors_resolve(page):
    assert [link for link in links(page) if not resolves(link, page)] == []


def test_the_index_leads_to_every_page():
    listed = {link.partition("#")[0] for link in links(ROOT / "docs/README.md")}
    assert {page.name for page in ROOT.glob("docs/*.md")} - listed == {"README.md"}


def test_the_pages_that_the_source_names_exist():
    folders = ["config", "daemon", "nursery_tasks", "systemd", "tests", ".ci"]
    search = ["grep", "-rIoh", r"docs/[a-z-]*\.md[#a-z-]*", *folders]
    named = set(subprocess.check_output(search, cwd=ROOT, text=True).split())
    assert [link for link in named if not resolves(link, ROOT / "README.md")] == []


@every_page
def test_a_page_opens_with_its_purpose_and_an_example(page):
    opening = "".join(re.split(r"^## ", page.read_text("utf-8"), flags=re.MULTILINE)[:2])
    assert re.match(r"# .+\n\n[^#|-](?!``)", opening)
    assert FENCED.search(opening) or page == ROOT / "docs/README.md"


@every_page
def test_generated_blocks_are_current(page):
    text = page.read_text("utf-8")
    assert text == current(text), "Run: make docs"


def test_every_generator_has_one_block():
    assert sorted(name for page in PAGES for name in BLOCK.findall(page.read_text("utf-8"))) == sorted(
        GENERATORS
    )


@every_page
def test_examples_parse(page):
    for words in examples(page.read_text("utf-8")):
        parse(words)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("sudo leadline clients ad acme", "no command ad"),
        ("KEY=$(leadline keys create --clint acme | jq .)", "clint"),
        ("true && leadline export --client acme \\\n  --force  # --out a.csv", "out"),
        ("$ leadline order vets --layout salesforce", "salesforce"),
    ],
)
def test_a_wrong_example_is_caught(line, cause):
    (words,) = examples(f"```sh\n{line}\n```")
    with pytest.raises(Exception, match=cause):
        parse(words)


@every_page
def test_the_commands_and_settings_in_the_prose_exist(page):
    for span in spans(page):
        if found := re.fullmatch(r"(?:sudo )?leadline (.*)", span):
            command, rest = named_command(found[1].split())
            assert set(re.findall(r"--[a-z-]+", " ".join(rest))) <= flags_of(command), span
        elif found := re.fullmatch(r"([A-Z]+(?:_[A-Z]+)+)(=.*)?", span):
            assert found[1] in DEFINITIONS.keys() | NOT_SETTINGS


def test_every_column_is_explained():
    assert set(Column) - set(spans(ROOT / "docs/files.md")) == set()


def test_the_version_is_the_same_everywhere():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["version"]
    assert USER_AGENT.startswith(f"Leadline/{version.rpartition('.')[0]} ")
    assert USER_AGENT in spans(ROOT / "docs/emails.md")
    assert f"leadline {version}" in spans(ROOT / "docs/upgrading.md")
