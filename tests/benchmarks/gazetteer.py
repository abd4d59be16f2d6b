"""How long a look-up takes, for names that were not asked before."""

import random
import resource
import time

from nursery_tasks.places.gazetteer import locate, towns_in, warm_up
from tests.benchmarks.bench import print_table, verdict

TARGET_MS = 20
COMMON = "San José,Santa Cruz,San Antonio,Springfield,Victoria,Buenavista,La Esperanza,Washington County"


async def run(bench):
    started, before = time.perf_counter(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    warm_up()
    print(f"Loading: {(time.perf_counter() - started) * 1000:.0f} ms")
    rng, count = random.Random(1), 50 if bench.quick else 1000
    regions = [locate(name, "US")[0] for name in ("Texas", "Bayern", "Kerala", "Jalisco")]
    labels = [town.label for region in regions for town, _ in towns_in(region)]
    cities = [town.label for town, _ in towns_in(regions[0])[:50]]
    kinds = {
        "a town with its region": rng.sample(labels, count),
        "a bare name": [label.partition(",")[0] for label in rng.sample(labels, count)],
        "a very common name": COMMON.split(","),
        "a typo": [label[:2] + label[3:] for label in cities],
        "five digits": [str(rng.randrange(10_000, 100_000)) for _ in range(count)],
    }
    print_table([measure(kind, texts) for kind, texts in kinds.items()])
    print(f"Memory grew by {(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) // 1024} MB")


def measure(kind, texts):
    times = []
    for text in texts:
        started = time.process_time()
        locate(text, ("US",))
        times.append((time.process_time() - started) * 1000)
    times.sort()
    return {
        "Look-up": kind,
        "Median ms": f"{times[len(times) // 2]:.1f}",
        "Slowest ms": f"{times[-1]:.1f}",
        f"Under {TARGET_MS} ms": verdict(times[-1] < TARGET_MS),
    }
