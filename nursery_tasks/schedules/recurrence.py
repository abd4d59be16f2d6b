"""When a schedule falls due. Pure.

Times follow the wall clock. One that the clocks jump over comes when they have jumped, and one that they
pass twice comes once, unless the expression means every hour.
"""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import islice
from zoneinfo import ZoneInfo

from attrs import frozen
from cronsim import CronSim, CronSimError

from nursery_tasks.runtime.bad_input import BadInput

MAX_CRON = 200
SHOWN_RUNS = 3
USUAL_HOUR = 8
_DAY = 24 * 60  # minutes

_NICKNAMES = {
    "@HOURLY": "0 * * * *",
    "@DAILY": "0 0 * * *",
    "@MIDNIGHT": "0 0 * * *",
    "@WEEKLY": "0 0 * * 0",
    "@MONTHLY": "0 0 1 * *",
    "@YEARLY": "0 0 1 1 *",
    "@ANNUALLY": "0 0 1 1 *",
}
_INTERVAL = re.compile(
    r"(?:every )?([0-9]{1,4})? ?(?:(m|min(?:ute)?s?)|(h|h(?:ou)?rs?|hourly)|(?P<days>d|days?)|w|weeks?)"
)
_ANY_DAY = datetime(2026, 1, 1, tzinfo=UTC)


@frozen
class Recurrence:
    cron: str  # five fields
    stride: int = 1  # 2: every second of those times, as in "every two weeks"

    def __str__(self) -> str:
        """In English."""
        times = CronSim(self.cron, _ANY_DAY).explain()
        return times if self.stride == 1 else f"{times}, one time in {self.stride}"


def read_cron(typed: str) -> Recurrence:
    cron = " ".join(typed.upper().strip(" \"'“”‘’").split())
    cron = _NICKNAMES.get(cron, cron)
    if len(cron.split()) != 5 or len(cron) > MAX_CRON:
        raise BadInput(
            f"{typed[:60]!r} is not a cron expression. Give five fields: minute, hour, day of the month, "
            'month and day of the week. "0 8 * * 1" is every Monday at 08:00.'
        )
    try:
        next(CronSim(cron, _ANY_DAY))
    except CronSimError as error:
        raise BadInput(f"The cron expression {typed[:60]!r} has a {str(error).lower()}.") from None
    except StopIteration:
        raise BadInput(f"The cron expression {typed[:60]!r} names a day that never comes.") from None
    return Recurrence(cron)


def read_interval(typed: str) -> Recurrence | None:
    """Such as "15 minutes", "6h" or "2w". None for any other words."""
    if not (found := _INTERVAL.fullmatch(" ".join(typed.lower().split()))):
        return None
    count, minutes, hours = int(found[1] or 1), found[2], found[3]
    every = count * (1 if minutes else 60 if hours else _DAY if found["days"] else 7 * _DAY)
    if 0 < every < 60 and 60 % every == 0:
        return Recurrence(f"*/{every} * * * *" if every > 1 else "* * * * *")
    if 0 < every < _DAY and every % 60 == 0 and _DAY % every == 0:
        return Recurrence(f"0 */{every // 60} * * *" if every > 60 else "0 * * * *")
    for length, days in ((7 * _DAY, "1"), (_DAY, "*")):
        if 0 < every <= 366 * _DAY and every % length == 0:
            return Recurrence(f"0 {USUAL_HOUR} * * {days}", every // length)
    raise BadInput(
        f"A schedule cannot run every {typed.strip()!r}. Give minutes that divide an hour, hours that divide "
        "a day, or whole days up to a year."
    )


def next_runs(recurrence: Recurrence, zone: str, now: datetime, count: int = SHOWN_RUNS) -> list[datetime]:
    """Of a schedule that is added at *now*. In UTC, as are all times here."""
    return list(
        islice(_times_after(recurrence.cron, zone, now), 0, count * recurrence.stride, recurrence.stride)
    )


def run_after(recurrence: Recurrence, zone: str, due: datetime, now: datetime) -> datetime:
    """The first time after both *now* and *due*, which is one of its times. Any between are left out."""
    stride = recurrence.stride
    times = _times_after(recurrence.cron, zone, due if stride > 1 else max(due, now))
    return next(time for time in islice(times, stride - 1, None, stride) if time > now)


def in_new_zone(recurrence: Recurrence, due: datetime, old: str, new: str, now: datetime) -> datetime:
    """Monday's run stays Monday's when the zone changes, so it is neither repeated nor left out."""
    if recurrence.cron.split()[1].startswith("*"):
        return due
    return max(due.astimezone(ZoneInfo(old)).replace(tzinfo=ZoneInfo(new)).astimezone(UTC), now)


def _times_after(cron: str, zone: str, moment: datetime) -> Iterator[datetime]:
    for local in CronSim(cron, moment.astimezone(ZoneInfo(zone))):
        # Begun in a repeated hour, cronsim gives times of its first pass.
        if (time := local.astimezone(UTC)) > moment:
            yield (moment := time)
