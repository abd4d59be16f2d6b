"""Runs a probe through the gate, counts its calls, and stores what it found for the plan."""

from functools import partial

import trio
from attrs import frozen

from config.settings import Settings
from nursery_tasks.database.listener import Listener
from nursery_tasks.database.pool import Database
from nursery_tasks.database.statements import load_statements
from nursery_tasks.places.area import Area
from nursery_tasks.places.cover import Behaviour
from nursery_tasks.places.sources.caller import Caller
from nursery_tasks.places.sources.cost import Cost, cost_json
from nursery_tasks.places.sources.gate import Gate
from nursery_tasks.places.sources.gate_turns import Line, ProviderPaused
from nursery_tasks.places.sources.probe import MAX_CALLS, Probe
from nursery_tasks.places.sources.registry import open_source
from nursery_tasks.places.sources.remembered import write_behaviour
from nursery_tasks.places.sources.source import SearchFailed

SQL = load_statements(__file__)

_CLOSING_SECONDS = 10


@frozen
class Probed:
    behaviour: Behaviour
    longest_page: int
    longest_list: int
    calls: int
    cost: Cost
    failure: str | None


async def probe_provider(database: Database, settings: Settings, area: Area) -> Probed:
    gate = Gate(open_source(settings, database), database, Listener(database), settings)
    caller, failure = Caller(gate, budget=MAX_CALLS), None
    probe = Probe(partial(caller.once, line=Line.ORDER), area, gate.source.page_size)
    try:
        await gate.turns.refresh()
        await probe.run()
    except (SearchFailed, ProviderPaused) as error:
        failure = str(error)
    finally:
        with trio.move_on_after(_CLOSING_SECONDS, shield=True):
            await gate.aclose()
            if caller.calls:
                await database.execute(SQL["count"], caller.calls, cost_json(caller.cost))
    await write_behaviour(database, gate.source.name, behaviour := probe.behaviour)
    return Probed(behaviour, probe.longest_page, probe.longest_list, caller.calls, caller.cost, failure)
