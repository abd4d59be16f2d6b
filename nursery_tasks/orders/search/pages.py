"""What an order has found so far: its pages, and each business with its verdict."""

from collections import Counter
from collections.abc import Iterator

import cattrs
from attrs import frozen

from nursery_tasks.database.pool import Connection
from nursery_tasks.database.statements import load_statements
from nursery_tasks.ledger import book
from nursery_tasks.ledger.branches import Branch, branch_of, is_among
from nursery_tasks.ledger.suppression import Standing, screen
from nursery_tasks.orders.order import Order, Progress, Superseded, Verdict
from nursery_tasks.orders.search.plan import Page, Step
from nursery_tasks.places.cover import Box, Dot
from nursery_tasks.places.place import Place
from nursery_tasks.places.sources.cost import cost_json

SQL = load_statements(__file__)

LEADS_PER_READ = 1000

cattrs.register_unstructure_hook(Box, list)

Judged = list[tuple[Place, Verdict]]


@frozen
class JudgedPage:
    number: int
    page: Page
    judged: Judged


async def count_verdicts(connection: Connection, order_id: int) -> Counter[Verdict]:
    rows = await connection.fetch(SQL["verdicts"], order_id)
    return Counter({Verdict(row["verdict"]): row["count"] for row in rows})


async def read_pages(connection: Connection, order_id: int) -> Iterator[Page]:
    """They are built as they are consumed, so that a thread can do it."""
    rows = await connection.fetch(SQL["pages"], order_id)
    return (
        Page(cattrs.structure(step, Step), tuple(Dot(*dot) for dot in dots), last)
        for step, dots, last in rows
    )


async def save(
    connection: Connection, order: Order, progress: Progress, pages: list[JudgedPage]
) -> tuple[int, bool]:
    """A transaction. Return the leads so far, and whether to stop."""
    stop: bool | None = await connection.fetchval(
        SQL["save_progress"],
        order.id,
        order.run,
        progress.calls,
        progress.seconds_run,
        progress.searches,
        progress.planned,
        cost_json(progress.cost),
    )
    if stop is None:
        raise Superseded
    leads: int = await connection.fetchval(SQL["count_leads"], order.id)
    for judged in pages:
        step, dots = cattrs.unstructure(judged.page.step), [list(dot) for dot in judged.page.dots]
        await connection.execute(SQL["add_page"], order.id, judged.number, step, dots, judged.page.last)
        leads = await _add_places(connection, order, judged.judged, leads)
    return leads, stop


async def read_leads(
    connection: Connection, order_id: int, after: int = 0, at_most: int = LEADS_PER_READ
) -> dict[int, Place]:
    """By their positions, which are the file's order."""
    rows = await connection.fetch(SQL["leads"], order_id, after, at_most)
    return {position: cattrs.structure(place, Place) for position, place in rows}


async def recheck_leads(connection: Connection, order: Order) -> None:
    """A list may have been imported, or another order's file sent, since a lead was found.

    Spare leads move up in place of those withheld, and are checked in their turn.
    """
    after = 0
    while leads := await read_leads(connection, order.id, after):
        after, places = max(leads), list(leads.values())
        withheld = await _withheld(connection, order, places)
        changed = {
            place.key: verdict for place, (verdict, _) in zip(places, withheld, strict=True) if verdict
        }
        if changed:
            await connection.execute(SQL["withhold"], order.id, list(changed), list(changed.values()))
            await connection.execute(SQL["promote_spares"], order.id, len(changed))


async def _add_places(connection: Connection, order: Order, judged: Judged, leads: int) -> int:
    distinct = {place.key: (place, verdict) for place, verdict in judged}
    places = [place for place, _ in distinct.values()]
    known = await connection.fetch(
        SQL["recognise"],
        order.id,
        list(distinct),
        [place.website for place in places],
        [place.place_id for place in places],
    )
    rows, kept, count = [], dict[str, list[Branch]](), order.request.count
    for (place, verdict), (website, seen, branches), (withheld, forgotten) in zip(
        distinct.values(), known, await _withheld(connection, order, places), strict=True
    ):
        if seen or forgotten:
            continue
        same_site = kept.setdefault(website, branches or [])
        if verdict is Verdict.NEW:
            if withheld:
                verdict = withheld
            elif is_among(website, branch_of(place), same_site):
                verdict = Verdict.REPEAT
            elif count and leads >= count:
                verdict = Verdict.SPARE
        if verdict in (Verdict.NEW, Verdict.SPARE) and website:
            same_site.append(branch_of(place))
        leads += verdict is Verdict.NEW
        rows.append(
            {
                "place_key": place.key,
                "website_key": website,
                "verdict": verdict,
                "place": cattrs.unstructure(place),
            }
        )
    await connection.execute(SQL["add_places"], order.id, rows)
    return leads


async def _withheld(
    connection: Connection, order: Order, places: list[Place]
) -> list[tuple[Verdict | None, bool]]:
    """For each place: why the client may not have it, and whether it was forgotten."""
    standings = await screen(connection, order.account_id, order.client_tag, places)
    return [
        (
            Verdict.SUPPRESSED if standing else Verdict.SENT_BEFORE if had else None,
            standing is Standing.FORGOTTEN,
        )
        for standing, had in zip(standings, await book.had_before(connection, order.id, places), strict=True)
    ]
