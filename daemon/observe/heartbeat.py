"""Each daemon keeps a row that describes it, so that ``leadline status`` can show them from any machine."""

import os
import re
import socket
import uuid
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

import cattrs
import trio
from attrs import frozen

from daemon.observe.health import Health
from nursery_tasks.database.listener import notify
from nursery_tasks.database.pool import Database, DatabaseAway, patiently
from nursery_tasks.database.statements import load_statements
from nursery_tasks.runtime import metrics

SQL = load_statements(__file__)

_TOPIC = "heartbeat"
_ANSWER_EVERY_SECONDS = 10
_WAIT_FOR_ANSWERS_SECONDS = 0.6


@frozen
class TaskNode:
    name: str
    count: int = 1  # jobs of one kind are shown once
    children: "tuple[TaskNode, ...]" = ()


@frozen
class Report:
    host: str
    pid: int
    summary: str
    provider_calls: dict[str, int]
    leads_kept: int
    leads_dropped: dict[str, int]
    restarts: dict[str, int]
    tasks: tuple[TaskNode, ...]


@frozen
class DaemonStatus:
    seconds_up: float
    seconds_since_report: float
    report: Report


def task_tree(task: trio.lowlevel.Task) -> tuple[TaskNode, ...]:
    """The named tasks below *task*. Those of libraries have no name of their own, and are left out."""
    alike = Counter(_named_below(task))
    return tuple(TaskNode(name, count, children) for (name, children), count in alike.items())


def _named_below(task: trio.lowlevel.Task) -> Iterator[tuple[str, tuple[TaskNode, ...]]]:
    for nursery in task.child_nurseries:
        for child in sorted(nursery.child_tasks, key=lambda child: child.name):
            if re.fullmatch(r"<.*|.*<locals>.*|\w+(\.\w+){2,}", child.name):
                yield from _named_below(child)
            else:
                yield re.sub(r"^(query|order|site) .*\d$", r"\1", child.name), task_tree(child)


class Heartbeat:
    def __init__(self, health: Health, database: Database) -> None:
        self._health = health
        self._database = database
        self._id = uuid.uuid4()
        self._root = trio.lowlevel.current_task()

    async def run(self) -> None:
        assert self._health.branches
        called = self._health.branches.listener.subscribe(_TOPIC)
        while True:
            await patiently(
                self._database.execute, SQL["answer"], self._id, cattrs.unstructure(self._report())
            )
            await called.wait(_ANSWER_EVERY_SECONDS)

    async def leave(self) -> None:
        with suppress(DatabaseAway):
            await self._database.execute(SQL["leave"], self._id)

    def _report(self) -> Report:
        return Report(
            socket.gethostname(),
            os.getpid(),
            self._health.summary(),
            metrics.totals(metrics.PROVIDER_CALLS, "outcome"),
            sum(metrics.totals(metrics.LEADS_KEPT, "work").values()),
            metrics.totals(metrics.LEADS_DROPPED, "reason"),
            metrics.totals(metrics.RESTARTS, "task"),
            task_tree(self._root),
        )


async def read_daemons(database: Database) -> list[DaemonStatus]:
    """A daemon that does not answer at once is shown by its last report."""
    asked_at = await database.fetchval("SELECT clock_timestamp()")
    await notify(database, _TOPIC)
    give_up_at = trio.current_time() + _WAIT_FOR_ANSWERS_SECONDS
    while True:
        rows = await database.fetch(SQL["read"], asked_at)
        if all(row["answered"] for row in rows) or trio.current_time() > give_up_at:
            return [cattrs.structure(dict(row), DaemonStatus) for row in rows]
        await trio.sleep(0.03)


def describe_daemon(daemon: DaemonStatus) -> list[str]:
    report, silence = daemon.report, daemon.seconds_since_report
    heading = f"Daemon {report.pid} on {report.host}"
    if silence > 2 * _ANSWER_EVERY_SECONDS:
        return [f"{heading}: not heard from for {silence:.0f} s"]
    return [
        f"{heading}, up {daemon.seconds_up / 60:,.0f} min. {report.summary}",
        f"  Provider calls: {_counts(report.provider_calls)}",
        f"  Leads: {report.leads_kept:,} kept; dropped: {_counts(report.leads_dropped)}",
        f"  Restarts: {_counts(report.restarts)}",
        *_drawn(report.tasks, "  "),
    ]


def _counts(counts: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {name.replace('_', ' ')}" for name, count in counts.items()) or "none"


def _drawn(tasks: tuple[TaskNode, ...], indent: str) -> Iterator[str]:
    """One line per layer, each below the layer that it depends on."""
    for depth, task in enumerate(tasks):
        yield f"{indent}{' ' * depth}└ {task.name}" + (f": {_listed(task.children)}" if task.children else "")


def _listed(tasks: tuple[TaskNode, ...]) -> str:
    return ", ".join(
        task.name
        + (f" ×{task.count}" if task.count > 1 else "")
        + (f" ({_listed(task.children)})" if task.children else "")
        for task in tasks
    )
