"""What users of other Maps tools complain of, each tried through the real tree."""

import io
import json
import signal

import openpyxl
import pytest
import trio

from tests.fakes.city import BOULDER, City, clustered, moved
from tests.fakes.harness import besides_acknowledgements, eventually, rows_of
from tests.fakes.process import LEADLINE, clean_environment
from tests.fakes.provider import business, html_page, status

ANA, BO = "15555550101", "15555550102"
AROUND = "dentists within 6 km of 40.0176,-105.2797"


async def result(chat, text, sender=ANA):
    """The message that ends the order, and the names in its file."""
    await (chat.tell(sender, text) if text == "MORE" else chat.order(sender, text))
    sent = await chat.hear(sender)
    return sent.text, [row["Name"] for row in rows_of(sent.file_bytes)] if sent.file_bytes else []


async def one_result(chat, text, records):
    chat.provider.answer = lambda params: records
    async with chat.tree():
        return await result(chat, text)


async def test_a_block_page_fails_the_order_with_a_reason_and_costs_no_quota(chat):
    chat.provider.fail(html_page(), times=3)
    async with chat.tree(DAILY_LIMIT=1):
        text, names = await result(chat, "dentists in 80302")
        assert ("not answering properly" in text, "did not count" in text, names) == (True, True, [])
        assert len((await result(chat, "dentists in 80302"))[1]) == 3


async def test_status_gives_real_progress(chat):
    zips = [f"8030{digit}" for digit in range(1, 6)] + [f"8002{digit}" for digit in (0, 1, 2, 3, 6)]
    chat.provider.answer = lambda params: [business(f"{n}", params["query"][-5:]) for n in range(9)]
    chat.provider.hold(lambda params: params["query"][-5:] not in zips[:3])
    async with chat.tree():
        await chat.order(ANA, f"dentists in {', '.join(zips)}")
        await chat.wait_for("SELECT searches = 3 FROM leadline.orders")
        assert "3 of about 10. Leads so far: 27" in await chat.ask(ANA, "STATUS")


async def test_the_budget_holds_and_more_finds_the_whole_city_with_no_search_or_lead_twice(chat):
    chat.provider.answer = (city := City(clustered(1000, half_km=4))).answer
    async with chat.tree(ORDER_MAX_CALLS=20, DAILY_LIMIT=9):
        text, names = await result(chat, AROUND)
        assert len(chat.provider.calls) == 20
        assert "The list is partial" in text
        receipt = dict(openpyxl.load_workbook(io.BytesIO(chat.waha.sent[-1].file_bytes))["Receipt"].values)
        assert receipt["List"].startswith("Partial")
        while "MORE" in text:
            text, more = await result(chat, "MORE")
            names += more
        assert "everything" in await chat.ask(ANA, "MORE")
    assert len(names) == len(set(names)) >= 0.99 * len(city.points)
    asked = [tuple(call.params.items()) for call in chat.provider.calls if call.params["offset"] != "0"]
    assert len(asked) == len(set(asked))


async def test_a_fresh_install_covers_a_dense_city_in_95_calls_and_counts_them_all(chat):
    chat.provider.answer = (city := City(clustered(3000, half_km=4))).answer
    async with chat.tree():
        await chat.order(ANA, AROUND)
        await chat.wait_for("SELECT finished_at FROM leadline.orders", seconds=180)
    ((leads, calls),) = await chat.database.fetch("SELECT leads, calls FROM leadline.orders")
    assert leads >= 0.99 * len(city.points)
    assert calls == len(chat.provider.calls) <= 95


async def test_searches_run_six_at_a_time(chat):
    hold = chat.provider.hold()
    async with chat.tree():
        await chat.order(ANA, "dentists and vets in 80301, 80302, 80303, 80304")
        await chat.provider.wait_calls(6)
        hold.release()
        await chat.hear(ANA)
    assert chat.provider.peak == 6


async def test_the_maximum_is_for_the_whole_order(chat):
    chat.provider.answer = lambda params: [business(f"{params['query']} {n}") for n in range(4)]
    async with chat.tree():
        text, names = await result(chat, "10 dentists, vets and lawyers in 80302")
        assert (len(names), "12 seen = 10 new + 2 beyond your count" in text) == (10, True)
        assert len((await result(chat, "MORE"))[1]) == 2


async def test_spots_that_stay_at_the_cap_are_reported(chat):
    chat.provider.answer = City([BOULDER] * 150).answer
    async with chat.tree():
        text, names = await result(chat, "dentists within 0.1 km of 40.0176,-105.2797")
    assert (len(names), "more businesses than one search shows" in text) == (120, True)


async def test_reruns_give_only_what_is_new_unless_all_are_asked_for(chat):
    async with chat.tree(DAILY_LIMIT=9, SEARCH_CACHE_DAYS=0):
        for found, words, expected in [
            ("AB", "", "AB"),
            ("AC", "", "C"),
            ("AB", "", ""),
            ("AB", ", including ones I already have", "AB"),
        ]:
            chat.provider.answer = lambda params, found=found: [business(name) for name in found]
            text, names = await result(chat, f"dentists in 80302{words}")
            assert ("".join(names), "closed" in text) == (expected, False)
        assert (await result(chat, "dentists in 80302", BO))[1] == ["A", "B"]


async def test_a_file_that_never_went_out_puts_nothing_in_the_ledger(chat):
    async with chat.tree():
        await chat.ask(ANA, "dentists in 80302")
        hold = chat.provider.hold()
        await chat.tell(ANA, "START")
        await chat.waha.wait_sent(2)  # A slow order says that it has begun.
        chat.waha.fail_sends("463")
        hold.release()
        await chat.wait_for("SELECT true FROM leadline.outbox WHERE file_id IS NOT NULL AND state = 'failed'")
        assert len((await result(chat, "dentists in 80302"))[1]) == 3


async def test_results_from_another_city_are_dropped(chat):
    records = [
        business("A", "10001", city="New York, NY"),
        business("B", "10001-2062", city="New York, NY"),
        business("C", "94117", street="10001 Oak St", city="San Francisco, CA"),
    ]
    assert (await one_result(chat, "dentists in 10001", records))[1] == ["A", "B"]


async def test_a_later_page_that_drifts_abroad_is_dropped_and_counted(chat):
    rome = [business(f"R{n}", "00186", city="Roma RM", latitude=41.9, longitude=12.48) for n in range(4)]
    chat.provider.answer = lambda params: [*rome, business("Far")]
    async with chat.tree(MAPS_PAGE_SIZE=2):
        text, names = await result(chat, "dentists within 5 km of 41.9028,12.4964")
    assert (len(names), "5 seen = 4 new + 1 outside the area" in text) == (4, True)
    assert [call.params["offset"] for call in chat.provider.calls] == ["0", "2", "4"]


async def test_a_postcode_that_discards_everything_names_the_one_that_was_found(chat):
    records = [business(f"{n}", full_address_array=["1 Av. Foch", "75116 Paris"]) for n in range(30)]
    text, _ = await one_result(chat, "dentists in 75016 Paris, France", records)
    assert "30 outside the area" in text
    assert "75116" in text


@pytest.mark.parametrize(
    ("words", "kept", "receipt"),
    [
        ("category: restaurant", ["Taco", "McDonald's"], "3 other trade"),
        ("category: bar", ["Tap"], "4 other trade"),
        ("except mcdonalds", ["Taco", "MacDonald Plumbing", "Clip", "Tap"], "1 filtered out"),
    ],
)
async def test_categories_and_names_are_matched_as_whole_words(chat, words, kept, receipt):
    types = {
        "Taco": "Mexican restaurant",
        "McDonald's": "Fast food restaurant",
        "MacDonald Plumbing": "Hardware store",
        "Clip": "Barber shop",
        "Tap": "Wine bar",
    }
    records = [business(name, types=[kind]) for name, kind in types.items()]
    text, names = await one_result(chat, f"shops in 80302, {words}", records)
    assert (names, receipt in text) == (kept, True)


async def test_a_facebook_page_is_not_a_website(chat):
    sites = {"Own": "https://own.test", "Page": "https://facebook.com/page", "Blank": None}
    chat.provider.answer = lambda params: [business(name, website=site) for name, site in sites.items()]
    async with chat.tree():
        assert (await result(chat, "dentists in 80302 with website"))[1] == ["Own"]
        assert (await result(chat, "dentists in 80302 without website"))[1] == ["Page", "Blank"]
    assert [row["Note"] for row in rows_of(chat.waha.sent[-1].file_bytes)] == ["social page only", None]


async def test_overlapping_searches_repeat_no_row_and_two_facebook_pages_stay_two(chat):
    records = [business(name, website=f"https://www.facebook.com/{name}") for name in "AB"]
    assert (await one_result(chat, "dentists and vets in 80302", records))[1] == ["A", "B"]


async def test_a_redirect_wrapper_is_taken_off(chat):
    await one_result(chat, "dentists in 80302", [business("A", website="/url?q=https://acme.test/&opi=1")])
    assert rows_of(chat.waha.sent[-1].file_bytes)[0]["Website"] == "https://acme.test/"


async def test_two_trades_in_three_towns_give_one_file_and_one_notice(chat):
    chat.provider.answer = lambda params: [
        business(params["query"], latitude=float(params["lat"]), longitude=float(params["lng"]))
    ]
    async with chat.tree():
        _, names = await result(chat, "dentists and vets in Boulder CO, Austin TX and Reno NV")
    assert (len(names), len(besides_acknowledgements(chat.waha.sent))) == (6, 2)


# The same from the shell.


async def ordered(stage, *words, **given):
    done = await stage.command("order", *words, "--yes", "--json", **given)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


async def test_the_shell_covers_a_circle_in_parts_and_shares_the_clients_ledger(chat):
    await chat.add_client("acme")
    chat.provider.answer = (city := City(clustered(400, half_km=3))).answer
    near = ("--near", "40.0176,-105.2797", "--radius-km", "6", "--client", "acme")
    first = await ordered(chat, "dentists", *near, "--max-calls", "4", "--out", "first.jsonl")
    assert (first["ending"], first["calls"], len(chat.provider.calls)) == ("budget", 4, 4)
    rest = await ordered(chat, "--more", "--client", "acme", "--out", "rest.jsonl")
    lines = [
        line
        for name in ("first", "rest")
        for line in (chat.folder / f"{name}.jsonl").read_text().splitlines()
    ]
    assert len(lines) == len(set(lines)) == first["leads"] + rest["leads"] == len(city.points)
    assert rest["seen"] == sum(rest["verdicts"].values())

    code = (await chat.command("admin", "invite", "acme")).stdout
    async with chat.tree(ACCESS="code"):
        await chat.ask(ANA, code)
        assert "400 seen = 0 new + 400 sent before" in (await result(chat, AROUND))[0]
    assert (await ordered(chat, "dentists", *near, "--all", "--count", "5"))["leads"] == 5


async def test_a_second_client_pays_nothing_until_it_asks_for_fresh_data(chat):
    await chat.add_client("acme")
    async with chat.tree():
        _, names = await result(chat, "dentists in 80302")
        calls = len(chat.provider.calls)
        await chat.database.execute("UPDATE leadline.cached_pages SET asked_at = now() - interval '50 hours'")
        text, again = await result(chat, "Dentists  in 80302", BO)
        assert (again, "The data is 2 days old." in text) == (names, True)
        done = await ordered(chat, "dentists", "--client", "acme")
        assert (done["leads"], done["cached_answers"], done["data_age_seconds"] // 3600) == (3, calls, 50)
        assert len(chat.provider.calls) == calls
        text, again = await result(chat, "fresh", BO)
        assert (len(again), "days old" in text, len(chat.provider.calls)) == (3, False, 2 * calls)
        assert (await ordered(chat, "dentists in 80302", "--fresh"))["calls"] == calls


async def test_a_tradesman_with_no_address_is_kept_by_his_map_point_and_marked(stage):
    await stage.add_client("acme")
    blank = {"full_address": None, "full_address_array": None}
    far = dict(zip(("latitude", "longitude"), moved(BOULDER, 30, 0), strict=True))
    stage.provider.answer = lambda params: [
        business("Near", **blank, latitude=float(params["lat"]), longitude=float(params["lng"])),
        business("Far", **blank, **far),
    ]
    done = await ordered(stage, "plumbers", "--client", "acme")
    (row,) = rows_of((stage.folder / done["file"]).read_bytes())
    assert (row["Name"], row["Note"]) == ("Near", "no address; map point is in the area")


async def test_nothing_is_paid_for_without_a_yes_or_with_bad_words(stage):
    (stage.folder / "taken.csv").touch()
    for words, code, said in [
        (["dentists in 80302", "--dry-run"], 0, "at most 200 provider calls"),
        (["dentists in 80302"], 65, "Add --yes"),
        (["dentists in Springfield", "-y"], 65, "Which town?"),
        (["dentists", "--near", "95,0", "-y"], 65, "a latitude and a longitude"),
        (["dentists", "--client", "nobody", "-y"], 65, "no client 'nobody'"),
        (["dentists in 80302", "--out", "taken.csv", "-y"], 65, "--force"),
    ]:
        done = await stage.command("order", *words)
        assert (done.returncode, said in done.stdout + done.stderr) == (code, True), done
    assert not stage.provider.calls


async def test_a_rejected_key_ends_the_command_at_once(stage):
    stage.provider.fail(status(403, {"message": "You are not subscribed to this API."}), when=lambda _: True)
    done = await stage.command("order", "dentists in 80302", "--yes")
    assert (done.returncode, "not subscribed" in done.stdout, len(stage.provider.calls)) == (69, True, 2)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
async def test_an_interrupted_command_loses_no_page(stage, number):
    hold = stage.provider.hold(lambda params: params["offset"] != "0")
    process = await trio.lowlevel.open_process(
        [LEADLINE, "order", "dentists in 80302", "--yes"],
        env=clean_environment(stage.environment(), stage.folder),
        cwd=stage.folder,
    )
    try:
        await eventually(lambda: len(stage.provider.calls) == 2, seconds=60)
    finally:
        process.send_signal(number)
        await process.wait()
    hold.release()
    await ordered(stage, "--more")
    (file,) = stage.folder.glob("*.xlsx")
    assert len(rows_of(file.read_bytes())) == 3
    assert [call.params["offset"] for call in stage.provider.calls] == ["0", "150", "150"]
