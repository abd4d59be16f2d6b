import pytest

from tests.fakes.evolution import fake_evolution
from tests.fakes.harness import eventually, rows_of
from tests.fakes.provider import business

ANA = "15555550101"
STATES = "SELECT array_agg(state ORDER BY id) FROM leadline.outbox"


@pytest.fixture(params=["2.3", "2.4"])
def version(request):
    return request.param


@pytest.fixture
async def chat(stage, version):
    async with fake_evolution(version) as stage.waha:
        yield stage


async def wait_caught_up(server):
    await server.wait_until(lambda: server.calls("chat/findMessages"))


async def test_an_order_whose_first_event_is_lost_ends_in_a_spreadsheet(chat):
    server = chat.waha
    server.instances["default"].has_namespace = False
    chat.provider.answer = lambda params: [business("Pearl Dental")]
    async with chat.tree(WHATSAPP_GATEWAY="evolution"):
        await wait_caught_up(server)
        await chat.order(ANA)
        [file] = await eventually(lambda: [sent for sent in server.sent if sent.file_name])
    assert file.file_name == "dentists-80302.xlsx"
    assert ["Pearl Dental" in row.values() for row in rows_of(file.file_bytes)] == [True]


@pytest.mark.parametrize("fault", ["drop_before", "drop_after", "fail_after"])
async def test_a_send_in_doubt_is_never_repeated(chat, version, fault):
    server = chat.waha
    server.auto_ack = False
    server.fail_sends(fault)
    state = "sent" if (version, fault) == ("2.4", "drop_after") else "unknown"
    async with chat.tree(WHATSAPP_GATEWAY="evolution", WHATSAPP_TIMEOUT_MS=500):
        await wait_caught_up(server)
        await chat.tell(ANA, "dentists in 80302")
        await chat.wait_for(f"SELECT ({STATES}) = ARRAY[$1]", state)
    assert len(server.tries) == 1


async def test_a_refusal_that_overtakes_the_reply_to_its_send_is_not_lost(chat, monkeypatch):
    server = chat.waha
    refuse = server.ack
    async with chat.tree(WHATSAPP_GATEWAY="evolution"):

        async def refuse_and_see_it_handled(sent):
            await refuse(sent, -1)
            id = await server.say(ANA, "hello", group="120363000000000001@g.us")
            await chat.wait_for("SELECT true FROM leadline.inbox WHERE message_id = $1", id)

        monkeypatch.setattr(server, "ack", refuse_and_see_it_handled)
        await wait_caught_up(server)
        await chat.tell(ANA, "dentists in 80302")
        await chat.wait_for(f"SELECT ({STATES})[1] = 'failed'")
        server.auto_ack = False
