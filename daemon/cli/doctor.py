"""``leadline doctor``: what is wrong with an installation, and what to do about it."""

import logging
import os
from typing import Annotated

import typer
from attrs import asdict, evolve

from daemon.cli.running import JsonCommand, print_json, run_async, settings_file
from daemon.cli.shared_options import shared
from daemon.doctor.examination import Doctor
from daemon.doctor.settings import check_settings
from daemon.observe.logs import configure_logging
from nursery_tasks.runtime.finding import Finding
from nursery_tasks.runtime.text import one_line

app = typer.Typer()

_MAX_DETAIL = 1000
_COLOURS = {"ok": "green", "warn": "yellow", "fail": "red"}


@app.command(cls=JsonCommand)
def doctor(
    spend_a_call: Annotated[
        bool, typer.Option("--spend-a-call", help="Test the provider's key with one paid search.")
    ] = False,
) -> None:
    """Check the settings, database, provider and gateway, and say how to fix what fails."""
    checks: list[dict[str, str]] = []

    def report(name: str, finding: Finding) -> None:
        finding = evolve(finding, detail=one_line(finding.detail, _MAX_DETAIL))
        checks.append({"check": name, **asdict(finding)})
        if not shared.as_json:
            status = typer.style(f"{finding.status:<4}", fg=_COLOURS.get(finding.status))
            typer.echo(f"{status}  {name:<18}  {finding.detail}")
            if finding.fix:
                typer.echo(f"{'':<26}Fix: {finding.fix}")

    settings, broken = check_settings(os.environ, settings_file(), report)
    if settings:
        configure_logging(settings.secrets(), logging.ERROR)
        run_async(lambda: Doctor(settings, broken, report).examine(spend_a_call), settings)
    else:
        for name in ("database", "provider", "gateway"):
            report(name, Finding("skip", "The settings must be put right first."))
    healthy = all(check["status"] != "fail" for check in checks)
    if shared.as_json:
        print_json({"ok": healthy, "checks": checks})
    raise typer.Exit(0 if healthy else 1)
