"""Logging: readable on a terminal, JSON on a pipe, fields under journald.

Secrets are removed and phone numbers masked.
"""

import io
import logging
import os
import sys
from collections.abc import Iterable
from datetime import UTC, datetime
from functools import cache

import orjson
import structlog
from structlog.typing import EventDict

from daemon.observe.journal import Journal, stderr_is_journal
from daemon.observe.log_queue import Entry, LogQueue, QueuedStderr, write_stderr
from nursery_tasks.runtime.text import clean, redact
from nursery_tasks.whatsapp.ids import masked

_MAX_FIELD = 100_000
# An event's name holds nobody's number, but it may hold a query's id.
_UNMASKED = ("response", "instance", "event")


class Scrubber:
    def __init__(self, secrets: Iterable[str]) -> None:
        self._secrets = sorted(secrets, key=len, reverse=True)

    def __call__(self, _logger: object, _level: str, entry: EventDict) -> EventDict:
        for name, value in entry.items():
            if isinstance(value, str):
                value = redact(value, self._secrets)
                unmasked = name in _UNMASKED
                entry[name] = clean(value if unmasked else masked(value), _MAX_FIELD)
        return entry


class _FromLibraries(logging.Handler):
    """Other libraries' warnings take the same way, scrubbing included."""

    def emit(self, record: logging.LogRecord) -> None:
        structlog.get_logger().log(
            min(record.levelno, logging.ERROR),
            "A library reported a problem.",
            error=record.getMessage(),
            logger=record.name,
            exc_info=record.exc_info,
        )


def configure_logging(secrets: Iterable[str], level: int) -> None:
    output = _output()
    structlog.configure(
        processors=[
            structlog.contextvars.merge_contextvars,
            structlog.processors.add_log_level,
            structlog.processors.format_exc_info,
            Scrubber(secrets),
            lambda _logger, _level, entry: (({"timestamp": datetime.now(UTC), **entry},), {}),
        ],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=lambda *_names: output,
        cache_logger_on_first_use=True,
    )
    logging.basicConfig(handlers=[_FromLibraries(logging.WARNING)], level=logging.WARNING, force=True)


def queue_stderr() -> None:
    """From now on nothing that this process prints to stderr can block or fail."""
    sys.stderr = io.TextIOWrapper(
        io.BufferedWriter(QueuedStderr(_output())), "utf-8", "backslashreplace", line_buffering=True
    )


@cache
def _output() -> LogQueue:
    if stderr_is_journal(os.environ):
        return LogQueue(Journal().write)
    return LogQueue(_write_for_a_terminal if os.isatty(2) else _write_json)


def _write_json(entry: Entry) -> None:
    line = {"timestamp": datetime.now(UTC), **entry}
    write_stderr(orjson.dumps(line, default=str, option=orjson.OPT_APPEND_NEWLINE))


_CONSOLE = structlog.dev.ConsoleRenderer(sort_keys=False, exception_formatter=structlog.dev.plain_traceback)


def _write_for_a_terminal(entry: Entry) -> None:
    time = entry.get("timestamp", datetime.now(UTC)).astimezone()
    line = _CONSOLE(None, "", {**entry, "timestamp": f"{time:%H:%M:%S}"})
    write_stderr(f"{line}\n".encode(errors="replace"))
