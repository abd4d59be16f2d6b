"""When a list is to come again, in the terms that people use. Pure."""

from enum import StrEnum, auto

from attrs import field, frozen

from nursery_tasks.schedules.recurrence import USUAL_HOUR, Recurrence

LAST_DAY = -1
WORKDAYS = (1, 2, 3, 4, 5)
EVERY_DAY = (*WORKDAYS, 6, 7)


class Period(StrEnum):
    DAY = auto()
    WEEK = auto()
    MONTH = auto()


@frozen
class Repeat:
    period: Period = Period.WEEK
    days: tuple[int, ...] = (1,)  # of the week, from Monday, or of the month
    hour: int = USUAL_HOUR
    minute: int = 0
    stride: int = 1  # 2: every second day, week or month
    unclear: bool = False  # no repeat can be made of its words, so nothing above counts
    words: str = field(default="", eq=False)  # as they were typed

    @property
    def recurrence(self) -> Recurrence:
        days = ",".join("L" if day == LAST_DAY else str(day) for day in self.days)
        dates = {Period.DAY: "* * *", Period.WEEK: f"* * {days}", Period.MONTH: f"{days} * *"}
        return Recurrence(f"{self.minute} {self.hour} {dates[self.period]}", self.stride)


def repeat_of(recurrence: Recurrence) -> Repeat | None:
    """None for a cron expression that says more than a ``Repeat`` can."""
    minute, hour, of_month, month, of_week = recurrence.cron.replace("1-5", "1,2,3,4,5").split()
    if month != "*" or "*" not in (of_month, of_week):
        return None
    try:
        if of_month != "*":
            period, days = Period.MONTH, [LAST_DAY if day == "L" else int(day) for day in of_month.split(",")]
        elif of_week != "*":
            period, days = Period.WEEK, sorted({int(day) or 7 for day in of_week.split(",")})
        else:
            period, days = Period.DAY, []
        if recurrence.stride > 1 and len(days) > 1:
            return None
        return Repeat(period, tuple(days), int(hour), int(minute), recurrence.stride)
    except ValueError:
        return None
