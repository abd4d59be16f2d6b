"""An order's estimate, in words."""

from nursery_tasks.orders.preview import Preview
from nursery_tasks.places.sources.cost import estimated_amount


def estimate_text(preview: Preview) -> str:
    if preview.share == 1:
        return ranges_text(preview)
    share = f"roughly {int(100 * preview.share)}%" if preview.share >= 0.01 else "less than 1%"
    return (
        f"{ranges_text(preview)}\nThe budget is unlikely to cover the whole area: expect {share} of it, "
        "and a partial list. Raise --max-calls, or go on afterwards with --more."
    )


def ranges_text(preview: Preview) -> str:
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
    low, high = (estimated_amount(price, count) for count in (calls.low, calls.high))
    return f"{said}, which cost {_between(low, high)} {price.currency}."


def _between(low: str, high: str) -> str:
    return f"about {low}" if low == high else f"{low} to {high}"
