"""journald's native protocol, which makes each field of an entry searchable: ``journalctl QUERY_ID=42``."""

import atexit
import errno
import os
import queue
import re
import socket
import sys
import threading
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache

import orjson

SOCKET = "/run/systemd/journal/socket"

_PRIORITIES = {"critical": 2, "error": 3, "warning": 4, "info": 6, "debug": 7}
_RESERVED = re.compile(r"MESSAGE|MESSAGE_ID|PRIORITY|ERRNO|TID|(USER_)?UNIT|(SYSLOG|CODE|OBJECT)_.*|[\d_].*|")
_APART = ("level", "error", "exception")
_MAX_NAME = 64
# A default socket buffer takes a datagram of about 200 kB.
_MAX_VALUE_BYTES = 32_000
_BACKLOG = 10_000
_FLUSH_SECONDS = 1


def stderr_is_journal(environment: Mapping[str, str]) -> bool:
    """The variable alone may have been inherited by a process whose output goes elsewhere."""
    with suppress(OSError, ValueError):
        status = os.fstat(sys.stderr.fileno())
        return environment.get("JOURNAL_STREAM") == f"{status.st_dev}:{status.st_ino}"
    return False


def datagram(entry: Mapping[str, object]) -> bytes:
    fields = dict(entry)
    message = str(fields.pop("event"))
    # Plain journalctl shows MESSAGE alone, so the fields go in it too. A query's line has a documented form.
    shown = [
        f"{name}={value}"[:200] for name, value in fields.items() if name not in _APART and value is not None
    ]
    if shown and "query_id" not in fields:
        message += f" ({', '.join(shown)})"
    if error := fields.get("error"):
        message += f": {error}"
    if traceback := fields.pop("exception", None):
        message += f"\n{traceback}"
    named = {
        "MESSAGE": message,
        "PRIORITY": _PRIORITIES.get(str(fields.pop("level", "")), 6),
        "SYSLOG_IDENTIFIER": "leadline",
    } | {_field_name(name): value for name, value in fields.items() if value is not None}
    return b"".join(_field(name, value) for name, value in named.items())


@lru_cache(maxsize=256)
def _field_name(name: str) -> str:
    name = re.sub("[^A-Z0-9]", "_", re.sub("(?<=[a-z])(?=[A-Z])", "_", name).upper())
    return (f"LEADLINE_{name}" if _RESERVED.fullmatch(name) else name)[:_MAX_NAME]


def _field(name: str, value: object) -> bytes:
    raw = value.encode(errors="replace") if isinstance(value, str) else orjson.dumps(value, default=str)
    if len(raw) > _MAX_VALUE_BYTES:
        raw = raw[:_MAX_VALUE_BYTES].decode(errors="ignore").encode()
    if b"\n" in raw:
        return b"%s\n%s%s\n" % (name.encode(), len(raw).to_bytes(8, "little"), raw)
    return b"%s=%s\n" % (name.encode(), raw)


class Journal:
    """A structlog logger. A thread does the sending, because a busy journald makes its clients wait."""

    def __init__(self, path: str = SOCKET, backlog: int = _BACKLOG) -> None:
        self._path = path
        self._entries: queue.Queue[Mapping[str, object] | None] = queue.Queue(backlog)
        self._dropped = 0
        self._sender = threading.Thread(target=self._send_all, name="journal", daemon=True)
        self._sender.start()
        atexit.register(self.close)

    def msg(self, entry: Mapping[str, object]) -> None:
        try:
            if self._dropped:
                notice = f"journald fell behind, and {self._dropped} log entries were dropped."
                self._entries.put_nowait({"event": notice, "level": "warning"})
                self._dropped = 0
            self._entries.put_nowait(entry)
        except queue.Full:
            self._dropped += 1

    debug = info = warning = error = critical = exception = msg

    def close(self) -> None:
        with suppress(queue.Full):
            self._entries.put(None, timeout=_FLUSH_SECONDS)
            self._sender.join(_FLUSH_SECONDS)

    def _send_all(self) -> None:
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as journald:
            while (entry := self._entries.get()) is not None:
                try:
                    self._send(journald, entry)
                except OSError:
                    with suppress(OSError):  # The stream to journald outlives a restart of it.
                        print(entry["event"], file=sys.stderr, flush=True)

    def _send(self, journald: socket.socket, entry: Mapping[str, object]) -> None:
        try:
            journald.sendto(datagram(entry), self._path)
        except OSError as error:
            if error.errno != errno.EMSGSIZE:
                raise
            cut = {name: value[:1000] if isinstance(value, str) else value for name, value in entry.items()}
            journald.sendto(datagram(cut), self._path)
