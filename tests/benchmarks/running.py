"""A bulk worker as a child process on a loaded database, watched through its log."""

from contextlib import asynccontextmanager

import psutil
import trio

from tests.benchmarks.bench import CannotMeasure, child
from tests.benchmarks.provider import TERRITORY
from tests.fakes.process import LEADLINE, clean_environment
from tests.fakes.provider import KEY

PATIENCE = 60
_POLL_SECONDS = 0.02


def load(queued):
    return f"""
        INSERT INTO client_details (client_tag, zip_codes) VALUES ('client_a', ARRAY{TERRITORY});
        INSERT INTO "google map scraped data v1" (website)
        SELECT 'https://' || md5(n::text) || '.example/' FROM generate_series(1, 10000) AS n;
        {queries(queued)}
    """


def queries(queued):
    return f"""
        INSERT INTO client_queries (client_tag, query, status, region, latitude, longitude)
        SELECT 'client_a', 'dentists-' || n, 'auto_queued', 'US', 40.0176, -105.2797
        FROM generate_series(1, {queued}) AS n;
        ANALYZE client_queries, "google map scraped data v1";
        CHECKPOINT;
    """


def environment(bench, url, provider_url, concurrency):
    settings = {
        "DATABASE_URL": url,
        "EXTERNAL_API_URL": provider_url,
        "SCRAPER_API_KEY": KEY,
        "MAX_CONCURRENCY": str(concurrency),
    }
    return clean_environment(settings, bench.folder)


class Worker:
    """Counts finished queries in the log, which costs Postgres nothing."""

    def __init__(self, process, path, log):
        self.process = psutil.Process(process.pid)
        self.finished = 0
        self._child = process
        self._path = path
        self._log = log
        self._unfinished_line = b""

    async def wait_until(self, *, finished, seconds=PATIENCE):
        """Return the count and the time."""
        deadline = trio.current_time() + seconds
        while self.finished < finished and trio.current_time() < deadline and self._child.returncode is None:
            await trio.sleep(_POLL_SECONDS)
            lines, _, self._unfinished_line = (self._unfinished_line + self._log.read()).rpartition(b"\n")
            self.finished += lines.count(b" finished in ")
        if self._child.returncode is not None or not self.finished:
            raise CannotMeasure(f"The worker is not working:\n{self._path.read_text()[-2000:]}")
        return self.finished, trio.current_time()

    async def rate_until(self, **limits):
        before, began = await self.wait_until(finished=self.finished + 1)
        after, ended = await self.wait_until(**limits)
        return (after - before) / (ended - began)


def peak_megabytes(process):
    with open(f"/proc/{process.pid}/status") as status:  # noqa: PTH123
        return next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) * 1024 / 1e6


@asynccontextmanager
async def running_worker(bench, environment, command=(LEADLINE, "run")):
    """The figures count only if it then ends cleanly."""
    path = bench.folder / "worker.log"
    with path.open("wb") as output, path.open("rb") as log:
        async with child(command, env=environment, cwd=bench.folder, stdout=output, stderr=output) as process:
            yield Worker(process, path, log)
            process.terminate()
            with trio.move_on_after(PATIENCE):
                await process.wait()
            if process.returncode != 0:
                raise CannotMeasure(f"{command} did not end cleanly:\n{path.read_text()[-2000:]}")
