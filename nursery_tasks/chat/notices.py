"""Puts what happens to an order into the customer's language."""

from datetime import UTC, datetime

from attrs import frozen

from nursery_tasks.chat.texts import Texts
from nursery_tasks.orders.order import Ending, Order, Progress, Receipt, Verdict


@frozen
class OrderNotices:
    notify_on_start: bool = False
    samples: bool = False  # the businesses are the demo's inventions

    def queued(self, language: str) -> str:
        return Texts(language)("busy")

    def started(self, order: Order) -> str | None:
        say = Texts(order.language)
        return say("started", request=say.request(order.request)) if self.notify_on_start else None

    def progress(self, order: Order, progress: Progress) -> str:
        return Texts(order.language)(
            "status_running", searches=progress.searches, planned=progress.planned, leads=progress.leads
        )

    def stopped(self, order: Order, receipt: Receipt) -> str:
        say = Texts(order.language)
        return say("stopped", leads=receipt.leads) if receipt.leads else say("cancelled")

    def summary(self, order: Order, receipt: Receipt) -> str:
        say = Texts(order.language)
        request = say.request(order.request)
        reason = say(f"reason_{receipt.ending}") if receipt.partial else ""
        if not receipt.leads and receipt.partial and receipt.ending is not Ending.BUDGET:
            return f"{say('failed', request=request, reason=reason)} {say('refunded')}"
        sentences = [
            say("summary" if receipt.leads else "nothing_found", count=receipt.leads, request=request),
            receipt.verdicts.total() > 0 and sum_of(receipt, say),
            receipt.gap and say(f"gap_{receipt.gap.kind}"),
            receipt.crowded and say("crowded", count=receipt.crowded),
            receipt.nearby_postcode and say("nearby", postcode=receipt.nearby_postcode),
            say("partial", reason=reason) if reason else receipt.has_more and say("has_more"),
            not receipt.leads and say("refunded"),
            self.samples and say("sample"),
        ]
        return " ".join(sentence for sentence in sentences if isinstance(sentence, str))

    def about(self, order: Order, receipt: Receipt) -> list[tuple[str, str | int]]:
        say = Texts("en")
        return [
            ("Order", say.request(order.request)),
            ("Made", f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC"),
            ("Source", say("sample") if self.samples else receipt.source),
            ("List", f"Partial: {say(f'reason_{receipt.ending}')}" if receipt.partial else "Finished"),
            *([("Note", say("crowded", count=receipt.crowded))] if receipt.crowded else []),
            ("Provider calls", receipt.calls),
            ("Businesses seen", receipt.verdicts.total()),
            *((f"  {say(f'verdict_{verdict}')}", count) for verdict, count in _parts(receipt)),
            ("Place names", "GeoNames (geonames.org), CC BY 4.0"),
        ]


def sum_of(receipt: Receipt, say: Texts) -> str:
    parts = " + ".join(f"{count} {say(f'verdict_{verdict}')}" for verdict, count in _parts(receipt))
    return say("receipt", count=receipt.verdicts.total(), parts=parts)


def _parts(receipt: Receipt) -> list[tuple[Verdict, int]]:
    counts = receipt.verdicts
    return [(verdict, counts[verdict]) for verdict in Verdict if counts[verdict] or verdict is Verdict.NEW]
