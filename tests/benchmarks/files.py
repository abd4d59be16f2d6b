"""Time and peak memory of `leadline export`, the real command, as the list grows."""

import os
import subprocess
import sys

import trio

from tests.benchmarks.bench import ROOT, CannotMeasure, child

FILL = """
INSERT INTO client_query_results (client_tag, name, website, types, zip_code, phone_number, full_address,
                                  city, place_link, review_count, rating)
SELECT '{rows}', 'Café ' || md5(n::text), format('https://www.business-{rows}-%s.example/', n),
       ARRAY['Dentist', 'Dental clinic'], '80302', '+1303' || 2000000 + n,
       format('%s Pearl St, Boulder, CO 80302', n), 'Boulder',
       'https://www.google.com/maps/place/data=!3m1!4b1!4m2!3m1!1s0x' || md5(n::text), n % 500, n % 50 / 10.0
FROM generate_series(1, {rows}) AS n
"""
# Unlike getrusage, this peak starts afresh at exec, so the benchmark's own memory is not in it.
MEASURED = """
import atexit, pathlib, re
status = pathlib.Path("/proc/self/status")
atexit.register(lambda: print(re.search(r"VmHWM:\\s*(\\d+)", status.read_text())[1]))
from daemon.cli import main
main()
"""


async def run(bench):
    table = []
    with bench.postgres.scratch("migrated") as url:
        for rows in (1_000, 5_000) if bench.quick else (1_000, 50_000):
            bench.postgres.psql(FILL.format(rows=rows), url)
            formats = {format: await export(bench, url, rows, format) for format in ("xlsx", "csv", "jsonl")}
            table.append({"Leads": f"{rows:,}", **{name.upper(): cell for name, cell in formats.items()}})
    return [table]


async def export(bench, url, rows, format):
    out = bench.folder / f"leads.{format}"
    command = [sys.executable, "-c", MEASURED, "export", "--client", str(rows), "--out", out, "--force"]
    environment = {"PATH": os.environ["PATH"], "PYTHONPATH": str(ROOT), "DATABASE_URL": url}
    began = trio.current_time()
    async with child(command, env=environment, cwd=bench.folder, stdout=subprocess.PIPE) as process:
        said = b"".join([chunk async for chunk in process.stdout]).decode()
        if await process.wait() or f"Wrote {rows:,} leads" not in said:
            raise CannotMeasure(f"The export failed: {said}")
    return f"{trio.current_time() - began:.1f} s, {int(said.split()[-1]) / 1024:.0f} MB"
