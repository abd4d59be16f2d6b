"""The generated blocks of docs/benchmarks.md, and the tables in them."""

import re
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs" / "benchmarks.md"
MACHINE = "machine"

_BLOCK = re.compile(r"^<!-- figures: (\S+) -->\n.*?^<!-- end -->$", re.DOTALL | re.MULTILINE)


def markdown_table(rows):
    """*rows* are dictionaries by column title."""
    lines = [list(rows[0]), *([str(cell) for cell in row.values()] for row in rows)]
    widths = [max(3, *map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)


def measures(results):
    """A table of unlike figures, from a dictionary."""
    return [{"Measure": name, "Result": result} for name, result in results.items()]


def block_names(page):
    return _BLOCK.findall(page)


def with_block(page, name, text):
    if name not in block_names(page):
        raise LookupError(f"{PAGE.name} has no block '<!-- figures: {name} -->'.")
    block = f"<!-- figures: {name} -->\n\n{text}\n\n<!-- end -->"
    return _BLOCK.sub(lambda found: block if found[1] == name else found[0], page)


def write_block(name, text):
    PAGE.write_text(with_block(PAGE.read_text(encoding="utf-8"), name, text), encoding="utf-8")
