"""The texts in force: the built-in catalogues, changed by BOT_NAME and TEXTS_FILE.

Like the logging, they are set once for the whole process, when it has read its settings.
"""

import tomllib
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from string import Formatter

from config.load import Problems, SettingsError, read_text
from config.settings import Settings
from config.values import LANGUAGES
from nursery_tasks.runtime.data_files import read_data_file
from nursery_tasks.runtime.text import clean

Catalogue = dict[str, str]

CONFIRMATIONS = ("confirm", "confirm_later", "confirm_schedule")
_MAX_LENGTH = 2000
_EVERYWHERE = {"bot_name", "languages"}
# Without any one of its placeholders, such a text would be useless or would misstate an order.
_NEED_ALL = (
    *CONFIRMATIONS,
    *("invitation", "choose", "top_five", "orders_list", "order_line"),
    *("schedules_list", "schedule_line", "schedule_says", "at_time"),
    *("request", "in_place", "near_place", "around_place"),
)
_SHORTEST_ENDING = 5

_in_force: dict[str, Catalogue] = {}


@cache
def built_in(language: str) -> Catalogue:
    return read_data_file(Path(__file__).with_name("texts") / f"{language}.toml", Catalogue)


def catalogue(language: str) -> Catalogue:
    return _in_force.get(language) or built_in(language)


def use_catalogues(settings: Settings) -> None:
    """Raises ``SettingsError``, having changed nothing."""
    found = read_catalogues(settings)
    _in_force.clear()
    _in_force.update(found)


def read_catalogues(settings: Settings) -> dict[str, Catalogue]:
    """Empty if the settings change nothing. Raises ``SettingsError`` with all that is wrong in the file."""
    path = settings.texts_file
    if not (path or settings.bot_name):
        return {}
    problems: list[str] = []
    sections = _read_sections(path, problems) if path else {}
    named = {"bot_name": settings.bot_name} if settings.bot_name else {}
    found = {}
    for language in LANGUAGES:
        own = sections.get(language, {})
        changes = named | _without_replaced_singulars(sections.get("", {}), own) | own
        found[language] = _changed(built_in(language), changes)
        problems += _clashes(found[language], changes)
    if problems:
        about = {f"TEXTS_FILE {path}: {problem}": "TEXTS_FILE" for problem in problems}
        raise SettingsError(*about, setting_of=about)
    return found


@cache
def ending(text: str) -> str:
    """What follows its last placeholder, as it is sent."""
    tail = ""
    for literal, name, _, _ in Formatter().parse(text):
        tail = tail + literal if name is None else ""
    return tail


def _changed(texts: Catalogue, changes: Catalogue) -> Catalogue:
    texts = _without_replaced_singulars(texts, changes)
    if "bot_name" in changes:
        introduction = (texts | changes)["introduction"]
        for key in ("welcome", "need_code"):
            texts[key] = texts[key].replace("! ", f"! {introduction} ", 1)  # after the greeting
        texts["help"] = f"{introduction} {texts['help']}"
    return texts | changes


def _without_replaced_singulars(texts: Catalogue, changes: Catalogue) -> Catalogue:
    """The old wording must not come back whenever a count is 1."""
    replaced = {f"{key}_one" for key in changes}
    return {key: text for key, text in texts.items() if key not in replaced}


def _read_sections(path: Path, problems: list[str]) -> dict[str, Catalogue]:
    """The usable texts by language. Those under "" are for all."""
    unread: Problems = {}
    content = read_text(path, unread)
    problems += [problem.replace(str(path), "it", 1) for problem in unread]
    try:
        written = tomllib.loads(content)
    except tomllib.TOMLDecodeError as error:
        problems.append(f'it is not valid TOML: {error}. Write each text as: key = "text"')
        return {}
    except (ValueError, RecursionError):
        problems.append('it holds a huge number or deeply nested lists. Write each text as: key = "text"')
        return {}
    tables = {name: value for name, value in written.items() if isinstance(value, dict)}
    for name in tables.keys() - LANGUAGES:
        problems.append(f"[{clean(name, 60)}] is not a language. Choose from: {', '.join(LANGUAGES)}.")
    sections = {language: tables[language] for language in LANGUAGES if language in tables}
    sections[""] = {key: value for key, value in written.items() if key not in tables}
    return {language: dict(_usable(language, texts, problems)) for language, texts in sections.items()}


def _usable(language: str, texts: Mapping[str, object], problems: list[str]) -> Iterator[tuple[str, str]]:
    for key, value in texts.items():
        if problem := _problem(key, value):
            problems.append(f"{clean(key, 60)}{f' in [{language}]' if language else ''} {problem}")
        else:
            # Only the comma's spaces are meant. Others come from writing a text over several lines.
            yield key, clean(str(value)) if key == "comma" else clean(str(value)).strip()


def _problem(key: str, text: object) -> str | None:
    english = built_in("en") | {"bot_name": ""}
    if key not in english:
        close = get_close_matches(key.lower(), english, n=1)
        return "is not one of the bot's texts." + (f" Did you mean {close[0]}?" if close else "")
    if not isinstance(text, str) or not clean(text).strip():
        return "must be a text in quotes, and not empty."
    if len(text) > _MAX_LENGTH:
        return f"is longer than {_MAX_LENGTH} characters."
    try:
        used = _placeholders(text)
    except ValueError:
        return "has a { or } with no partner. To show one, double it."
    own = _placeholders(english.get(key.removesuffix("_one"), english[key]))
    allowed = set() if key in ("bot_name", "language_name") else own | _EVERYWHERE
    if wrong := used - allowed:
        return f"cannot have {_shown(wrong)}. Its placeholders are: {_shown(allowed) or 'none'}."
    if key in _NEED_ALL and (lacking := own - used):
        return f"must keep {_shown(lacking)}."
    return None


def _clashes(texts: Catalogue, changes: Catalogue) -> Iterator[str]:
    """What only shows once one language's texts are put together."""
    for key, text in changes.items():
        if "bot_name" not in texts and "bot_name" in _placeholders(text):
            yield f"{key} has {{bot_name}}, but BOT_NAME is not set."
    # A thumbs-up spends money only on a confirmation, which is known by how it ends.
    for key in CONFIRMATIONS:
        tail = ending(texts[key])
        if len(tail.strip()) < _SHORTEST_ENDING:
            yield f'{key} must end with words after its last placeholder, such as "Reply START."'
            continue
        for other, text in texts.items():
            if other not in CONFIRMATIONS and ending(text).endswith(tail):
                yield f"{other} must not end as {key} does, or it would be taken for a confirmation."


def _placeholders(text: str) -> set[str]:
    """Each as it is written, so that one with a format or a conversion matches none of ours."""
    return {
        name + (f"!{conversion}" if conversion else "") + (f":{spec}" if spec else "")
        for _, name, spec, conversion in Formatter().parse(text)
        if name is not None
    }


def _shown(names: set[str]) -> str:
    return ", ".join(f"{{{clean(name, 40)}}}" for name in sorted(names))
