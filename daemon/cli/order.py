"""``leadline order``: its options, and the request that they make."""

import math
from functools import partial
from typing import Annotated, Any

import typer
from attrs import evolve

from daemon.cli.order_run import OrderOptions, place_and_watch
from daemon.cli.out_file import Columns, Force, OptionalOut, check_out, read_columns
from daemon.cli.running import JsonCommand, fail, read_settings, run_async
from nursery_tasks.chat.parsing.draft import MAX_RADIUS_KM, MIN_RADIUS_KM
from nursery_tasks.chat.parsing.intent import Draft, revise, with_pin
from nursery_tasks.chat.texts import Texts
from nursery_tasks.orders.request import Request
from nursery_tasks.places.sources.registry import finds_emails
from nursery_tasks.runtime.text import one_line

app = typer.Typer()

_MAX_CALLS = 10_000


@app.command(cls=JsonCommand)
def order(
    words: Annotated[
        list[str] | None, typer.Argument(metavar="TEXT", help='As in a chat: "dentists in 80302".')
    ] = None,
    near: Annotated[str | None, typer.Option(metavar="LAT,LNG", help="Search around this point.")] = None,
    radius_km: Annotated[float | None, typer.Option(help="How far around it, or around the town.")] = None,
    client: Annotated[
        str | None, typer.Option(metavar="TAG", help="Use this client's territory, ledger and lists.")
    ] = None,
    count: Annotated[int | None, typer.Option(min=1, max=100_000, help="Stop at this many leads.")] = None,
    max_calls: Annotated[
        int | None, typer.Option(min=1, max=_MAX_CALLS, help="The budget. Default: ORDER_MAX_CALLS.")
    ] = None,
    website: Annotated[
        bool | None, typer.Option("--website/--no-website", help="Only those with, or without, one.")
    ] = None,
    with_emails: Annotated[bool, typer.Option("--with-emails", help="Only those with an address.")] = False,
    min_rating: Annotated[float | None, typer.Option(min=0, max=5, help="The lowest rating.")] = None,
    min_reviews: Annotated[int | None, typer.Option(min=0, help="The fewest reviews.")] = None,
    category: Annotated[list[str] | None, typer.Option(help="Keep only this category. Repeatable.")] = None,
    not_category: Annotated[list[str] | None, typer.Option(help="Drop this category. Repeatable.")] = None,
    not_name: Annotated[list[str] | None, typer.Option(help="Drop this name. Repeatable.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="Include leads that were sent before.")] = False,
    more: Annotated[bool, typer.Option("--more", help="Carry on from the last order.")] = False,
    fresh: Annotated[bool, typer.Option("--fresh", help="Pay again for searches that are stored.")] = False,
    out: OptionalOut = None,
    columns: Columns = None,
    force: Force = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what would be asked, and stop.")] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask before paid calls.")] = False,
) -> None:
    """Find businesses and write them to a file. It needs no running daemon."""
    settings = read_settings(searching=not dry_run)

    given = {
        "website": website,
        "emails": with_emails or None,
        "min_rating": min_rating,
        "min_reviews": min_reviews,
        "categories": category and tuple(one_line(term, 100) for term in category),
        "without_categories": not_category and tuple(one_line(term, 100) for term in not_category),
        "without_names": not_name and tuple(one_line(term, 100) for term in not_name),
    }
    filters: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    request = None
    if more and (words or near or radius_km or filters or everything):
        fail("--more goes on with the last order as it was. Leave out the text, the place and the filters.")
    if more and fresh:
        fail("--more goes on with the searches already made. For --fresh, give the order again.")
    if not more:
        request = _read(" ".join(words or []), near, radius_km, settings.country, has_territory=bool(client))
        request = evolve(
            request,
            filters=evolve(request.filters, **filters),
            include_sent=everything or request.include_sent,
            fresh=fresh or request.fresh,
        )
    if request and request.filters.emails and not finds_emails(settings):
        fail("To find e-mail addresses, set FIND_EMAILS=true.")
    if out:
        check_out(out, force=force)
    options = OrderOptions(request, client, count, max_calls, read_columns(columns), out, force, dry_run, yes)
    raise typer.Exit(run_async(partial(place_and_watch, options, settings), settings))


def _read(
    text: str, near: str | None, radius_km: float | None, country: str, *, has_territory: bool
) -> Request:
    if radius_km is not None and not MIN_RADIUS_KM <= radius_km <= MAX_RADIUS_KM:
        fail(f"--radius-km must be between {MIN_RADIUS_KM:g} and {MAX_RADIUS_KM:g}.")
    draft = revise(Draft(), text, last=None, default_country=country)
    if near and (draft.request.areas or draft.questions):
        fail("Give either a place in the text or --near, not both.")
    if near or not (draft.request.trades or draft.request.areas or draft.questions):
        # Once the place is known, any words are read as the trade.
        placed = with_pin(Draft(), *(_point(near) if near else (0, 0)))
        draft = revise(placed, text, last=None, default_country=country)
        draft = draft if near else evolve(draft, request=evolve(draft.request, areas=()))
    if draft.notes:
        notes = " ".join(Texts("en")(f"note_{note}") for note in draft.notes)
        fail(f"That order cannot be run as it is written. A chat would be told: {notes}")
    if draft.choices:
        fail(f"Which town? Write one of: {'; '.join(area.label for area in draft.choices)}.")
    if not draft.request.trades:
        fail('Name a trade, as in: leadline order "dentists in 80302"')
    if not draft.request.areas and not has_territory:
        fail("Name a place in the text, or give --near LAT,LNG, or --client TAG for a client's territory.")
    if radius_km is not None:
        if not draft.request.areas or any(area.latitude is None for area in draft.request.areas):
            fail("--radius-km needs --near, or a town or postcode whose position is known.")
        draft = revise(draft, f"within {radius_km:.3f} km", last=None, default_country=country)
    return evolve(draft.request, whole_territory=not draft.request.areas)


def _point(typed: str) -> tuple[float, float]:
    try:
        latitude, longitude = map(float, typed.split(","))
    except ValueError:
        latitude = longitude = math.nan
    if not (abs(latitude) <= 90 and abs(longitude) <= 180):
        fail(f"--near takes a latitude and a longitude, such as 40.0176,-105.2797, not {typed!r}.")
    return latitude, longitude
