"""What holds for every route: keys, limits, and errors that name their cause."""

from typing import Annotated

import pytest
import trio
from attrs import frozen
from hypothesis import given
from hypothesis import strategies as st
from msgspec import Meta

from daemon.web.api import admission, serving
from daemon.web.api.admission import Allowance
from daemon.web.api.operation import MAX_BODY, Call, Operation
from daemon.web.api.problem import Problem
from daemon.web.api.reading import parse_body, read_json
from daemon.web.api.routes import OPERATIONS
from nursery_tasks.clients.keys import revoke_key
from nursery_tasks.clients.profiles import archive_client
from nursery_tasks.clients.renaming import rename_client
from nursery_tasks.database.pool import DatabaseAway
from nursery_tasks.files.document import Document
from tests.fakes.api import ApiCallers, problem_of


@frozen
class Part:
    size: Annotated[int, Meta(ge=1, le=9)]


@frozen
class Thing:
    name: str
    count: int = 0
    ready: bool = False
    part: Part | None = None
    parts: Annotated[list[Part], Meta(max_length=2)] | None = None


@pytest.mark.parametrize(
    ("raw", "thing"),
    [
        (b'{"name": "a", "count": 25.0}', Thing("a", 25)),
        (b'\xef\xbb\xbf {"name": "a"}\r\n', Thing("a")),
        (b'{"name": "", "part": null, "parts": [{"size": 9}]}', Thing("", parts=[Part(9)])),
    ],
)
def test_a_body_is_read(raw, thing):
    assert read_json(parse_body(raw), Thing) == thing


@pytest.mark.parametrize(
    ("raw", "status", "cause"),
    [
        (b"name=a", 400, "not JSON"),
        ('{"name": "é"}'.encode("latin-1"), 400, "UTF-8"),
        (b'{"name": "\\ud800"}', 400, "not JSON"),
        (b"", 422, "body.name: required field missing"),
        (b"[]", 422, "body: Expected `object`"),
        (b'{"name": 5}', 422, "body.name: Expected `str`, got `int`"),
        (b'{"name": null}', 422, "body.name: Expected `str`, got `null`"),
        (b'{"name": "a\\u0000"}', 422, "NUL"),
        (b'{"name": "a", "count": "5"}', 422, "body.count: Expected `int`, got `str`"),
        (b'{"name": "a", "count": 1.5}', 422, "body.count"),
        (b'{"name": "a", "count": true}', 422, "body.count"),
        (b'{"name": "a", "ready": "false"}', 422, "body.ready"),
        (b'{"name": "a", "redy": true}', 422, "'redy' is unknown. Use ready."),
        (b'{"name": "a", "part": "size"}', 422, "body.part: Expected `object`"),
        (
            b'{"name": "a", "parts": [{"size": 1}, {"size": 10}]}',
            422,
            "body.parts[1].size: Expected `int` <= 9",
        ),
        (b'{"name": "a", "parts": [{}, {}, {}]}', 422, "length <= 2"),
        (b"[" * 500 + b"]" * 500, 422, "nested"),
    ],
)
def test_a_bad_body_is_refused_with_its_cause(raw, status, cause):
    with pytest.raises(Problem) as refusal:
        read_json(parse_body(raw), Thing)
    assert refusal.value.details.status == status
    assert cause in refusal.value.details.detail


@given(st.integers(1, 200), st.lists(st.floats(0, 3), max_size=300))
def test_an_allowance_gives_a_minutes_worth_at_once_and_then_its_rate(per_minute, gaps):
    allowance, now = Allowance(per_minute), 1e5
    assert [allowance.take(now) for _ in range(per_minute)] == [0] * per_minute
    assert allowance.take(now) == pytest.approx(60 / per_minute, abs=1e-5)
    taken = sum(not allowance.take(now := now + gap) for gap in gaps)
    assert taken <= sum(gaps) * per_minute / 60 + 1e-3
    assert not allowance.take(now + allowance.take(now) + 60 / per_minute)


async def test_every_route_needs_a_key_and_the_operators_need_the_operators(api):
    acme, guessed = await api.caller("acme"), api.with_key("ll_" + "0" * 64)
    for operation in OPERATIONS:
        asked = operation.method, operation.path.format(id=1, tag="acme")
        for caller in (api.stranger, guessed):
            response = await caller.request(*asked)
            assert problem_of(response, 401)["code"] == "unauthorized"
            assert response.headers["www-authenticate"] == "Bearer"
        if operation.path.startswith(("/clients", "/queries", "/status")):
            assert problem_of(await acme.request(*asked), 403)["code"] == "operator_only"


async def test_a_key_follows_its_client_and_ends_at_once(api, database):
    key = await api.key("acme")
    acme = api.with_key(key)
    await database.transaction(rename_client, "acme", "apex")
    assert (await acme.get("/balance")).json() == {"client": "apex", "balance": None}
    await database.transaction(archive_client, "apex", True)
    assert problem_of(await acme.get("/balance"), 403)["code"] == "archived"
    await database.transaction(archive_client, "apex", False)
    assert (await acme.get("/balance/")).status_code == 200
    await revoke_key(database, key)
    problem_of(await acme.get("/balance"), 401)

    other = await api.caller("other")
    await database.execute("DELETE FROM client_details WHERE client_tag = 'other'")
    problem_of(await other.get("/balance"), 401)


async def test_every_error_is_a_problem(api):
    operator = await api.caller()
    assert "openapi.json" in problem_of(await operator.get("/nothing"), 404)["detail"]
    response = await operator.delete("/clients")
    assert (problem_of(response, 405)["code"], response.headers["allow"]) == ("wrong_method", "GET, POST")
    problem_of(await operator.post("/clients", content=b" " * (MAX_BODY + 1)), 413)
    assert "twice" in problem_of(await operator.get("/book?client=acme&client=other"), 422)["detail"]
    assert "query.cursor" in problem_of(await operator.get("/clients?cursor=null"), 422)["detail"]
    assert "query.limit" in problem_of(await operator.get("/clients?limit=0"), 422)["detail"]
    assert "query.state" in problem_of(await operator.get("/queries?state=null"), 422)["detail"]
    problem_of(await operator.get("/clients/a%00"), 404)
    api.database = None
    assert problem_of(await operator.get("/clients"), 503)["code"] == "unavailable"


async def test_a_key_that_asks_too_often_waits_alone(api, stage):
    api = ApiCallers(stage, HTTP_REQUESTS_PER_MINUTE=2)
    acme, other = await api.caller("acme"), await api.caller("other")
    answers = [await caller.get("/balance") for caller in (acme, acme, acme, other)]
    assert [answer.status_code for answer in answers] == [200, 200, 429, 200]
    assert problem_of(answers[2], 429)["code"] == "too_many_requests"
    assert 0 < int(answers[2].headers["retry-after"]) <= 30


async def test_each_request_has_its_key_looked_up_once(api, monkeypatch):
    looked_up, identify = [], admission.identify

    async def counted(database, secret):
        looked_up.append(secret)
        return await identify(database, secret)

    monkeypatch.setattr(admission, "identify", counted)
    acme = await api.caller("acme")
    async with trio.open_nursery() as nursery:
        for _ in range(3):
            nursery.start_soon(acme.get, "/balance")
    assert len(looked_up) == 3


async def test_a_key_whose_requests_are_slow_holds_up_no_other(api, stage):
    entered, full, release = [], trio.Event(), trio.Event()

    async def slow(call: Call) -> None:
        entered.append(call.caller.client)
        if len(entered) == admission.AT_ONCE:
            full.set()
        await release.wait()

    api = ApiCallers(stage, [*OPERATIONS, Operation("GET", "/slow", slow, 204)])
    acme, other = await api.caller("acme"), await api.caller("other")
    async with trio.open_nursery() as nursery:
        for _ in range(10):
            nursery.start_soon(acme.get, "/slow")
        await full.wait()
        assert (await other.get("/balance")).status_code == 200
        assert len(entered) == admission.AT_ONCE
        release.set()
    assert len(entered) == 10


async def test_many_keys_share_a_few_turns_and_a_caller_that_hung_up_gets_none(stage):
    entered, full, release = [], trio.Event(), trio.Event()

    async def slow(call: Call) -> None:
        entered.append(call.caller.client)
        if len(entered) == admission.ALL_AT_ONCE:
            full.set()
        await release.wait()

    async def hang_up():
        return {"type": "http.disconnect"}

    api = ApiCallers(stage, [Operation("GET", "/slow", slow, 204)])
    await stage.add_client("gone")
    callers = [await api.caller() for _ in range(admission.ALL_AT_ONCE + 2)]
    headers = [(b"authorization", f"Bearer {await api.key('gone')}".encode())]
    scope = {"type": "http", "method": "GET", "raw_path": b"/api/v1/slow", "query_string": b""}
    async with trio.open_nursery() as nursery:
        for caller in callers:
            nursery.start_soon(caller.get, "/slow")
        await full.wait()
        with trio.fail_after(10):
            await api.app(scope | {"headers": headers}, hang_up, None)
        assert len(entered) == admission.ALL_AT_ONCE
        release.set()
    assert (len(entered), "gone" in entered) == (len(callers), False)


async def test_a_hang_up_just_as_the_time_runs_out_is_no_crash(monkeypatch):
    monkeypatch.setattr(admission, "ALL_AT_ONCE", 1)
    turns, time_limit = admission.Admission(600), trio.CancelScope()

    async def hang_up():
        time_limit.cancel()
        return {"type": "http.disconnect"}

    async def wait_in_line():
        with time_limit:
            async with turns.working(hang_up):
                pytest.fail("It got a turn.")

    async with turns.working(None), trio.open_nursery() as nursery:
        nursery.start_soon(wait_in_line)
    assert time_limit.cancelled_caught


async def test_unknown_keys_hold_up_no_known_one(api, monkeypatch):
    acme = await api.caller("acme")
    await acme.get("/balance")
    monkeypatch.setattr(admission, "_MAX_UNPROVEN", 0)
    problem_of(await api.with_key("mistyped").get("/balance"), 503)
    assert (await acme.get("/balance")).status_code == 200


async def test_a_handlers_trouble_is_answered_without_its_details(stage, logs, monkeypatch):
    async def crash(call: Call) -> None:
        raise KeyError("private")

    async def away(call: Call) -> None:
        raise DatabaseAway("private")

    async def hang(call: Call) -> None:
        await trio.sleep_forever()

    async def file(call: Call) -> Document:
        return Document('café "1"\r\n.csv', "text/csv", b"a")

    api = ApiCallers(stage, [Operation("GET", f"/{one.__name__}", one) for one in (crash, away, hang, file)])
    key = await api.key()
    operator = api.with_key(key)
    assert "private" not in str(problem_of(await operator.get("/crash"), 500))
    assert "private" not in str(problem_of(await operator.get("/away"), 503))
    assert "KeyError" in str(logs) and key not in str(logs)
    assert (await operator.get("/file")).headers["content-disposition"] == (
        "attachment; filename=\"caf___1___.csv\"; filename*=UTF-8''caf%C3%A9%20%221%22%0D%0A.csv"
    )
    monkeypatch.setattr(serving, "ANSWER_SECONDS", 0.05)
    problem_of(await operator.get("/hang"), 503)
