import os
import pty
import select
import stat
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from typer.testing import CliRunner

from config.load import load_settings
from config.settings import DEFINITIONS
from config.write import checked, settings_text
from daemon.cli import app, init
from daemon.cli.shared_options import shared
from tests.fakes.process import LEADLINE, PATIENCE, clean_environment

URL, KEY = "http://127.0.0.1:9/search", "key-91c4e7"
PROVIDER = ("--provider-url", URL, "--provider-key", KEY)
GATEWAY = ("--gateway", "waha", "--whatsapp-url", "http://127.0.0.1:9", "--admins", "+1 555 555 0199")
DOT_ENV = Path(".env")


@pytest.fixture
def command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(shared, "env_file", None)

    def run(*words, stdin=""):
        done = CliRunner().invoke(app, list(map(str, words)), input=stdin, catch_exceptions=False)
        assert KEY not in done.output
        return done

    return run


def read(path=DOT_ENV):
    return load_settings({}, path, searching=True).settings


def steps(done):
    return [line.strip() for line in done.stdout.splitlines()[1:]]


def test_flags_make_a_private_file_that_lists_every_setting(command):
    done = command("init", *PROVIDER[:3], "-", *GATEWAY, "--set", "daily_limit=9", stdin=f"\ufeff{KEY}\r\n")
    assert steps(done) == ["leadline pair", "leadline doctor", "leadline run"]
    settings = read()
    assert (settings.provider_key, settings.gateway, settings.daily_limit) == (KEY, "waha", 9)
    assert stat.S_IMODE(DOT_ENV.stat().st_mode) == 0o600
    assert [name for name in DEFINITIONS if f"{name}=" not in DOT_ENV.read_text()] == []
    assert list(Path().iterdir()) == [DOT_ENV]


@pytest.mark.parametrize("gateway", [(), GATEWAY])
def test_the_services_file_leads_to_the_services_steps(command, tmp_path, monkeypatch, gateway):
    path = tmp_path / "etc/leadline.env"
    monkeypatch.setattr(init, "SERVICE_SETTINGS", path)
    assert steps(command("--env-file", path, "init", *PROVIDER, *gateway)) == [
        "sudo systemctl enable --now leadline",
        *["sudo leadline pair"] * bool(gateway),
        "sudo leadline doctor",
    ]
    assert read(path).provider_url == URL


def test_another_file_is_named_in_the_next_steps(command):
    done = command("init", "--env-file", "my settings", *PROVIDER)
    assert steps(done) == [f"leadline {name} --env-file 'my settings'" for name in ("doctor", "run")]


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ((), "SCRAPER_API_KEY is missing"),
        ((*PROVIDER, "--gateway", "waha"), "WHATSAPP_URL is missing"),
        ((*PROVIDER, "--database-url", KEY), "DATABASE_URL must be"),
        ((*PROVIDER, "--set", "DAILY_LIMT=3"), "Did you mean DAILY_LIMIT?"),
        ((*PROVIDER, "--set", KEY), "NAME=VALUE"),
        ((*PROVIDER, "--set", "SCRAPER_API_KEY=other"), "given twice"),
        ((*PROVIDER, "--whatsapp-key", "one\nACCESS=open"), "on one line"),
        ((*PROVIDER, "--whatsapp-key", "-"), "stdin, which is empty"),
        ((*PROVIDER, "--whatsapp-key", "-", "--admins", "-"), "Only one value"),
    ],
)
def test_bad_flags_are_explained_and_change_nothing(command, words, said):
    DOT_ENV.write_text("kept")
    done = command("init", "--force", *words)
    assert done.exit_code and said in done.stderr
    assert {path: path.read_text() for path in Path().iterdir()} == {DOT_ENV: "kept"}


def test_a_file_is_replaced_only_by_force_and_a_link_never(command):
    DOT_ENV.write_text("kept")
    Path("link").symlink_to(DOT_ENV)
    assert "Add --force" in command("init", *PROVIDER).stderr
    assert "plain file" in command("init", *PROVIDER, "--force", "--env-file", "link").stderr
    assert DOT_ENV.read_text() == "kept"
    assert command("init", *PROVIDER, "--force").exit_code == 0
    assert read().provider_key == KEY


@given(st.text("a '\"\\#$={}n`", min_size=1).filter(str.strip))
@example("${HOME} # \\")
def test_any_key_reads_back_as_given(tmp_path_factory, key):
    path = tmp_path_factory.getbasetemp() / "round-trip.env"
    given = {
        "EXTERNAL_API_URL": URL,
        "SCRAPER_API_KEY": checked("SCRAPER_API_KEY", key),
        "ADMINS": "+1 555 555 0199",
    }
    path.write_text(settings_text(given))
    assert read(path).provider_key == key.strip()


def interview(folder, answers, *flags):
    """Type each answer at the question that names its setting. Return the exit code and the screen."""
    ours, theirs = pty.openpty()
    terminal = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    environment, screen = clean_environment({}, folder), ""
    with subprocess.Popen(
        [LEADLINE, "init", *flags], cwd=folder, env=environment, start_new_session=True, **terminal
    ) as process:
        os.close(theirs)
        try:
            with suppress(OSError):  # How a terminal reports that the other end has closed.
                while select.select([ours], [], [], PATIENCE)[0] and (chunk := os.read(ours, 4096)):
                    screen += chunk.decode()
                    if screen.endswith("): "):
                        name, answer = answers.pop(0)
                        assert name in screen.splitlines()[-1], screen
                        os.write(ours, answer.encode())
            assert not answers, screen
            return process.wait(PATIENCE), screen
        finally:
            process.kill()
            os.close(ours)


def test_the_builtin_gateway_is_asked_no_address_or_key(tmp_path):
    answers = [("PLACES_SOURCE", "overture"), ("DATABASE_URL", ""), ("builtin", "builtin"), ("ADMINS", "")]
    code, screen = interview(tmp_path, [(name, f"{text}\n") for name, text in answers])
    assert code == 0 and "leadline pair" in screen and "WHATSAPP_URL" not in screen
    assert read(tmp_path / ".env").gateway == "builtin"


def test_questions_repeat_until_answered_well_and_hide_keys(tmp_path):
    answers = [
        ("PLACES_SOURCE", ""),
        ("EXTERNAL_API_URL", ""),
        ("EXTERNAL_API_URL", "maps"),
        ("EXTERNAL_API_URL", URL),
        ("SCRAPER_API_KEY", KEY),
        ("DATABASE_URL", ""),
        ("one of none, ", "WAHA"),
        ("WHATSAPP_URL", "http://127.0.0.1:9"),
        ("WHATSAPP_API_KEY", KEY),
        ("ADMINS", "0170 123"),
        ("ADMINS", "+1 555 555 0199"),
    ]
    code, screen = interview(tmp_path, [(name, f"{text}\n") for name, text in answers])
    assert code == 0 and URL in screen and KEY not in screen
    settings = read(tmp_path / ".env")
    assert (settings.gateway_key, settings.database_url, len(settings.admins)) == (KEY, None, 1)


def test_a_named_provider_is_asked_only_its_key(tmp_path):
    answers = [
        ("dataforseo, serper, serpapi", "dataforseo"),
        ("login:password", KEY),
        ("login:password", f"me:{KEY}"),
        ("DATABASE_URL", ""),
        ("WHATSAPP_GATEWAY", ""),
    ]
    code, screen = interview(tmp_path, [(name, f"{text}\n") for name, text in answers])
    assert code == 0 and KEY not in screen
    assert read(tmp_path / ".env").provider_key == f"me:{KEY}"


def test_overture_needs_no_provider_and_leads_to_the_import(tmp_path):
    answers = [("PLACES_SOURCE", "Overture\n"), ("DATABASE_URL", "\n"), ("WHATSAPP_GATEWAY", "\n")]
    code, screen = interview(tmp_path, answers)
    assert code == 0 and "leadline places import FILE" in screen
    assert read(tmp_path / ".env").places_source == "overture"


def test_after_flags_only_what_is_missing_is_asked_and_giving_up_writes_nothing(tmp_path):
    code, screen = interview(tmp_path, [("SCRAPER_API_KEY", "\x04")], "--provider-url", URL)
    assert code == 1 and "Traceback" not in screen
    assert not list(tmp_path.iterdir())
