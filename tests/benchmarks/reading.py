"""How rightly requests are read: ``python -m tests.benchmarks.reading [--misses] [FILE.jsonl...]``.

Each row has `text`, `from` (the sender's country), `kind` and `expect`:

- `order`: `trade`, in `country`, within `within_km` of `latitude`, `longitude` and of each point in `also`.
  With `filters`, exactly those. It recurs only if it has a `cron`.
- `ask`: the bot asks which place, or names the words that it cannot honour.
- `not an order`: the draft does not change. `trade`, if given, is the message sent just before.
"""

import argparse
import json
from collections import Counter, defaultdict
from pathlib import Path

from nursery_tasks.chat.conversation import Situation, answer
from nursery_tasks.chat.homes import homes_of
from nursery_tasks.chat.parsing.intent import read, revise
from nursery_tasks.chat.session import Session
from nursery_tasks.chat.texts import Texts
from nursery_tasks.orders.request import Filters
from nursery_tasks.places.names import name_key
from nursery_tasks.whatsapp.gateway import Inbound

CASES = Path(__file__).with_name("requests")
_HELD_OUT = Path(__file__).with_name("requests_held_out.jsonl")
RIGHT, ASKED, WRONG = OUTCOMES = ("right", "asked", "silently wrong")
_WIDEST_NEIGHBOURHOOD_KM = 10


def rows_of(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines() if line.strip()]


def judge(row, default_country="US"):
    """The outcome, and the bot's reply. Whatever is not right but cannot pass for right counts as asked."""
    homes = homes_of(None, row["from"], default_country)
    before = Session()
    if row["expect"] == "not an order" and row.get("trade"):
        before = _chat(before, row["trade"], homes).session
    decided = _chat(before, row["text"], homes)
    draft = decided.session.draft
    if row["expect"] == "not an order":
        return (RIGHT if draft == before.draft else WRONG), decided.reply
    fresh = revise(before.draft, row["text"], last=None, homes=homes)
    unplaced = any(area.latitude is None for area in draft.request.areas)
    told = draft.begun and bool(draft.questions or fresh.unread or fresh.notes or unplaced)
    if row["expect"] == "ask":
        return (RIGHT if told else WRONG if draft.ready else ASKED), decided.reply
    if told or not draft.ready:
        return ASKED, decided.reply
    if (draft.repeat and draft.repeat.recurrence.cron) != row.get("cron"):
        return WRONG, decided.reply
    return (RIGHT if _is_the_order(draft.request, row) else WRONG), decided.reply


def _chat(session, text, homes):
    intent = read(text, homes=homes)
    situation = Situation(session, 0, homes=homes, has_emails=True)
    return answer(situation, Inbound("id", "chat", ("me",), 0, text=text), intent, Texts("en"))


def _is_the_order(request, row):
    trades = sorted(name_key(trade) for trade in request.trades)
    points = [(row["latitude"], row["longitude"]), *row.get("also", [])]
    areas = request.areas
    if row["kind"] in ("county", "state or province") and any(area.kind == "town" for area in areas):
        return False
    if row["kind"] == "neighbourhood" and (areas[0].radius_km or 0) > _WIDEST_NEIGHBOURHOOD_KM:
        return False
    return (
        # "packers and movers" may be searched as one trade or as two.
        trades in ([name_key(row["trade"])], sorted(name_key(row["trade"]).split(" and ")))
        and ("filters" not in row or request.filters == Filters(**row["filters"]))
        and len(areas) == len(points)
        and areas[0].country == row["country"]
        and all(any(area.km_to(*point) <= row["within_km"] for area in areas) for point in points)
    )


async def run(_bench):
    counts = Counter(judge(row)[0] for row in rows_of(_HELD_OUT))
    shares = {outcome.capitalize(): f"{counts[outcome] / counts.total():.1%}" for outcome in OUTCOMES}
    return [[{"Requests": counts.total(), **shares}]]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("files", nargs="*", type=Path, default=sorted(CASES.glob("*.jsonl")))
    parser.add_argument("--misses", action="store_true", help="print each request that was not read rightly")
    parser.add_argument("--default-country", default="US")
    options = parser.parse_args()
    for path in options.files:
        tally = defaultdict(Counter)
        for row in rows_of(path):
            outcome, reply = judge(row, options.default_country)
            tally[row["kind"]][outcome] += 1
            if options.misses and outcome != RIGHT:
                print(f"{outcome} | {row['from']} | {row['text']} | {' '.join((reply or '').split())}")
        total = sum(tally.values(), Counter())
        print(f"\n{path.name:28}", *(f"{outcome:>14}" for outcome in OUTCOMES))
        for kind, counts in [*tally.items(), ("all", total)]:
            print(f"{kind:28}", *(f"{counts[outcome]:14}" for outcome in OUTCOMES))
        print(f"{'':28}", *(f"{total[outcome] / total.total():14.1%}" for outcome in OUTCOMES))


if __name__ == "__main__":
    main()
