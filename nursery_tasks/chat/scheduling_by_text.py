"""Schedules that are asked for in one piece: from the shell, the API or a form."""

from attrs import evolve, frozen

from config import values
from config.settings import Settings
from nursery_tasks.chat import handover
from nursery_tasks.chat.forgetting import person_id
from nursery_tasks.chat.ordering_by_text import FIELDS, Asked, Names, read_every, read_recurring
from nursery_tasks.chat.scheduled_runs import run_notifiers
from nursery_tasks.chat.session import session_of
from nursery_tasks.clients import accounts, people
from nursery_tasks.clients.accounts import Account
from nursery_tasks.clients.profiles import read_profile
from nursery_tasks.clients.registry import known_tag
from nursery_tasks.database.pool import Connection
from nursery_tasks.orders.order import CHAT, Origin, kept_origin
from nursery_tasks.orders.request import Request
from nursery_tasks.runtime.bad_input import BadInput
from nursery_tasks.schedules.recurrence import Recurrence, read_cron, read_interval
from nursery_tasks.schedules.registry import add_schedule, usual_zone
from nursery_tasks.schedules.runs import run_schedule
from nursery_tasks.schedules.schedule import Change, Schedule
from nursery_tasks.whatsapp import ids


@frozen
class When:
    """One of *cron* and *every*, or neither if the order's text says when."""

    cron: str | None = None
    every: str | None = None
    time_zone: str | None = None


@frozen
class Wanted:
    request: Request
    recurrence: Recurrence
    time_zone: str | None


async def read_wanted(
    connection: Connection,
    asked: Asked,
    when: When,
    client_tag: str | None,
    settings: Settings,
    names: Names = FIELDS,
) -> Wanted:
    """Raises ``Unclear`` or ``BadInput``. Call it outside any transaction."""
    request, in_text = await read_recurring(connection, asked, client_tag, settings, names)
    if (recurrence := _recurrence(in_text, when, names)) is None:
        raise BadInput(f"Say when it runs: {_ways(names)}.")
    return Wanted(request, recurrence, read_zone(when.time_zone))


async def read_change(
    connection: Connection,
    schedule: Schedule,
    asked: Asked,
    when: When,
    max_calls: int | None,
    settings: Settings,
    names: Names = FIELDS,
) -> Change:
    """A text replaces all of the order but its file's shape. Otherwise as ``read_wanted``."""
    request = in_text = None
    if asked.text:
        old = schedule.request
        asked = evolve(asked, format=old.format, columns=old.columns, layout=old.layout)
        request, in_text = await read_recurring(connection, asked, schedule.client_tag, settings, names)
    change = Change(request, _recurrence(in_text, when, names), read_zone(when.time_zone), max_calls)
    if change == Change():
        raise BadInput("Say what to change: the order, when it runs, its time zone or its budget.")
    return change


def read_times(every: str) -> Recurrence:
    return read_interval(every) or read_every(every)


def read_zone(typed: str | None) -> str | None:
    try:
        return None if typed is None else values.time_zone(typed.strip())
    except ValueError as wanted:
        raise BadInput(f"The time zone cannot be {str(typed)[:60]!r}. Give {wanted}.") from None


def _recurrence(in_text: Recurrence | None, when: When, names: Names) -> Recurrence | None:
    given = {in_text} if in_text else set()
    if when.cron is not None:
        given.add(read_cron(when.cron))
    if when.every is not None:
        given.add(read_times(when.every))
    if len(given) > 1:
        raise BadInput(f"It says in more than one way when to run. Say it once: {_ways(names)}.")
    return next(iter(given), None)


def _ways(names: Names) -> str:
    return f'in the text ("every Monday"), with {names["every"]} or with {names["cron"]}'


async def add_wanted(
    connection: Connection,
    wanted: Wanted,
    client_tag: str | None,
    settings: Settings,
    to_phone: str | None = None,
    max_calls: int | None = None,
) -> Schedule:
    """Needs a transaction. With no phone, its lists are kept. Raises ``OrderRefused`` or ``BadInput``."""
    account, origin = await _owner(connection, client_tag, settings, to_phone)
    return await add_schedule(
        connection, account, wanted.request, origin, wanted.recurrence, settings, wanted.time_zone, max_calls
    )


async def zone_of_wanted(
    connection: Connection, wanted: Wanted, client_tag: str | None, settings: Settings, to_phone: str | None
) -> str:
    """The one that ``add_wanted`` would give it. Needs a transaction. Raises ``BadInput``."""
    account, _ = await _owner(connection, client_tag, settings, to_phone)
    return wanted.time_zone or await usual_zone(connection, account, settings)


async def run_now(connection: Connection, schedule_id: int, settings: Settings) -> int:
    """Needs a transaction. Returns the order. Raises ``OrderRefused`` or ``BadInput``."""
    return await run_schedule(connection, schedule_id, settings, run_notifiers(settings))


async def _owner(
    connection: Connection, client_tag: str | None, settings: Settings, to_phone: str | None
) -> tuple[Account, Origin]:
    if to_phone is not None:
        return await _person(connection, to_phone, client_tag, settings)
    if client_tag is None:
        return await accounts.shell_account(connection, None), kept_origin("schedule")
    account = await accounts.client_account(connection, client_tag)
    await known_tag(connection, client_tag)  # It may have been renamed before the account was held.
    return account, kept_origin("schedule")


async def _person(
    connection: Connection, phone: str, client_tag: str | None, settings: Settings
) -> tuple[Account, Origin]:
    known = await people.lock_accounts(connection, ids.spellings([person_id(phone)]))
    account = await accounts.lock_account(connection, known[0], settings) if known else None
    address = account and await connection.fetchrow(handover.SQL["address"], account.id)
    if not (account and address and address["chat"]):
        raise BadInput(f"{phone} has not written to the bot, which writes only to those who have.")
    if not accounts.may_order(account, settings):
        raise BadInput(f"{phone} is blocked, or has no access code. See: leadline people")
    if account.client_tag != client_tag:
        theirs = "no client" if account.client_tag is None else repr(account.client_tag)
        raise BadInput(f"{phone} orders for {theirs}, and the schedule must be for the same.")
    profile = await read_profile(connection, client_tag)
    language = session_of(address["session"]).language or profile.language or settings.language
    return account, Origin(CHAT, address["instance"], address["chat"], language)
