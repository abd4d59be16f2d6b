"""Tells systemd how the daemon stands. With no ``NOTIFY_SOCKET`` it does nothing."""

import os
import socket
from collections.abc import Mapping
from contextlib import suppress

from daemon.observe.health import Health, Phase

_TICK_SECONDS = 5
_EXTENSION_USEC = 30_000_000


def notify(environment: Mapping[str, str], *lines: str) -> bool:
    """Return whether systemd has got it."""
    if address := environment.get("NOTIFY_SOCKET"):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
            systemd.setblocking(False)
            systemd.sendto("\n".join(lines).encode(), "\0" + address[1:] if address[0] == "@" else address)
            return True
    return False


def watchdog_seconds(environment: Mapping[str, str]) -> float | None:
    ours = environment.get("WATCHDOG_PID", str(os.getpid())) == str(os.getpid())
    microseconds = environment.get("WATCHDOG_USEC", "")
    return int(microseconds) / 1e6 or None if ours and microseconds.isdecimal() else None


async def report_to_systemd(environment: Mapping[str, str], health: Health) -> None:
    """The pings show that the event loop turns, so they go on through outages and through the drain."""
    watchdog = watchdog_seconds(environment)
    tick = min(_TICK_SECONDS, watchdog / 2) if watchdog else _TICK_SECONDS
    announced = Phase.STARTING
    while True:
        phase = health.phase
        lines = [f"STATUS={health.summary()}", *["WATCHDOG=1"] * bool(watchdog)]
        if phase is not announced:
            lines.append("READY=1" if phase is Phase.RUNNING else "STOPPING=1")
        if phase is not Phase.RUNNING:
            # An outage, a long migration or a raised DRAIN_SECONDS can outlast the unit's time-outs.
            lines.append(f"EXTEND_TIMEOUT_USEC={_EXTENSION_USEC}")
        if notify(environment, *lines):
            announced = phase
        await health.changes.wait(tick)
