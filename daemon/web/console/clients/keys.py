"""A client's keys for the API, and the daily limit that they share with its schedules."""

from typing import Annotated

from attrs import frozen
from msgspec import Meta

from daemon.web.console.clients.tab import After, ClientPath, DailyLimit, ItemPath, find_client, sliced
from daemon.web.console.pages import Action, Done, Page, View, Visit
from nursery_tasks.clients import keys
from nursery_tasks.clients.quotas import client_quota, set_client_quota
from nursery_tasks.runtime.text import counted


@frozen
class Named:
    name: Annotated[str, Meta(max_length=keys.MAX_NAME)] = ""


async def show_keys(visit: Visit, path: ClientPath, query: After) -> View:
    client = await find_client(visit, path)
    found = await keys.list_keys(visit.database, client.tag)
    shown, next = sliced(sorted(found, key=lambda key: (bool(key.revoked_at), -key.id)), query.after)
    quota = await client_quota(visit.database, client.tag, visit.settings)
    return client.view("keys", keys=shown, next=next, quota=quota)


async def create_key(visit: Visit, path: ClientPath, form: Named) -> View:
    new = await visit.database.transaction(keys.create_key, path.tag, form.name)
    view = await show_keys(visit, path, After())
    view.values["secret"] = {
        "title": "The new key",
        "text": new.secret,
        "use": "Send it as: Authorization: Bearer KEY",
    }
    return view


async def revoke_key(visit: Visit, path: ItemPath) -> Done:
    key = await keys.revoke_key(visit.database, str(path.id))
    return Done(f"The key {key.begins}… is revoked.")


async def set_client_limit(visit: Visit, path: ClientPath, form: DailyLimit) -> Done:
    await visit.database.transaction(set_client_quota, (await find_client(visit, path)).tag, form.orders)
    orders = visit.settings.daily_limit if form.orders is None else form.orders
    return Done(f"Its keys and schedules may now place {counted(orders, 'order')} a day, together.")


ROUTES = [
    Page("/clients/{tag}/keys", show_keys),
    Action("/clients/{tag}/keys", create_key),
    Action("/clients/{tag}/keys/{id}/revoke", revoke_key),
    Action("/clients/{tag}/limit", set_client_limit),
]
