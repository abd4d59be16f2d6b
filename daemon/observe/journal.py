"""journald's native protocol, which makes each field of an entry searchable: ``journalctl QUERY_ID=42``."""

import errno
import os
import re
import socket
import sys
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache

import orjson

from daemon.observe.log_queue import write_stderr

SOCKET = "/run/systemd/journal/socket"

_PRIORITIES = {"critical": 2, "error": 3, "warning": 4, "info": 6, "debug": 7}
_RESERVED = re.compile(r"MESSAGE|MESSAGE_ID|PRIORITY|ERRNO|TID|(USER_)?UNIT|(SYSLOG|CODE|OBJECT)_.*|[\d_].*|")
_APART = ("level", "error", "exception")
_MAX_NAME = 64
# A default socket buffer takes a datagram of about 200 kB.
_MAX_VALUE_BYTES = 32_000


def stderr_is_journal(environment: Mapping[str, str]) -> bool:
    """The variable alone may have been inherited by a process whose output goes elsewhere."""
    with suppress(OSError, ValueError, AttributeError):
        status = os.fstat(sys.stderr.fileno())
        return environment.get("JOURNAL_STREAM") == f"{status.st_dev}:{status.st_ino}"
    return False


def datagram(entry: Mapping[str, object]) -> bytes:
    fields = dict(entry)
    message = str(fields.pop("event"))
    fields.pop("timestamp", None)  # journald has its own.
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
    def __init__(self, path: str = SOCKET) -> None:
        self._path = path
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)

    def write(self, entry: Mapping[str, object]) -> None:
        """Waits while journald is busy."""
        try:
            self._send(entry)
        except OSError:  # The stream to journald outlives a restart of it.
            write_stderr(f"{entry['event']}\n".encode())

    def close(self) -> None:
        self._socket.close()

    def _send(self, entry: Mapping[str, object]) -> None:
        try:
            self._socket.sendto(datagram(entry), self._path)
        except OSError as error:
            if error.errno != errno.EMSGSIZE:
                raise
            cut = {name: value[:1000] if isinstance(value, str) else value for name, value in entry.items()}
            self._socket.sendto(datagram(cut), self._path)
