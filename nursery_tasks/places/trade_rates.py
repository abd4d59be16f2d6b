"""About how many businesses a trade has for each inhabitant."""

from functools import cache
from pathlib import Path

from nursery_tasks.places.every_trade import means_every_trade
from nursery_tasks.places.names import singulars
from nursery_tasks.places.sources.overture.categories import Catalogue, Category
from nursery_tasks.runtime.data_files import read_data_file

_UNLISTED_TRADE, _EVERY_TRADE = 12, 6000  # for each 100,000 inhabitants


@cache
def _trades() -> tuple[Catalogue, list[int]]:
    table = read_data_file(Path(__file__).with_suffix(".toml"), dict[int, str])
    rates = {name: rate for rate, names in table.items() for name in names.split()}
    return Catalogue(Category(id, name) for id, name in enumerate(rates)), list(rates.values())


def read_trade(text: str) -> tuple[object, float]:
    """What is the same for its other names, and its listings for each inhabitant."""
    if means_every_trade(text):
        return None, _EVERY_TRADE / 100_000
    catalogue, rates = _trades()
    if trade := catalogue.match(text):
        return trade.wanted, max(rates[id] for id in trade.wanted) / 100_000
    return tuple(singulars(text)), _UNLISTED_TRADE / 100_000
