import random

import pytest

from nursery_tasks.runtime.sorting import RUN, sorted_in_runs


@pytest.mark.parametrize("count", [0, 1, RUN, 2 * RUN + 1])
def test_it_gives_what_sorted_gives(count):
    rng = random.Random(count)
    items = [str(rng.randrange(RUN)) for _ in range(count)]
    assert sorted_in_runs(iter(items)) == sorted(items)
