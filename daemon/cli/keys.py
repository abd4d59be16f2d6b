"""``leadline keys``: who may call the API."""

from typing import Annotated

import typer
from attrs import asdict

from daemon.cli.audit import audited
from daemon.cli.dates import day_text, time_text
from daemon.cli.reporting import answer
from daemon.cli.running import JsonCommand, in_transaction, read_settings, with_database
from nursery_tasks.clients.keys import SHOWN, Key, create_key, list_keys, revoke_key
from nursery_tasks.runtime.bad_input import BadInput

app = typer.Typer(name="keys", help="Keys for the API.", no_args_is_help=True)


@app.command(cls=JsonCommand)
def create(
    client: Annotated[str | None, typer.Option(metavar="TAG", help="The client whose key it is.")] = None,
    admin: Annotated[bool, typer.Option("--admin", help="An operator's key, for every client.")] = False,
    name: Annotated[str, typer.Option(help="What it is for, such as Zapier.")] = "",
) -> None:
    """Make a key, and print it this once."""
    if admin == (client is not None):
        raise BadInput("Give either --client TAG, or --admin for an operator's key.")
    settings = read_settings()
    new = in_transaction(settings, audited(create_key, client), client, name)
    lines = [
        f"Key {new.key.id}, for {_owner(new.key)}. Copy it now: it cannot be shown again.",
        new.secret,
        "Send it as: Authorization: Bearer KEY",
        *([] if settings.http_listen else ["The API is off until HTTP_LISTEN is set, as in 127.0.0.1:9464."]),
    ]
    answer({"key": new.secret, **asdict(new.key)}, lines)


@app.command("list", cls=JsonCommand)
def list_(
    client: Annotated[str | None, typer.Option(metavar="TAG", help="Only this client's keys.")] = None,
) -> None:
    """List the keys, by their first characters."""
    keys = with_database(read_settings(), list_keys, client)
    lines = [
        f"{key.id:>4}  {key.begins}...  {_owner(key)}{f' ({key.name})' if key.name else ''}: {_standing(key)}"
        for key in keys
    ]
    answer(
        list(map(asdict, keys)), lines or ["There are no keys. Make one: leadline keys create --client TAG"]
    )


@app.command(cls=JsonCommand)
def revoke(
    key: Annotated[str, typer.Argument(metavar="ID", help="Its id in the list, or the whole key.")],
) -> None:
    """Stop a key from working, at once. Orders that it placed go on."""
    revoked = with_database(read_settings(), audited(revoke_key, key.strip()[:SHOWN]), key)
    answer(asdict(revoked), [f"Key {revoked.id} of {_owner(revoked)} is revoked."])


def _owner(key: Key) -> str:
    return "the operator" if key.client is None else f"client {key.client}"


def _standing(key: Key) -> str:
    if key.revoked_at:
        return f"revoked {day_text(key.revoked_at)}"
    used = f"last used {time_text(key.used_at)}" if key.used_at else "never used"
    return f"made {day_text(key.created_at)}, {used}"
