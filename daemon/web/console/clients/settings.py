"""A client's own settings, its tag, and archiving it."""

from attrs import asdict, frozen

from config.values import LANGUAGES
from daemon.web.console.clients.tab import ClientPath, check_tag, find_client
from daemon.web.console.forms import BadFields, about
from daemon.web.console.pages import Action, Done, Page, View, Visit, url
from nursery_tasks.chat.texts import Texts
from nursery_tasks.clients.profiles import archive_client, read_changes, set_profile
from nursery_tasks.clients.renaming import rename_client
from nursery_tasks.database.pool import INDEXING_SECONDS
from nursery_tasks.files.formats import Column, Layout
from nursery_tasks.runtime.bad_input import BadInput


@frozen
class Typed:
    name: str = ""
    country: str = ""
    language: str = ""
    time_zone: str = ""
    columns: str = ""
    layout: str = ""
    price_per_lead: str = ""
    book: str = ""


@frozen
class NewTag:
    tag: str


async def show_settings(visit: Visit, path: ClientPath) -> View:
    languages = [(code, Texts(code)("language_name")) for code in LANGUAGES]
    return (await find_client(visit, path)).view(
        "settings", languages=languages, layouts=list(Layout), columns=list(Column)
    )


async def save_settings(visit: Visit, path: ClientPath, form: Typed) -> Done:
    client, typed, errors = await find_client(visit, path), asdict(form), {}
    for name, text in typed.copy().items():
        try:
            # A price that is sent back unchanged must keep the currency in which it was set.
            if read_changes({name: text})[name] == getattr(client.profile, name):
                del typed[name]
        except BadInput as problem:
            errors[name] = str(problem)
    if errors:
        raise BadFields(**errors)
    with about("layout"):
        await visit.database.transaction(set_profile, client.tag, typed, visit.settings.currency)
    return Done("The settings are saved.")


async def rename(visit: Visit, path: ClientPath, form: NewTag) -> Done:
    check_tag(form.tag)
    with about("tag"):
        done = await visit.database.transaction(rename_client, path.tag, form.tag)
    message = f"{done.was} is now {done.client}. Change the tag in any scripts of your own."
    return Done(message, url("/clients", done.client, "settings"))


async def archive(visit: Visit, path: ClientPath) -> Done:
    tag = await visit.database.transaction(archive_client, path.tag, True)
    return Done(f"{tag} is archived. Orders already placed finish, and queued queries wait.")


async def bring_back(visit: Visit, path: ClientPath) -> Done:
    tag = await visit.database.transaction(archive_client, path.tag, False)
    return Done(f"{tag} can order again, and its queued queries go on.")


ROUTES = [
    Page("/clients/{tag}/settings", show_settings),
    Action("/clients/{tag}/settings", save_settings),
    Action("/clients/{tag}/rename", rename, seconds=INDEXING_SECONDS),
    Action("/clients/{tag}/archive", archive),
    Action("/clients/{tag}/bring-back", bring_back),
]
