"""``leadline doctor``: what is wrong with an installation, and what to do about it."""

import logging
import os
from typing import Annotated

import typer
from attrs import asdict, evolve

from daemon.cli.running import JsonCommand, fail, print_json, run_async, settings_file, with_database
from daemon.cli.shared_options import shared
from daemon.doctor.examination import Doctor
from daemon.doctor.probe import describe_probe
from daemon.doctor.settings import check_settings
from daemon.observe.logs import configure_logging
from nursery_tasks.places.area import Area
from nursery_tasks.places.gazetteer import locate
from nursery_tasks.places.sources.cost import cost_json
from nursery_tasks.places.sources.probe import MAX_CALLS
from nursery_tasks.places.sources.probing import probe_provider
from nursery_tasks.places.sources.registry import source_traits
from nursery_tasks.runtime.finding import Finding
from nursery_tasks.runtime.text import one_line

app = typer.Typer()

_MAX_DETAIL = 1000
_DENSE_CITY = "Paris, France"  # restaurants all round, and no coast to cut a view short
_PROBE_NEEDS = ("database", "migrations", "provider")
_COLOURS = {"ok": "green", "warn": "yellow", "fail": "red"}


@app.command(cls=JsonCommand)
def doctor(
    spend_a_call: Annotated[
        bool, typer.Option("--spend-a-call", help="Test the provider's key with one paid search.")
    ] = False,
    probe: Annotated[
        bool, typer.Option("--probe", help=f"Measure the provider, in at most {MAX_CALLS} paid calls.")
    ] = False,
    probe_in: Annotated[
        str | None, typer.Option(metavar="CITY", help=f"Probe there, and not in {_DENSE_CITY}.")
    ] = None,
) -> None:
    """Check the settings, database, provider and gateway, and say how to fix what fails."""
    checks: list[dict[str, str]] = []
    city = _read_city(probe_in or _DENSE_CITY) if probe or probe_in else None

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
    measured = {}
    if city:
        unusable = any(one["status"] == "fail" and one["check"] in _PROBE_NEEDS for one in checks)
        if not settings or broken or unusable:
            report("probe", Finding("skip", "What failed above must be put right first."))
        elif not source_traits(settings).paid:
            report("probe", Finding("skip", "No provider is called."))
        else:
            probed = with_database(settings, probe_provider, settings, city)
            report("probe", describe_probe(probed, city.label))
            measured["probe"] = asdict(probed.behaviour) | {
                "page_size": probed.longest_page or None,
                "calls": probed.calls,
                "cost": cost_json(probed.cost),
            }
    healthy = all(check["status"] != "fail" for check in checks)
    if shared.as_json:
        print_json({"ok": healthy, "checks": checks, **measured})
    raise typer.Exit(0 if healthy else 1)


def _read_city(typed: str) -> Area:
    area = locate(typed, None)[0]
    if area.latitude is None:
        fail(f'--probe-in takes a city that is on the map, such as "Chicago, IL", not {typed!r}.')
    return area
