from decimal import Decimal

import pytest

from nursery_tasks.clients.profiles import read_changes
from nursery_tasks.runtime.bad_input import BadInput

TYPED = {
    "name": (" Acme  Dental ", "Acme Dental"),
    "country": ("uk", "GB"),
    "language": ("DE", "de"),
    "time_zone": ("Asia/Tokyo", "Asia/Tokyo"),
    "columns": ("Phone, name,phone", ["phone", "name"]),
    "price_per_lead": ("0.10", "0.10"),
    "book": ("per-person", "per-person"),
}


def options(texts):
    return [word for field, text in texts.items() for word in ("--" + field.replace("_", "-"), text)]


async def test_settings_are_kept_shown_and_cleared(leadline):
    await leadline("clients", "add", "acme", "80302")
    await leadline("clients", "set", "ACME", *options({field: pair[0] for field, pair in TYPED.items()}))
    assert "own columns" in await leadline("clients", "set", "acme", "--layout", "hubspot", code=65)
    bare = {"client": "acme", "postcodes": ["80302"]}
    assert await leadline("clients", "list", "--json") == [
        bare | {key: pair[1] for key, pair in TYPED.items()}
    ]
    assert "Columns: phone,name\nPrice per lead: 0.10\n" in await leadline("clients", "show", "acme")
    await leadline("clients", "set", "acme", "--layout", "HubSpot", *options(dict.fromkeys(TYPED, "")))
    assert await leadline("clients", "list", "--json") == [bare | {"layout": "hubspot"}]
    assert "Did you mean 'acme'" in await leadline("clients", "set", "acne", "--name", "A", code=65)


@pytest.mark.parametrize(
    ("field", "text"),
    [
        *(("price_per_lead", text) for text in ("-1", "0,25", "$1", "NaN", "1e3")),
        *(("time_zone", text) for text in ("Mars/Olympus", "../etc", "America")),
        *(("columns", text) for text in ("name,fax", ",")),
        *(("name", text) for text in ("x" * 101, "a\x00b")),
        ("country", "Atlantis"),
        ("language", "xx_XX"),
        ("layout", "salesforce"),
        ("book", "mine"),
    ],
)
def test_a_bad_value_is_refused_by_name(field, text):
    with pytest.raises(BadInput, match=field.replace("_", " ")):
        read_changes({field: text})


def test_a_price_of_nothing_is_a_price():
    assert read_changes({"price_per_lead": "0"}) == {"price_per_lead": Decimal(0)}
