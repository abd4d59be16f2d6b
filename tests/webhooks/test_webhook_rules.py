"""Options, signatures and waits."""

import time
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from standardwebhooks import Webhook, WebhookVerificationError

from nursery_tasks.runtime.bad_input import BadInput
from nursery_tasks.webhooks.options import Options, columns_of, read_url
from nursery_tasks.webhooks.posting import Outcome
from nursery_tasks.webhooks.retries import MAX_ATTEMPTS, waits_after
from nursery_tasks.webhooks.signing import new_secret, signed_headers


@pytest.mark.parametrize(
    ("options", "columns"),
    [
        (Options(), {}),
        (Options(" HTTPS://Hooks.Example/a?b=C\n"), {"url": "https://hooks.example/a?b=C"}),
        (
            Options("https://ann:p%40ss@n8n.example/x"),
            {
                "url": "https://n8n.example/x",
                "header_name": "Authorization",
                "header_value": "Basic YW5uOnBAc3M=",
            },
        ),
        (
            Options(events=["Leads.Added, order.failed", "leads.added"]),
            {"events": ["order.failed", "leads.added"]},
        ),
        (Options(events=["all"]), {"events": None}),
        (Options(each=True), {"batch": None}),
        (Options(batch=500), {"batch": 500}),
        (Options(header=" X-Key :a:b "), {"header_name": "X-Key", "header_value": "a:b"}),
        (Options(header=""), {"header_name": None, "header_value": None}),
    ],
)
def test_options_as_people_type_them(options, columns):
    assert columns_of(options) == columns


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (Options("hooks.example/a"), "beginning with https://"),
        (Options("ftp://hooks.example/a"), "not a web address"),
        (Options("https://hooks.example/a\nb"), "not a web address"),
        (Options("https://hooks.example:0/"), "not a web address"),
        (Options("https://ann:pass@n8n.example/", header="X-Key: SECRET"), "only one"),
        (Options(events=["lead.added"]), "no event 'lead.added'"),
        (Options(events=[","]), "No event was named"),
        (Options(batch=0), "1 to 500"),
        (Options(batch=5, each=True), "either"),
        (Options(header="SECRET"), "a colon"),
        (Options(header="Webhook-Signature: SECRET"), "sets Webhook-Signature itself"),
        (Options(header="X-Key: SECRET\r\nX-Other: b"), "one line"),
        (Options(header="X-Key: SECRÉT"), "ASCII"),
    ],
)
def test_a_refusal_names_its_cause_and_no_secret(options, cause):
    with pytest.raises(BadInput, match=cause) as refusal:
        columns_of(options)
    assert "SECR" not in str(refusal.value)


@given(st.text("a1.:/?#@%[]\\ü\u3002").map("http://{}".format))
def test_an_address_that_is_stored_can_be_read_again(typed):
    try:
        stored = columns_of(Options(typed))["url"]
    except BadInput:
        return
    assert read_url(stored) == read_url(typed)


def test_each_of_two_secrets_verifies_and_no_other():
    new, old, body = new_secret(), new_secret(), '{"name": "Zahnärzte"}'.encode()
    headers = signed_headers([new, old], "msg_1", int(time.time()), body)
    assert Webhook(new).verify(body, headers) == Webhook(old).verify(body, headers) == {"name": "Zahnärzte"}
    with pytest.raises(WebhookVerificationError):
        Webhook(new_secret()).verify(body, headers)


@given(st.randoms(use_true_random=False))
def test_waits_grow_from_seconds_to_a_day_and_then_end(rng):
    *waits, last = (waits_after(n, n, Outcome(500), rng) for n in range(1, MAX_ATTEMPTS + 1))
    events = [wait.event for wait in waits]
    assert events[0] < 5 and events[:10] == sorted(events[:10]) and 19 * 3600 < events[-1] <= 86_400
    assert 2 * 86_400 < sum(events) < 3.3 * 86_400
    assert last.event is None


@pytest.mark.parametrize(("status", "least", "most"), [(None, 240, 300), (503, 240, 300), (422, 0.2, 0.3)])
def test_a_run_of_failures_pauses_the_endpoint_unless_they_are_about_the_events(status, least, most):
    assert least <= waits_after(1, 100, Outcome(status), Random(0)).endpoint <= most


def test_retry_after_holds_back_the_whole_endpoint():
    waits = waits_after(1, 1, Outcome(429, retry_after=120), Random(0))
    assert (waits.event, waits.endpoint) == (120, 120)
