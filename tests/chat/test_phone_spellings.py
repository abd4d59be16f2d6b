"""One person is one account, and one business one key, under either spelling of a phone."""

import pytest

from nursery_tasks.clients.accounts import identify, own_spelling
from nursery_tasks.database import migrate
from nursery_tasks.ledger import lists
from nursery_tasks.ledger.contacts import Contacts, phones_in
from nursery_tasks.ledger.suppression import Standing, screen
from nursery_tasks.places.place import Place
from nursery_tasks.reports.traces import find_asker
from nursery_tasks.runtime.bad_input import Notes
from nursery_tasks.whatsapp import ids

PAIRS = [
    ("5531987650101", "553187650101"),
    ("5215555550101", "525555550101"),
    ("5491155550101", "541155550101"),
]
BOTH_WAYS = PAIRS + [pair[::-1] for pair in PAIRS]
SINGLE = [(digits, None) for digits in ("553132650101", "5531932650101", "15555550101", "52155555501")]


async def keys_of(database, digits):
    row = Contacts("row 1", phones=tuple(phones_in(f"+{digits}", "US")))
    return await lists.find_keys(database, [row], Notes())


async def test_python_and_sql_pair_the_same_spellings(database):
    for digits, other in BOTH_WAYS + SINGLE:
        assert ids.other_spelling(digits) == other
        assert await database.fetchval("SELECT leadline.other_spelling($1)", digits) == other
    assert ids.spellings(["553187650101@lid"]) == ("553187650101@lid",)


@pytest.mark.parametrize(
    ("typed", "digits"),
    [
        ("+54 011 15 5555-0101", PAIRS[2][0]),
        ("+54 11 15 5555-0101", PAIRS[2][0]),
        ("+55 031 98765-0101", PAIRS[0][0]),
    ],
)
def test_prefixes_dialled_only_at_home_are_dropped(typed, digits):
    assert ids.from_typed(typed) == f"{digits}@c.us"


async def test_admins_commands_and_sends_take_either_spelling(chat):
    (typed_admin, admin), (client, typed_client), (pest, typed_pest) = PAIRS
    async with chat.tree(ADMINS=f"+{typed_admin}"):
        assert "may now place 0" in await chat.ask(admin, f"ADMIN QUOTA +{typed_client} 0")
        assert "is blocked" in await chat.ask(admin, f"ADMIN BLOCK +{typed_pest}")
        await chat.tell(pest, "hello")
        await chat.order(client)
        assert "used today's 0 orders" in (await chat.hear(client)).text
        assert (await chat.command("send", f"+{typed_client}", "News")).returncode == 0
        assert (await chat.hear(client)).text == "News"
        await chat.waha.set_status("FAILED")
        await chat.wait_for("SELECT true FROM leadline.outbox WHERE priority = 1 AND chat ^@ $1", admin)
    assert {sent.chat for sent in chat.waha.sent} == {f"{admin}@c.us", f"{client}@c.us"}
    assert await chat.database.fetchval("SELECT count(*) FROM leadline.accounts") == 3


async def test_a_list_binds_to_the_person_and_to_the_business_under_either_spelling(database):
    for typed, other in BOTH_WAYS:
        await database.execute("DELETE FROM leadline.accounts")
        account, keyed = await identify(database, [f"{other}@c.us"]), await keys_of(database, typed)
        await database.transaction(lists.save, lists.Owner(alias=f"{typed}@c.us"), "crm", keyed, True)
        places = [Place(name="Shop", phone=f"+{digits}") for digits in (typed, other, "15555550101")]
        assert await screen(database, account.id, None, places) == [Standing.SUPPRESSED] * 2 + [None]
        assert keyed.count("phone") == 1
        assert account.id in (await find_asker(database, f"+{typed}")).scope
    assert len(await lists.all_lists(database)) == len(PAIRS)


async def test_stored_lists_gain_the_other_spelling_and_split_accounts_merge(database):
    typed, real = (f"{digits}@c.us" for digits in PAIRS[0])
    await database.execute(f"""
        DROP FUNCTION leadline.is_inferred, leadline.other_alias, leadline.other_spelling;
        ALTER TABLE leadline.aliases DROP COLUMN inferred;
        DELETE FROM leadline.migrations WHERE name = '017_phone_spellings';
        INSERT INTO leadline.accounts (name, daily_limit, blocked) VALUES ('Ana', NULL, false), ('', 7, true);
        INSERT INTO leadline.aliases
        SELECT CASE name WHEN '' THEN '{typed}' ELSE '{real}' END, id FROM leadline.accounts;
        INSERT INTO leadline.suppression_lists (client_tag, name, entries, digest) VALUES ('a', 'crm', 1, '');
        INSERT INTO leadline.suppressed
        SELECT unnest(ARRAY['phone:+5531987650101', 'national:31987650101']), id, 'row 1', ''
        FROM leadline.suppression_lists
    """)
    assert await migrate.migrate(database) == ["017_phone_spellings"]
    keyed = await keys_of(database, PAIRS[0][0])
    assert {key for (key,) in await database.fetch("SELECT key FROM leadline.suppressed")} == set(keyed.keys)
    assert not (await database.transaction(lists.save, lists.Owner("a"), "crm", keyed, False)).new
    assert await own_spelling(database, typed) == real
    stored = await database.fetch("SELECT name, daily_limit, blocked FROM leadline.accounts")
    assert list(map(tuple, stored)) == [("Ana", 7, True)]
    assert (await identify(database, [real])).aliases == {typed, real}


async def test_accounts_that_were_used_under_each_spelling_and_a_lid_become_one(chat):
    (old, new), lid = (f"{digits}@c.us" for digits in PAIRS[1]), "100000000000101@lid"
    await chat.database.execute(f"""
        INSERT INTO leadline.accounts (name) VALUES ('{old}'), ('{new}');
        INSERT INTO leadline.aliases SELECT name, id FROM leadline.accounts;
        INSERT INTO leadline.aliases SELECT '{lid}', id FROM leadline.accounts WHERE name = '{old}'
    """)
    async with chat.tree():
        await chat.ask(new, "gyms")
        assert "gyms in 80302" in await chat.ask(lid, "in 80302")
    assert await chat.database.fetchval("SELECT count(*) FROM leadline.accounts") == 1
    assert await own_spelling(chat.database, old) == new
