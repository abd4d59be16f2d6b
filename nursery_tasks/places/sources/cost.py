"""What calls cost, in exact decimals. Nothing is converted, so a sum keeps each currency apart."""

from decimal import ROUND_UP, Context, Decimal

import cattrs
from attrs import frozen

from config.settings import Settings
from nursery_tasks.places.sources.source import Traits

DOLLARS = "USD"  # what providers list and report

EXACT = Context(prec=60)  # The usual 28 digits could round a sum of amounts with 12 decimals.

Cost = dict[str, Decimal]  # by currency


@frozen
class Price:
    amount: Decimal
    currency: str


def price_of(traits: Traits, settings: Settings) -> Price | None:
    """Of a call whose cost is not reported. None if the source is free, or nobody has named a price."""
    if not traits.paid:
        return None
    if settings.price_per_call is not None:
        return Price(settings.price_per_call, settings.currency)
    return Price(traits.price_per_call, DOLLARS) if traits.price_per_call else None


def total(*costs: Cost) -> Cost:
    summed: Cost = {}
    for cost in costs:
        for currency, amount in cost.items():
            summed[currency] = EXACT.add(summed.get(currency, 0), amount)
    return summed


def amount_text(amount: Decimal) -> str:
    """Every digit that counts, and at least the cents."""
    whole, _, fraction = f"{amount:f}".partition(".")
    return f"{whole}.{fraction.rstrip('0'):0<2}"


def estimated_amount(price: Price, calls: int) -> str:
    """In cents, or in two digits if those are finer. Rounded up, so that "at most" stays true."""
    amount = EXACT.multiply(price.amount, calls)
    step = Decimal(1).scaleb(min(amount.adjusted() - 1, -2))
    return amount_text(amount.quantize(step, ROUND_UP, EXACT))


def cost_json(cost: Cost) -> dict[str, str]:
    """The amounts are text, because JSON's readers make floats of numbers."""
    return {currency: amount_text(amount) for currency, amount in sorted(cost.items())}


def cost_text(cost: Cost) -> str:
    return " + ".join(f"{amount} {currency}" for currency, amount in cost_json(cost).items())


cattrs.register_structure_hook(Decimal, lambda text, _: Decimal(text))
