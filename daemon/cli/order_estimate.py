"""An order's estimate, in words and as JSON."""

from decimal import Decimal

from nursery_tasks.orders.estimate.estimate import Range
from nursery_tasks.orders.preview import Preview
from nursery_tasks.places.sources.cost import Price, amount_text


def estimate_json(preview: Preview, currency: str) -> dict[str, object]:
    price = preview.price if preview.max_calls else Price(Decimal(0), currency)
    calls = _figures(preview.calls)
    return {
        **{f"calls{end}": count for end, count in calls.items()},
        **{f"cost{end}": price and amount_text(price.amount * count) for end, count in calls.items()},
        "currency": price and price.currency,
        **{f"leads{end}": count for end, count in _figures(preview.leads).items()},
        "share_within_budget": round(preview.share, 3),
    }


def estimate_text(preview: Preview) -> str:
    if preview.share == 1:
        return _ranges(preview)
    share = f"roughly {int(100 * preview.share)}%" if preview.share >= 0.01 else "less than 1%"
    return (
        f"{_ranges(preview)}\nThe budget is unlikely to cover the whole area: expect {share} of it, "
        "and a partial list. Raise --max-calls, or go on afterwards with --more."
    )


def _ranges(preview: Preview) -> str:
    calls, price = preview.calls, preview.price
    leads = f"{_between(f'{preview.leads.low:,}', f'{preview.leads.high:,}')} leads"
    if not preview.max_calls:
        return f"Estimate: {leads}, if the imported places cover the area."
    if not calls.high:
        return f"Estimate: {leads} and no call, because the answers are already stored."
    said = (
        f"Estimate: {leads} for {_between(f'{calls.low:,}', f'{calls.high:,}')} call{'s' * (calls.high > 1)}"
    )
    if not price:
        return f"{said}. Set PRICE_PER_CALL to see the cost."
    low, high = (amount_text(price.amount * count) for count in (calls.low, calls.high))
    return f"{said}, which cost {_between(low, high)} {price.currency}."


def _figures(span: Range) -> dict[str, int]:
    return {"_low": span.low, "": span.likely, "_high": span.high}


def _between(low: str, high: str) -> str:
    return f"about {low}" if low == high else f"{low} to {high}"
