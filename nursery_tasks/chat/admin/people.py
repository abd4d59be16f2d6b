"""Admin commands about customers: their codes, quotas and orders."""

import re
from zoneinfo import available_timezones

from nursery_tasks.chat.admin.command import (
    MAX_LINES,
    Call,
    WrongArguments,
    listing,
    whole_number,
)
from nursery_tasks.chat.notifiers import notifiers
from nursery_tasks.chat.revoking import revoke_invitation, set_blocked
from nursery_tasks.chat.texts import Texts
from nursery_tasks.clients import accounts, codes, invitations, quotas
from nursery_tasks.clients.registry import find_tag
from nursery_tasks.database.statements import load_statements
from nursery_tasks.orders.lifecycle import stop_order
from nursery_tasks.reports.queue import read_queue
from nursery_tasks.runtime.bad_input import BadInput
from nursery_tasks.runtime.text import one_line
from nursery_tasks.whatsapp import ids

SQL = load_statements(__file__)

_SERIAL = re.compile("#?([0-9]{1,6})|#([0-9]{1,18})")


async def queue(call: Call) -> str:
    call.no_arguments()
    open_orders = await read_queue(call.connection, MAX_LINES)
    lines = []
    for order in open_orders.first:
        wanted = one_line(Texts("en").request(order.request), 70)
        lines.append(f"Order {order.id}, {order.state}: {wanted} ({_person(order.account_id, order.name)})")
    return listing(lines, open_orders.total, "No orders are running or waiting.")


async def cancel(call: Call) -> str:
    if len(call.words) == 1 and re.fullmatch("[0-9]{1,6}", call.words[0]):
        order_ids = [int(call.words[0])]
    else:
        rows = await call.connection.fetch(SQL["open_orders"], await account_named(call, call.words))
        order_ids = [row["id"] for row in rows]
    stopped = [order_id for order_id in order_ids if await stop_order(call.connection, order_id, notifiers())]
    if not stopped:
        raise BadInput("No such order is running or waiting. ADMIN QUEUE lists them.")
    return f"Order {', '.join(map(str, stopped))} is cancelled."


async def invite(call: Call) -> str:
    words, days = call.words, invitations.USUAL_DAYS
    if words and (valid_for := re.fullmatch("([0-9]+)d", words[-1], re.IGNORECASE)):
        words, days = words[:-1], whole_number(valid_for[1], 1, invitations.MAX_DAYS)
    client_tag = await find_tag(call.connection, " ".join(words)) if words else None
    if words and client_tag is None:
        raise BadInput(f"There is no client {' '.join(words)!r}. Add it with: leadline clients add")
    new = await invitations.invite(call.connection, client_tag, days)
    terms = f"Invitation {new.number}: for one person, to be used within {days} days."
    return f"{Texts(new.language or call.settings.language)('invitation', code=new.code)}\n\n{terms}"


async def revoke(call: Call) -> str:
    text = " ".join(call.words)
    number, hashes = _serial(text), [codes.hash_of(code) for code in codes.candidates(text)]
    if number is None and not hashes:
        raise WrongArguments
    if (revoked := await revoke_invitation(call.connection, number, hashes)) is None:
        raise BadInput("There is no such invitation.")
    return f"Invitation {revoked} is revoked, along with the access of whoever used it."


async def users(call: Call) -> str:
    only = await account_named(call, call.words) if call.words else None
    rows = await call.connection.fetch(SQL["users"].format(phone=accounts.PHONE), MAX_LINES, only)
    lines = []
    for row in rows:
        account = accounts.Account(
            row["id"], frozenset(), daily_limit=row["daily_limit"], time_zone=row["time_zone"]
        )
        quota = await quotas.read_quota(call.connection, account, call.settings)
        facts = [
            _person(row["id"], row["name"]),
            row["phone"] or "no phone known",
            row["client_tag"],
            row["code_id"] and f"invitation {row['code_id']}{' revoked' if row['revoked'] else ''}",
            quota and f"{quota.used} of {quota.limit} today",
            row["blocked"] and "blocked",
        ]
        lines.append(", ".join(fact for fact in facts if fact))
    return listing(lines, rows[0]["total"] if rows else 0, "Nobody has an account yet.")


async def quota(call: Call) -> str:
    words, zone = list(call.words), None
    if words and not words[-1].isdigit():
        typed = words.pop().lower()
        if not (zone := next((name for name in available_timezones() if name.lower() == typed), None)):
            raise WrongArguments
    orders = whole_number(words.pop() if words else "", 0, quotas.MAX_QUOTA)
    account_id = await account_named(call, words, create=True)
    await quotas.set_quota(call.connection, account_id, orders, zone)
    return f"#{account_id} may now place {orders} orders a day" + (f", by {zone} time." if zone else ".")


async def block(call: Call) -> str:
    account_id = await account_named(call, call.words, create=True)
    await set_blocked(call.connection, account_id, True)
    return f"#{account_id} is blocked: the bot ignores them."


async def unblock(call: Call) -> str:
    account_id = await account_named(call, call.words)
    await set_blocked(call.connection, account_id, False)
    return f"#{account_id} is unblocked."


async def account_named(call: Call, words: list[str], *, create: bool = False) -> int:
    """The account that *words* name, by its number, a phone number or client:TAG. A phone may be new."""
    text = " ".join(words)
    if own := re.fullmatch("client: ?(.+)", text, re.IGNORECASE):
        if (tag := await find_tag(call.connection, own[1])) is None:
            raise BadInput(f"There is no client {own[1]!r}.")
        return (await accounts.client_account(call.connection, tag)).id
    number = _serial(text)
    alias = None if number is not None else ids.from_typed(text)
    if number is None and (alias is None or ids.is_group(alias)):
        raise WrongArguments
    alias = alias and await accounts.own_spelling(call.connection, alias)
    found = await call.connection.fetch(SQL["find"], number, ids.spellings([alias] if alias else []))
    if len(found) == 1:
        return int(found[0]["id"])
    if alias and (create or found):  # An account under each spelling: they merge.
        return (await accounts.identify(call.connection, [alias])).id
    raise BadInput("There is no such account. ADMIN USERS lists them.")


def _person(account_id: int, name: str) -> str:
    return f"#{account_id} {one_line(name, 25)}".rstrip()


def _serial(text: str) -> int | None:
    return int(match[1] or match[2]) if (match := _SERIAL.fullmatch(text)) else None
