"""What a probe of the provider found, in words."""

from nursery_tasks.places.sources.cost import cost_text
from nursery_tasks.places.sources.probe import TRADE
from nursery_tasks.places.sources.probing import Probed
from nursery_tasks.runtime.finding import Finding


def describe_probe(probed: Probed, place: str) -> Finding:
    known = probed.behaviour
    spent = f"Calls: {probed.calls}." + (f" Cost: {cost_text(probed.cost)}." if probed.cost else "")
    if probed.failure:
        fix = "Check SCRAPER_API_KEY, your credit and API_CALLS_PER_DAY, then probe again."
        return Finding("fail", f"It stopped: {probed.failure.rstrip('.')}. {spent}", fix)
    if known.cap and known.view_width:
        found = (
            f"A call gives up to {probed.longest_page} businesses, and a search {known.cap}. "
            f"A view is at least {known.view_width:.1f} tiles wide and {known.view_height:.1f} high."
        )
        return Finding("ok", f"{found} Stored for later orders. {spent}")
    found = (
        f"A search for {TRADE} in {place} gave {probed.longest_list}, up to {probed.longest_page} in a call. "
        f"That shows {'no view' if known.cap else 'neither the cap nor the view'}."
    )
    return Finding("warn", f"{found} {spent}", "Try a larger city with --probe-in, or let orders learn it.")
