"""Past and open orders: all of them for the operator, and a client's own for its people."""

from datetime import datetime
from enum import StrEnum

import cattrs
from attrs import asdict, frozen

from nursery_tasks.clients.accounts import PHONE, Account
from nursery_tasks.database.pool import Connection, Row
from nursery_tasks.database.statements import load_statements
from nursery_tasks.orders.order import CHAT, Receipt
from nursery_tasks.orders.request import Request, request_of
from nursery_tasks.places.sources.cost import Cost
from nursery_tasks.reports.people import Person
from nursery_tasks.runtime.bad_input import BadInput

SQL = load_statements(__file__)

# Only the conditions in use enter the statement, so that each finds its index.
_CONDITIONS = {
    "id": "id = {}",
    "below_id": "id < {}",
    "client": "client_tag = {}",
    "has_client": "(client_tag IS NOT NULL) = {}",
    "account": "account_id = {}",
    "aliases": "account_id IN (SELECT account_id FROM leadline.aliases WHERE alias = ANY ({}::text[]))",
    "states": "state = ANY ({}::text[])",
    "origin": "origin = {}",
    "words": "words LIKE ALL ((SELECT leadline.word_patterns({}))::text[])",
    "since": "created_at >= {}",
    "before": "created_at < {}",
}


class State(StrEnum):
    OPEN = "open"
    WAITING = "waiting"
    RUNNING = "running"
    DONE = "done"
    STOPPED = "stopped"
    FAILED = "failed"

    @property
    def stored(self) -> list[str]:
        several = {State.OPEN: ["accepted", "waiting", "running"], State.WAITING: ["accepted", "waiting"]}
        return several.get(self, [self.value])


class OriginKind(StrEnum):
    CHAT = "chat"
    SHELL = "shell"
    API = "api"
    CONSOLE = "console"
    SCHEDULE = "schedule"


@frozen
class Selection:
    """None leaves a condition out."""

    id: int | None = None
    client: str | None = None
    has_client: bool | None = None
    account: int | None = None
    aliases: list[str] | None = None
    states: list[str] | None = None
    origin: str | None = None
    words: str | None = None  # each is a part of one of its trades or places
    since: datetime | None = None
    before: datetime | None = None
    below_id: int | None = None


@frozen
class ListedOrder:
    id: int
    state: str
    origin: str
    client: str | None
    person: Person | None  # None: it was not placed in a chat
    request: Request
    receipt: Receipt | None
    ending: str | None
    leads: int | None  # None while it is open
    calls: int
    cost: Cost
    summary: str | None
    continues: int | None
    schedule_id: int | None
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    sent: bool
    on_its_way: bool
    file_id: int | None
    file_name: str | None  # None: it had no file, or that is no longer kept
    expired: bool  # its leads are no longer kept either
    searches: int
    planned: int
    leads_so_far: int
    stop_requested: bool

    @property
    def partial(self) -> bool:
        return bool(self.leads) and self.ending not in ("complete", "enough")


def visible_to(account: Account) -> Selection:
    """A client's people see all its orders. Anybody else sees their own, but none for a former client."""
    if account.client_tag is None:
        return Selection(account=account.id, has_client=False)
    return Selection(client=account.client_tag, account=None if account.has_code else account.id)


async def list_orders(connection: Connection, selection: Selection, at_most: int) -> list[ListedOrder]:
    given = {name: value for name, value in asdict(selection).items() if value is not None}
    wanted = [_CONDITIONS[name].format(f"${number}") for number, name in enumerate(given, start=2)]
    statement = SQL["list"].format(phone=PHONE, wanted=" AND ".join(wanted) or "true")
    return [_listed(row) for row in await connection.fetch(statement, at_most, *given.values())]


async def search_orders(connection: Connection, selection: Selection, at_most: int) -> list[ListedOrder]:
    """In a transaction. It is planned for the values given, since the best index depends on their rarity."""
    await connection.execute("SET LOCAL plan_cache_mode = force_custom_plan")
    return await list_orders(connection, selection, at_most)


async def find_order(connection: Connection, order_id: int) -> ListedOrder:
    if not (found := await list_orders(connection, Selection(id=order_id), 1)):
        raise BadInput(f"There is no order {order_id}. See: leadline orders list")
    return found[0]


def _listed(row: Row) -> ListedOrder:
    plain = dict(row)
    person = Person(plain.pop("account_id"), plain.pop("name"), plain.pop("phone"))
    return ListedOrder(
        client=plain.pop("client_tag"),
        person=person if row["origin"] == CHAT else None,
        request=request_of(plain.pop("request")),
        receipt=(receipt := plain.pop("receipt")) and cattrs.structure(receipt, Receipt),
        cost=cattrs.structure(plain.pop("cost"), Cost),
        **plain,
    )
