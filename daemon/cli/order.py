"""``leadline order``: its options, and the request that they make."""

from functools import partial
from typing import Annotated

import typer

from daemon.cli.order_run import OrderOptions, place_and_watch
from daemon.cli.order_text import (
    Choices,
    Country,
    Near,
    Outline,
    RadiusKm,
    read_outline,
    read_point,
    refuse,
    refusing_unclear,
)
from daemon.cli.out_file import Columns, Force, LayoutOption, OptionalOut, check_out, read_columns
from daemon.cli.running import JsonCommand, read_settings, run_async, with_database
from nursery_tasks.chat.ordering_by_text import FLAGS, Asked, homes_for, read_draft
from nursery_tasks.clients.countries import read_country
from nursery_tasks.clients.registry import known_tag
from nursery_tasks.database.pool import Database
from nursery_tasks.orders.lifecycle import MAX_CALLS
from nursery_tasks.orders.request import Filters
from nursery_tasks.runtime.bad_input import BadInput
from nursery_tasks.runtime.text import one_line

app = typer.Typer()


@app.command(cls=JsonCommand)
def order(
    words: Annotated[
        list[str] | None, typer.Argument(metavar="TEXT", help='As in a chat: "dentists in 80302".')
    ] = None,
    near: Near = None,
    radius_km: RadiusKm = None,
    area: Outline = None,
    client: Annotated[
        str | None, typer.Option(metavar="TAG", help="Use this client's territory, ledger and lists.")
    ] = None,
    country: Country = None,
    choice: Choices = None,
    count: Annotated[int | None, typer.Option(min=1, max=100_000, help="Stop at this many leads.")] = None,
    max_calls: Annotated[
        int | None, typer.Option(min=1, max=MAX_CALLS, help="The budget. Default: ORDER_MAX_CALLS.")
    ] = None,
    website: Annotated[
        bool | None, typer.Option("--website/--no-website", help="Only those with, or without, one.")
    ] = None,
    with_emails: Annotated[bool, typer.Option("--with-emails", help="Only those with an address.")] = False,
    min_rating: Annotated[float | None, typer.Option(min=0, max=5, help="The lowest rating.")] = None,
    min_reviews: Annotated[int | None, typer.Option(min=0, help="The fewest reviews.")] = None,
    rating_below: Annotated[
        float | None, typer.Option(min=1.1, max=5, help="Only those rated lower than this.")
    ] = None,
    reviews_below: Annotated[int | None, typer.Option(min=1, help="Only those with fewer reviews.")] = None,
    with_phone: Annotated[bool, typer.Option("--with-phone", help="Only those with a phone.")] = False,
    unclaimed: Annotated[
        bool, typer.Option("--unclaimed", help="Only those that no owner has claimed.")
    ] = False,
    no_chains: Annotated[bool, typer.Option("--no-chains", help="Leave out branches of chains.")] = False,
    category: Annotated[list[str] | None, typer.Option(help="Keep only this category. Repeatable.")] = None,
    not_category: Annotated[list[str] | None, typer.Option(help="Drop this category. Repeatable.")] = None,
    not_name: Annotated[list[str] | None, typer.Option(help="Drop this name. Repeatable.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="Include leads that were sent before.")] = False,
    more: Annotated[bool, typer.Option("--more", help="Carry on from the last order.")] = False,
    fresh: Annotated[bool, typer.Option("--fresh", help="Pay again for searches that are stored.")] = False,
    out: OptionalOut = None,
    columns: Columns = None,
    layout: LayoutOption = None,
    force: Force = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what would be asked, and stop.")] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask before paid calls.")] = False,
) -> None:
    """Find businesses and write them to a file. It needs no running daemon."""
    settings = read_settings(searching=not dry_run)

    filters = Filters(
        website=website,
        emails=with_emails,
        min_rating=min_rating,
        min_reviews=min_reviews,
        rating_below=rating_below,
        reviews_below=reviews_below,
        phone=with_phone,
        unclaimed=unclaimed,
        no_chains=no_chains,
        categories=_terms(category),
        without_categories=_terms(not_category),
        without_names=_terms(not_name),
    )
    request, plain = None, False
    unread: tuple[str, ...] = ()
    if more and (words or choice or near or area or radius_km or filters != Filters() or everything):
        refuse("--more goes on with the last order as it was. Leave out the text, the place and the filters.")
    if more and fresh:
        refuse("--more goes on with the searches already made. For --fresh, give the order again.")
    if not more:
        of_client = with_database(settings, _client_country, client) if client else None
        with refusing_unclear():
            homes = homes_for(of_client, country, settings, FLAGS)
            asked = Asked(
                " ".join(words or []),
                near=read_point(near) if near else None,
                radius_km=radius_km,
                outline=read_outline(area, homes) if area else None,
                choices=tuple(choice or ()),
                filters=filters,
                include_sent=everything,
                fresh=fresh,
                confirmed=True,
            )
            draft = read_draft(asked, homes, bool(client), settings, FLAGS)
        request, unread, plain = draft.request, draft.unread, draft.plain
    if out:
        check_out(out, force=force)
    options = OrderOptions(
        request,
        client,
        count,
        max_calls,
        read_columns(columns),
        out,
        force,
        dry_run,
        yes,
        unread,
        layout,
        plain,
    )
    raise typer.Exit(run_async(partial(place_and_watch, options, settings), settings))


def _terms(typed: list[str] | None) -> tuple[str, ...]:
    return tuple(one_line(term, 100) for term in typed or ())


async def _client_country(database: Database, typed: str) -> str | None:
    try:
        return await read_country(database, await known_tag(database, typed))
    except BadInput as problem:
        refuse(str(problem))
