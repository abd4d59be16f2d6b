"""The businesses that a client has been given."""

from attrs import frozen

from daemon.web.console.clients.tab import ClientPath, Number, Words, find_client
from daemon.web.console.file_shapes import SHAPES, read_shape
from daemon.web.console.pages import ROWS, Page, View, Visit
from nursery_tasks.files.document import Document
from nursery_tasks.ledger.lead import SEARCHED_AT_ONCE, browse_book, count_book
from nursery_tasks.reports.book_export import MAX_IN_MEMORY, book_document


@frozen
class Search:
    q: Words = ""
    after: Number | None = None
    file: str | None = None


async def show_book(visit: Visit, path: ClientPath, query: Search) -> View | Document:
    client, database = await find_client(visit, path), visit.database
    if query.file:
        return await book_document(database, client.tag, read_shape("file", query.file), visit.settings)
    return client.view(
        "book",
        page=await browse_book(database, client.tag, query.q, query.after, ROWS, visit.settings.country),
        total=await count_book(database, client.tag, MAX_IN_MEMORY + 1),
        most=MAX_IN_MEMORY,
        stretch=SEARCHED_AT_ONCE,
        shapes=list(SHAPES),
        query=query,
    )


ROUTES = [Page("/clients/{tag}/book", show_book, seconds=180)]
