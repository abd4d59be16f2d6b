"""How often the postcode is right, beside taking the first thing shaped like a US, UK or Canadian one.

    python -m tests.benchmarks.postcodes FILE.jsonl [--misses]

Each line of the file has `country`, `address` and `postal_code` (null where there is none).
"""

import argparse
import json
import re
import time
from collections import defaultdict
from pathlib import Path

from nursery_tasks.places.postcodes import find_postcode

FIRST_MATCH_PATTERNS = [
    re.compile(r"\b\d{5}(?:-\d{4})?\b"),
    re.compile(r"\b[A-Z]{1,2}\d[A-Z\d]? ?\d[A-Z]{2}\b", re.IGNORECASE),
    re.compile(r"\b[A-Z]\d[A-Z] ?\d[A-Z]\d\b", re.IGNORECASE),
]


def first_match(parts, _country):
    matches = (pattern.search(part) for part in parts for pattern in FIRST_MATCH_PATTERNS)
    return next((match[0] for match in matches if match), None)


def without_hint(parts, _country):
    return find_postcode(parts, None)


FINDERS = {"leadline": find_postcode, "no hint": without_hint, "first match": first_match}


def comparable(code):
    return re.sub(r"(?<=^\d{5})-\d{4}$|[ -]", "", (code or "").upper())


def measure(finder, rows):
    """The rows that *finder* gets wrong, with its answers, and its microseconds per address."""
    inputs = [([part.strip() for part in row["address"].split(",")], row["country"]) for row in rows]
    answers = [finder(*arguments) for arguments in inputs]  # also loads the country's data
    started = time.process_time()
    for arguments in inputs:
        finder(*arguments)
    micros = (time.process_time() - started) / len(rows) * 1e6
    pairs = zip(rows, answers, strict=True)
    return [(row, code) for row, code in pairs if comparable(code) != comparable(row["postal_code"])], micros


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("file", type=Path)
    parser.add_argument("--misses", action="store_true", help="also list the addresses that we get wrong")
    arguments = parser.parse_args()
    with arguments.file.open(encoding="utf-8") as lines:
        rows = [json.loads(line) for line in lines if line.strip()]
    if not rows:
        parser.error(f"{arguments.file} has no addresses")
    by_country = defaultdict(list)
    for row in rows:
        by_country[row["country"] or "?"].append(row)

    print(f"{'country':8}{'rows':>7}", *(f"{name:>12}" for name in FINDERS), f"{'µs each':>9}")
    for country, group in [*sorted(by_country.items()), ("all", rows)]:
        results = [measure(finder, group) for finder in FINDERS.values()]
        shares = (f"{1 - len(misses) / len(group):12.2%}" for misses, _ in results)
        print(f"{country:8}{len(group):7}", *shares, f"{results[0][1]:9.1f}")
    if arguments.misses:
        for row, code in measure(find_postcode, rows)[0]:
            print(f"{row['country']}  {row['address']}  expected {row['postal_code']}, found {code}")


if __name__ == "__main__":
    main()
