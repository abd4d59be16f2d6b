import random

import pytest

from nursery_tasks.ledger.branches import Branches, is_among


@pytest.mark.parametrize("website", ["chain.example", "facebook.com"])
def test_the_index_agrees_with_comparing_them_all(website):
    rng, answers = random.Random(1), []

    def branch():
        phone = rng.choice(["+1303", "303", ""]) + f"555{rng.randrange(300):04}"
        words = [str(rng.randrange(40)), rng.choice(["Main St", "Oak", "Elm Rd"]), "Suite 4", "Boulder"]
        address = " ".join(words[: rng.randint(1, 4)])
        return rng.choices([phone, "12", None], [98, 1, 1])[0], rng.choices([address, None], [99, 1])[0]

    for _ in range(300):
        others, one = [branch() for _ in range(rng.randrange(30))], branch()
        answers.append(one in Branches(website, others))
        assert answers[-1] == is_among(website, one, others)
    assert set(answers) == {True, False}
