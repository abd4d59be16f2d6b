import pytest

from nursery_tasks.places.tracking import without_tracking

LINKS = {
    "https://acme.test/?utm_source=maps&utm_medium=organic": "https://acme.test/",
    "https://acme.test/Shop?Store=A%26B&gclid=1&lang=de#Top": "https://acme.test/Shop?Store=A%26B&lang=de#Top",
    "https://acme.test/%3Futm_source%3Dmaps%26id%3D4": "https://acme.test/?id=4",
    "https://acme.test/?listing_ref=maps&amp;x=Google_Maps&click_id=9": "https://acme.test/",
    "https://acme.test/#/clinic/ivy?utm_source=x&id=2": "https://acme.test/#/clinic/ivy?id=2",
    "https://maps.google.com/?cid=111": "https://maps.google.com/?cid=111",
    "https://acme.test/?store_ref=north&item_ref=12&next=/a?b": "https://acme.test/?store_ref=north&item_ref=12&next=/a?b",
    "https://acme.test/why%3F": "https://acme.test/why%3F",
}


@pytest.mark.parametrize(("link", "clean"), LINKS.items())
def test_only_tracking_is_taken_off(link, clean):
    assert without_tracking(link) == clean


async def test_the_key_ignores_whatever_is_taken_off(database):
    for pair in LINKS.items():
        ((key, clean_key),) = await database.fetch(
            "SELECT leadline.website_key($1), leadline.website_key($2)", *pair
        )
        assert key == clean_key
