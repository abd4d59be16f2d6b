"""The bulk queries that were given up, grouped by cause."""

import hashlib
import re

from attrs import define, field, frozen

from nursery_tasks.database.pool import Connection
from nursery_tasks.database.statements import inlined, load_statements
from nursery_tasks.maps_fetch import backlog

SQL = load_statements(__file__)
_FAILED = inlined(SQL["failed"], "$1")
_REASONS, _IDS = (SQL[name].format(failed=_FAILED) for name in ("reasons", "ids"))

_MAX_REASONS = 10_000
# Request ids, times and coordinates, but not a status such as 503 or 40501, nor a quoted tag.
_PARTICULARS = re.compile(r"""('[^'\s]*')|-?\d+\.\d+|\b(?=[\w:-]{0,60}\d)[\w:-]{7,}\b""")


@define
class Cause:
    text: str
    example: str | None
    queries: int = 0
    clients: set[str | None] = field(factory=set)
    reasons: list[str] = field(factory=list)  # as they are stored

    @property
    def key(self) -> str:
        return hashlib.sha256(self.text.encode()).hexdigest()[:16]


@frozen
class Failures:
    total: int  # with more than ``_MAX_REASONS`` wordings, the causes leave out the rarest
    causes: list[Cause]  # the commonest first


def cause_of(reason: str) -> str:
    """*reason* without what differs from one query to the next."""
    return _PARTICULARS.sub(lambda found: found[1] or "…", reason[:400]).strip() or "No reason was recorded"


async def read_failures(connection: Connection, client_tag: str | None) -> Failures:
    rows = await connection.fetch(_REASONS, client_tag, _MAX_REASONS)
    causes: dict[str, Cause] = {}
    for row in rows:
        text = cause_of(row["reason"])
        cause = causes.setdefault(text, Cause(text, row["example"]))
        cause.queries += row["queries"]
        cause.clients.add(row["client_tag"])
        cause.reasons.append(row["reason"])
    total = rows[0]["total"] if rows else 0
    return Failures(total, sorted(causes.values(), key=lambda cause: (-cause.queries, cause.text)))


async def retry_cause(connection: Connection, client_tag: str | None, key: str, at_most: int) -> int:
    """*at_most* is the count that was agreed to: more may have failed since."""
    causes = (await read_failures(connection, client_tag)).causes
    reasons = next((cause.reasons for cause in causes if cause.key == key), [])
    ids = [id for (id,) in await connection.fetch(_IDS, client_tag, reasons, at_most)]
    return await backlog.retry(connection, client_tag, ids)
