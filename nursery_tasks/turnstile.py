"""Keeps background work from crowding out the chat.

Trio runs every ready task once in each turn, and a reply takes dozens of turns. If a hundred answers were
parsed in each, so would the reply take a hundred times as long.
"""

import trio

_LOCK: trio.lowlevel.RunVar[trio.Lock] = trio.lowlevel.RunVar("turnstile")


async def wait_own_turn() -> None:
    """Call it before a step that takes much CPU. One caller goes on in each turn of the event loop."""
    try:
        lock = _LOCK.get()
    except LookupError:
        _LOCK.set(lock := trio.Lock())
    async with lock:
        pass
