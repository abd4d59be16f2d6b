import re
from pathlib import Path
from zoneinfo import available_timezones

import pytest

import config
from config.load import SettingsError, load_settings
from config.settings import DEFINITIONS, Settings
from config.values import time_zone
from tests.fakes.harness import settings_of
from tests.fakes.process import run_command

EXAMPLE = Path(config.__file__).with_name("example.env")


def problems(environment, env_file=None):
    with pytest.raises(SettingsError) as raised:
        load_settings(environment, env_file, searching=False)
    return raised.value.problems


@pytest.mark.parametrize(
    ("name", "value", "accepted"),
    [
        ("MAX_CONCURRENCY", "-1", "a whole number from 0 to 5000"),
        ("MAX_CONCURRENCY", "١٢", "a whole number"),
        ("API_TIMEOUT_MS", "2m", "milliseconds from 1"),
        ("LEASE_SECONDS", "nan", "seconds from 1"),
        ("RATE_LIMIT_JITTER_FACTOR", "1.5", "from 0 to 1"),
        ("STATE_DIRECTORY", "~no-such-user/state", "an existing user"),
        ("STATE_DIRECTORY", "a" * 300, "File name too long"),
        ("TEXTS_FILE", "~no-such-user/texts.toml", "an existing user"),
        ("TEXTS_FILE", "texts\0.toml", "none of them NUL"),
        pytest.param("LANGUAGE", "." * 10_001, "at most 10,000 characters", id="endless"),
        ("TIME_ZONE", "__init__/UTC", "a time zone such as"),
        pytest.param("TIME_ZONE", "a/" * 3000 + "b", "a time zone such as", id="deep"),
        ("DEBUG", "maybe", "true or false"),
        ("WHATSAPP_GATEWAY", "telegram", "one of none, "),
        ("WHATSAPP_INSTANCES", "main, terminal", "other than 'terminal'"),
        ("ADMINS", "020 7946 0000", "country code"),
        ("ADMINS", "(555) 555-0101", "country code"),
        ("LANGUAGE", "klingon", "one of ar, de, en"),
        *(("DEFAULT_COUNTRY", code, "country code") for code in ("ZZ", "xx", "EU", "EN", "USA", "001")),
        ("DATABASE_POOL_SIZE", "0", "from 2 to 100"),
        ("TIME_ZONE", "../../etc/passwd", "a time zone"),
        ("EXTERNAL_API_URL", "api.example/maps", "http://"),
        ("DATABASE_URL", "prisma+postgres://db.test/?api_key=k", "the direct address"),
        ("DATABASE_URL", "postgres://db.test/x?connect_timeout=soon", "connect_timeout"),
        ("DATABASE_URL", "postgres://db.test/x?sslmode=require&sslrootcert=system", "verify-full"),
        ("DATABASE_URL", "postgres://db.test/x?sslmode=verify-ca&sslrootcert=/no/file", "sslrootcert names"),
        ("DATABASE_URL", "postgres://db.test/x?sslidentity=me.p12", "sslcert and sslkey"),
        ("DATABASE_URL", "postgresql://me:p@ss@db/x", "percent-encoded"),
    ],
)
def test_a_wrong_value_names_the_setting_and_what_it_accepts(name, value, accepted):
    (problem,) = problems({name: value})
    assert problem.startswith(f"{name} must be ")
    assert accepted in problem


@pytest.mark.parametrize(("typed", "code"), [("uk", "GB"), ("de", "DE"), ("XK", "XK"), ("PN", "PN")])
def test_a_real_country_is_taken(typed, code):
    assert settings_of(DEFAULT_COUNTRY=typed).country == code


def test_every_time_zone_is_taken():
    assert all(time_zone(name) == name for name in available_timezones())


async def test_any_command_names_the_setting_that_was_meant(tmp_path):
    meant = {"API_CALLS_PER_DAI": "API_CALLS_PER_DAY", "debgu": "DEBUG", "TIMEZONE": "TIME_ZONE"}
    (tmp_path / ".env").write_text("".join(f"{name}=1\n" for name in [*meant, "NODE_ENV", "DIRECT_URL"]))
    done = await run_command("pair", environment={}, folder=tmp_path)
    assert set(re.findall(r"Did you mean (\w+)", done.stderr)) == set(meant.values())


def test_a_missing_setting_points_at_its_misspelling(tmp_path):
    (file := tmp_path / ".env").write_text("WHATSAPP_GATEWAY=waha\nWHATSAP_URL=http://waha.test")
    assert problems({}, file)[0].endswith("The settings file has WHATSAP_URL.")


def test_the_old_supabase_pair_alone_gets_the_string_to_add():
    (problem,) = problems({"SUPABASE_URL": "https://abcd.supabase.co", "SUPABASE_SERVICE_KEY": "service-key"})
    assert (
        "DATABASE_URL=postgresql://postgres:PASSWORD@db.abcd.supabase.co:5432/postgres?sslmode=require"
        in problem
    )
    assert "service-key" not in problem


def test_milliseconds_become_seconds_and_blanks_are_unset():
    settings = settings_of(API_TIMEOUT_MS=" 2500 ", MAX_ATTEMPTS="", ACCESS="Open")
    assert (settings.provider_timeout, settings.max_attempts, settings.access) == (2.5, 5, "open")


@pytest.mark.parametrize(
    ("value", "language"), [("fi_FI:fi", "en"), ("de_DE:de", "de"), ("pt_BR:pt:en", "pt"), ("FR", "fr")]
)
def test_a_desktops_own_language_variable_is_no_error(value, language):
    assert settings_of(LANGUAGE=value).language == language


def test_credentials_win_over_the_environment_which_wins_over_the_file(tmp_path):
    (tmp_path / "settings").write_text("SCRAPER_API_KEY=file\nMAX_ATTEMPTS=2\nDAILY_LIMIT=9\n")
    (tmp_path / "SCRAPER_API_KEY").write_text("credential\n")
    environment = {"CREDENTIALS_DIRECTORY": str(tmp_path), "SCRAPER_API_KEY": "variable", "MAX_ATTEMPTS": "3"}
    settings = load_settings(environment, tmp_path / "settings", searching=False).settings
    assert (settings.provider_key, settings.max_attempts, settings.daily_limit) == ("credential", 3, 9)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_is_read_as_editors_save_it(tmp_path, encoding):
    text = 'MAX_CONCURRENCY=7   # comment\r\nexport SCRAPER_API_KEY="a$b${c}"\r\nMAX_ATEMPTS=1\r\n'
    (tmp_path / "settings").write_bytes(text.encode(encoding))
    loaded = load_settings({}, tmp_path / "settings", searching=False)
    assert (loaded.settings.max_concurrency, loaded.settings.provider_key) == (7, "a$b${c}")
    assert loaded.warnings == ("MAX_ATEMPTS is not a setting and is ignored. Did you mean MAX_ATTEMPTS?",)


def test_a_broken_line_is_named_by_number_and_not_quoted(tmp_path):
    (tmp_path / "settings").write_text("DEBUG=true\n\nSCRAPER_API_KEY: hunter22\n")
    assert problems({}, tmp_path / "settings") == (
        f"{tmp_path}/settings, line 3, is not of the form NAME=value.",
    )
    assert "cannot be read" in problems({}, tmp_path / "missing")[0]
    (tmp_path / "settings").write_text("DEBUG=true\n\0\0ADMINS=15555550101\n")
    assert "line 2" in problems({}, tmp_path / "settings")[0]


def test_the_secrets_include_those_inside_addresses():
    settings = settings_of(
        DATABASE_URL="postgres://me:p%40ss@db/x", EXTERNAL_API_URL="https://h.example/?api_key=k1"
    )
    assert set(settings.secrets()) == {"p%40ss", "p@ss", "k1"}
    assert "p%40ss" not in repr(settings)


def test_the_example_file_and_the_manual_list_every_setting():
    in_example = re.findall(r"^#? ?([A-Z_]+)=", EXAMPLE.read_text(), re.MULTILINE)
    manual = (Path(__file__).parents[2] / "docs/settings.md").read_text()
    in_manual = re.findall(r"^\| `([A-Z_]+)`", manual, re.MULTILINE)
    assert sorted(in_example) == sorted(in_manual) == sorted(DEFINITIONS)


def test_the_manual_gives_the_real_defaults():
    manual = (Path(__file__).parents[2] / "docs/settings.md").read_text()
    defaults = dict(re.findall(r"^\| `([A-Z_]+)` \| `([^`]+)`", manual, re.MULTILINE))
    assert len(defaults) > 25
    assert settings_of(**defaults) == Settings()
