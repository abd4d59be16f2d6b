"""The admin commands. They only write rows, so they work the same from a phone and from the shell."""

from config.settings import MAX_SCRAPE_LIMIT, MAX_WORKERS, Settings
from nursery_tasks.chat.admin import audit, chats, people, service
from nursery_tasks.chat.admin.command import AdminReply, Call, Caller, Command, WrongArguments
from nursery_tasks.clients import codes
from nursery_tasks.database.pool import Connection
from nursery_tasks.runtime.bad_input import BadInput
from nursery_tasks.runtime.text import one_line

_MAX_LENGTH = 500


async def _help(_call: Call) -> str:
    lines = [f"ADMIN {command.usage}" for command in COMMANDS.values()]
    return "\n".join(
        [*lines, "<who> is a phone number with its country code, or a #number from ADMIN USERS."]
    )


COMMANDS = {
    command.usage.split()[0].rstrip(":"): command
    for command in (
        Command("HELP: this list", _help),
        Command("STATUS: orders, bulk backlog, provider and WhatsApp", service.status),
        Command(f"LIMIT <1-{MAX_SCRAPE_LIMIT}>: orders at once", service.limit),
        Command(f"WORKERS <0-{MAX_WORKERS}>: bulk queries at once", service.workers),
        Command("PAUSE: start nothing new", service.pause),
        Command("RESUME: undo PAUSE", service.resume),
        Command("QUEUE: running and waiting orders", people.queue, private=True),
        Command("CANCEL <order number or who>: stop an order", people.cancel, private=True),
        Command("SAY <who> <text>: write to somebody, in the bot's place", chats.say, private=True),
        Command("DONE <who>: give their chat back to the bot", chats.done, private=True),
        Command("INVITE [client] [30d]: a new access code", people.invite, private=True),
        Command("REVOKE <invitation number or code>: withdraw one", people.revoke, private=True),
        Command("USERS [who]: accounts, latest first", people.users, private=True),
        Command("QUOTA <who> <orders a day> [time zone]: set a daily limit", people.quota, private=True),
        Command("BLOCK <who>: ignore somebody", people.block, private=True),
        Command("UNBLOCK <who>: undo BLOCK, or a lock for wrong codes", people.unblock, private=True),
        Command("RETRY [client]: queue failed bulk queries again", service.retry),
        Command("CREDIT <client> [leads]: add prepaid leads, or show them", service.credit, private=True),
        Command("USAGE [days]: leads and provider calls per client", service.usage, private=True),
        Command("CONSOLE [REVOKE]: a link to the console, or sign all out", service.console, private=True),
    )
}


def is_admin_command(text: str) -> bool:
    return text[:_MAX_LENGTH].upper().split()[:1] == ["ADMIN"]


def names_a_command(text: str) -> bool:
    """Tells "admin limit 2" from the order "admin services in 80302"."""
    return is_admin_command(text) and _split(text)[0] in COMMANDS


async def admin_command(connection: Connection, text: str, caller: Caller, settings: Settings) -> AdminReply:
    """Obey ``ADMIN ...``. The caller has made sure that it comes from an admin, and holds a transaction."""
    name, words = _split(text)
    reply = await _obey(name, Call(connection, words, caller, settings, text))
    # An unknown command's words could be anything, REVOKE's may be a code, and SAY's are private.
    shown = [name, *words] if name in COMMANDS else ["(unknown)"]
    secret = name == "SAY" or codes.candidates(text)
    await audit.record(connection, caller, " ".join(shown[:1] if secret else shown), reply.obeyed)
    return reply


def _split(text: str) -> tuple[str, list[str]]:
    _, *words = one_line(text, _MAX_LENGTH).split()
    return (words[0].upper().rstrip(".") if words else "HELP"), words[1:]


async def _obey(name: str, call: Call) -> AdminReply:
    if (command := COMMANDS.get(name)) is None:
        return AdminReply("That is not an admin command. ADMIN HELP lists them.", obeyed=False)
    if command.private and call.caller.group:
        return AdminReply(f"ADMIN {name} concerns customers, so write it to me in private.", obeyed=False)
    try:
        return AdminReply(await command.run(call), confidential=name in ("INVITE", "CONSOLE"))
    except WrongArguments:
        return AdminReply(f"Usage: ADMIN {command.usage}", obeyed=False)
    except BadInput as reason:
        return AdminReply(str(reason), obeyed=False)
