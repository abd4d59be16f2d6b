"""Whose country settles a name, in a chat and in the shell."""

import json

from tests.conformance.test_bot_accounts import invite


async def dry_run(stage, *words):
    done = await stage.command("order", *words, "--dry-run", "--json")
    return done.returncode, json.loads(done.stdout)


async def test_the_shell_shows_what_it_read(stage):
    code, shown = await dry_run(stage, "bookshops in Cambridge and Nowhereville open now", "--country", "gb")
    assert (code, shown["trades"], shown["unread"]) == (0, ["bookshops"], ["open now"])
    town, unknown = shown["areas"]
    assert (town["kind"], town["country"], round(town["latitude"])) == ("town", "GB", 52)
    assert unknown == {"name": "Nowhereville", "kind": "name"} | dict.fromkeys(
        ["country", "latitude", "longitude"]
    )

    code, refused = await dry_run(stage, "gyms in Springfield")
    _, chosen = await dry_run(stage, "gyms in Springfield", "--choice", "2")
    assert (code, chosen["areas"]) == (65, refused["choices"][1:2])

    done = await stage.command("order", "gyms in Reno every Monday", "--yes")
    assert (done.returncode, '"every Monday"' in done.stderr, stage.provider.calls) == (65, True, [])


async def test_the_clients_country_comes_before_the_senders(chat):
    british, client = "447700900123", "447700900124"
    added = await chat.command("clients", "add", "kiwi", "3204", "--country", "NZ")
    assert added.returncode == 0, added
    async with chat.tree():
        assert "Scotland" in await chat.ask(british, "builders in Hamilton")
        await chat.ask(client, (await invite(chat, "kiwi"))[1])
        assert "New Zealand" in await chat.ask(client, "builders in 3204")
    _, shown = await dry_run(chat, "builders in 3204", "--client", "kiwi", "--country", "AU")
    assert shown["areas"][0]["country"] == "NZ"
