"""Where a client may order."""

from collections.abc import Sequence

import trio
from attrs import frozen
from starlette.responses import Response

from daemon.web.console.clients.tab import ClientPath, Number, Words, find_client, sliced
from daemon.web.console.forms import Upload, about
from daemon.web.console.maps import as_json, draw_territory
from daemon.web.console.pages import BODY_WITH_FILE, Action, Done, Page, View, Visit, url
from nursery_tasks.clients import registry
from nursery_tasks.clients.territories import read_territory
from nursery_tasks.clients.typed_territory import kind_of
from nursery_tasks.maps_fetch.adding_clients import add_clients
from nursery_tasks.maps_fetch.client_entries import read_clients_file
from nursery_tasks.maps_fetch.entries import Entry
from nursery_tasks.places.postcodes import Territory
from nursery_tasks.runtime.bad_input import BadInput, Notes, at
from nursery_tasks.runtime.text import counted


@frozen
class Search:
    q: Words = ""
    after: Number = 0


@frozen
class Typed:
    territory: str
    replace: bool = False
    sure: bool = False


@frozen
class TerritoryFile:
    file: Upload


@frozen
class Part:
    label: str


async def show_territory(visit: Visit, path: ClientPath, query: Search) -> View:
    client = await find_client(visit, path)
    listed = (await registry.territories_of(visit.database, [client.tag]))[client.tag]
    kinds = {area.label: kind_of(area) for area in listed.areas} | dict.fromkeys(listed.postcodes, "postcode")
    wanted = query.q.casefold()
    labels, next = sliced([label for label in kinds if wanted in label.casefold()], query.after)
    parts = {
        label: "unusable" if kinds[label] == "postcode" and not Territory([label]) else kinds[label]
        for label in labels
    }
    return client.view("territory", parts=parts, total=len(kinds), next=next, query=query)


async def draw(visit: Visit, path: ClientPath) -> Response:
    territory = await read_territory(visit.database, (await find_client(visit, path)).tag)
    return as_json(await draw_territory(territory or Territory([]), visit.settings.country))


async def add_to_territory(visit: Visit, path: ClientPath, form: Typed) -> Done | View:
    client = await find_client(visit, path)
    if form.replace and not form.sure:
        return client.view("replace_territory", typed=form.territory)
    with about("territory"):
        entry = "", {"client": client.tag, "postcodes": form.territory}
        (saved,), notes = await save_entries(visit, [entry], replace=form.replace)
    return _done(saved, notes)


async def import_territory(visit: Visit, path: ClientPath, form: TerritoryFile) -> Done:
    tag = (await find_client(visit, path)).tag
    with about("file"):
        entries, file_notes = await entries_in(form.file, tag)
        for where, cells in entries:
            if (named := cells.get("client") or tag).casefold() != tag.casefold():
                raise BadInput(
                    at(where, f"It is for {named[:60]!r}. Import such a file on the list of clients.")
                )
        (saved,), notes = await save_entries(
            visit, [(where, {**cells, "client": tag}) for where, cells in entries]
        )
    return _done(saved, file_notes + notes)


async def remove_from_territory(visit: Visit, path: ClientPath, form: Part) -> Done:
    await visit.database.transaction(registry.remove_part, path.tag, form.label)
    return Done(f"{form.label} is no longer in the territory.")


async def entries_in(file: Upload, tag: str | None) -> tuple[Sequence[Entry], list[str]]:
    table = await trio.to_thread.run_sync(read_clients_file, file.content, tag, None, None)
    return [(where, {"client": ""} | cells) for where, cells in table.rows], table.notes


async def save_entries(
    visit: Visit, entries: Sequence[Entry], *, replace: bool = False, country: str = ""
) -> tuple[list[registry.Saved], list[str]]:
    notes = Notes()
    saved = await add_clients(
        visit.database, entries, replace, country or None, visit.settings.country, notes
    )
    return saved, notes.lines()


def _done(saved: registry.Saved, notes: list[str]) -> Done:
    size = f"{counted(len(saved.places), 'place')} and {counted(saved.postcodes, 'postcode')}"
    return Done("\n".join([f"The territory now has {size}.", *notes]), url("/clients", saved.client))


ROUTES = [
    Page("/clients/{tag}", show_territory),
    Page("/clients/{tag}/territory/map", draw),
    Action("/clients/{tag}/territory", add_to_territory, seconds=120),
    Action("/clients/{tag}/territory/import", import_territory, max_body=BODY_WITH_FILE, seconds=120),
    Action("/clients/{tag}/territory/remove", remove_from_territory),
]
