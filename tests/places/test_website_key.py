import random

from nursery_tasks.places.websites import clean_website

# Each key, and spellings that must come to it. The keys differ, so none of the groups may merge.
SPELLINGS = {
    "acme.test": [
        "http://www.Acme.test/?utm_source=gmb",
        " HTTPS://ACME.TEST:443/#top\n",
        "\u200eacme.test\u00a0",
        "//acme.test.:80//",
        "https://user:secret@acme.test/index.html?",
        "https://acme.test?WT.mc_id=1&cid=loc_7&y_source=1_M%3D&fbclid=x&amp;gclid=y?utm_medium=z",
        "https://acme.test/?listing_ref=maps&x=Google_My_Business&tracking-id=7&from=directory",
        "https://acme.test/%3Futm_source%3Dmaps%26utm_medium%3Dx",
        "https://acme.test/%253Fsource%253Dmaps",
        "https://acme.test/#/",
        "https://acme.test/#!/home?utm_source=x",
        "/url?q=https://acme.test/&opi=1",
        "https://www.google.co.uk/url?sa=t&q=&url=https%3A%2F%2Facme.test%2F",
        "https://l.facebook.com/l.php?u=https%3A%2F%2Fwww.acme.test%2F%3Ffbclid%3DIw&h=AT0",
        "https://l.instagram.com/?u=https%3A%2F%2Facme.test",
        "https://www.youtube.com/redirect?event=x&q=acme.test",
        "https://www.linkedin.com/redir/redirect?url=http%3A%2F%2Facme%2Etest",
        "https://www.yelp.com/biz_redir?url=http%3A%2F%2Facme.test",
        "https://eur01.safelinks.protection.outlook.com/?url=http%3A%2F%2Facme.test&data=1",
        "/url?q=https://l.facebook.com/l.php%3Fu%3Dhttps%253A%252F%252Facme.test%252F",
    ],
    "acme.test:8080": ["http://acme.test:8080/"],
    "shop.acme.test": ["https://shop.acme.test"],
    "acme.test/url?q=other.test": ["https://acme.test/url?q=other.test"],
    "acme.test/stores/1": ["https://acme.test/Stores/1/?veh=seo", "acme.test/%73tores/1"],
    "acme.test/stores/2": ["https://acme.test/stores/2"],
    "acme.test?corp=3&store=1": ["acme.test/?store=1&utm_id=9&corp=3", "acme.test/index.php?corp=3&Store=1"],
    "acme.test?corp=3&store=2": ["acme.test/?corp=3&store=2"],
    "acme.test?store=1": ["acme.test/%3Fstore%3D1", "acme.test/?store=1&via=maps"],
    "acme.test?store_ref=north": ["acme.test/?store_ref=north"],
    "acme.test?filiale=nord": ["acme.test/?filiale=nord"],
    "acme.test?listing_ref=12": ["acme.test/?listing_ref=12"],
    "acme.test/why%3f": ["acme.test/why%3F"],
    "acme.test#/clinic/ivy": [
        "acme.test/#/clinic/ivy",
        "acme.test/index.html?utm_id=1#!/Clinic/Ivy/?gclid=1",
        "acme.test#clinic/ivy",
        "/url?q=https://acme.test/%23/clinic/ivy&opi=1",
    ],
    "acme.test#/clinic/oak": ["acme.test/#/clinic/oak"],
    "acme.test?corp=3#/clinic?id=2": ["acme.test/?corp=3#/clinic?utm_id=1&id=2"],
    "bit.ly/0aCase0": ["HTTP://Bit.ly/0aCase0/?utm_id=1", "/url?q=https%3A%2F%2Fbit.ly%2F0aCase0"],
    "bit.ly/0AcASE0": ["https://bit.ly/0AcASE0"],
    "goo.gl/maps/aB": ["https://goo.gl/maps/aB"],
    "acme.test?resource=1": ["acme.test/?resource=1&source=gmb"],
    "acme.test/caf%c3%a9%20bar": [
        "acme.test/café bar",
        "acme.test/caf%C3%A9%20bar",
        "/url?q=http://acme.test/caf%25C3%25A9%2520bar",
    ],
    "acme.test/%zz%ff%": ["acme.test/%ZZ%FF%"],
    "maps.google.com?cid=111": ["https://maps.google.com/?cid=111&hl=en"],
    "maps.google.com?cid=222": ["https://maps.google.com/?cid=222"],
    "facebook.com/acme": [
        "https://m.facebook.com/Acme/?__tn__=,d&eid=AR",
        "https://de-de.facebook.com/pg/acme/about/",
        "http://www.facebook.com/#!/acme",
        "fb.com/acme",
    ],
    "facebook.com/other": ["https://www.facebook.com/other"],
    "facebook.com/100000000000001": [
        "https://www.facebook.com/profile.php?id=100000000000001&mibextid=x",
        "https://www.facebook.com/people/Acme/100000000000001/",
        "https://www.facebook.com/Acme-Ltd-100000000000001",
    ],
    "facebook.com/100000000000002": ["https://www.facebook.com/profile.php?id=100000000000002"],
    "instagram.com/acme": ["https://instagram.com/acme?igshid=Ym="],
    None: ["", " \t\n", "https://"],
}


async def keys_of(database, websites):
    rows = await database.fetch("SELECT leadline.website_key(w) FROM unnest($1::text[]) AS w", websites)
    return [row[0] for row in rows]


async def test_spellings_of_one_site_share_a_key_and_different_sites_do_not(database):
    expected = {website: key for key, websites in SPELLINGS.items() for website in websites}
    assert dict(zip(expected, await keys_of(database, list(expected)), strict=True)) == expected


async def test_python_and_sql_take_off_the_same_wrappers(database):
    websites = SPELLINGS["acme.test"]
    cleaned = [clean_website(website) for website in websites]
    assert all("acme.test" in website.lower().partition("?")[0] for website in cleaned)
    assert set(await keys_of(database, cleaned)) == {"acme.test"}


async def test_any_text_gives_a_key_that_fits_an_index(database):
    rng = random.Random(1)
    pieces = [
        *"%\\?&#=/:@. \x01\x7féİ😀",
        "%00",
        "%5c",
        "%25",
        "%c3",
        "%7f",
        "\\x",
        "/url?q=",
        "facebook.com/",
        "bit.ly/",
        "%3fa=",
        "#/",
    ]
    websites = ["".join(rng.choices(pieces, k=rng.choice([3, 10, 40]))) for _ in range(1000)]
    websites += [piece * count for piece in pieces for count in (600, 2500, 50_000)]
    assert max(len((key or "").encode()) for key in await keys_of(database, websites)) <= 400


async def test_long_addresses_that_differ_only_at_the_end_stay_apart(database):
    websites = [f"https://acme.test/{'a' * length}{end}" for length in (1000, 100_000) for end in "12"]
    assert len(set(await keys_of(database, websites))) == 4


async def test_the_function_can_back_an_index_that_other_roles_write_to(database):
    [function] = await database.fetch(
        "SELECT provolatile = 'i' AND proisstrict AND proparallel = 's', prosrc FROM pg_proc"
        " WHERE oid = 'leadline.website_key(text)'::regprocedure"
    )
    assert function[0]
    assert "leadline." not in function[1]
