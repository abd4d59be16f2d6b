"""How long a look-up takes, for names that were not asked before."""

import random
import time

from nursery_tasks.places.gazetteer import locate, towns_in, warm_up

COMMON = "San José,Santa Cruz,San Antonio,Springfield,Victoria,Buenavista,La Esperanza,Washington County"


async def run(bench):
    warm_up()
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
    return [[measure(kind, texts) for kind, texts in kinds.items()]]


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
    }
