import random
import re

import pytest

from nursery_tasks.chat.receipts import remarks
from nursery_tasks.chat.texts import Texts
from nursery_tasks.orders.request import Filters, Request
from nursery_tasks.places.area import Area
from nursery_tasks.places.sources.provider import Provider
from tests.fakes.harness import settings_of
from tests.fakes.orders import begin, deliver
from tests.fakes.provider import business


@pytest.mark.parametrize("seed", range(4))
async def test_the_receipt_adds_up_to_what_the_provider_showed_and_no_lead_comes_twice(stage, seed):
    rng, database = random.Random(seed), stage.database
    world = [
        business(
            f"Shop {number}",
            rng.choice(["80302", "80302", "80301"]),
            rng.choice([None, f"https://s{rng.randrange(60)}.test/"]),
            phone_number=f"+1303555010{number % 2}",  # Each website has two branches, listed many times.
            types=[rng.choice(["Bar", "Barber shop"])],
            rating=rng.choice([None, 3, 5]),
            is_permanently_closed=rng.random() < 0.1,
        )
        for number in range(150)
    ]
    shown, delivered = set(), []

    def answer(params):
        found = random.Random(f"{seed} {params['query']}").choices(world, k=45)
        shown.update(record["name"] for record in found[int(params["offset"]) :][:20])
        return found

    stage.provider.answer = answer
    settings = settings_of(**stage.environment(MAPS_PAGE_SIZE=20))
    source = Provider(settings)
    for _ in range(5):
        shown.clear()
        filters = Filters(
            website=rng.choice([None, None, True, False]),
            min_rating=rng.choice([None, 4]),
            categories=rng.choice([(), ("bar",)]),
        )
        request = Request(
            tuple(rng.sample("abcd", 2)), (Area("80302", "US", "80302"),), rng.choice([None, 3]), filters
        )
        search = await begin(database, request, source, SEARCH_CACHE_DAYS=0)
        receipt = await deliver(database, search)
        seen, *parts = map(int, re.findall(r"\d+", remarks(receipt, Texts("en"), None)[0]))
        assert seen == sum(parts) == len(shown)
        leads = await database.fetch(
            "SELECT coalesce(website_key || (place->>'phone'), place_key) FROM leadline.order_places "
            "WHERE order_id = $1 AND verdict = 'new'",
            search.order.id,
        )
        assert parts[0] == len(leads) <= (request.count or 150)
        delivered += [key for (key,) in leads]
    await source.aclose()
    assert 0 < len(delivered) == len(set(delivered))
