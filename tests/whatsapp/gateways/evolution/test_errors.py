import pytest

from nursery_tasks.whatsapp.gateway import Fault
from nursery_tasks.whatsapp.gateways.evolution.errors import read_error

STORING_FAILED = 'PrismaClientUnknownRequestError: \nInvalid invocation:\n  conversation: "{}"'


def body(message):
    return {"error": "Error", "response": {"message": message}}


@pytest.mark.parametrize(
    ("status", "reply", "fault", "words"),
    [
        (400, body(["Error: rate-overlimit"]), Fault.THROTTLED, "rate limit"),
        (404, body(["Error fetching group", "Error: rate-overlimit"]), Fault.THROTTLED, "rate limit"),
        (500, body("rate-overlimit"), Fault.THROTTLED, "rate limit"),
        (429, None, Fault.THROTTLED, "rate limit"),
        (400, body(["Error: Connection Closed"]), Fault.OFFLINE, "Connection Closed"),
        (500, body("Connection Closed"), Fault.OFFLINE, "Connection Closed"),
        (500, body("Cannot read properties of undefined (reading 'onWhatsApp')"), Fault.OFFLINE, "HTTP 500"),
        (404, body(['The "main" instance does not exist']), Fault.OFFLINE, "leadline pair"),
        (503, {"code": "LICENSE_REQUIRED"}, Fault.OFFLINE, "licence is not activated"),
        (401, body("Unauthorized"), Fault.OFFLINE, "WHATSAPP_API_KEY"),
        (403, None, Fault.OFFLINE, "HTTP 403"),
        (400, body(["[object Object]"]), Fault.RETRY, "HTTP 400"),
        (500, body(["Error: Media upload failed on all hosts"]), Fault.RETRY, "upload"),
        (
            400,
            body([{"jid": "15555550199@s.whatsapp.net", "exists": False}]),
            Fault.PERMANENT,
            "not on Whats",
        ),
        (400, body([{"jid": "100000000000101@lid", "exists": False}]), Fault.PERMANENT, "2.4"),
        (400, body([['instance requires property "text"']]), Fault.PERMANENT, "requires property"),
        (400, body(["Text is required"]), Fault.PERMANENT, "Text is required"),
        (404, body(["Error fetching group", "Error: item-not-found"]), Fault.PERMANENT, "group"),
        (413, None, Fault.PERMANENT, "HTTP 413"),
        (400, body(["Error: Timed Out"]), Fault.UNKNOWN, "Timed Out"),
        (400, body(["Error: something new"]), Fault.UNKNOWN, "something new"),
        (500, body("something new"), Fault.UNKNOWN, "something new"),
        (502, None, Fault.UNKNOWN, "HTTP 502"),
        (504, [1], Fault.UNKNOWN, "HTTP 504"),
    ],
)
def test_the_body_decides(status, reply, fault, words):
    error = read_error(status, reply)
    assert error.fault is fault
    assert words in str(error)


@pytest.mark.parametrize("text", ["rate-overlimit", "Connection Closed", "error 463", "your code: ABCD"])
def test_a_failure_after_the_send_is_never_judged_by_the_message_that_it_quotes(text):
    error = read_error(400, body([STORING_FAILED.format(text)]))
    assert error.fault is Fault.UNKNOWN
    assert text not in str(error)
