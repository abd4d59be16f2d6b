"""``leadline clients credit``: prepaid leads."""

from typing import Annotated

import typer
from attrs import asdict

from daemon.cli.reporting import answer
from daemon.cli.running import in_transaction, read_settings, with_database
from nursery_tasks.clients.credit import add_credit, describe_balance, read_amount
from nursery_tasks.clients.registry import known_tag
from nursery_tasks.orders.search.covering import settled_balance

# So that -50 is an amount, and not an option.
TAKES_NEGATIVES = {"ignore_unknown_options": True}


def credit(
    tag: Annotated[str, typer.Argument(metavar="TAG", help="The client's tag.")],
    leads: Annotated[
        str | None, typer.Argument(help="How many to add. A negative number corrects. Leave it out to look.")
    ] = None,
    note: Annotated[str, typer.Option(help="Shown on the client's statement: an invoice's number.")] = "",
) -> None:
    """Add prepaid leads to a client's balance, or show it."""
    settings = read_settings()
    if leads is None:
        client = with_database(settings, known_tag, tag)
        balance = in_transaction(settings, settled_balance, client)
        answer({"client": client, "added": 0, "balance": balance}, [describe_balance(client, balance)])
    else:
        credited = in_transaction(settings, add_credit, tag, read_amount(leads), note)
        answer(asdict(credited), [str(credited)])
