"""Templates into HTML, and all that they may call."""

import hashlib
import re
import secrets
from contextvars import ContextVar
from datetime import UTC, date, datetime
from functools import cache
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit
from zoneinfo import ZoneInfo

import jinja2
from attrs import define, field, frozen

from config.settings import Settings
from daemon.web.console.forms import Typed
from daemon.web.console.pages import View, url
from nursery_tasks.clients.console_sessions import PREFIX
from nursery_tasks.runtime.text import counted

_HERE = Path(__file__).parent
STATIC = _HERE / "static"


@define
class Refusal:
    """A form that was not accepted. The macros take each error as they show it; the layout shows the rest."""

    action: str
    typed: Typed
    by_field: dict[str, str]
    causes: list[str]


@frozen
class Control:
    id: str
    values: list[str] | None  # as typed into a refused form
    error: str | None


@define
class Rendering:
    """One page on its way to HTML. Templates get it from ``this()``."""

    settings: Settings
    address: str  # the path and query by which to get this page again
    flash: str | None = None
    refusal: Refusal | None = None
    _in_refused_form: bool = False
    _ids: set[str] = field(factory=set)

    @property
    def path(self) -> str:
        return urlsplit(self.address).path

    def with_query(self, **changes: object) -> str:
        query = dict(parse_qsl(urlsplit(self.address).query)) | changes
        return url(self.path.removeprefix(PREFIX), **query)

    def refused(self, action: str) -> bool:
        return self.refusal is not None and self.refusal.action == action

    def open_form(self, action: str) -> list[str]:
        """Returns the causes to show above it."""
        self._in_refused_form = self.refused(action)
        if not (self.refusal and self._in_refused_form):
            return []
        causes, self.refusal.causes = self.refusal.causes, []
        return causes

    def control(self, name: str) -> Control:
        if not (self.refusal and self._in_refused_form):
            return Control(self.unique(name), None, None)
        values = [value for value in self.refusal.typed.get(name, ()) if isinstance(value, str)]
        return Control(self.unique(name), values, self.refusal.by_field.pop(name, None))

    def unique(self, name: str) -> str:
        self._ids.add(id := f"{name}-{len(self._ids)}" if f"{name}-field" in self._ids else f"{name}-field")
        return id


_current: ContextVar[Rendering] = ContextVar("rendering")


def render(view: View, rendering: Rendering) -> str:
    token = _current.set(rendering)
    try:
        return environment().get_template(view.template).render(view.values)
    finally:
        _current.reset(token)


@cache
def static(name: str) -> str:
    """The address changes with the file, so a browser may keep it."""
    return url(f"/static/{name}", v=hashlib.sha256((STATIC / name).read_bytes()).hexdigest()[:10])


def number(value: float | None) -> str:
    return "–" if value is None else f"{value:,.0f}"


def when(moment: date | None) -> str:
    """In the agency's time zone."""
    if not isinstance(moment, datetime):
        return "–" if moment is None else f"{moment.day} {moment:%b %Y}"
    local = moment.astimezone(ZoneInfo(_current.get().settings.time_zone))
    year = "" if local.year == datetime.now(local.tzinfo).year else f" {local.year}"
    return f"{local.day} {local:%b}{year}, {local:%H:%M}"


def duration(seconds: float) -> str:
    for size, unit in ((86400, "days"), (3600, "h"), (60, "min")):
        if seconds >= 2 * size:
            return f"{seconds / size:,.0f} {unit}"
    return f"{seconds:.0f} s"


def ago(moment: datetime | None) -> str:
    if moment is None:
        return "never"
    if (seconds := (datetime.now(UTC) - moment).total_seconds()) < -1:
        return f"in {duration(-seconds)}"
    return "just now" if seconds < 120 else f"{duration(seconds)} ago"


def compile_templates() -> None:
    """At start, since compiling a page takes longer than answering it."""
    for name in environment().list_templates():
        environment().get_template(name)


@cache
def environment() -> jinja2.Environment:
    jinja = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_HERE / "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        auto_reload=False,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    jinja.filters |= {one.__name__: one for one in (number, counted, when, duration, ago)}
    jinja.tests["web_address"] = lambda text: bool(re.match(r"(?i)https?://[^\s/]", text or ""))
    jinja.globals |= {"url": url, "static": static, "this": _current.get, "nonce": secrets.token_hex}
    jinja.globals["ui"] = jinja.get_template("ui.html").module
    return jinja
