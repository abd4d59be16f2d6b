"""For the operator: clients, their settings and their credit."""

from typing import Annotated

from attrs import asdict, frozen
from msgspec import UNSET, Meta, UnsetType

from daemon.web.api.operation import Call, Operation, Page, Paging, Tag
from nursery_tasks.clients.credit import MAX_NOTE, Credited, add_credit
from nursery_tasks.clients.profiles import BookMode, archive_client, set_profile
from nursery_tasks.clients.registry import read_tags
from nursery_tasks.database.pool import Connection
from nursery_tasks.files.formats import Column, Layout
from nursery_tasks.maps_fetch.adding_clients import add_clients
from nursery_tasks.reports.clients import Client, describe_clients
from nursery_tasks.runtime.bad_input import Notes

Text = Annotated[str, Meta(max_length=200)]


@frozen
class ClientPath:
    tag: Tag


@frozen
class NewClient:
    client: Tag
    territory: Annotated[
        list[Text], Meta(min_length=1, max_length=10_000, examples=[["80302", "80401-80403", "Austin TX"]])
    ]
    country: Text | None = None
    replace: Annotated[bool, Meta(description="Replace the territory, instead of adding to it.")] = False


@frozen
class SavedClient:
    """`notes` say how odd entries were read."""

    client: str
    new: bool
    added: int
    removed: int
    postcodes: int
    places: list[str]
    places_removed: list[str]
    notes: list[str]


@frozen
class ClientChanges:
    """What is left out stays as it is, and null clears a setting."""

    name: Text | UnsetType | None = UNSET
    country: Text | UnsetType | None = UNSET
    language: Text | UnsetType | None = UNSET
    time_zone: Text | UnsetType | None = UNSET
    columns: Annotated[list[Column], Meta(max_length=len(Column))] | UnsetType | None = UNSET
    layout: Layout | UnsetType | None = UNSET
    price_per_lead: Annotated[Text, Meta(examples=["0.25"])] | UnsetType | None = UNSET
    book: BookMode | UnsetType | None = UNSET
    archived: bool | UnsetType = UNSET


@frozen
class Credit:
    leads: Annotated[
        int, Meta(gt=-(10**9), lt=10**9, description="A negative number corrects.", examples=[500])
    ]
    note: Annotated[str, Meta(max_length=MAX_NOTE, description="Shown on the client's statement.")] = ""


async def list_clients(call: Call, query: Paging) -> Page[Client]:
    """The clients, in the order of their tags."""
    start = query.after or 0
    tags = sorted(await read_tags(call.database))[start : start + query.wanted]
    found = await call.database.transaction(describe_clients, tags)
    return query.page({place: found[tag] for place, tag in enumerate(tags, start + 1) if tag in found})


async def add_client(call: Call, body: NewClient) -> SavedClient:
    """Create a client, or add to its territory."""
    entry, notes = ("", {"client": body.client, "postcodes": "\n".join(body.territory)}), Notes()
    (saved,) = await add_clients(
        call.database, [entry], body.replace, body.country, call.settings.country, notes
    )
    return SavedClient(**asdict(saved), notes=notes.lines())


async def get_client(call: Call, path: ClientPath) -> Client:
    """A client's territory, settings and balance."""
    tag = await call.one_client(path.tag)
    return (await describe_clients(call.database, [tag]))[tag]


async def change_client(call: Call, path: ClientPath, body: ClientChanges) -> Client:
    """Change a client's settings, or archive it."""
    tag = await call.one_client(path.tag)
    given = asdict(body, filter=lambda field, value: value is not UNSET and field.name != "archived")
    typed = {
        name: ",".join(value) if isinstance(value, list) else value or "" for name, value in given.items()
    }

    async def change(connection: Connection) -> Client:
        await set_profile(connection, tag, typed, call.settings.currency)
        if body.archived is not UNSET:
            await archive_client(connection, tag, body.archived)
        return (await describe_clients(connection, [tag]))[tag]

    return await call.database.transaction(change)


async def credit_client(call: Call, path: ClientPath, body: Credit) -> Credited:
    """Add prepaid leads to a client's balance."""
    tag = await call.one_client(path.tag)
    return await call.once(Credited, lambda connection: add_credit(connection, tag, body.leads, body.note))


OPERATIONS = [
    Operation("GET", "/clients", list_clients, operator_only=True),
    Operation("POST", "/clients", add_client, operator_only=True),
    Operation("GET", "/clients/{tag}", get_client, operator_only=True),
    Operation("PATCH", "/clients/{tag}", change_client, operator_only=True),
    Operation("POST", "/clients/{tag}/credit", credit_client, operator_only=True, idempotent=True),
]
