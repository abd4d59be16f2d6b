"""``leadline send``: the pump, for other programs."""

import mimetypes
from pathlib import Path
from typing import Annotated

import typer
from attrs import evolve

from config.settings import Settings
from daemon.cli.reporting import answer
from daemon.cli.running import EXIT_UNAVAILABLE, JsonCommand, fail, read_settings, run_async
from daemon.cli.shared_options import shared
from daemon.startup import command_database, prepare
from nursery_tasks.clients.accounts import own_spelling
from nursery_tasks.database.pool import DatabaseAway
from nursery_tasks.files.document import Document
from nursery_tasks.files.formats import Format
from nursery_tasks.files.spreadsheet import MEDIA_TYPES
from nursery_tasks.runtime.text import clean, one_line
from nursery_tasks.send_pump.delivery import Settlement
from nursery_tasks.send_pump.fallback_socket import send_by_fallback_socket
from nursery_tasks.send_pump.statistics import instance_statuses
from nursery_tasks.send_pump.submit import submit
from nursery_tasks.whatsapp import ids
from nursery_tasks.whatsapp.gateway import MAX_TEXT, Outbound
from nursery_tasks.whatsapp.gateways import gateway_class

app = typer.Typer()

# WAHA takes 50 MB of JSON, which is about 37 MB of file.
MAX_FILE_BYTES = 32 * 2**20
_QUEUED = (0, "Queued. It has not gone yet, and will go once: do not send it again.")
_OUTCOMES = {
    "sent": (0, "Sent."),
    "failed": (1, "Not sent: {error}."),
    "expired": (1, "Not sent: it expired."),
    "withdrawn": (75, "Not sent: {error}. It is safe to try again."),
    "unknown": (76, "It may have been sent: {error}."),
}


@app.command(cls=JsonCommand)
def send(
    chat: Annotated[str, typer.Argument(help="A phone number with its country code, or a chat id.")],
    text: Annotated[str, typer.Argument(help="The message, or the file's caption.")],
    file: Annotated[Path | None, typer.Option(help="Send this file as a document.")] = None,
    instance: Annotated[str | None, typer.Option(help="Default: the first of WHATSAPP_INSTANCES.")] = None,
) -> None:
    """Send a WhatsApp message through the daemon, at its pace."""
    settings = read_settings()

    if (recipient := ids.from_typed(chat)) is None:
        fail(f"{chat!r} is not a phone number with its country code, or the id of a person or a group.")
    if len(text) > MAX_TEXT:
        fail(f"The text has {len(text)} characters. WhatsApp takes {MAX_TEXT}.")
    if file and len(text) > (most := gateway_class(settings).traits.max_caption):
        fail(f"The caption has {len(text)} characters. This gateway takes {most}.")
    if not clean(text).strip() and file is None:
        fail("There is nothing to send: give a text or a --file.")
    message = Outbound(ids.new_message_id(), recipient, clean(text), _document(file) if file else None)

    ended = run_async(lambda: _submit(settings, instance or settings.instances[0], message), settings)
    code, sentence = _OUTCOMES.get(ended.state, _QUEUED)
    if shared.as_json or not code:
        answer({"id": message.id, "state": ended.state, "error": ended.error}, [sentence])
    if code:
        fail(sentence.format(error=ended.error), code)


async def _submit(settings: Settings, instance: str, message: Outbound) -> Settlement:
    limits = settings.rate_limits
    async with command_database(settings) as database:
        try:
            await prepare(database)
            message = evolve(message, chat=await own_spelling(database, message.chat))
            known = settings.chat_instances or [
                status.name for status in await instance_statuses(database, None)
            ]
        except DatabaseAway:
            if not limits.fallback_enabled:
                raise
        else:
            if instance not in known:
                fail(
                    f"There is no instance {instance!r}. "
                    + (f"There are: {', '.join(known)}." if known else "Set WHATSAPP_GATEWAY.")
                )
            return await submit(database, instance, message, limits)
    try:
        return await send_by_fallback_socket(
            settings.state_directory, instance, message, limits.queue_timeout
        )
    except OSError:
        fail(
            f"Not sent: the database is away, and no daemon answers in {settings.state_directory}.",
            EXIT_UNAVAILABLE,
        )


def _document(path: Path) -> Document:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        fail(f"{path} cannot be read: {error.strerror}.")
    if not 0 < len(content) <= MAX_FILE_BYTES:
        fail(f"{path} is {f'larger than {MAX_FILE_BYTES >> 20} MB' if content else 'empty'}.")
    return Document(one_line(path.name, 255) or "file", _media_type(path), content)


def _media_type(path: Path) -> str:
    if path.suffix.lower() == ".xlsx":
        return MEDIA_TYPES[Format.XLSX]
    # A phone would take leads.csv.gz for a CSV file, and fail to open it.
    media_type, packed = mimetypes.guess_type(path.absolute())
    return media_type if media_type and not packed else "application/octet-stream"
