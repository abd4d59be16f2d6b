"""Puts a business's traces into plain words, for ``leadline why``."""

from attrs import frozen

from daemon.cli.dates import day_text
from nursery_tasks.chat.texts import Texts
from nursery_tasks.database.pool import Row
from nursery_tasks.ledger.lists import owner_name
from nursery_tasks.orders.order import CHAT, Ending, Verdict
from nursery_tasks.orders.request import request_of
from nursery_tasks.orders.search.verdicts import failed_filter
from nursery_tasks.places.sources.cid import cid_of
from nursery_tasks.reports.orders import State
from nursery_tasks.reports.traces import MAX_MATCHES, Asker, Sighting, Traces

_LEFT_OUT = {
    Verdict.REPEAT: "another listing in this order has the same website",
    Verdict.SUPPRESSED: "it was on a suppression list",
    Verdict.CLOSED: "it is listed as closed",
    Verdict.NO_EMAIL: "the order wanted an e-mail address, and none was found",
    Verdict.UNREAD: "the order wanted an e-mail address, and ended before its site was read",
    Verdict.SPARE: "the order already had as many leads as were asked for",
}
_PARTIAL = {
    Ending.ENOUGH: "it stopped at the wanted count",
    Ending.BUDGET: "its call budget ran out",
    Ending.DEADLINE: "its time ran out",
    Ending.PROVIDER: "some searches kept failing",
    Ending.CRASHED: "it failed part of the way",
    Ending.STOPPED: "it was stopped",
}


@frozen
class Story:
    subject: str
    events: list[str]


def explain(asker: Asker, sought: str, traces: Traces) -> list[Story]:
    stories = [*_businesses(asker, traces), *_bulk(asker, traces), *_bars(traces)]
    if any(
        len(rows) >= MAX_MATCHES for rows in (traces.sightings, traces.ledger, traces.bulk, traces.listed)
    ):
        stories.append(Story("There may be more. Give more of the name, or the domain.", []))
    seen_by = {seen.order_id for seen in traces.sightings} | {seen.sent_in for seen in traces.sightings}
    seen_by |= {row["order_id"] for row in traces.ledger}
    others = [
        f"{_order(asker, order)}: {_coverage(order)}."
        for id, order in traces.orders.items()
        if id not in seen_by
    ]
    if traces.forgotten and not traces.sightings:
        return stories  # Orders keep no trace of a forgotten business, so they may well have seen it.
    if not traces.sightings and others:
        stories.append(Story(f"No search for an order of the last 30 days returned {sought!r}.", others))
    elif not traces.sightings:
        stories.append(Story(f"There is no order of {asker.label} from the last 30 days.", []))
    elif others:
        stories.append(Story("The searches of these recent orders did not return it.", others))
    if not asker.alias and not any(row["client_tag"] == asker.client_tag for row in traces.bulk):
        hint = "Bulk queries keep only counts of what they drop: leadline queries status"
        stories.append(Story(f"It is not among the bulk results of {asker.label}.", [hint]))
    return stories


def _businesses(asker: Asker, traces: Traces) -> list[Story]:
    found: dict[str, Story] = {}
    for row in reversed(traces.ledger):
        order = traces.orders[row["order_id"]]
        story = found.setdefault(row["site"], Story(row["site"], []))
        story.events.append(f"{_order(asker, order)}: {_delivery(order)}.")
    for seen in sorted(traces.sightings, key=lambda seen: seen.order_id):
        subject = ", ".join(filter(None, [seen.place.name, seen.place.address, seen.website_key]))
        # Older orders keyed a business by its place id, and not by its CID.
        place_id = seen.place.place_id
        story = found.setdefault(
            f"id:{cid_of(place_id) or place_id}" if place_id else seen.place_key, Story(subject, [])
        )
        story.events.append(f"{_order(asker, traces.orders[seen.order_id])}: {_outcome(seen, traces)}.")
        if seen.joined:
            names = "; ".join(seen.joined)
            story.events.append(f"Order {seen.order_id} joined to it, by their phone and building: {names}.")
    return list(found.values())


def _outcome(seen: Sighting, traces: Traces) -> str:
    order, place = traces.orders[seen.order_id], seen.place
    match seen.verdict:
        case Verdict.NEW:
            return _delivery(order)
        case Verdict.JOINED:
            lead = seen.joined_to or "another listing"
            return f"joined to {lead}, which has the same phone and building and stands for both"
        case Verdict.OUTSIDE:
            where = place.postcode or place.city
            reason = "it is outside the area or the client's territory" + (f", in {where}" if where else "")
        case Verdict.OTHER_TOWN:
            reason = f"its address is in {place.city}, which is another town than the one ordered"
        case Verdict.SENT_BEFORE if seen.sent_in:
            day = day_text(traces.orders[seen.sent_in]["delivered_at"])
            reason = f"it was sent before, in order {seen.sent_in} on {day}"
        case Verdict.SENT_BEFORE:
            reason = "it was in an earlier file, or among the client's bulk results"
        case Verdict.OTHER_TRADE | Verdict.FILTERED:
            filters = request_of(order["request"]).filters
            otherwise = (
                "its website has several branches" if filters.no_chains else "it did not match the order"
            )
            reason = failed_filter(place, filters) or otherwise
        case verdict:
            reason = _LEFT_OUT[verdict]
    return f"left out, because {reason}"


def _delivery(order: Row) -> str:
    sends = set(order["sends"] or ())
    if order["delivered_at"]:
        verb = "sent" if order["origin"] == CHAT else "written"
        return f"a lead, in the file {verb} on {day_text(order['delivered_at'])}"
    if "sent" in sends:
        return "a lead, in the file that has just been sent"
    if sends & {"waiting", "sending", "unsure"}:
        return "a lead, in a file that is still on its way"
    if order["state"] in State.OPEN.stored:
        return "a lead, but the order has not finished"
    return "a lead, but no file was delivered, so it still counts as new"


def _coverage(order: Row) -> str:
    if order["state"] in State.OPEN.stored:
        return "not finished yet"
    if order["ending"] in _PARTIAL:
        return f"partial, because {_PARTIAL[order['ending']]}"
    return "complete" if order["state"] == "done" else str(order["state"])


def _order(asker: Asker, order: Row) -> str:
    request = Texts("en").request(request_of(order["request"]))
    by = owner_name(None, order["chat"]) if order["origin"] == CHAT else f"the {order['origin']}"
    by = by or "a forgotten person"
    day = day_text(order["created_at"])
    return f"Order {order['id']} ({request}; {day}{'' if asker.alias else f'; from {by}'})"


def _bulk(asker: Asker, traces: Traces) -> list[Story]:
    stories = []
    for row in traces.bulk:
        query = f"Bulk query {row['client_query_id']}"
        query += f" ({row['query']}; {day_text(row['found_at'])})" if row["found_at"] else ""
        outcome = "stored as a result"
        if row["client_tag"] != asker.client_tag:
            outcome = f"stored for client {row['client_tag']}; in the global website scope no other gets it"
        stories.append(
            Story(", ".join(filter(None, [row["name"], row["website"]])), [f"{query}: {outcome}."])
        )
    if traces.in_legacy_table:
        stories.append(Story(traces.site or "", ["It is in the legacy table, so bulk queries drop it."]))
    return stories


def _bars(traces: Traces) -> list[Story]:
    stories = []
    for row in traces.listed:
        on = traces.lists[row["list_id"]]
        event = (
            f"On suppression list {on.id} of {owner_name(on.client_tag, on.alias)} "
            f"since {day_text(on.imported_at)}: {on.name}, {row['origin']}."
        )
        stories.append(Story(", ".join(filter(None, [row["name"], row["key"].partition(":")[2]])), [event]))
    return stories + [
        Story(row["site"], [f"Forgotten on {day_text(row['forgotten_at'])}: it is kept out of every result."])
        for row in traces.forgotten
    ]
