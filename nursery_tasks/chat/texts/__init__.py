"""The catalogues: one TOML file per language, all with the same keys."""

from collections.abc import Sequence
from datetime import datetime
from itertools import groupby
from zoneinfo import ZoneInfo

from attrs import frozen

from config.values import LANGUAGES
from nursery_tasks.chat.catalogues import catalogue
from nursery_tasks.chat.parsing.repeat import LAST_DAY, WORKDAYS, Period, Repeat
from nursery_tasks.files.formats import Format
from nursery_tasks.files.layouts import IMPORTERS
from nursery_tasks.orders.order import Progress
from nursery_tasks.orders.request import Filters, Request
from nursery_tasks.places.area import Area
from nursery_tasks.places.names import name_key
from nursery_tasks.places.postcodes.countries import english_name

_MOST_LISTED = 20  # only a range gives more postcodes


def _language_names() -> str:
    return ", ".join(catalogue(code)["language_name"] for code in LANGUAGES)


@frozen
class Texts:
    language: str

    def __call__(self, key: str, **fields: object) -> str:
        texts = catalogue(self.language)
        singular = texts.get(f"{key}_one") if fields.get("count") == 1 else None
        everywhere = {"languages": _language_names(), "bot_name": texts.get("bot_name", "")}
        return (singular or texts[key]).format(**everywhere, **fields)

    def listing(self, items: list[str] | tuple[str, ...]) -> str:
        *others, last = items or ["?"]
        return f"{self('comma').join(others)} {self('and')} {last}" if others else last

    def choices(self, areas: Sequence[Area]) -> str:
        return "\n".join(f"{number}. {in_full(area)}" for number, area in enumerate(areas, start=1))

    def unread(self, words: Sequence[str]) -> list[str]:
        return [self("unread", words=self.listing([f'"{some}"' for some in words]))] if words else []

    def unplaced(self, areas: Sequence[Area]) -> list[str]:
        names = [f'"{area.label}"' for area in areas if area.latitude is None]
        return [self("no_position", places=self.listing(names))] if names else []

    def places(self, request: Request, *, full: bool = False) -> str:
        """*full* adds each place's region and country, for somebody who has yet to confirm it."""
        if request.whole_territory:
            return self("in_territory")
        plain = [area for area in request.areas if not _is_circle(area)]
        # A postcode or a region is searched to its edge, whatever was asked.
        near = [area for area in plain if area.nearby and area.kind in ("town", "neighbourhood", "name")]
        named = [area for area in plain if area not in near]
        circles = [
            self(
                "around_place" if area.label else "around_pin",
                km=f"{area.radius_km:.3g}",
                place=self._names([area], full),
            )
            for area in request.areas
            if _is_circle(area)
        ]
        lists = {"in_place": named, "near_place": near}
        return self.listing(
            [self(key, place=self._names(some, full)) for key, some in lists.items() if some] + circles
        )

    def request(self, request: Request, *, full: bool = False) -> str:
        """What was understood, in one phrase."""
        filters = request.filters
        details = [
            self("request", trades=self.listing(request.trades), places=self.places(request, full=full)),
            filters.website is not None and self("with_website" if filters.website else "without_website"),
            filters.emails and self("with_emails"),
            filters.phone and self("with_phone"),
            filters.min_rating and self("min_rating", rating=f"{filters.min_rating:g}"),
            filters.min_reviews and self("min_reviews", count=filters.min_reviews),
            filters.rating_below and self("rating_below", rating=f"{filters.rating_below:g}"),
            filters.reviews_below and self("reviews_below", count=filters.reviews_below),
            filters.unclaimed and self("unclaimed"),
            filters.no_chains and self("no_chains"),
            *self._terms(filters),
            request.count and self("at_most", count=request.count),
            request.include_sent and self("include_sent"),
            request.fresh and self("fresh"),
            request.format is not Format.XLSX and self("as_format", format=request.format.upper()),
            request.layout in IMPORTERS and self("for_importer", importer=IMPORTERS[request.layout].title),
            request.columns and self("with_columns", columns=self.listing(request.columns)),
        ]
        return self("comma").join(detail for detail in details if isinstance(detail, str))

    def repeat(self, repeat: Repeat) -> str:
        if repeat.period is Period.MONTH:
            dates = [
                self("last_day") if day == LAST_DAY else self("day_of_month", day=day) for day in repeat.days
            ]
            days = self("every_month", count=repeat.stride, days=self.listing(dates))
        elif repeat.period is Period.DAY:
            days = self("every_day", count=repeat.stride)
        elif repeat.days == WORKDAYS:
            days = self("every_workday")
        else:
            days = self(
                "every_week", count=repeat.stride, days=self.listing(list(map(self._weekday, repeat.days)))
            )
        return self("at_time", days=days, time=f"{repeat.hour:02}:{repeat.minute:02}")

    def moment(self, moment: datetime, zone: str) -> str:
        local = moment.astimezone(ZoneInfo(zone))
        return f"{self._weekday(local.isoweekday())} {local:%Y-%m-%d %H:%M}"

    def _weekday(self, number: int) -> str:
        return self(f"weekday_{number}")

    def progress(self, progress: Progress) -> str:
        planned = max(progress.planned, progress.searches, 1)
        return self("status_running", searches=progress.searches, planned=planned, leads=progress.leads)

    def _names(self, areas: list[Area], full: bool) -> str:
        """Neighbours in the list share one mention of their region and country."""
        names = []
        for (wider, of_postcodes), group in groupby(areas, lambda area: (_wider(area), bool(area.postcode))):
            labels = [area.label for area in group]
            if of_postcodes and len(labels) > _MOST_LISTED:
                labels = [self("postcode_range", count=len(labels), first=labels[0], last=labels[-1])]
            names += [*labels[:-1], labels[-1] + (wider if full else "")]
        return self.listing(names)

    def _terms(self, filters: Filters) -> list[str]:
        both = [term for term in filters.without_names if term in filters.without_categories]
        lists = {
            "only_categories": list(filters.categories),
            "without_terms": both,
            "without_categories": [term for term in filters.without_categories if term not in both],
            "without_names": [term for term in filters.without_names if term not in both],
        }
        return [
            self(key, count=len(terms), terms=self.listing(terms)) for key, terms in lists.items() if terms
        ]


def in_full(area: Area) -> str:
    return area.label + _wider(area)


def _wider(area: Area) -> str:
    """Whichever of the region and the country the label does not spell out."""
    parts = [name_key(part) for part in area.label.split(",")]
    # The city of New York has its state's name, but does not show the state by that.
    shown = parts if area.kind in ("state", "country") else parts[1:]
    wider = (area.region, area.country and english_name(area.country))
    missing = [name for name in wider if name and name_key(name) not in shown]
    return f" ({', '.join(missing)})" if area.label and missing else ""


def _is_circle(area: Area) -> bool:
    return not area.label or area.radius_asked
