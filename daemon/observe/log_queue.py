"""The way out for the log. A thread does the writing, so a full or blocked log costs only its entries."""

import atexit
import io
import os
import queue
import select
import sys
import threading
from collections.abc import Callable, Mapping
from typing import Any

Entry = Mapping[str, Any]

_BACKLOG = 10_000
_BACKLOG_CHARACTERS = 32_000_000
_FLUSH_SECONDS = 2
_STDERR = 2


def write_stderr(text: bytes) -> None:
    """Not through ``sys.stderr``: at exit Python waits for its lock, and fails if it cannot be flushed."""
    # If stderr was closed at the start, its number now belongs to something else.
    while text and sys.__stderr__:
        try:
            text = text[os.write(_STDERR, text) :]
        except BlockingIOError:
            select.select([], [_STDERR], [])


class LogQueue:
    """A structlog logger. It hands entries to *write*, and bytes to stderr as they are."""

    def __init__(self, write: Callable[[Entry], None], backlog: int = _BACKLOG) -> None:
        self._write = write
        self._backlog = backlog
        self._waiting: queue.SimpleQueue[tuple[Entry | bytes, int] | None] = queue.SimpleQueue()
        self._counting = threading.RLock()
        self._characters = self._dropped = 0
        self._writer = threading.Thread(target=self._write_all, name="log", daemon=True)
        self._writer.start()
        atexit.register(self.close)

    def msg(self, entry: Entry | bytes) -> None:
        texts = [entry] if isinstance(entry, bytes) else entry.values()
        size = sum(len(text) for text in texts if isinstance(text, str | bytes))
        with self._counting:
            if self._waiting.qsize() >= self._backlog or self._characters > _BACKLOG_CHARACTERS:
                self._dropped += 1
            else:
                self._characters += size
                self._waiting.put((entry, size))

    debug = info = warning = error = critical = exception = msg

    def close(self) -> None:
        self._waiting.put(None)
        self._writer.join(_FLUSH_SECONDS)

    def _write_all(self) -> None:
        while waiting := self._waiting.get():
            entry, size = waiting
            written = self._try(entry)
            with self._counting:
                self._characters -= size
                self._dropped += not written
                dropped = self._dropped
            notice = {"event": "Some log entries were dropped.", "level": "warning", "count": dropped}
            if written and dropped and self._try(notice):
                with self._counting:
                    self._dropped -= dropped

    def _try(self, entry: Entry | bytes) -> bool:
        try:
            if isinstance(entry, bytes):
                write_stderr(entry)
            else:
                self._write(entry)
        except Exception:  # There is nowhere to report it but in the count.
            return False
        return True


class QueuedStderr(io.RawIOBase):
    """For what is printed and not logged: a last error, a library's warning, a traceback."""

    def __init__(self, log: LogQueue) -> None:
        self._log = log

    def write(self, text: Any) -> int:
        self._log.msg(bytes(text))
        return len(text)

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return _STDERR
