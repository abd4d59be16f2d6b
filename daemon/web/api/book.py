"""What a client has been given, and what it has left."""

from attrs import frozen

from daemon.web.api.operation import Call, ForClient, Operation, Page, Paging
from nursery_tasks.ledger.lead import Lead, read_book
from nursery_tasks.orders.search.covering import settled_balance


@frozen
class Whose:
    client: ForClient = None


@frozen
class BookQuery(Paging):
    client: ForClient = None
    newest_first: bool = False


@frozen
class Balance:
    """Prepaid leads. Null: the client was never given credit, and no balance limits it."""

    client: str
    balance: int | None


async def list_book(call: Call, query: BookQuery) -> Page[Lead]:
    """Every business that the client has been given."""
    client, country = await call.one_client(query.client), call.settings.country
    return query.page(
        await read_book(
            call.database, client, query.after, query.wanted, country, newest_first=query.newest_first
        )
    )


async def get_balance(call: Call, query: Whose) -> Balance:
    """The prepaid leads that are left."""
    client = await call.one_client(query.client)
    return Balance(client, await call.database.transaction(settled_balance, client))


OPERATIONS = [Operation("GET", "/book", list_book), Operation("GET", "/balance", get_balance)]
