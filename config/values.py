"""Readers for one setting's text. Each raises ``ValueError`` with what it would have accepted."""

import re
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal
from pathlib import Path
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from config.whatsapp_ids import from_typed, is_group

# A language is there when its texts are. The folder is only listed, since config imports nothing above it.
_TEXTS = Path(__file__).parents[1] / "nursery_tasks" / "chat" / "texts"
LANGUAGES = tuple(sorted(path.stem for path in _TEXTS.glob("*.toml")))
# The terminal chat's instance. Whoever writes on it is an admin, so no gateway may use the name.
TERMINAL = "terminal"
_WITHOUT_OWN_PHONES = ("AQ", "BV", "GS", "HM", "PN", "TF", "UM")


def whole(low: int, high: int) -> Callable[[str], int]:
    def read(text: str) -> int:
        if not re.fullmatch("[0-9]{1,12}", text) or not low <= int(text) <= high:
            raise ValueError(f"a whole number from {low} to {high}")
        return int(text)

    return read


def number(low: float, high: float, unit: str = "a number") -> Callable[[str], float]:
    def read(text: str) -> float:
        if not re.fullmatch(r"[0-9]{1,12}(\.[0-9]*)?|\.[0-9]+", text) or not low <= float(text) <= high:
            raise ValueError(f"{unit} from {low} to {high}")
        return float(text)

    return read


def seconds(low: float, high: float) -> Callable[[str], float]:
    return number(low, high, "seconds")


def milliseconds(low: int, high: int) -> Callable[[str], float]:
    """Reads milliseconds and gives seconds, the only unit of time inside the program."""
    read = number(low, high, "milliseconds")
    return lambda text: read(text) / 1000


def price(text: str) -> Decimal:
    if not re.fullmatch(r"[0-9]{1,6}(\.[0-9]{1,12})?|\.[0-9]{1,12}", text):
        raise ValueError("an amount with a decimal point and no currency sign, such as 0.003")
    return Decimal(text)


def currency(text: str) -> str:
    if not re.fullmatch("[A-Za-z]{3}", text):
        raise ValueError("a three-letter currency code such as USD or EUR")
    return text.upper()


def switch(text: str) -> bool:
    if text.lower() in ("true", "1", "yes", "on"):
        return True
    if text.lower() in ("false", "0", "no", "off"):
        return False
    raise ValueError("true or false")


class OneOf:
    def __init__(self, *choices: str) -> None:
        self.choices = choices

    def __call__(self, text: str) -> str:
        if text.lower() not in self.choices:
            raise ValueError("one of " + ", ".join(self.choices))
        return text.lower()


def language(text: str) -> str:
    # Desktops set LANGUAGE too, to a list of locales such as de_DE:de. That is no mistake of the operator's.
    if re.fullmatch(r"C|POSIX|[\w.@-]*[_:.][\w.@:-]*", text):
        return next((part[:2] for part in text.split(":") if part[:2] in LANGUAGES), "en")
    return OneOf(*LANGUAGES)(text)


def country(text: str) -> str:
    from phonenumbers import SUPPORTED_REGIONS  # Slow to import, and most runs take the default.

    code = text.upper().replace("UK", "GB")
    if code not in SUPPORTED_REGIONS and code not in _WITHOUT_OWN_PHONES:
        raise ValueError("a two-letter country code such as US or GB")
    return code


def time_zone(text: str) -> str:
    # zoneinfo imports each part of an unknown name as a package, which can fail in any way.
    if re.fullmatch(r"[A-Za-z][\w+-]*(/[A-Za-z][\w+-]*){0,3}", text, re.A):
        with suppress(KeyError, ValueError, OSError):
            return ZoneInfo(text).key
    raise ValueError("a time zone such as America/Denver")


def folder(text: str) -> Path:
    path = file(text)
    try:
        if path.exists() and not path.is_dir():
            raise ValueError("a folder, not a file")
    except OSError as error:
        raise ValueError(f"a folder that can be reached ({error.strerror})") from None
    return path


def file(text: str) -> Path:
    try:
        return Path(text).expanduser().absolute()
    except RuntimeError:
        raise ValueError("a path that begins with ~/ or with ~ and an existing user, or has no ~") from None


def name(text: str) -> str:
    if len(text) > 60 or re.search(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", text):
        raise ValueError("one line of at most 60 characters")
    return text


def key(text: str) -> str:
    if not (text.isascii() and text.isprintable()):
        raise ValueError("printable ASCII on one line")
    return text


def digits(text: str) -> str:
    if not re.fullmatch("[0-9]{1,32}", text):
        raise ValueError("an id in digits")
    return text


def web_address(text: str) -> str:
    try:
        parts = urlsplit(text)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable or not re.fullmatch("[!-~]+", text):
        raise ValueError("an address that begins with http:// or https://")
    return text


def origin(text: str) -> str:
    parts = urlsplit(web_address(text))
    if parts.path.rstrip("/") not in ("", "/console") or parts.query or parts.fragment or parts.username:
        raise ValueError("an address with no path, such as https://leads.example.com")
    return f"{parts.scheme}://{parts.netloc}"


def tile_address(text: str) -> str:
    """Its host goes into the Content-Security-Policy."""
    plain = re.fullmatch(r"(\{s\}\.)?[A-Za-z0-9.-]+(:[0-9]+)?", urlsplit(web_address(text)).netloc)
    if not plain or set(re.findall(r"\{(.*?)\}", text)) - {"s", "r"} not in ({*"zxy"}, {*"zx", "-y"}):
        raise ValueError(
            "an address with {z}, {x} and {y}, such as https://tiles.example.com/{z}/{x}/{y}.png"
        )
    return text


def web_version(text: str) -> str:
    if not re.fullmatch(r"[0-9]{1,4}\.[0-9]{1,5}\.[0-9]{1,10}", text):
        raise ValueError("three numbers, such as 2.3000.1043857760")
    return text


def listen_address(text: str) -> tuple[str, int] | None:
    if text.lower() == "off":
        return None
    found = re.fullmatch(r"(?:\[([0-9A-Fa-f:.]+)\]|([\w-]{1,63}(?:\.[\w-]{1,63})*)):([0-9]{1,5})", text, re.A)
    if not found or int(found[3]) > 65535:
        raise ValueError("off, or host:port such as 127.0.0.1:9464")
    return found[1] or found[2], int(found[3])


def _items(text: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(item.strip() for item in text.split(",") if item.strip()))


def instances(text: str) -> tuple[str, ...]:
    names = _items(text)
    if not names or TERMINAL in names or not all(re.fullmatch(r"[\w.-]{1,64}", name, re.A) for name in names):
        raise ValueError(f"comma-separated names of letters, digits, _ . and -, other than '{TERMINAL}'")
    return names


def hosts(text: str) -> tuple[str, ...]:
    entries = _items(text.lower())
    for entry in entries:
        found = re.fullmatch(
            r"(?:\[[0-9a-f:.]+\]|(?:\*\.)?[\w-]{1,63}(?:\.[\w-]{1,63})*)(?::([1-9][0-9]{0,4}))?", entry, re.A
        )
        if not found or int(found[1] or 0) > 65535:
            raise ValueError("comma-separated hosts, each with or without a port, such as intranet.test:8080")
    return entries


def admins(text: str) -> tuple[str, ...]:
    people = tuple(id for id in map(from_typed, _items(text)) if id and not is_group(id))
    if len(people) < len(_items(text)):
        raise ValueError(
            "comma-separated phone numbers with their country code (+1 555 555 0101), "
            "or ids such as 100000000000101@lid"
        )
    return people
