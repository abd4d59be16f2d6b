"""An endpoint's options as they were typed, and as they are stored. Pure."""

import re
from collections.abc import Sequence
from enum import StrEnum
from urllib.parse import urlsplit

from attrs import field, frozen

from nursery_tasks.net.endpoints import login
from nursery_tasks.net.urls import Url, parse_url
from nursery_tasks.runtime.bad_input import BadInput

USUAL_BATCH = 100
MAX_BATCH = 500
_MAX_HEADER = 2000
_OUR_HEADERS = re.compile(
    "webhook-.*|content-.*|host|connection|keep-alive|transfer-encoding|te|trailer|upgrade|expect", re.I
)


class EventType(StrEnum):
    ORDER_FINISHED = "order.finished"
    ORDER_FAILED = "order.failed"
    LEADS_ADDED = "leads.added"
    BALANCE_LOW = "balance.low"
    SCHEDULE_SKIPPED = "schedule.skipped"


@frozen
class Options:
    """None leaves an option as it is, or at its default."""

    url: str | None = field(default=None, repr=False)
    events: Sequence[str] | None = None  # names, or "all"; each may be several, with commas
    batch: int | None = None
    each: bool = False  # one flat event for each lead
    header: str | None = field(default=None, repr=False)  # "Name: value". Empty removes it.


def columns_of(options: Options) -> dict[str, object]:
    """The values of `leadline.webhooks` that *options* set. Raises ``BadInput``."""
    columns: dict[str, object] = {}
    header = options.header
    if options.url is not None:
        columns["url"] = str(read_url(options.url))
        if basic := login(urlsplit(options.url.strip())).get("authorization"):
            if header:
                raise BadInput("A password in the address is sent as the one fixed header. Give only one.")
            header = f"Authorization: {basic}"
    if header is not None:
        columns["header_name"], columns["header_value"] = _read_header(header) if header else (None, None)
    if options.events is not None:
        columns["events"] = read_events(options.events)
    if options.each and options.batch is not None:
        raise BadInput("Choose either batches or one event for each lead.")
    if options.batch is not None and not 1 <= options.batch <= MAX_BATCH:
        raise BadInput(f"A batch is 1 to {MAX_BATCH} leads.")
    if options.each or options.batch:
        columns["batch"] = options.batch
    return columns


def read_url(typed: str) -> Url:
    typed = typed.strip()
    if " " in typed or not typed.isprintable() or (url := parse_url(typed)) is None or not url.port:
        raise BadInput(
            "That is not a web address. Give the receiver's whole address, beginning with https:// or "
            "http://, with no spaces and up to 2,000 characters."
        )
    return url


def read_events(typed: Sequence[str]) -> list[EventType] | None:
    """None is all of them, those of later releases too."""
    names = " ".join(typed).lower().replace(",", " ").split()
    unknown = [name for name in names if name not in (*EventType, "all")]
    if unknown or not names:
        cause = f"There is no event {unknown[0][:40]!r}" if unknown else "No event was named"
        raise BadInput(f"{cause}. Choose from {', '.join(EventType)}, or all.")
    return None if "all" in names else [kind for kind in EventType if kind in names]


def _read_header(typed: str) -> tuple[str, str]:
    """The refusals never quote it: its value is a key."""
    name, _, value = (part.strip() for part in typed.partition(":"))
    if not re.fullmatch(r"[\w.-]{1,100}", name, re.A) or not value:
        raise BadInput('Give the header as a name, a colon and a value: "x-make-apikey: KEY".')
    if _OUR_HEADERS.fullmatch(name):
        raise BadInput(f"Leadline sets {name} itself. Choose another header.")
    if not re.fullmatch(f"[ -~]{{1,{_MAX_HEADER}}}", value):
        raise BadInput(f"A header's value is one line of up to {_MAX_HEADER:,} ASCII characters.")
    return name, value
