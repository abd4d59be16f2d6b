"""A run of whole days in one time zone, for exports and invoices."""

from calendar import monthrange
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from attrs import frozen


@frozen
class Period:
    """Both days are included. None leaves that end open."""

    first: date | None
    last: date | None
    zone: str

    @classmethod
    def month_of(cls, day: date, zone: str) -> "Period":
        return cls(day.replace(day=1), day.replace(day=monthrange(day.year, day.month)[1]), zone)

    @property
    def bounds(self) -> tuple[datetime | None, datetime | None]:
        """Its first moment, and the first one after it."""
        start, end = (
            datetime.combine(day, time(), ZoneInfo(self.zone)) if day else None
            for day in (self.first, self.last and self.last + timedelta(days=1))
        )
        return start, end

    def __str__(self) -> str:
        if self.first and self.last:
            return f"{self.first} to {self.last} ({self.zone})"
        if self.first:
            return f"From {self.first} ({self.zone})"
        return f"Up to {self.last} ({self.zone})" if self.last else "All dates"
