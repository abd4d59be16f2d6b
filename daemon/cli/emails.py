"""``leadline emails``: what the reader finds on one site."""

from contextlib import aclosing
from typing import Annotated

import typer
from attrs import asdict

from daemon.cli.reporting import answer
from daemon.cli.running import JsonCommand, read_settings, run_async
from nursery_tasks.emails.findings import REASONS, Findings
from nursery_tasks.emails.reader import Reader

app = typer.Typer()


@app.command(cls=JsonCommand)
def emails(
    url: Annotated[str, typer.Argument(metavar="URL", help="A business's website.")],
) -> None:
    """Show the e-mail addresses that one website publishes. Exits with 1 if it has none of its own."""
    settings = read_settings()

    async def work() -> Findings:
        async with aclosing(Reader(settings)) as reader:
            return await reader.read(url)

    found = run_async(work, settings)
    answer({"best": found.best and found.best.address, **asdict(found)}, _describe(found))
    raise typer.Exit(0 if found.best else 1)


def _describe(found: Findings) -> list[str]:
    lines = []
    if found.blank:
        detail = f" ({found.detail})" if found.detail else ""
        later = " A later try may do better." if found.temporary else ""
        lines.append(f"No address: {REASONS[found.blank][1]}{detail}.{later}")
    width = max((len(entry.address) for entry in found.addresses), default=0)
    for entry in found.addresses:
        remark = ", probably a third party's" if entry.off_domain else ""
        lines.append(f"{entry.address:{width}}  {entry.method} on {entry.page}{remark}")
    if found.contact_page:
        lines.append(f"Contact page: {found.contact_page}")
    return lines + [f"Social: {profile}" for profile in found.socials]
