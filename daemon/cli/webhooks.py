"""``leadline webhooks``: where a client's orders, leads and balance are posted."""

from functools import partial
from typing import Annotated

import typer
from attrs import asdict

from daemon.cli.audit import audited
from daemon.cli.dates import time_text
from daemon.cli.reporting import answer
from daemon.cli.running import EXIT_UNAVAILABLE, JsonCommand, in_transaction, read_settings, with_database
from nursery_tasks.runtime.bad_input import BadInput
from nursery_tasks.runtime.text import clean, counted
from nursery_tasks.webhooks import endpoints, failures
from nursery_tasks.webhooks.endpoints import Endpoint, Saved
from nursery_tasks.webhooks.events import TEST
from nursery_tasks.webhooks.failures import FailedEvent
from nursery_tasks.webhooks.options import MAX_BATCH, USUAL_BATCH, EventType, Options

app = typer.Typer(
    name="webhooks", help="Post orders, leads and low balances to a CRM or a workflow.", no_args_is_help=True
)

_NUMBER = typer.Argument(metavar="WEBHOOK", min=1, max=2**63 - 1, help="Its number, from: webhooks list")
Number = Annotated[int, _NUMBER]
Client = Annotated[str | None, typer.Option(metavar="TAG", help="This client's.")]
Events = Annotated[
    list[str] | None,
    typer.Option("--events", "--event", metavar="NAMES", help=f"Of {', '.join(EventType)}; or all."),
]
Batch = Annotated[
    int | None,
    typer.Option(metavar="N", help=f"Leads in one event, up to {MAX_BATCH}. At first: {USUAL_BATCH}."),
]
Each = Annotated[bool, typer.Option("--each", help="One flat event for each lead, as Clay wants.")]
Header = Annotated[
    list[str] | None,
    typer.Option(metavar='"NAME: VALUE"', help="One fixed header, for the receiver's own check."),
]


@app.command(cls=JsonCommand)
def add(
    url: Annotated[str, typer.Argument(metavar="URL", help="The receiver's address.")],
    client: Client = None,
    all_clients: Annotated[bool, typer.Option("--all-clients", help="Your own, for every client.")] = False,
    events: Events = None,
    batch: Batch = None,
    each: Each = False,
    header: Header = None,
) -> None:
    """Add an endpoint, and show its secret once. It gets every event unless it chooses."""
    settings = read_settings()
    if (client is None) != all_clients:
        raise BadInput("Say whose events it gets: either --client TAG or --all-clients.")
    options = Options(url, events, batch, each, _only(header))
    saved = with_database(settings, audited(endpoints.add_endpoint, client), settings, client, options)
    _show(
        saved,
        f"The daemon posts what happens from now on. Try it: leadline webhooks test {saved.endpoint.id}",
    )


@app.command(cls=JsonCommand)
def change(
    number: Number,
    url: Annotated[str | None, typer.Option(help="A new address, for the waiting events too.")] = None,
    events: Events = None,
    batch: Batch = None,
    each: Each = False,
    header: Header = None,
    new_secret: Annotated[
        bool, typer.Option("--new-secret", help="The old one signs beside it for a day.")
    ] = False,
) -> None:
    """Change an endpoint. --header "" removes its header."""
    settings, options = read_settings(), Options(url, events, batch, each, _only(header))
    _show(
        with_database(
            settings,
            audited(partial(endpoints.change_endpoint, renew_secret=new_secret), number),
            settings,
            number,
            options,
        )
    )


@app.command("list", cls=JsonCommand)
def list_(client: Client = None) -> None:
    """Show each endpoint, and how its deliveries stand."""
    found = with_database(read_settings(), endpoints.list_endpoints, client)
    lines = [line for one in found for line in (*_describe(one), _standing(one))]
    empty = ["There are no webhooks. Add one: leadline webhooks add URL --client TAG"]
    answer(list(map(asdict, found)), lines or empty)


@app.command(cls=JsonCommand)
def test(
    number: Number,
    event: Annotated[
        str, typer.Option(metavar="NAME", help="Send a sample of this, such as leads.added.")
    ] = TEST,
) -> None:
    """Post one signed event now, and show the answer."""
    settings = read_settings()
    outcome = with_database(settings, failures.send_test, settings, number, event)
    report = {"id": number, "delivered": not outcome.error, "status": outcome.status, "error": outcome.error}
    line = f"Not delivered. {outcome.error}" if outcome.error else f"Delivered. It answered {outcome.status}."
    answer(report, [line])
    if outcome.error:
        raise typer.Exit(EXIT_UNAVAILABLE)


@app.command(cls=JsonCommand)
def failed(
    number: Annotated[int | None, _NUMBER] = None,
    client: Client = None,
    limit: Annotated[int, typer.Option(min=1, max=10_000, help="Show at most this many.")] = 50,
) -> None:
    """Show the events that were tried and have not arrived, the newest first."""
    found = with_database(read_settings(), failures.failed_events, limit + 1, number, client)
    lines = [
        *map(_describe_failed, found[:limit]),
        *["There are more. Raise --limit."] * (len(found) > limit),
    ]
    answer(list(map(asdict, found[:limit])), lines or ["No event has failed."])


@app.command(cls=JsonCommand)
def retry(
    which: Annotated[
        str | None, typer.Argument(metavar="WEBHOOK|EVENT", help="A number, or an id from: webhooks failed")
    ] = None,
) -> None:
    """Send failed events again now, and enable a disabled endpoint. With no argument: all of them."""
    settings, count = read_settings(), 1
    if which is None or (which.isdecimal() and len(which) <= 18):
        count = in_transaction(
            settings, audited(failures.retry_endpoint, which), None if which is None else int(which)
        )
    else:
        in_transaction(settings, audited(failures.retry_event, which), clean(which))
    answer(
        {"retried": count},
        [f"The daemon will send {counted(count, 'event')} now." if count else "No event waits."],
    )


@app.command(cls=JsonCommand)
def remove(number: Number) -> None:
    """Remove an endpoint, with the events that it has not had."""
    gone = in_transaction(read_settings(), audited(endpoints.remove_endpoint, number), number)
    unsent = gone.waiting + gone.given_up
    answer(
        asdict(gone),
        [f"Removed webhook {number}" + (f", and {counted(unsent, 'unsent event')}." if unsent else ".")],
    )


def _only(headers: list[str] | None) -> str | None:
    if headers and len(headers) > 1:
        raise BadInput("An endpoint has one fixed header. Give --header once.")
    return headers[0] if headers else None


def _show(saved: Saved, *closing: str) -> None:
    secret = [f"Its secret, which is not shown again: {saved.secret}"] if saved.secret else []
    report = asdict(saved.endpoint) | {"secret": saved.secret, "notes": saved.notes}
    answer(report, [*_describe(saved.endpoint), *secret, *saved.notes, *closing])


def _describe(one: Endpoint) -> list[str]:
    leads = f"{EventType.LEADS_ADDED} ({f'up to {one.batch} at a time' if one.batch else 'one each'})"
    events = ", ".join(leads if name == EventType.LEADS_ADDED else name for name in one.events)
    header = f" Header: {one.header}." if one.header else ""
    return [f"Webhook {one.id} of {one.client or 'all clients'}: {one.url}", f"  Events: {events}.{header}"]


def _standing(one: Endpoint) -> str:
    last = f" (the last at {time_text(one.delivered_at)})" if one.delivered_at else ""
    counts = f"  {one.delivered:,} delivered{last}, {one.waiting:,} waiting, {one.given_up:,} given up."
    if one.state == "disabled":
        return f"{counts}\n  Disabled. {one.error} To enable it: leadline webhooks retry {one.id}"
    return (
        f"{counts}\n  Failing since {time_text(one.failing_since)}. {one.error}"
        if one.failing_since
        else counts
    )


def _describe_failed(one: FailedEvent) -> str:
    about = (
        f" ({counted(one.leads, 'lead')})"
        if one.leads
        else f" (order {one.order_id})"
        if one.order_id
        else ""
    )
    then = (
        f"Next try: {time_text(one.next_try)}."
        if one.next_try
        else f"To send it: leadline webhooks retry {one.webhook}"
    )
    made = time_text(one.created_at)
    return f"{one.id}  webhook {one.webhook}  {one.type}{about} of {made}\n  {one.error} {then}"
