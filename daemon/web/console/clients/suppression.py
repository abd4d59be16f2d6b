"""The businesses that a client already has."""

import trio
from attrs import frozen

from daemon.web.console.clients.tab import After, ClientPath, ItemPath, find_client
from daemon.web.console.forms import Upload, about
from daemon.web.console.pages import BODY_WITH_FILE, ROWS, Action, Done, Page, View, Visit, paged
from nursery_tasks.ledger import lists
from nursery_tasks.ledger.crm import read_export
from nursery_tasks.ledger.importing import import_list
from nursery_tasks.maps_fetch.entries import given_country
from nursery_tasks.runtime.bad_input import Notes


@frozen
class ListFile:
    file: Upload
    country: str = ""
    dry_run: bool = False


async def show_lists(visit: Visit, path: ClientPath, query: After) -> View:
    client = await find_client(visit, path)
    found, next = paged(await lists.lists_of(visit.database, client.tag, query.after, ROWS + 1))
    return client.view("suppression", lists=found, next=next)


async def import_suppression_list(visit: Visit, path: ClientPath, form: ListFile) -> View:
    client, notes = await find_client(visit, path), Notes()
    with about("country"):
        country = given_country(form.country) or client.profile.country or visit.settings.country
    with about("file"):
        export = await trio.to_thread.run_sync(read_export, form.file.content, country, notes)
        owner = lists.Owner(client.tag)
        done = await import_list(visit.database, owner, form.file.name, export, notes, dry_run=form.dry_run)
    view = await show_lists(visit, path, After())
    view.values["imported"] = done
    return view


async def remove_suppression_list(visit: Visit, path: ItemPath) -> Done:
    gone = await lists.remove(visit.database, path.id)
    return Done(f"{gone.name} is removed. Its businesses can be delivered again.")


ROUTES = [
    Page("/clients/{tag}/suppression", show_lists),
    Action("/clients/{tag}/suppression", import_suppression_list, max_body=BODY_WITH_FILE, seconds=180),
    Action("/clients/{tag}/suppression/{id}/remove", remove_suppression_list),
]
