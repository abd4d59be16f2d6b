"""What an order has found so far: its pages, and each business with its verdict."""

from collections import Counter
from collections.abc import Iterator

import cattrs
from attrs import frozen

from nursery_tasks.database.pool import Connection
from nursery_tasks.database.statements import load_statements
from nursery_tasks.ledger import book
from nursery_tasks.ledger.branches import Branches, branch_of
from nursery_tasks.ledger.suppression import Standing, screen
from nursery_tasks.orders.order import Order, Progress, Superseded, Verdict
from nursery_tasks.orders.search.plan import Page, Step
from nursery_tasks.places.cover import Box, Dot
from nursery_tasks.places.place import Place
from nursery_tasks.places.sources.cost import cost_json

SQL = load_statements(__file__)

LEADS_PER_READ = 1000
_CHAIN = 20  # leads with one website, from which on they are kept in memory

cattrs.register_unstructure_hook(Box, list)

Judged = list[tuple[Place, Verdict]]
Chains = dict[str, Branches]  # by website key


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
    connection: Connection, order: Order, progress: Progress, pages: list[JudgedPage], chains: Chains
) -> tuple[int, bool]:
    """A transaction. Return the leads so far, and whether to stop. *chains* is right only if it commits.

    Whoever changes verdicts saves no pages next, so that all is counted anew.
    """
    saved = await connection.fetchrow(
        SQL["save_progress"],
        order.id,
        order.run,
        progress.calls,
        progress.seconds_run,
        progress.searches,
        progress.planned,
        cost_json(progress.cost),
    )
    if saved is None:
        raise Superseded
    stop, leads = saved
    if leads is None or not pages:
        leads = await connection.fetchval(SQL["count_leads"], order.id)
        chains.clear()
    for judged in pages:
        step, dots = cattrs.unstructure(judged.page.step), [list(dot) for dot in judged.page.dots]
        await connection.execute(SQL["add_page"], order.id, judged.number, step, dots, judged.page.last)
        leads = await _add_places(connection, order, judged.judged, leads, chains)
    await connection.execute(SQL["note_leads"], order.id, leads)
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


async def _add_places(
    connection: Connection, order: Order, judged: Judged, leads: int, chains: Chains
) -> int:
    distinct = {place.key: (place, verdict) for place, verdict in judged}
    places = [place for place, _ in distinct.values()]
    known = await connection.fetch(
        SQL["recognise"],
        order.id,
        list(distinct),
        [place.website for place in places],
        [place.place_id for place in places],
        list(chains),
    )
    unseen = [(*one, row) for one, row in zip(distinct.values(), known, strict=True) if not row["seen"]]
    rows, kept, count = [], dict(chains), order.request.count
    for (place, verdict, (website, _, branches)), (withheld, forgotten) in zip(
        unseen, await _withheld(connection, order, [place for place, _, _ in unseen]), strict=True
    ):
        if forgotten:
            continue
        if website not in kept:
            kept[website] = Branches(website, branches or ())
        same_site = kept[website]
        if verdict is Verdict.NEW:
            if withheld:
                verdict = withheld
            elif branch_of(place) in same_site:
                verdict = Verdict.REPEAT
            elif count and leads >= count:
                verdict = Verdict.SPARE
        if verdict in (Verdict.NEW, Verdict.SPARE) and website:
            same_site.add(branch_of(place))
        leads += verdict is Verdict.NEW
        rows.append(
            {
                "place_key": place.key,
                "website_key": website,
                "verdict": verdict,
                "place": cattrs.unstructure(place),
            }
        )
    chains |= {website: branches for website, branches in kept.items() if len(branches) >= _CHAIN}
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
