"""Signs in by the link in the demo's log, and loads an order's page with its styles and scripts."""

import re
import sys
import time
from pathlib import Path

import httpx

log, deadline = Path(sys.argv[1]), time.monotonic() + 120
while not (link := re.search(r"(http://\S+)/console/sign-in#(\w+)\n", log.read_text())):
    if time.monotonic() > deadline:
        sys.exit("The demo printed no link.")
    time.sleep(0.2)
with httpx.Client(base_url=link[1], headers={"Origin": link[1]}, timeout=60, trust_env=False) as http:
    http.post("/console/sign-in", data={"secret": link[2]})
    page = http.get("/console/orders/1").raise_for_status().text
    for path in ["/console/orders/1/map", *re.findall(r'"(/console/static/[^"]+)"', page)]:
        http.get(path).raise_for_status()
