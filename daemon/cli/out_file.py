"""``--out``, ``--columns``, ``--layout`` and ``--force``, for the commands that write a list."""

import errno
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Annotated, NoReturn

import typer

from daemon.cli.running import fail
from nursery_tasks.chat.parsing.file_options import columns_in
from nursery_tasks.files.formats import Column, Format, Layout, layout_for
from nursery_tasks.files.private_file import check_target, private_file
from nursery_tasks.runtime.owners import Account, owner_of

_OUT = typer.Option("--out", metavar="FILE", help="The file to write: .xlsx, .csv or .jsonl.")
Out = Annotated[Path, _OUT]
OptionalOut = Annotated[Path | None, _OUT]
Columns = Annotated[
    str | None, typer.Option("--columns", metavar="LIST", help="Only these, in this order: name,phone,email")
]
LayoutOption = Annotated[
    Layout | None,
    typer.Option("--layout", case_sensitive=False, help="A CSV file with the columns of this importer."),
]
Force = Annotated[bool, typer.Option("--force", help="Replace an existing file.")]


def read_columns(typed: str | None) -> tuple[Column, ...]:
    """Empty when none were chosen. Ends the command at a name that is not a column's."""
    if typed is None:
        return ()
    columns, unknown = columns_in(typed)
    if unknown or not columns:
        fail(f"There is no column {unknown[0] if unknown else typed!r}. Choose from: {', '.join(Column)}.")
    return columns


def choose_layout(
    typed: Layout | None, columns: tuple[Column, ...], path: Path | None, usual: Layout | None = None
) -> Layout:
    """*usual* gives way to chosen columns and to another format. A typed one ends the command at those."""
    other_format = path is not None and path.suffix.lower() != ".csv"
    layout = layout_for(typed, usual, has_own_shape=bool(columns) or other_format)
    if layout is not Layout.PLAIN and columns:
        fail(f"--layout {layout} has its own columns. Leave out --columns.")
    if layout is not Layout.PLAIN and other_format:
        fail(f"--layout {layout} writes a CSV file. End the name of {path} in .csv.")
    return layout


def check_out(path: Path, *, force: bool) -> Format:
    """The format that *path* asks for. Call it before any work: it ends the command if *path* will not do."""
    try:
        check_target(path, overwrite=force)
        folder = _nearest_folder(path)
        if not folder.is_dir():
            raise OSError(errno.ENOTDIR, f"{folder} is not a folder")
        if not os.access(folder, os.W_OK | os.X_OK):
            raise OSError(errno.EACCES, f"You may not write in {folder}")
    except OSError as error:
        _refuse(path, error)
    try:
        return Format(path.suffix.lower().removeprefix("."))
    except ValueError:
        fail(f"Cannot tell the format of {path}. End its name in .xlsx, .csv or .jsonl.")


@contextmanager
def out_file(path: Path, *, force: bool) -> Iterator[IO[bytes]]:
    """A draft that becomes *path* if the block succeeds. An ``OSError`` in the block ends the command."""
    try:
        with private_file(path, overwrite=force, owner=recipient(path)) as draft:
            yield draft
    except OSError as error:
        _refuse(path, error)


@contextmanager
def scratch_file(path: Path) -> Iterator[IO[bytes]]:
    """On the disk that *path* will be on, because the temporary folder may be in memory."""
    try:
        with tempfile.TemporaryFile(dir=_nearest_folder(path)) as scratch:
            yield scratch
    except OSError as error:
        _refuse(path, error)


def recipient(path: Path) -> Account | None:
    """Who gets a file that root writes: the person behind sudo, or the service in its state directory."""
    state = os.environ.get("STATE_DIRECTORY")
    if state and path.resolve().is_relative_to(Path(state).resolve()):
        return owner_of(Path(state))
    uid, gid = os.environ.get("SUDO_UID", ""), os.environ.get("SUDO_GID", "")
    return Account(int(uid), int(gid)) if os.geteuid() == 0 and uid.isdecimal() and gid.isdecimal() else None


def _nearest_folder(path: Path) -> Path:
    return next(parent for parent in path.absolute().parents if parent.exists())


def _refuse(path: Path, error: OSError) -> NoReturn:
    fail(f"Cannot write {path}: {error.strerror or error}.")
