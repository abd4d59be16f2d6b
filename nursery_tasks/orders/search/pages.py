"""What an order has found so far: its pages, and each business with its verdict."""

from collections import Counter
from collections.abc import Iterable, Iterator

import cattrs
from attrs import frozen

from nursery_tasks.database.pool import Connection
from nursery_tasks.database.statements import load_statements
from nursery_tasks.ledger import book
from nursery_tasks.ledger.branches import Branches, branch_of
from nursery_tasks.ledger.premises import FAR_KM
from nursery_tasks.ledger.suppression import Standing, screen
from nursery_tasks.orders.order import Order, Progress, Superseded, Verdict
from nursery_tasks.orders.search.joining import Sighted, gather, lead_of
from nursery_tasks.orders.search.steps import Page, Step
from nursery_tasks.orders.search.verdicts import apply_filters
from nursery_tasks.orders.status import client_of
from nursery_tasks.places.cover import Box, Dot
from nursery_tasks.places.geometry import KM_PER_DEGREE
from nursery_tasks.places.place import Place
from nursery_tasks.places.sources.cost import cost_json

SQL = load_statements(__file__)

LEADS_PER_READ = 1000
_CHAIN = 20  # leads with one website, from which on they are kept in memory
_KEPT = Verdict.NEW, Verdict.SPARE
_REACH_DEGREES = 3 * FAR_KM / KM_PER_DEGREE  # as far as the other listings of any that is in reach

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


async def read_pages(
    connection: Connection, order_id: int, skip: int = 0, at_most: int | None = None
) -> Iterator[Page]:
    """They are built as they are consumed, so that a thread can do it."""
    rows = await connection.fetch(SQL["pages"], order_id, skip, at_most)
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


async def count_leads(connection: Connection, order_id: int) -> int:
    return int(await connection.fetchval(SQL["count_leads"], order_id))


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
    arrived = {place.key: Sighted(place, verdict) for place, verdict in judged}
    stored, earlier = await _on_the_same_lines(connection, order.id, arrived.values())
    places = [one.listing for one in (*arrived.values(), *stored)] + earlier
    known = await connection.fetch(
        SQL["recognise"],
        order.id,
        [place.key for place in places],
        [place.website for place in places],
        [place.place_id for place in places],
        list(chains),
    )
    website_keys = {place.website: row["website_key"] for place, row in zip(places, known, strict=True)}
    kept = {website: Branches(website, branches or ()) for website, _, branches in known} | chains
    unseen = [one for one, row in zip(arrived.values(), known, strict=False) if not row["seen"]]
    listings = [one.listing for one in unseen + stored]
    withheld = {}
    for listing, (verdict, forgotten) in zip(
        listings, await _withheld(connection, order, listings), strict=True
    ):
        if not forgotten:
            withheld[listing.key] = verdict

    rows, count, filters, freed = [], order.request.count, order.request.filters, False
    stored, unseen = ([one for one in some if one.listing.key in withheld] for some in (stored, unseen))
    for group in gather(stored, unseen):
        lead = lead_of(group, filters, earlier if group[0].line_key else ())
        website = website_keys[lead.website]
        verdict = apply_filters(lead, filters) if group[0].line_key else group[0].verdict
        held = [(one.verdict, one.stored) for one in group if one.stored and one.verdict in _KEPT]
        given_up = sum(was is Verdict.NEW for was, _ in held)
        leads, freed = leads - given_up, freed or bool(given_up)
        has_its_branch = any(website_keys.get(place.website) == website for _, place in held)
        if verdict is Verdict.NEW:
            if reasons := {reason for one in group if (reason := withheld[one.listing.key])}:
                verdict = Verdict.SUPPRESSED if Verdict.SUPPRESSED in reasons else Verdict.SENT_BEFORE
            elif not has_its_branch and branch_of(lead) in kept[website]:
                verdict = Verdict.REPEAT
            elif count and leads >= count:
                verdict = Verdict.SPARE
        if verdict in _KEPT and website and not has_its_branch:
            kept[website].add(branch_of(lead))
        leads += verdict is Verdict.NEW
        rows += [_row(one, lead, verdict, website_keys) for one in group]
    chains |= {website: branches for website, branches in kept.items() if len(branches) >= _CHAIN}
    await connection.execute(SQL["add_places"], order.id, rows)
    if freed and count and leads < count:
        await connection.execute(SQL["promote_spares"], order.id, count - leads)
        leads = await connection.fetchval(SQL["count_leads"], order.id)
    return leads


async def _on_the_same_lines(
    connection: Connection, order_id: int, arrived: Iterable[Sighted]
) -> tuple[list[Sighted], list[Place]]:
    """The listings that may share a phone with those: the order's own, and of orders that it continues."""
    sought = {(one.line_key, one.listing.latitude) for one in arrived if one.line_key}
    lines, latitudes = [line for line, _ in sought], [latitude for _, latitude in sought]
    own, earlier = [], []
    for is_own, verdict, stored, listed, joined_to in await connection.fetch(
        SQL["on_the_same_lines"], order_id, lines, latitudes, _REACH_DEGREES
    ):
        place = cattrs.structure(stored, Place)
        listing = cattrs.structure(listed, Place) if listed else place
        if is_own:
            own.append(Sighted(listing, Verdict(verdict), place, joined_to))
        else:
            earlier.append(listing)
    return own, earlier


def _row(
    one: Sighted, lead: Place, verdict: Verdict, website_keys: dict[str | None, str | None]
) -> dict[str, object]:
    """*verdict* is the one on *lead*, which is made of this listing and any others."""
    listing, is_lead = one.listing, one.listing.key == lead.key
    place = lead if is_lead else listing
    website = website_keys[place.website]
    if not is_lead:
        repeats = verdict in _KEPT and website and website == website_keys[lead.website]
        verdict = Verdict.REPEAT if repeats else Verdict.JOINED
    return {
        "place_key": listing.key,
        "website_key": website,
        "verdict": verdict,
        "place": cattrs.unstructure(place),
        "line_key": one.line_key,
        "joined_to": None if is_lead else lead.key,
        "listing": None if place == listing else cattrs.unstructure(listing),
    }


async def _withheld(
    connection: Connection, order: Order, places: list[Place]
) -> list[tuple[Verdict | None, bool]]:
    """For each place: why the client may not have it, and whether it was forgotten."""
    standings = await screen(connection, order.account_id, await client_of(connection, order.id), places)
    return [
        (
            Verdict.SUPPRESSED if standing else Verdict.SENT_BEFORE if had else None,
            standing is Standing.FORGOTTEN,
        )
        for standing, had in zip(standings, await book.had_before(connection, order.id, places), strict=True)
    ]
