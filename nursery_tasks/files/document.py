"""A finished file. It waits in Postgres until it is delivered."""

from attrs import field, frozen

from nursery_tasks.database.pool import Connection
from nursery_tasks.files.formats import Layout

_STORE = "INSERT INTO leadline.files (name, media_type, content) VALUES ($1, $2, $3) RETURNING id"


@frozen
class Fit:
    """What it took to make a list fit an importer."""

    layout: Layout
    rows: int
    dropped: int = 0  # leads that lack what the importer needs
    odd_phones: int = 0  # written as listed, since they have no E.164 form
    files: int = 1


@frozen
class Document:
    name: str
    media_type: str
    content: bytes = field(repr=False)
    fit: Fit | None = None


async def store_file(connection: Connection, document: Document) -> int:
    return int(await connection.fetchval(_STORE, document.name, document.media_type, document.content))
