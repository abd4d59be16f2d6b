"""``make docs``: rewrites the manual's blocks that begin with ``<!-- generated: NAME -->``."""

import inspect
import re
from enum import EnumType
from pathlib import Path
from unittest.mock import MagicMock

import typer

from daemon.cli import MENU, app
from daemon.web.api.routes import OPERATIONS
from daemon.web.endpoints import _gauges
from nursery_tasks.chat.admin import COMMANDS
from nursery_tasks.files.layouts import IMPORTERS
from nursery_tasks.runtime.metrics import REGISTRY

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]
LEADLINE = typer.main.get_command(app)
BLOCK = re.compile(r"^<!-- generated: (\S+) -->\n.*?^<!-- end -->$", re.DOTALL | re.MULTILINE)


def table(titles, rows):
    lines = [f"| {' | '.join(cell.replace('|', '&#124;') for cell in row)} |" for row in [titles, *rows]]
    lines.insert(1, "|---" * len(titles) + "|")
    return "\n".join(lines)


def commands():
    parts = []
    for heading, names in MENU.items():
        parts.append(f"## {heading}")
        for name in names:
            parts += _sections(LEADLINE.get_command(None, name), name)
    return "\n\n".join(parts)


def _sections(command, path):
    if hasattr(command, "commands"):
        yield f"### {path}\n\n{command.help}"
        for name in command.list_commands(None):
            yield from _sections(command.get_command(None, name), f"{path} {name}")
        return
    shown = [one for one in command.params if "--env-file" not in one.opts and not one.hidden]
    usage = [_usage(one) for one in shown if one.required or _is_argument(one) or "--json" in one.opts]
    yield f"{'####' if ' ' in path else '###'} {path}"
    yield f"`{' '.join(['leadline', path, *usage])}`"
    yield " ".join(command.help.replace("\b", "").split())
    if rows := [(f"`{_spelling(one)}`", _meaning(one)) for one in shown if "--json" not in one.opts]:
        yield table(("Takes", "Meaning"), rows)


def _is_argument(parameter):
    return parameter.param_type_name == "argument"


def _spelling(parameter):
    if _is_argument(parameter):
        return (parameter.metavar or parameter.name.upper()).strip("[].") + "..." * (parameter.nargs < 0)
    flags = ", ".join([*parameter.opts, *parameter.secondary_opts])
    value = parameter.metavar or parameter.opts[0].lstrip("-").upper().replace("-", "_")
    return flags if parameter.is_flag else f"{flags} {value}"


def _usage(parameter):
    return _spelling(parameter) if parameter.required else f"[{_spelling(parameter)}]"


def _meaning(parameter):
    words = [parameter.help or ""]
    if isinstance(choices := parameter.type_descriptor.annotation, EnumType):
        words.append(f"One of {', '.join(choices)}.")
    if type(parameter.default) in (int, float):
        words.append(f"Default: {parameter.default}.")
    return " ".join(words).strip()


def admin_commands():
    rows = []
    for command in COMMANDS.values():
        usage, meaning = command.usage.split(": ", 1)
        rows.append((f"`ADMIN {usage}`", meaning[0].upper() + meaning[1:], "yes" * command.private))
    return table(("Command", "Does", "Private"), rows)


def routes():
    rows = [
        (
            f"`{one.method} {one.path}`",
            " ".join(inspect.getdoc(one.handler).split()),
            "yes" * one.operator_only,
            "yes" * one.idempotent,
        )
        for one in OPERATIONS
    ]
    return table(("Route", "Does", "Operator only", "`Idempotency-Key`"), rows)


def layouts():
    rows = [
        (f"`{layout}`", ", ".join(importer.columns), " or ".join(importer.needs))
        for layout, importer in IMPORTERS.items()
    ]
    return table(("Layout", "Columns", "A row needs"), rows)


def metrics():
    # A registry's public view has no labels until something is counted.
    found = [*REGISTRY._collector_to_names, *_gauges(MagicMock(), MagicMock())._collector_to_names]
    rows = [
        (
            f"`{one._name}{'_total' * (one._type == 'counter')}`",
            one._type,
            ", ".join(f"`{label}`" for label in one._labelnames),
            one._documentation,
        )
        for one in found
    ]
    return table(("Metric", "Type", "Labels", "Meaning"), sorted(rows))


def headline_figures():
    bulk, cover, reading, emails = map(_measured, ("bulk", "cover", "reading", "email-accuracy"))
    lines = {
        "[Bulk work](docs/benchmarks.md#bulk-queries)": (
            f"{bulk['Queries a second']} queries a second in one daemon"
        ),
        "[Covering a city](docs/benchmarks.md#cover)": (
            f"{cover['Leadline']} of its businesses in {cover['Its calls']} calls, "
            "where it has 3,000 and a search shows 120"
        ),
        "[Reading requests](docs/benchmarks.md#reading-requests)": (
            f"{reading['Right']} right and {reading['Silently wrong']} silently wrong, "
            "on held-out, model-written requests in six languages"
        ),
        "[E-mail addresses](docs/benchmarks.md#e-mail-addresses)": (
            f"{emails['Precision']} precision and {emails['Recall']} recall, on held-out, model-written sites"
        ),
    }
    return "\n".join(f"- {name}: {result}." for name, result in lines.items())


def _measured(benchmark):
    """The first row of its table: each cell's last figure, without the range or count in brackets."""
    block = (ROOT / "docs/benchmarks.md").read_text("utf-8").partition(f"<!-- figures: {benchmark} -->")[2]
    titles, _, row = (line.split("|") for line in re.findall(r"^\|(.*)\|$", block, re.MULTILINE)[:3])
    figures = (cell.partition("(")[0].strip().rpartition(" ")[2] for cell in row)
    return dict(zip(map(str.strip, titles), figures, strict=True))


GENERATORS = {
    one.__name__: one for one in (headline_figures, commands, admin_commands, routes, layouts, metrics)
}


def current(text):
    return BLOCK.sub(
        lambda old: f"<!-- generated: {old[1]} -->\n\n{GENERATORS[old[1]]()}\n\n<!-- end -->", text
    )


if __name__ == "__main__":
    for page in PAGES:
        page.write_text(current(page.read_text("utf-8")), "utf-8")
