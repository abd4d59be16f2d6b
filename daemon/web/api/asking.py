"""What to search for, as a request's body gives it, and the answers to one that is unclear or refused."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Annotated

from attrs import asdict, field, frozen
from msgspec import Meta

from daemon.web.api.operation import Call, ForClient
from daemon.web.api.problem import Problem, without_shell_advice
from nursery_tasks.chat.ordering_by_text import Asked, Unclear, named_area
from nursery_tasks.chat.parsing import draft
from nursery_tasks.chat.parsing.wording import MAX_TEXT
from nursery_tasks.clients.quotas import start_of_day
from nursery_tasks.files.formats import Column, Format, Layout
from nursery_tasks.orders.lifecycle import MAX_CALLS
from nursery_tasks.orders.refusals import OrderRefused, Refusal, refusal_sentence
from nursery_tasks.orders.request import Filters
from nursery_tasks.runtime.bad_input import BadInput

Words = Annotated[str, Meta(min_length=1, max_length=draft.MAX_TRADE_LENGTH)]
Terms = Annotated[tuple[Words, ...], Meta(max_length=draft.MAX_TERMS)]
Reviews = Annotated[int, Meta(ge=1, le=10**9)]

_STATUSES = {Refusal.ARCHIVED: 403, Refusal.NO_CREDIT: 402, Refusal.QUOTA_USED: 429, Refusal.QUEUE_FULL: 429}
_QUEUE_SECONDS = 60


@frozen
class Point:
    latitude: Annotated[float, Meta(ge=-90, le=90)]
    longitude: Annotated[float, Meta(ge=-180, le=180)]


@frozen
class LeadFilters:
    """`website` keeps those with one, or if false those without. `emails` and `phone` ask for one."""

    website: bool | None = None
    emails: bool = False
    phone: bool = False
    unclaimed: bool = False
    no_chains: bool = False
    min_rating: Annotated[float, Meta(ge=0, le=5)] | None = None
    rating_below: Annotated[float, Meta(gt=1, le=5)] | None = None
    min_reviews: Annotated[int, Meta(ge=0, le=10**9)] | None = None
    reviews_below: Reviews | None = None
    categories: Terms = ()
    without_categories: Terms = ()
    without_names: Terms = ()


@frozen(kw_only=True)
class Asking:
    """A body's base class."""

    text: Annotated[
        str, Meta(max_length=MAX_TEXT, description="As in a chat.", examples=["dentists in 80302"])
    ] = ""
    trades: Annotated[
        tuple[Words, ...], Meta(max_length=draft.MAX_TRADES, description="With `places`, instead of `text`.")
    ] = ()
    places: Annotated[
        tuple[Words, ...],
        Meta(max_length=draft.MAX_AREAS, description="Postcodes, towns or regions. None: the territory."),
    ] = ()
    near: Point | None = None
    radius_km: Annotated[float, Meta(ge=draft.MIN_RADIUS_KM, le=draft.MAX_RADIUS_KM)] | None = None
    country: Annotated[Words | None, Meta(description="Where places are tried, after the client's own.")] = (
        None
    )
    choice: Annotated[
        Annotated[int, Meta(ge=1, le=99)] | Annotated[tuple[int, ...], Meta(max_length=draft.MAX_AREAS)],
        Meta(description="The `number` of one of the `choices`. A list answers several questions in turn."),
    ] = ()
    count: Annotated[int, Meta(ge=1, le=draft.MAX_COUNT)] | None = None
    max_calls: Annotated[
        Annotated[int, Meta(ge=1, le=MAX_CALLS)] | None,
        Meta(description="The budget of provider calls. Only an operator's key can raise it."),
    ] = None
    filters: LeadFilters = field(factory=LeadFilters)
    format: Format | None = None
    columns: Annotated[tuple[Column, ...], Meta(max_length=len(Column))] = ()
    layout: Layout | None = None
    client: ForClient = None


def asked_of(call: Call, body: Asking) -> Asked:
    if not call.caller.is_operator and (body.max_calls or 0) > (most := call.settings.order_max_calls):
        raise BadInput(f'"max_calls" may be {most:,} at most with a client\'s key.')
    return Asked(
        body.text.strip(),
        body.trades,
        body.places,
        near=(body.near.latitude, body.near.longitude) if body.near else None,
        radius_km=body.radius_km,
        country=body.country,
        choices=(body.choice,) if isinstance(body.choice, int) else body.choice,
        count=body.count,
        filters=Filters(**asdict(body.filters, recurse=False)),
        format=body.format,
        columns=tuple(dict.fromkeys(body.columns)),
        layout=body.layout,
    )


@contextmanager
def order_problems(call: Call, client: str | None) -> Iterator[None]:
    try:
        yield
    except Unclear as unclear:
        raise _unclear(unclear) from None
    except OrderRefused as refusal:
        raise _refused(call, refusal, client) from None


def _unclear(unclear: Unclear) -> Problem:
    choices = [
        {"number": number, **asdict(named_area(area))} for number, area in enumerate(unclear.choices, 1)
    ]
    return Problem(
        422, "unclear", str(unclear), problems=unclear.problems, choices=choices, unread=unclear.unread
    )


def _refused(call: Call, refusal: OrderRefused, client: str | None) -> Problem:
    headers = {}
    if refusal.code is Refusal.QUEUE_FULL:
        headers["Retry-After"] = str(_QUEUE_SECONDS)
    if refusal.code is Refusal.QUOTA_USED:
        midnight = start_of_day(now := time.time(), refusal.zone) + timedelta(days=1)
        headers["Retry-After"] = str(math.ceil(midnight.timestamp() - now))
    sentence = refusal_sentence(refusal, client, call.settings, to_operator=call.caller.is_operator)
    return Problem(
        _STATUSES.get(refusal.code, 422), refusal.code.value, without_shell_advice(sentence), headers=headers
    )
