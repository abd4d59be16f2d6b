"""An order's receipt as programs get it, from the shell and from the API."""

from typing import Any

from nursery_tasks.orders.order import Receipt


def receipt_json(receipt: Receipt) -> dict[str, Any]:
    return {
        "leads": receipt.leads,
        "seen": receipt.verdicts.total(),
        "verdicts": {str(verdict): count for verdict, count in receipt.verdicts.items()},
        "calls": receipt.calls,
        "cached_answers": receipt.reused,
        "data_age_seconds": None if receipt.data_age is None else round(receipt.data_age),
        "ending": receipt.ending,
        "crowded_spots": receipt.crowded,
        "unsure": receipt.unsure,
        "complete": receipt.complete,
        "share_covered": receipt.covered and round(receipt.covered, 3),
        "towns_without_data": receipt.lacking,
    }
