"""``leadline queries generate``: the queries for a whole region, with their count and cost first."""

import sys
from typing import Annotated

import typer

from daemon.cli.audit import audited
from daemon.cli.reporting import answer
from daemon.cli.running import fail, in_transaction, read_settings, with_database
from nursery_tasks.maps_fetch import generating
from nursery_tasks.maps_fetch.generating import Proposal, Wanted
from nursery_tasks.places.sources.cost import estimated_amount
from nursery_tasks.runtime.bad_input import BadInput
from nursery_tasks.runtime.text import clean, counted

_EXAMPLES = 3


def generate(
    trade: Annotated[list[str], typer.Option(help='Such as dentists, or "car repair". Repeatable.')],
    client: Annotated[str, typer.Option(help="The client's tag.")],
    places: Annotated[
        list[str] | None,
        typer.Option(
            "--in", metavar="PLACE", help="A region, town or range. Repeatable. Default: the territory."
        ),
    ] = None,
    country: Annotated[str | None, typer.Option(help="The country of the places, such as US.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the count and the cost only.")] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False,
) -> None:
    """Queue the searches that cover a region, within the client's territory."""
    settings = read_settings()
    proposal = with_database(
        settings, generating.propose, Wanted(client, trade, places or [], country), settings
    )
    lines, ids = _describe(proposal), []
    if not dry_run:
        if proposal.queries:
            _confirm("\n".join(map(clean, lines)), yes=yes)
        ids = in_transaction(settings, audited(generating.queue, client), proposal)
    count = len(proposal.queries) if dry_run else len(ids)
    outcome = f"{'Would queue' if dry_run else 'Queued'} {counted(count, 'query', 'queries')}."
    value = {"queued": count, "skipped": proposal.skipped + len(proposal.queries) - count, "dry_run": dry_run}
    said = lines if dry_run or not proposal.queries else []
    answer(value | _as_json(proposal) | {"ids": ids}, [*said, outcome])


def _confirm(proposal: str, *, yes: bool) -> None:
    if not yes and not sys.stdin.isatty():
        raise BadInput(*proposal.splitlines(), "Nothing was queued. Add --yes to queue them.")
    typer.echo(proposal, err=True)
    if not yes and not typer.confirm("Queue them?", err=True):
        fail("Nothing was queued.", 1)


def _describe(proposal: Proposal) -> list[str]:
    queries = proposal.queries
    lines = [
        *proposal.notes,
        *(
            f"{label} is partly outside the territory. Only the part inside is covered."
            for label in proposal.clipped
        ),
        f"{counted(len(queries), 'new query', 'new queries')} for {proposal.client}: "
        f"{', '.join(proposal.trades)} in {'; '.join(proposal.places)}.",
        *(f"  {view.text} at {view.latitude},{view.longitude}" for view, _, _ in queries[:_EXAMPLES]),
    ]
    if len(queries) > _EXAMPLES:
        lines.append("  ...")
    if proposal.skipped:
        lines.append(f"Skipped {proposal.skipped:,} that the client already has.")
    return lines + [_cost(proposal)] * bool(queries)


def _cost(proposal: Proposal) -> str:
    if not proposal.paid:
        return "Cost: free, from the imported places."
    calls, most, price = proposal.calls, proposal.max_calls, proposal.price
    said = counted(calls, "call") if calls == most else f"about {counted(calls, 'call')}, at most {most:,}"
    if not price:
        return f"Cost: {said}. Set PRICE_PER_CALL to see it in money."
    low, high = (f"{estimated_amount(price, count)} {price.currency}" for count in (calls, most))
    return f"Cost: {said}: {low if calls == most else f'about {low}, at most {high}'}."


def _as_json(proposal: Proposal) -> dict[str, object]:
    price = proposal.price
    return {
        "client": proposal.client,
        "trades": proposal.trades,
        "places": proposal.places,
        "clipped": proposal.clipped,
        "calls": proposal.calls,
        "max_calls": proposal.max_calls,
        "cost": price and estimated_amount(price, proposal.calls),
        "max_cost": price and estimated_amount(price, proposal.max_calls),
        "currency": price and price.currency,
        "notes": proposal.notes,
    }
