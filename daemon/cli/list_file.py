"""Writes a list where ``--out`` says, and tells what an importer's layout did to it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import count, takewhile
from pathlib import Path
from typing import IO

from daemon.cli.out_file import check_out, out_file
from daemon.cli.reporting import progress_bar
from daemon.cli.running import fail
from nursery_tasks.chat.receipts import fit_remarks
from nursery_tasks.chat.texts import Texts
from nursery_tasks.files.document import Fit
from nursery_tasks.files.formats import Column, Layout
from nursery_tasks.files.importer_files import part_path, parts_of, write_parts
from nursery_tasks.files.spreadsheet import write_leads
from nursery_tasks.places.place import Place


def write_list(
    path: Path,
    leads: Iterable[Place],
    count: int,
    about: list[tuple[str, str | int]],
    *,
    columns: Sequence[Column],
    layout: Layout,
    force: bool,
) -> Fit | None:
    """Blocks. None for the plain layout, which leaves nothing out and is never split."""
    format = check_out(path, force=force)
    with progress_bar() as bar, _drafts(path, force) as open_part:
        leads = bar.track(leads, count, description="Writing")
        if layout is not Layout.PLAIN:
            return write_parts(open_part, leads, layout)
        write_leads(open_part(1), leads, about, format=format, columns=columns)
    return None


def write_document(path: Path, content: bytes, fit: Fit | None, *, force: bool) -> None:
    """An order's stored file."""
    with _drafts(path, force) as open_part:
        for number, part in enumerate(parts_of(content, fit), start=1):
            open_part(number).write(part)


def files_text(path: Path, fit: Fit | None) -> str:
    return ", ".join(map(str, _paths(path, fit)))


def fit_lines(fit: Fit | None) -> list[str]:
    return fit_remarks(fit, Texts("en"))


def fit_json(path: Path, fit: Fit | None) -> dict[str, object]:
    if fit is None:
        return {}
    counts = {"rows": fit.rows, "dropped": fit.dropped, "odd_phones": fit.odd_phones}
    return {"layout": {"name": fit.layout, "files": list(map(str, _paths(path, fit))), **counts}}


def _paths(path: Path, fit: Fit | None) -> list[Path]:
    return [part_path(path, number + 1) for number in range(fit.files if fit else 1)]


@contextmanager
def _drafts(path: Path, force: bool) -> Iterator[Callable[[int], IO[bytes]]]:
    """No part appears until all are written."""
    written = []

    def open_part(number: int) -> IO[bytes]:
        written.append(number)
        return drafts.enter_context(out_file(part_path(path, number), force=force))

    with ExitStack() as drafts:
        yield open_part
    if force and path.suffix.lower() == ".csv":
        # The rest of a longer list would pass for the rest of this one.
        for stale in takewhile(Path.is_file, (part_path(path, number) for number in count(len(written) + 1))):
            try:
                stale.unlink()
            except OSError as error:
                fail(f"Wrote {path}, but cannot remove {stale} of the list before: {error.strerror}.")
