"""``leadline backup`` and ``leadline restore``, for the embedded database."""

import fcntl
import os
from contextlib import AsyncExitStack
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, Annotated

import typer

from config.settings import Settings
from daemon.cli.out_file import Force, recipient
from daemon.cli.running import EXIT_BAD_SETTINGS, Command, fail, read_settings, run_async
from daemon.identity import daemon_runs_in
from nursery_tasks.database import backup
from nursery_tasks.database.backup import ARCHIVE_MARK, BackupError, Restored
from nursery_tasks.database.embedded import EmbeddedServerError, embedded_server
from nursery_tasks.database.postgres_cluster import DATA_FOLDER
from nursery_tasks.files.private_file import check_target, private_file
from nursery_tasks.runtime.descriptors import try_lock
from nursery_tasks.runtime.owners import owner_of

app = typer.Typer()


@app.command("backup", cls=Command)
def back_up(
    file: Annotated[Path, typer.Argument(help="The file to write.")],
    force: Force = False,
) -> None:
    """Copy the embedded database to a file. The daemon may keep running."""
    settings = _embedded_settings("pg_dump")
    state = settings.state_directory

    # Backing up a new, empty database would hide a wrong STATE_DIRECTORY until the day of the restore.
    nothing = BackupError(f"There is no Leadline database in {state}. Check --env-file and STATE_DIRECTORY.")

    async def work() -> None:
        async with embedded_server(state) as server:
            if not await backup.is_migrated(server):
                raise nothing
            with private_file(file, overwrite=force, owner=recipient(file)) as draft:
                await backup.dump(server, draft)

    try:
        check_target(file, overwrite=force)
        if not (state / DATA_FOLDER).exists():
            raise nothing
        run_async(work, settings)
    except BackupError as error:
        fail(str(error), 1)
    except OSError as error:
        fail(f"Cannot back up {state} to {file}: {error.strerror}.")
    typer.echo(f"Saved the database of {state} to {file} ({file.stat().st_size:,} bytes).")


@app.command(cls=Command)
def restore(
    file: Annotated[Path, typer.Argument(help="A file written by `leadline backup`.")],
    force: Annotated[
        bool, typer.Option("--force", help="Replace a database that holds data, after saving it.")
    ] = False,
    resume: Annotated[
        bool,
        typer.Option(
            "--resume", help="Keep open orders and messages. Only if no daemon ran since the backup."
        ),
    ] = False,
) -> None:
    """Replace the embedded database with a backup. Stop the daemon first."""
    settings = _embedded_settings("pg_restore")

    try:
        if not file.exists():
            raise BackupError("There is no such file.")
        if not file.is_file():
            raise BackupError(
                "That is a folder."
                if file.is_dir()
                else "That is a pipe or a device. Save it as a file first."
            )
        with file.open("rb") as archive:
            head = os.pread(archive.fileno(), len(ARCHIVE_MARK), 0)
            if not head:
                raise BackupError("It is empty.")
            if head.startswith((b"\x1f\x8b", b"PK\x03\x04")):
                raise BackupError(
                    "It is a gzip or ZIP file. If a backup is inside, unpack it and restore that."
                )
            if head != ARCHIVE_MARK:
                raise BackupError("That is not a Leadline backup.")
            restored = run_async(lambda: _restore(settings.state_directory, archive, force, resume), settings)
    except (BackupError, OSError) as error:
        fail(f"Cannot restore {file}. {error}\nThe database is unchanged.")
    typer.echo(f"Restored {file} to {settings.state_directory}.")
    if not resume:
        typer.echo(
            f"Closed, so that nothing happens twice: open orders {restored.open_orders}, unsent messages "
            f"{restored.unsent_messages}, unanswered messages {restored.unanswered_messages}."
        )
    if restored.working_keys:
        typer.echo(
            f"API keys that work: {restored.working_keys}. One that was revoked since the backup is among "
            "them, unless the replaced database knew of that. To check: leadline keys list"
        )
    if restored.open_queries:
        typer.echo(
            f"Bulk queries that will run, and be paid for, once the daemon starts: {restored.open_queries}. "
            "To hold them: leadline admin pause"
        )


async def _restore(state: Path, archive: IO[bytes], force: bool, resume: bool) -> Restored:
    async def must_save() -> bool:
        if daemon_runs_in(state):
            raise BackupError(f"A daemon is running on {state}. Stop it first.")
        if (has_data := await backup.holds_data(server)) and not force:
            raise BackupError(
                f"The database in {state} holds data. Add --force to save it aside and replace it."
            )
        return has_data

    async def save_aside() -> None:
        if await must_save():  # Asked again, because loading may have taken long.
            aside = state / f"before-restore-{datetime.now(UTC):%Y%m%d-%H%M%S}.dump"
            with private_file(aside, overwrite=False, owner=owner_of(state)) as draft:
                await backup.dump(server, draft)
            typer.echo(f"Saved the present database to {aside}.")

    async with AsyncExitStack() as stack:
        try:
            server = await stack.enter_async_context(embedded_server(state))
        except EmbeddedServerError as error:
            raise BackupError(
                f"{error}\nIf it is beyond repair, move {state / DATA_FOLDER} away and restore again."
            ) from None
        # A file that is always there, so that no lock file is left with root as its owner.
        with (state / DATA_FOLDER / "PG_VERSION").open("rb") as turn:
            if not try_lock(turn.fileno(), fcntl.LOCK_EX):
                raise BackupError("Another restore is running.")
            await must_save()
            return await backup.restore(server, archive, resume=resume, before_swap=save_aside)


def _embedded_settings(instead: str) -> Settings:
    settings = read_settings()
    if settings.database_url:
        fail(
            f"This command is for the embedded database, and DATABASE_URL is set. Use {instead}. "
            "Leadline's data is in the schemas public and leadline, which pg_dump must copy together.",
            EXIT_BAD_SETTINGS,
        )
    return settings
