"""What this process has done since it started. No label may hold a person, a client or a search."""

from functools import cache

from prometheus_client import CollectorRegistry, Counter, Histogram, disable_created_metrics

REGISTRY = CollectorRegistry()
_SECONDS = (0.01, 0.05, 0.25, 1, 2.5, 5, 15, 60, 180, 900)

disable_created_metrics()  # type: ignore[no-untyped-call]


def _counter(name: str, meaning: str, *labels: str) -> Counter:
    counter = Counter(f"leadline_{name}", meaning, labels, registry=REGISTRY)
    # Finding a label's child costs several times as much as counting.
    counter.labels = cache(counter.labels)  # type: ignore[method-assign]
    return counter


def _durations(name: str, meaning: str) -> Histogram:
    return Histogram(f"leadline_{name}_seconds", meaning, buckets=_SECONDS, registry=REGISTRY)


PROVIDER_CALLS = _counter("provider_calls", "Calls to the Maps provider.", "outcome")
QUERIES = _counter("query_attempts", "Attempts at bulk queries.", "outcome")
ORDERS = _counter("orders_ended", "Orders that have ended.", "ending")
LEADS_KEPT = _counter("leads_kept", "Businesses that became leads.", "work")
LEADS_DROPPED = _counter("leads_dropped", "Businesses that did not become leads.", "work", "reason")
SITES = _counter("sites_read", "Websites read for e-mail addresses.", "outcome")
MESSAGES = _counter("messages", "Outgoing messages, by the state that a try left.", "whatsapp", "state")
THROTTLES = _counter("throttles", "Times that WhatsApp asked us to slow down.", "whatsapp")
WEBHOOKS = _counter("webhook_attempts", "Requests to webhook endpoints.", "outcome")
RESTARTS = _counter("task_restarts", "Restarts of crashed tasks.", "task")

PROVIDER_SECONDS = _durations("provider_call", "How long a provider call took.")
QUERY_SECONDS = _durations("query", "From claiming a query to storing its outcome.")
ORDER_SECONDS = _durations("order", "From starting an order to queueing its file.")


def count_leads(work: str, kept: int, dropped: dict[str, int]) -> None:
    LEADS_KEPT.labels(work).inc(kept)
    for reason, count in dropped.items():
        LEADS_DROPPED.labels(work, reason).inc(count)


def totals(counter: Counter, label: str) -> dict[str, int]:
    """The counter's values, summed by one of its labels."""
    sums: dict[str, int] = {}
    for family in counter.collect():
        for sample in family.samples:
            sums[sample.labels[label]] = sums.get(sample.labels[label], 0) + int(sample.value)
    return sums
