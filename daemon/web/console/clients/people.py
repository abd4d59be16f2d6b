"""Who orders for a client on WhatsApp, and inviting more."""

from typing import Annotated

from attrs import frozen
from msgspec import Meta

from daemon.web.console.clients.tab import ClientPath, DailyLimit, ItemPath, Number, find_client
from daemon.web.console.pages import ROWS, Action, Done, NotFound, Page, View, Visit, paged
from nursery_tasks.chat.revoking import revoke_invitation, set_blocked
from nursery_tasks.chat.texts import Texts
from nursery_tasks.clients import invitations
from nursery_tasks.clients.quotas import set_quota
from nursery_tasks.runtime.text import counted


@frozen
class Pages:
    after: Number = 0
    open_after: Number = 0


@frozen
class Terms:
    days: Annotated[int, Meta(ge=1, le=invitations.MAX_DAYS)]


async def show_people(visit: Visit, path: ClientPath, query: Pages) -> View:
    client, database = await find_client(visit, path), visit.database
    members, next = paged(
        await invitations.members_of(database, client.tag, query.after, ROWS + 1, visit.settings)
    )
    open, next_open = paged(
        await invitations.open_invitations(database, client.tag, query.open_after, ROWS + 1)
    )
    return client.view(
        "people", members=members, next=next, open=open, next_open=next_open, days=invitations.USUAL_DAYS
    )


async def invite(visit: Visit, path: ClientPath, form: Terms) -> View:
    new = await visit.database.transaction(invitations.invite, path.tag, form.days)
    view = await show_people(visit, path, Pages())
    view.values["secret"] = {
        "title": f"Invitation {new.number}: forward this message",
        "text": Texts(new.language or visit.settings.language)("invitation", code=new.code),
        "use": f"It is for one person, to be used within {counted(form.days, 'day')}.",
    }
    return view


async def revoke(visit: Visit, path: ItemPath) -> Done:
    if await visit.database.transaction(revoke_invitation, path.id) is None:
        raise NotFound(f"invitation {path.id}")
    return Done(f"Invitation {path.id} is revoked, along with the access of whoever used it.")


async def block(visit: Visit, path: ItemPath) -> Done:
    await visit.database.transaction(set_blocked, path.id, True)
    return Done(f"#{path.id} is blocked: the bot ignores them.")


async def unblock(visit: Visit, path: ItemPath) -> Done:
    await visit.database.transaction(set_blocked, path.id, False)
    return Done(f"#{path.id} is unblocked.")


async def set_own_limit(visit: Visit, path: ItemPath, form: DailyLimit) -> Done:
    await set_quota(visit.database, path.id, form.orders)
    if form.orders is None:
        return Done(f"#{path.id} has the usual limit again.")
    return Done(f"#{path.id} may now place {counted(form.orders, 'order')} a day.")


ROUTES = [
    Page("/clients/{tag}/people", show_people),
    Action("/clients/{tag}/invitations", invite),
    Action("/clients/{tag}/invitations/{id}/revoke", revoke),
    Action("/clients/{tag}/people/{id}/block", block),
    Action("/clients/{tag}/people/{id}/unblock", unblock),
    Action("/clients/{tag}/people/{id}/limit", set_own_limit),
]
