"""Logging: readable on a terminal, JSON on a pipe, fields under journald.

Secrets are removed and phone numbers masked.
"""

import logging
import os
import sys
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from typing import Any

import orjson
import structlog
from structlog.typing import EventDict, Processor

from daemon.observe.journal import Journal, stderr_is_journal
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
    render: Processor = _for_a_terminal if sys.stderr.isatty() else _as_json
    output: Callable[..., object] = structlog.WriteLoggerFactory(sys.stderr)
    if stderr_is_journal(os.environ):
        journal = Journal()
        render, output = lambda _logger, _level, entry: ((entry,), {}), lambda *_names: journal
    structlog.configure(
        processors=[
            structlog.contextvars.merge_contextvars,
            structlog.processors.add_log_level,
            structlog.processors.format_exc_info,
            Scrubber(secrets),
            render,
        ],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=output,
        cache_logger_on_first_use=True,
    )
    logging.basicConfig(handlers=[_FromLibraries(logging.WARNING)], level=logging.WARNING, force=True)


def _as_json(_logger: object, _level: str, entry: EventDict) -> str:
    return orjson.dumps({"timestamp": datetime.now(UTC), **entry}, default=str).decode()


_CONSOLE = structlog.dev.ConsoleRenderer(sort_keys=False, exception_formatter=structlog.dev.plain_traceback)


def _for_a_terminal(logger: Any, level: str, entry: EventDict) -> str:
    return _CONSOLE(logger, level, {**entry, "timestamp": f"{datetime.now():%H:%M:%S}"})
