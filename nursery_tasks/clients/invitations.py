"""Inviting somebody, and who has been invited. Only a code's hash is stored, so it is shown once."""

from datetime import datetime

from attrs import field, frozen

from config.settings import Settings
from nursery_tasks.clients import accounts, codes, quotas
from nursery_tasks.clients.accounts import Account
from nursery_tasks.clients.profiles import active_tag, read_profile
from nursery_tasks.clients.quotas import Quota
from nursery_tasks.database.pool import Connection
from nursery_tasks.database.statements import load_statements

SQL = load_statements(__file__)

USUAL_DAYS = 7
MAX_DAYS = 3660


@frozen
class NewInvitation:
    number: int
    code: str = field(repr=False)
    language: str | None  # the client's


@frozen
class OpenInvitation:
    number: int
    created_at: datetime
    expires_at: datetime | None


@frozen
class Member:
    """Somebody who has used one of a client's invitations."""

    account: int
    invitation: int
    name: str
    phone: str | None
    blocked: bool
    revoked: bool
    seen_at: datetime
    quota: Quota | None


async def invite(connection: Connection, typed_tag: str | None, days: int = USUAL_DAYS) -> NewInvitation:
    tag = await active_tag(connection, typed_tag)
    code = codes.new_code()
    number = await connection.fetchval(SQL["invite"], codes.hash_of(code), tag, days)
    return NewInvitation(number, code, (await read_profile(connection, tag)).language)


async def open_invitations(
    connection: Connection, tag: str, after: int, limit: int
) -> dict[int, OpenInvitation]:
    """Those that can still be used, by number."""
    return {row[0]: OpenInvitation(*row) for row in await connection.fetch(SQL["open"], tag, after, limit)}


async def members_of(
    connection: Connection, tag: str, after: int, limit: int, settings: Settings
) -> dict[int, Member]:
    """By the numbers of their invitations."""
    members, admins = {}, accounts.admin_aliases(settings)
    for row in await connection.fetch(SQL["members"].format(phone=accounts.PHONE), tag, after, limit):
        facts = dict(row)
        account = Account(
            row["account"],
            frozenset(),
            daily_limit=facts.pop("daily_limit"),
            time_zone=facts.pop("time_zone"),
            admin=not admins.isdisjoint(facts.pop("aliases")),
        )
        members[row["invitation"]] = Member(
            **facts, quota=await quotas.read_quota(connection, account, settings)
        )
    return members
