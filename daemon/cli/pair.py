"""``leadline pair``: links a phone to an instance. It needs the gateway alone, and never logs a phone out."""

from contextlib import aclosing
from typing import Annotated

import segno
import typer

from config.gateways import GATEWAYS
from config.settings import Settings
from daemon.cli.running import EXIT_BAD_SETTINGS, EXIT_UNAVAILABLE, Command, fail, read_settings, run_async
from nursery_tasks.whatsapp.gateway import GatewayError, KeyRejected, NotLinked, SetupError
from nursery_tasks.whatsapp.gateways import open_gateways
from nursery_tasks.whatsapp.pairings import digits_of, why_not_paired

app = typer.Typer()

# The palette's first sixteen colours follow the terminal's theme. These two do not.
_BLACK_ON_WHITE, _PLAIN = "\x1b[38;5;16;48;5;231m", "\x1b[0m"


@app.command(cls=Command)
def pair(
    instance: Annotated[str | None, typer.Option(help="Which of WHATSAPP_INSTANCES to link.")] = None,
    phone: Annotated[
        str | None,
        typer.Option(metavar="NUMBER", help="The bot's number, to type a code instead of scanning one."),
    ] = None,
) -> None:
    """Link a WhatsApp account, by QR code or pairing code."""
    settings = read_settings()

    name = _chosen_instance(settings, instance)
    digits = None if phone is None else _digits_of(phone)
    if not GATEWAYS[settings.gateway].pairs:
        fail(
            f"WHATSAPP_GATEWAY={settings.gateway} links no phone, so it needs no pairing.", EXIT_BAD_SETTINGS
        )

    async def work() -> None:
        async with aclosing(open_gateways(settings)[name]) as gateway:
            await gateway.pair(digits, show)

    try:
        run_async(work, settings)
    except KeyRejected as error:
        fail(why_not_paired(error, settings), EXIT_BAD_SETTINGS)
    except (SetupError, GatewayError) as error:
        fail(why_not_paired(error, settings), EXIT_UNAVAILABLE)
    except NotLinked as error:
        fail(str(error), 1)


def show(text: str, qr: str = "") -> None:
    # Coloured even through a pipe: without its colours the code is inverted on a dark terminal.
    typer.echo(f"{text}\n{draw_qr(qr)}" if qr else text, color=True)


def draw_qr(text: str) -> str:
    """Two rows of modules to a line, with the quiet zone around them."""
    rows = [list(row) for row in segno.make_qr(text, error="L").matrix_iter(border=4)]
    rows.append([0] * len(rows))  # The side is always odd.
    lines = (
        "".join(" ▀▄█"[top + 2 * bottom] for top, bottom in zip(upper, lower, strict=True))
        for upper, lower in zip(rows[::2], rows[1::2], strict=True)
    )
    return "\n".join(f"{_BLACK_ON_WHITE}{line}{_PLAIN}" for line in lines)


def _chosen_instance(settings: Settings, asked: str | None) -> str:
    if not settings.chat_instances:
        fail(
            "WHATSAPP_GATEWAY is none, so there is nothing to pair. "
            "Set WHATSAPP_GATEWAY first: builtin needs nothing else.",
            EXIT_BAD_SETTINGS,
        )
    names = ", ".join(settings.instances)
    if asked is None and len(settings.instances) > 1:
        fail(f"There are several instances. Choose one with --instance: {names}.")
    if asked is not None and asked not in settings.instances:
        fail(f"{asked!r} is not in WHATSAPP_INSTANCES, which has: {names}.")
    return asked or settings.instances[0]


def _digits_of(typed: str) -> str:
    return digits_of(typed) or fail(
        "--phone needs a phone number with its country code, such as +1 555 555 0100."
    )
