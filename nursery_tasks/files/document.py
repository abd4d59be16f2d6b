"""A finished file. It waits in Postgres until it is delivered."""

from attrs import field, frozen

from nursery_tasks.database.pool import Connection

_STORE = "INSERT INTO leadline.files (name, media_type, content) VALUES ($1, $2, $3) RETURNING id"


@frozen
class Document:
    name: str
    media_type: str
    content: bytes = field(repr=False)


async def store_file(connection: Connection, document: Document) -> int:
    return int(await connection.fetchval(_STORE, document.name, document.media_type, document.content))
