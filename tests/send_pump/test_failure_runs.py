import pytest

from nursery_tasks.send_pump.failure_runs import FailureRuns
from nursery_tasks.whatsapp.gateway import Ack, Fault

ACKS = {
    "x": Ack("A", fault=Fault.PERMANENT),
    "r": Ack("A", fault=Fault.RETRY),
    "w": Ack("A", fault=Fault.WINDOW_CLOSED),
    "s": Ack("A"),
    "d": Ack("A", delivered=True),
}


@pytest.mark.parametrize(("acks", "told"), [("xx", 0), ("xxx", 1), ("sxsrsx", 1), ("xxdxx", 0), ("wwww", 0)])
def test_refusals_are_news_only_with_no_delivery_between(acks, told):
    runs = FailureRuns()
    for letter in acks:
        runs.note_ack(ACKS[letter])
    assert bool(runs.news) == told


@pytest.mark.parametrize(
    ("between", "last", "told"), [(Fault.OFFLINE, 59, 0), (Fault.OFFLINE, 60, 1), (None, 600, 0)]
)
def test_sends_that_cannot_go_for_a_minute_are_news(between, last, told):
    runs = FailureRuns()
    for fault, now in (Fault.OFFLINE, 0), (between, 30), (Fault.OFFLINE, last):
        runs.note_send(fault, "no permission", now)
    assert ("no permission" in runs.news.get("stuck", "")) == told


def test_the_time_that_the_link_was_down_does_not_count():
    runs = FailureRuns()
    runs.note_send(Fault.OFFLINE, "closed", 0)
    runs.note_link_down()
    runs.note_send(Fault.OFFLINE, "closed", 600)
    assert not runs.news
