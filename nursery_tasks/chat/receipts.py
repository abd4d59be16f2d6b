"""Puts a receipt, or a refusal, into words. Pure, but for the date on a sheet."""

from datetime import UTC, datetime, timedelta, tzinfo

from nursery_tasks.chat.texts import Texts
from nursery_tasks.files.document import Fit
from nursery_tasks.files.layouts import IMPORTERS
from nursery_tasks.orders.order import Ending, Receipt, Verdict
from nursery_tasks.orders.refusals import OrderRefused, Refusal
from nursery_tasks.orders.request import Request


def refusal_text(refusal: OrderRefused, say: Texts) -> str:
    key = "already_running" if refusal.code is Refusal.NOT_THE_LAST else refusal.code
    return say(key, places=say.listing(refusal.places), count=refusal.limit, zone=refusal.zone)


def summary(request: Request, receipt: Receipt, say: Texts) -> str:
    wanted = say.request(request)
    reason = say(f"reason_{receipt.ending}") if receipt.partial else ""
    unpaid = receipt.ending is Ending.CREDIT
    if unpaid and not receipt.leads:
        return f"{say('partial_credit')} {say('refunded')}"
    if not receipt.leads and receipt.partial and receipt.ending is not Ending.BUDGET:
        return f"{say('failed', request=wanted, reason=reason)} {say('refunded')}"
    sentences = [
        say("summary" if receipt.leads else "nothing_found", count=receipt.leads, request=wanted),
        *remarks(receipt, say, say(f"gap_{receipt.gap.kind}") if receipt.gap else None),
        receipt.reused and say("ask_fresh"),
        say("partial_credit" if unpaid else "partial", reason=reason)
        if reason
        else receipt.has_more and say("has_more"),
        not receipt.leads and say("refunded"),
    ]
    return " ".join(sentence for sentence in sentences if isinstance(sentence, str))


def plain_summary(request: Request, receipt: Receipt) -> str:
    """For a reader who is not in a chat, and so has nothing to reply to."""
    say = Texts("en")
    sentences = [
        say("summary", count=receipt.leads, request=say.request(request)),
        *remarks(receipt, say, say(f"gap_{receipt.gap.kind}") if receipt.gap else None),
    ]
    if receipt.partial:
        state = "The list is partial" if receipt.leads else "It did not finish"
        sentences.append(f"{state}: {say(f'reason_{receipt.ending}')}.")
    return " ".join(sentences)


def stopped(receipt: Receipt, say: Texts) -> str:
    return say("stopped", leads=receipt.leads) if receipt.leads else say("cancelled")


def remarks(receipt: Receipt, say: Texts, gap: str | None) -> list[str]:
    """What became of the businesses seen, and what may be missing."""
    parts = " + ".join(f"{count} {part}" for part, count in _parts(receipt, say))
    sentences = [
        receipt.verdicts.total() and say("receipt", count=receipt.verdicts.total(), parts=parts),
        gap,
        _share(receipt, say),
        receipt.lacking and say("lacking", places=say.listing(receipt.lacking)),
        receipt.crowded and say("crowded", count=receipt.crowded),
        receipt.unsure and say("unsure"),
        receipt.nearby_postcode and say("nearby", postcode=receipt.nearby_postcode),
        _age(receipt, say),
        *fit_remarks(receipt.fit, say),
    ]
    return [sentence for sentence in sentences if isinstance(sentence, str)]


def fit_remarks(fit: Fit | None, say: Texts) -> list[str]:
    if fit is None:
        return []
    importer = IMPORTERS[fit.layout]
    counts = {
        "fit_no_contact" if importer.phone in importer.needs else "fit_no_email": fit.dropped,
        "fit_odd_phones": fit.odd_phones,
        "fit_split": fit.files if fit.files > 1 else 0,
    }
    return [say(key, count=count, importer=importer.title) for key, count in counts.items() if count]


def sheet(
    request: Request, receipt: Receipt, zone: tzinfo = UTC, forgotten: int = 0
) -> list[tuple[str, str | int]]:
    """*forgotten* of its leads have been erased since, and are not in the file."""
    say = Texts("en")
    parts = dict(_parts(receipt, say))
    if forgotten:
        parts[say("verdict_new")] -= forgotten
        parts["forgotten since, and left out"] = forgotten
    finished = (
        "Finished, but may be incomplete"
        if receipt.unsure or receipt.crowded or receipt.lacking
        else "Finished"
    )
    if share := _share(receipt, say):
        finished = "Partial: it has as many leads as were asked for"
    since = data_from(receipt)
    where_they_apply = [
        ("Covered", share),
        ("Note", receipt.lacking and say("lacking", places=say.listing(receipt.lacking))),
        ("Note", receipt.crowded and say("crowded", count=receipt.crowded)),
        ("Note", receipt.unsure and say("unsure")),
        ("Data from", since and f"{since.astimezone(zone):%Y-%m-%d %H:%M %Z}"),
        ("Data age", _age(receipt, say)),
    ]
    return [
        ("Order", say.request(request)),
        ("Made", f"{datetime.now(zone):%Y-%m-%d %H:%M %Z}"),
        ("Source", receipt.source),
        ("List", f"Partial: {say(f'reason_{receipt.ending}')}" if receipt.partial else finished),
        *((title, text) for title, text in where_they_apply if isinstance(text, str)),
        ("Provider calls", receipt.calls),
        ("Businesses seen", receipt.verdicts.total()),
        *((f"  {part}", count) for part, count in parts.items()),
        ("Place names", "GeoNames (geonames.org), CC BY 4.0"),
    ]


def data_from(receipt: Receipt) -> datetime | None:
    """When the oldest answer was given, for a receipt that has just been made."""
    return None if receipt.data_age is None else datetime.now(UTC) - timedelta(seconds=receipt.data_age)


def share_text(key: str, share: float, say: Texts) -> str:
    percent = int(100 * share)
    return say(key, share=say("share", percent=percent) if percent else say("share_tiny"))


def _share(receipt: Receipt, say: Texts) -> str | None:
    return None if receipt.covered in (None, 1) else share_text("covered", receipt.covered or 0, say)


def _age(receipt: Receipt, say: Texts) -> str | None:
    """Of the oldest answer. Nothing is said of a search that has just been made."""
    if not (hours := int((receipt.data_age or 0) // 3600)):
        return say("age_recent") if receipt.reused else None
    return say("age_days", count=hours // 24) if hours >= 24 else say("age_hours", count=hours)


def _parts(receipt: Receipt, say: Texts) -> list[tuple[str, int]]:
    counts = receipt.verdicts
    keys = {one: f"verdict_{one}" for one in Verdict if counts[one] or one is Verdict.NEW}
    if receipt.ending is Ending.CREDIT and Verdict.SPARE in keys:
        keys[Verdict.SPARE] = "beyond_balance"
    return [(say(key), counts[one]) for one, key in keys.items()]
