"""All clients, and adding some."""

from attrs import frozen

from daemon.web.console.clients.tab import Words, check_tag
from daemon.web.console.clients.territory import TerritoryFile, entries_in, save_entries
from daemon.web.console.forms import BadFields, about
from daemon.web.console.pages import BODY_WITH_FILE, ROWS, Action, Done, Page, View, Visit, paged, url
from nursery_tasks.clients.profiles import read_changes, set_profile
from nursery_tasks.clients.registry import find_tag
from nursery_tasks.maps_fetch.entries import given_country
from nursery_tasks.reports.clients import list_summaries


@frozen
class Search:
    q: Words = ""
    after: str = ""


@frozen
class NewClient:
    tag: Words
    territory: str
    name: str = ""
    country: str = ""


async def show_clients(visit: Visit, query: Search) -> View:
    clients, next = paged(await list_summaries(visit.database, query.q, query.after, ROWS + 1))
    return View("clients/list.html", clients=clients, next=next, query=query)


async def add_client(visit: Visit, form: NewClient) -> Done:
    tag = " ".join(form.tag.split())
    if taken := await find_tag(visit.database, tag):
        raise BadFields(tag=f"There is already a client {taken!r}.")
    check_tag(tag)
    with about("name"):
        read_changes({"name": form.name})
    with about("country"):
        given_country(form.country)
    with about("territory"):
        entry = "", {"client": tag, "postcodes": form.territory}
        (saved,), notes = await save_entries(visit, [entry], country=form.country)
    await visit.database.transaction(set_profile, saved.client, {"name": form.name})
    return Done("\n".join([f"{saved.client} is added.", *notes]), url("/clients", saved.client))


async def import_clients(visit: Visit, form: TerritoryFile) -> Done:
    with about("file"):
        entries, file_notes = await entries_in(form.file, None)
        saved, notes = await save_entries(visit, entries)
    new = sum(one.new for one in saved)
    counts = f"New clients: {new:,}. Known clients, whose territories were added to: {len(saved) - new:,}."
    return Done("\n".join([counts, *file_notes, *notes]))


ROUTES = [
    Page("/clients", show_clients),
    Action("/clients", add_client, seconds=120),
    Action("/clients/import", import_clients, max_body=BODY_WITH_FILE, seconds=120),
]
