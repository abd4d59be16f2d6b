"""Precision and recall of the e-mail reader on model-written sites, beside a regex on the listed page.

python -m tests.benchmarks.email_accuracy [--fresh] [--misses]

With no option it reports both sets: the one the reader was tuned on, and the one held out.
"""

import argparse
import re

import httpx
import trio

from config.settings import Settings
from nursery_tasks.emails.findings import Address, Findings
from nursery_tasks.emails.reader import Reader
from tests.benchmarks.bench import print_table
from tests.benchmarks.email_corpus import HELD_OUT, TUNED_ON, load_sites, serving

USUAL_PATTERN = re.compile(r"[A-Za-z0-9._%+-]+@[A-Za-z0-9.-]+\.[A-Za-z]{2,}")
TITLES = {HELD_OUT: "held out", TUNED_ON: "tuned on"}


async def one_page_regex(url):
    async with httpx.AsyncClient(follow_redirects=True, trust_env=False, verify=False) as client:
        response = await client.get(url)
    found = USUAL_PATTERN.findall(response.text) if response.is_success else []
    return Findings(tuple(Address(address, url, "regex") for address in found))


def comparable(address):
    mailbox, _, domain = address.lower().rpartition("@")
    return f"{mailbox}@{domain if domain.isascii() else domain.encode('idna').decode()}"


def judge(site, findings):
    own = set(map(comparable, site.own))
    claimed = {comparable(found.address) for found in findings.addresses if not found.off_domain}
    best = findings.best and comparable(findings.best.address)
    return {
        "right": claimed & own,
        "false": claimed - own,
        "missed": own - claimed,
        "off-domain": {comparable(found.address) for found in findings.addresses if found.off_domain},
        # Where the business publishes nothing, a blank is the right answer.
        "wrong best": set() if best in (set(map(comparable, site.best)) or {None}) else {best or "none"},
    }


def totals(results):
    judged = [judge(site, findings) for site, findings in results]
    count = {kind: sum(len(one[kind]) for one in judged) for kind in judged[0]}
    right, claims, labels = count["right"], count["right"] + count["false"], count["right"] + count["missed"]
    return {
        "Precision": share(right, claims),
        "Recall": share(right, labels),
        "The first choice is right": share(len(judged) - count["wrong best"], len(judged)),
        "Marked off-domain": count["off-domain"],
    }


def share(part, whole):
    return f"{part / max(whole, 1):.1%} ({part}/{whole})"


def print_misses(results):
    for site, findings in results:
        judged = judge(site, findings)
        if not (judged["false"] or judged["missed"] or judged["wrong best"]):
            continue
        print(f"\n{site.url}  {site.note}")
        for kind, addresses in judged.items():
            if addresses and kind != "right":
                print(f"    {kind}: {', '.join(sorted(addresses))}")
        if findings.blank:
            print(f"    blank: {findings.blank} {findings.detail}".rstrip())
        if "beyond" in site.fields:
            print(f"    out of reach: {site.fields['beyond']}")


async def read_all(read, sites, port):
    results = {}
    limit = trio.CapacityLimiter(10)

    async def read_one(site):
        async with limit:
            results[site.url] = await read(site.localised(site.url, port))

    async with trio.open_nursery() as nursery:
        for site in sites:
            nursery.start_soon(read_one, site)
    return [(site, results[site.url]) for site in sites]


async def report(folder, misses=False):
    sites = load_sites(folder)
    reader = Reader(Settings(emails_allow_hosts=tuple(host for site in sites for host in site.hosts)))
    async with serving(sites) as port:
        ours = await read_all(reader.read, sites, port)
        baseline = await read_all(one_page_regex, sites, port)
    within_reach = [(site, findings) for site, findings in ours if "beyond" not in site.fields]
    if misses:
        print_misses(ours)
    rows = [
        ("Leadline", ours),
        ("Leadline, within reach", within_reach),
        ("One page and a regular expression", baseline),
    ]
    return [
        {"Sites": f"{len(results)}, {TITLES[folder]}", "Reader": name, **totals(results)}
        for name, results in rows
    ]


async def run(_bench):
    return [[row for folder in TITLES for row in await report(folder)]]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "--misses",
        action="store_true",
        help="list each site that we get wrong; tuning set only, unless --fresh",
    )
    parser.add_argument("--fresh", action="store_true", help="run only the held-out set")
    options = parser.parse_args()
    if options.fresh or options.misses:
        print_table(trio.run(report, HELD_OUT if options.fresh else TUNED_ON, options.misses))
    else:
        print_table(*trio.run(run, None))


if __name__ == "__main__":
    main()
