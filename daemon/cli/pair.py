"""``leadline pair``: links a phone to an instance. It needs the gateway alone, and never logs a phone out."""

from typing import TYPE_CHECKING, Annotated

import typer

from daemon.cli.running import EXIT_BAD_SETTINGS, EXIT_UNAVAILABLE, EnvFile, fail, read_settings, run_async

if TYPE_CHECKING:
    from config.settings import Settings
    from nursery_tasks.whatsapp.gateways.builtin.gateway import Builtin
    from nursery_tasks.whatsapp.gateways.pairing import Pairable

app = typer.Typer()

POLL_SECONDS = 1.0
# WhatsApp's six codes last under three minutes; the rest is for a passkey.
PAIR_SECONDS = 600.0
_FAILURES_IN_A_ROW = 5
# The palette's first sixteen colours follow the terminal's theme. These two do not.
_BLACK_ON_WHITE, _PLAIN = "\x1b[38;5;16;48;5;231m", "\x1b[0m"
_MENU = "On the phone, open WhatsApp > Linked devices > Link a device"
_EXPIRED = "The codes expired before a phone used one."
_PASSKEY = (
    "WhatsApp asks for this account's passkey, which only a browser can give. "
    "Open the gateway's dashboard and continue there; this command keeps waiting."
)
_CONFIRMATION = (
    "The passkey needs confirming. Keep the phone at hand and follow the prompt "
    "in the gateway's dashboard; this command keeps waiting."
)


class NotLinked(Exception):
    """Its text says what to do next."""


@app.command()
def pair(
    instance: Annotated[str | None, typer.Option(help="Which of WHATSAPP_INSTANCES to link.")] = None,
    phone: Annotated[
        str | None,
        typer.Option(metavar="NUMBER", help="The bot's number, to type a code instead of scanning one."),
    ] = None,
    env_file: EnvFile = None,
) -> None:
    """Link a WhatsApp account, by QR code or pairing code."""
    settings = read_settings(env_file)

    from nursery_tasks.runtime.text import redact
    from nursery_tasks.whatsapp.gateway import GatewayError, KeyRejected
    from nursery_tasks.whatsapp.gateways import open_gateways
    from nursery_tasks.whatsapp.gateways.builtin.gateway import Builtin
    from nursery_tasks.whatsapp.gateways.builtin.host import BridgeError
    from nursery_tasks.whatsapp.gateways.pairing import Pairable

    name = _chosen_instance(settings, instance)
    digits = None if phone is None else _digits_of(phone)
    gateway = open_gateways(settings)[name]
    if not isinstance(gateway, Pairable):
        fail(
            f"WHATSAPP_GATEWAY={settings.gateway} links no phone, so it needs no pairing.", EXIT_BAD_SETTINGS
        )

    async def work() -> None:
        try:
            if isinstance(gateway, Builtin):
                await _link_by_bridge(gateway, name, digits)
            else:
                await link_phone(gateway, name, digits)
        finally:
            await gateway.aclose()

    try:
        run_async(work, settings)
    except KeyRejected:
        fail("The gateway rejected WHATSAPP_API_KEY. Set it to the gateway's own API key.", EXIT_BAD_SETTINGS)
    except BridgeError as error:
        fail(f"Cannot pair. {redact(str(error), settings.secrets())}.", EXIT_UNAVAILABLE)
    except GatewayError as error:
        reason = redact(str(error), settings.secrets())
        fail(f"Cannot pair: {reason}\nCheck that the gateway is running at WHATSAPP_URL.", EXIT_UNAVAILABLE)
    except NotLinked as error:
        fail(str(error), 1)


async def link_phone(gateway: "Pairable", instance: str, phone: str | None) -> None:
    """Return once a phone is linked."""
    import trio

    from nursery_tasks.whatsapp.gateways.pairing import Step

    with trio.move_on_after(PAIR_SECONDS):
        step = await gateway.pairing_step()
        if step is Step.LINKED:
            typer.echo(f"Instance {instance} is already linked.")
            return
        if step is Step.ENDED:
            typer.echo(f"Starting the session of instance {instance}.")
            await gateway.start_session()
        await _guide(gateway, phone)
        typer.echo(f"Instance {instance} is linked.")
        return
    raise NotLinked(f"No phone was linked in {PAIR_SECONDS / 60:g} minutes. Run `leadline pair` again.")


async def _link_by_bridge(gateway: "Builtin", instance: str, phone: str | None) -> None:
    from daemon.cli.pair_builtin import running_bridge, why_unlinked
    from nursery_tasks.whatsapp.gateway import GatewayError
    from nursery_tasks.whatsapp.gateways.builtin.host import BridgeError

    async with running_bridge(gateway):
        try:
            await link_phone(gateway, instance, phone)
        except GatewayError as error:
            raise BridgeError(f"The bridge failed: {error}") from None
        except NotLinked as error:
            # Codes that run out close the connection as a time-out does.
            if str(error).startswith(_EXPIRED) or not (why := await why_unlinked(gateway)):
                raise
            raise NotLinked(f"No phone was linked: {why}.") from None


def draw_qr(text: str) -> str:
    """Two rows of modules to a line, with the quiet zone around them."""
    import segno

    rows = [list(row) for row in segno.make_qr(text, error="L").matrix_iter(border=4)]
    rows.append([0] * len(rows))  # The side is always odd.
    lines = (
        "".join(" ▀▄█"[top + 2 * bottom] for top, bottom in zip(upper, lower, strict=True))
        for upper, lower in zip(rows[::2], rows[1::2], strict=True)
    )
    return "\n".join(f"{_BLACK_ON_WHITE}{line}{_PLAIN}" for line in lines)


async def _guide(gateway: "Pairable", phone: str | None) -> None:
    import trio

    from nursery_tasks.whatsapp.gateway import GatewayError, KeyRejected
    from nursery_tasks.whatsapp.gateways.pairing import Step

    advice = {Step.AWAITS_PASSKEY: _PASSKEY, Step.AWAITS_CONFIRMATION: _CONFIRMATION}
    step, shown, failures = Step.STARTING, None, 0
    while True:
        before = step
        try:
            step = await gateway.pairing_step()
            if step is Step.AWAITS_PHONE:
                shown = await _show_code(gateway, phone, shown)
            failures = 0
        except GatewayError as error:
            # Asking for a code fails when the phone has just used it.
            failures += 1
            if isinstance(error, KeyRejected) or failures == _FAILURES_IN_A_ROW:
                raise
        if step is Step.LINKED:
            return
        if step is Step.ENDED:
            if before in advice:
                cause = "The passkey was not accepted in time."
            elif before is Step.AWAITS_PHONE:
                cause = _EXPIRED
            else:
                cause = "The gateway's session failed; its log says why."
            raise NotLinked(f"{cause} Run `leadline pair` again.")
        if step is not before and step in advice:
            typer.echo(advice[step])
        await trio.sleep(POLL_SECONDS)


async def _show_code(gateway: "Pairable", phone: str | None, shown: str | None) -> str | None:
    """Show the code if it is new, and return the latest one shown."""
    from nursery_tasks.whatsapp.gateways.pairing import RenewsCodes

    if phone and shown and isinstance(gateway, RenewsCodes):
        if (code := await gateway.current_pairing_code()) and code != shown:
            typer.echo(f"That code expired. Type this one: {code}")
        return code or shown
    if phone:
        # Asking again would void the code that is being typed.
        if not shown and (shown := await gateway.pairing_code(phone)):
            typer.echo(f"{_MENU} > Link with phone number instead, and type: {shown}")
        return shown
    code = await gateway.qr_code()
    if code and code != shown:
        heading = "That code expired. Scan this one:" if shown else f"{_MENU}, and scan:"
        # Coloured even through a pipe: without its colours the code is inverted on a dark terminal.
        typer.echo(f"{heading}\n{draw_qr(code)}", color=True)
    return code or shown


def _chosen_instance(settings: "Settings", asked: str | None) -> str:
    if settings.gateway == "none":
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
    from nursery_tasks.whatsapp import ids

    return ids.phone_of(ids.from_typed(typed) or "") or fail(
        "--phone needs a phone number with its country code, such as +1 555 555 0100."
    )
