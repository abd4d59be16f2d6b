"""One search's trouble stays its own, and the provider's is noticed."""

import base64
import html
import json
from contextlib import aclosing
from urllib.parse import quote, quote_plus

import pytest

from nursery_tasks.places.sources.provider import Provider
from nursery_tasks.places.sources.source import Search, SearchFailed
from nursery_tasks.runtime.text import redact
from tests.conftest import one_page
from tests.fakes import provider as faults
from tests.fakes.harness import ADMIN, eventually, settings_of
from tests.fakes.provider import fake_provider, status

ANA = "15555550101"
PAUSED = "SELECT paused_because FROM leadline.provider"
ALERTS = "SELECT string_agg(text, ' ') FROM leadline.incidents"
COUNTED = "SELECT calls_that_day FROM leadline.provider"
REFUSALS = {
    "403": faults.status(403),
    "429": faults.status(429),
    "500": faults.status(500),
    "wording": faults.status(200, {"status": "failed", "message": "Quota exceeded"}),
}


@pytest.fixture
async def stage(stage):
    await stage.add_client()
    return stage


def about(word):
    return lambda params: word in params["query"]


def numbered(word, count):
    return [f"{word} {number}" for number in range(count)]


@pytest.mark.parametrize("name", REFUSALS)
async def test_a_query_that_is_always_refused_parks_and_the_provider_stays_open(stage, name):
    stage.provider.fail(REFUSALS[name], when=about("bad"))
    await stage.add_queries("bad", *numbered("good", 10))
    async with stage.tree(MAX_ATTEMPTS=2):
        reason = await stage.wait_for(
            "SELECT api_status FROM client_queries WHERE leadline_due_at = 'infinity'"
        )
        await stage.wait_completed(10)
    assert name in reason or "Quota" in reason
    assert await stage.database.fetchval(PAUSED) is None
    assert len(stage.provider.calls) < 35


@pytest.mark.parametrize("name", REFUSALS)
async def test_a_failing_order_is_refunded_and_bulk_work_goes_on(chat, name):
    chat.provider.fail(faults.status(429), times=name == "500", when=about("dentists"))
    chat.provider.fail(REFUSALS[name], when=about("dentists"))
    async with chat.tree():
        await chat.order(ANA)
        await chat.provider.wait_calls(1)
        await chat.add_queries(*numbered("good", 20))
        await chat.wait_completed(20)
        await chat.wait_for(
            "SELECT state = 'failed' AND ending = 'provider' AND NOT charged FROM leadline.orders"
        )


@pytest.mark.parametrize("queries", [1, 5])
async def test_an_outage_pauses_however_few_wait_and_spends_no_attempt(chat, queries):
    told = False

    def is_down(params):
        """It ends as a query arrives. Between a probe and its canary, the probe would seem to be at fault."""
        if told and "good" in params["query"]:
            chat.provider.recover()
            return False
        return True

    chat.provider.fail(faults.status(503), when=is_down)
    await chat.add_queries(*numbered("good", queries))
    async with chat.tree():
        assert "paused: API Error 503" in (await chat.hear(ADMIN)).text
        told = True
        await chat.wait_completed(queries)
    assert await chat.database.fetchval("SELECT max(leadline_attempts) FROM client_queries") == 1


async def test_a_waiting_client_is_told_of_a_silent_provider_once_and_then_gets_a_whole_list(chat):
    async with chat.tree():
        await chat.add_queries("good")
        await chat.wait_completed(1)
    chat.provider.answer = lambda _: []
    async with chat.tree():
        await chat.order(ANA)
        await chat.wait_for("SELECT told_of_pause FROM leadline.orders")
        await chat.tell(ANA, "STATUS")
        chat.provider.answer = one_page
        await chat.wait_for("SELECT ending = 'complete' AND leads = 3 FROM leadline.orders")
        await eventually(lambda: any(sent.file_bytes for sent in chat.waha.sent))
    assert sum("not available right now" in sent.text for sent in chat.waha.sent) == 2


@pytest.mark.parametrize("at_once", [1, 100])
async def test_queries_answered_with_nothing_in_a_silence_are_run_again(stage, at_once):
    async with stage.tree(MAX_CONCURRENCY=at_once):
        await stage.add_queries("good")
        await stage.wait_completed(1)
        stage.provider.answer = lambda _: []
        await stage.add_queries(*numbered("later", 120))
        assert "with nothing" in await stage.wait_for(PAUSED)
        assert (
            await stage.database.fetchval("SELECT sum(greatest(queries, 0)) FROM leadline.bulk_usage") <= 50
        )
        await stage.wait_for(
            "SELECT count(*) = 0 FROM client_queries WHERE length = 0 AND status = 'auto_completed'"
        )
        stage.provider.answer = one_page
        await stage.wait_for("SELECT bool_and(status = 'auto_completed' AND length = 3) FROM client_queries")
    assert "queued again" in await stage.database.fetchval(ALERTS)
    assert await stage.database.fetchval("SELECT sum(queries) FROM leadline.bulk_usage") == 121


async def test_an_empty_answer_that_is_stored_after_the_silence_ended_is_run_again(stage):
    """As when its daemon was cut off from Postgres while another noticed the silence, and its end."""
    stage.provider.answer = lambda _: [] if len(stage.provider.calls) == 1 else one_page({"query": "late"})
    hold = stage.provider.hold()
    await stage.add_queries("late")
    async with stage.tree(LEASE_SECONDS=5):
        await stage.provider.wait_calls(1)
        await stage.database.execute(
            "UPDATE leadline.provider SET silence = tstzrange(now() - '1 min'::interval, now())"
        )
        hold.release()
        await stage.wait_for("SELECT status = 'auto_completed' AND length = 3 FROM client_queries")


async def test_honestly_empty_searches_pause_nothing_and_cost_few_canaries(stage):
    stage.provider.fail(faults.empty(), when=about("unicorns"))
    await stage.add_queries(*numbered("unicorns", 80))
    async with stage.tree(MAX_CONCURRENCY=1):
        await stage.wait_completed(80)
    assert (len(stage.provider.calls), await stage.database.fetchval(ALERTS)) == (83, None)


@pytest.mark.parametrize("cap", [150, 100_000])
async def test_the_cap_is_exact_across_daemons_and_unused_calls_go_back(stage, cap):
    async with stage.tree(API_CALLS_PER_DAY=cap), stage.tree(API_CALLS_PER_DAY=cap):
        await stage.add_queries(*numbered("good", 160))
        await stage.wait_completed(made := min(cap, 160))
        await stage.wait_for(f"SELECT ({COUNTED}) = $1", made)
    assert len(stage.provider.calls) == await stage.database.fetchval(COUNTED) == made


@pytest.mark.parametrize("allowed", ["'auto_queued'", "'auto_queued', 'auto_processing'"])
async def test_a_query_that_cannot_be_written_costs_only_itself(stage, allowed):
    await stage.add_queries("poison", *numbered("good", 5))
    await stage.database.execute(f"ALTER TABLE client_queries ADD CHECK (id <> 1 OR status IN ({allowed}))")
    async with stage.tree(LEASE_SECONDS=1):
        await stage.wait_completed(5)
        await stage.wait_for(f"SELECT ({ALERTS}) LIKE 'Row 1 of % is left out%'")
    assert len(stage.provider.calls) <= 6


async def test_an_unreadable_order_fails_alone_with_an_alert(chat):
    async with chat.tree():
        await chat.ask(ADMIN, "ADMIN PAUSE")
        await chat.order(ANA)
        await chat.order("15555550102")
        await chat.wait_for("SELECT count(*) = 2 FROM leadline.orders")
        await chat.database.execute("""UPDATE leadline.orders SET request = '{"areas": 5}' WHERE id = 1""")
        await chat.tell(ADMIN, "ADMIN RESUME")
        await chat.wait_for("SELECT bool_and(finished_at IS NOT NULL) FROM leadline.orders")
    charged = await chat.database.fetchval("SELECT array_agg(charged ORDER BY id) FROM leadline.orders")
    assert charged == [False, True]
    assert "Order 1 cannot be read" in await chat.database.fetchval(ALERTS)


async def test_an_order_that_cannot_end_is_parked_with_an_alert(chat, monkeypatch):
    monkeypatch.setattr("nursery_tasks.orders.queue.MAX_CRASHES", 1)
    await chat.database.execute("ALTER TABLE leadline.orders ADD CHECK (finished_at IS NULL)")
    async with chat.tree():
        await chat.order(ANA)
        assert "Order 1 cannot be ended" in (await chat.hear(ADMIN)).text
    assert await chat.database.fetchval("SELECT run FROM leadline.orders") == 1


@pytest.mark.parametrize("key", ["ab+cd/ef=12345678", 'pä ss&"wo~rd?>>>'])
@pytest.mark.parametrize(
    "spell",
    [
        str,
        quote,
        quote_plus,
        html.escape,
        lambda key: quote(quote(key, safe="")),
        lambda key: "".join(f"%{byte:02x}" for byte in key.encode()),
        lambda key: key.replace("+", " "),
        lambda key: json.dumps(key)[1:-1].replace("/", "\\/").replace("+", "\\u002B"),
        lambda key: key.encode().hex(),
        lambda key: base64.b64encode(key.encode()).decode(),
        lambda key: base64.urlsafe_b64encode(b":" + key.encode()).decode(),
        lambda key: quote(base64.b64encode(b"u:" + key.encode())),
    ],
)
def test_a_key_is_hidden_however_it_is_spelt(key, spell):
    before, after = redact(f"bad key <{spell(key)}>", [key]).split("[secret]")
    assert before.startswith("bad key <") and len(before + after) <= len("bad key <>") + 10


@pytest.mark.parametrize(("record", "count"), [(b"{}", 5_000_000), (b"0", 2_000_000), (b"{}", 6000)])
async def test_a_reply_of_countless_tiny_records_is_refused(record, count):
    body = b'{"status":"ok","data":[' + (record + b",") * count + b"{}]}"
    async with fake_provider(list) as provider:
        provider.fail(status(200, body))
        settings = settings_of(EXTERNAL_API_URL=provider.url, SCRAPER_API_KEY=provider.key)
        async with aclosing(Provider(settings)) as source:
            with pytest.raises(SearchFailed, match="sent more than"):
                await source.search(Search("dentists"))
