"""From a file that has been read to a stored suppression list, and what to tell of it."""

import trio
from attrs import frozen

from nursery_tasks.database.pool import Database
from nursery_tasks.ledger import lists
from nursery_tasks.ledger.crm import Column, Export
from nursery_tasks.runtime.bad_input import BadInput, Notes
from nursery_tasks.runtime.text import one_line


@frozen
class Imported:
    saved: lists.Saved | None  # None: a dry run
    columns: list[Column]
    rows: int
    rows_without_key: list[str]
    keys: dict[str, int]  # websites, phones and emails
    notes: list[str]


async def import_list(
    database: Database,
    owner: lists.Owner,
    name: str,
    export: Export,
    notes: Notes,
    *,
    replace: bool = False,
    dry_run: bool = False,
) -> Imported:
    keyed = await lists.find_keys(database, export.rows, notes)
    if not keyed.keys:
        raise BadInput(*notes.lines(), "No row names a business by its own website, phone or e-mail.")
    counts = await trio.to_thread.run_sync(_take_stock, keyed, notes)
    return Imported(
        None
        if dry_run
        else await database.transaction(lists.save, owner, one_line(name, 200), keyed, replace),
        export.columns,
        len(export.rows),
        [row.where for row in keyed.without_key],
        counts,
        export.notes + notes.lines(),
    )


def _take_stock(keyed: lists.Keyed, notes: Notes) -> dict[str, int]:
    for row in keyed.without_key:
        notes.add("Rows that gave no key", "", f"{row.where} ({row.name})" if row.name else row.where)
    return {"websites": keyed.count("site"), "phones": keyed.count("phone"), "emails": keyed.count("email")}
