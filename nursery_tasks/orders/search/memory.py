"""A plan begins with what earlier orders learnt of the source, and leaves what it learns."""

from collections.abc import Sequence
from functools import partial

import trio

from nursery_tasks.database.pool import Database, patiently
from nursery_tasks.orders.search.plan import Plan
from nursery_tasks.orders.search.steps import disc_of, patch_of
from nursery_tasks.places.area import Area
from nursery_tasks.places.cover import Box
from nursery_tasks.places.sources import remembered
from nursery_tasks.places.sources.source import Source


async def informed_plan(
    database: Database, source: Source, trades: Sequence[str], areas: Sequence[Area], client_tag: str | None
) -> Plan:
    in_territory = client_tag is not None
    new_plan = partial(Plan, trades, areas, source.page_size, source.traits.exhaustive, in_territory)
    if source.traits.exhaustive:
        return await trio.to_thread.run_sync(new_plan)
    behaviour = await patiently(remembered.read_behaviour, database, source.name)
    density = {}
    if box := await trio.to_thread.run_sync(_around, areas):
        for trade in trades:
            density[trade] = await patiently(remembered.read_density, database, source.name, trade, box)
    return await trio.to_thread.run_sync(new_plan, behaviour, density)


async def remember(database: Database, source: Source, plan: Plan) -> None:
    if source.traits.exhaustive:
        return
    await patiently(
        remembered.write_behaviour, database, source.name, await trio.to_thread.run_sync(plan.learnt)
    )
    for trade, squares in (await trio.to_thread.run_sync(plan.density)).items():
        await patiently(remembered.write_density, database, source.name, trade, squares)


def _around(areas: Sequence[Area]) -> Box | None:
    """Views reach beyond the areas."""
    boxes = [disc._replace(radius=2 * disc.radius).box for area in areas if (disc := disc_of(area))]
    boxes += [patch.box for area in areas if (patch := patch_of(area))]
    if not boxes:
        return None
    wests, souths, easts, norths = zip(*boxes, strict=True)
    return Box(min(wests), min(souths), max(easts), max(norths))
