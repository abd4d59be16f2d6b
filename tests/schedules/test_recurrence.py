"""When a schedule falls due, by the wall clock of its zone."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nursery_tasks.runtime.bad_input import BadInput
from nursery_tasks.schedules.recurrence import (
    Recurrence,
    in_new_zone,
    next_runs,
    read_cron,
    read_interval,
    run_after,
)

NEW_YORK = "America/New_York"
# Their clocks change at 02:00, at midnight, by half an hour, and not at all.
ZONES = [
    NEW_YORK,
    "Europe/Berlin",
    "America/Santiago",
    "America/Havana",
    "Australia/Lord_Howe",
    "Asia/Kolkata",
]


def at(text):
    return datetime.fromisoformat(text).astimezone(UTC)


@pytest.mark.parametrize(
    ("cron", "now", "runs"),
    [
        ("0 8 * * 1", "2027-03-03T12:00Z", ["03-08 08:00 -0500", "03-15 08:00 -0400", "03-22 08:00 -0400"]),
        ("30 2 * * *", "2027-03-13T00:00Z", ["03-13 02:30 -0500", "03-14 03:00 -0400", "03-15 02:30 -0400"]),
        ("0,30 2,3 * * *", "2027-03-14T05:00Z", ["03-14 03:00 -0400", "03-14 03:30 -0400"]),
        ("30 1 * * *", "2027-11-07T00:00Z", ["11-07 01:30 -0400", "11-08 01:30 -0500"]),
        ("30 1 * * *", "2027-11-07T01:10-05:00", ["11-08 01:30 -0500"]),
        ("30 * * * *", "2027-11-07T05:00Z", ["11-07 01:30 -0400", "11-07 01:30 -0500", "11-07 02:30 -0500"]),
        ("0 8 L * *", "2027-02-01T00:00Z", ["02-28 08:00 -0500", "03-31 08:00 -0400"]),
        ("0 8 * * 1", "2027-03-08T08:00-05:00", ["03-15 08:00 -0400"]),
    ],
)
def test_next_runs(cron, now, runs):
    found = next_runs(Recurrence(cron), NEW_YORK, at(now), len(runs))
    assert [f"{run.astimezone(ZoneInfo(NEW_YORK)):%m-%d %H:%M %z}" for run in found] == runs


@settings(max_examples=40)
@given(st.sampled_from(ZONES), st.integers(0, 3), st.sampled_from([0, 15, 30]), st.integers(0, 7200))
def test_a_daily_time_comes_once_on_each_day_of_a_year_however_late_each_run_is(zone, hour, minute, late):
    daily = Recurrence(f"{minute} {hour} * * *")
    runs = next_runs(daily, zone, at("2027-01-01T00:00Z"), 1)
    for _ in range(365):
        runs.append(run_after(daily, zone, runs[-1], runs[-1] + timedelta(seconds=late)))
    days = [run.astimezone(ZoneInfo(zone)).date() for run in runs]
    assert days == [days[0] + timedelta(days=number) for number in range(366)]


def test_every_second_week_keeps_its_weeks_through_downtime():
    fortnightly = Recurrence("0 8 * * 1", 2)
    first, second, third = next_runs(fortnightly, "UTC", at("2027-01-01T00:00Z"))
    assert (first, second, third) == tuple(map(at, ["2027-01-04T08Z", "2027-01-18T08Z", "2027-02-01T08Z"]))
    assert run_after(fortnightly, "UTC", first, at("2027-01-19T00:00Z")) == third


@pytest.mark.parametrize(
    ("cron", "new", "now", "due"),
    [
        ("0 8 * * 1", "America/Denver", "2027-01-04T13:30Z", "2027-01-11T15:00Z"),  # today's has run
        ("0 8 * * 1", "Europe/Berlin", "2027-01-11T12:00Z", "2027-01-11T12:00Z"),  # its time there is past
        ("0 * * * *", "America/Denver", "2027-01-11T12:30Z", "2027-01-11T13:00Z"),
    ],
)
def test_a_change_of_zone_neither_repeats_a_run_nor_leaves_one_out(cron, new, now, due):
    assert in_new_zone(Recurrence(cron), at("2027-01-11T08:00-05:00"), NEW_YORK, new, at(now)) == at(due)


@pytest.mark.parametrize(
    ("typed", "cron"),
    [(" 0  8\t* * mon\n", "0 8 * * MON"), ("“0\u00a08 * * 1”", "0 8 * * 1"), ("@weekly", "0 0 * * 0")],
)
def test_cron_as_people_paste_it(typed, cron):
    assert read_cron(typed) == Recurrence(cron)


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("", "five fields"),
        ("every monday", "five fields"),
        ("0 0 8 * * 1", "five fields"),
        ("0 25 * * *", "bad hour"),
        ("0 8 30 2 *", "bad day-of-month"),
        ("0 8 * * L", "bad day-of-week"),
        ("0 8 */20 * 1#2", "never comes"),
    ],
)
def test_a_bad_expression_is_refused_with_its_cause(typed, cause):
    with pytest.raises(BadInput, match=cause):
        read_cron(typed)


@given(st.lists(st.text("0123456789*/,-#LW", min_size=1, max_size=4) | st.just("*"), min_size=5, max_size=5))
def test_whatever_is_accepted_has_runs_and_words(fields):
    try:
        recurrence = read_cron(" ".join(fields))
    except BadInput:
        return
    assert len(next_runs(recurrence, NEW_YORK, at("2027-01-01T00:00Z"))) == 3
    assert str(recurrence)


@pytest.mark.parametrize(
    ("typed", "read"),
    [
        ("minute", Recurrence("* * * * *")),
        ("every 15 Minutes", Recurrence("*/15 * * * *")),
        ("60m", Recurrence("0 * * * *")),
        ("6h", Recurrence("0 */6 * * *")),
        ("24 hours", Recurrence("0 8 * * *")),
        ("30 days", Recurrence("0 8 * * *", 30)),
        ("2w", Recurrence("0 8 * * 1", 2)),
        ("month", None),
    ],
)
def test_intervals(typed, read):
    assert read_interval(typed) == read


@pytest.mark.parametrize("typed", ["0m", "7 minutes", "90m", "5h", "36h", "999w"])
def test_an_interval_that_cron_would_run_unevenly_is_refused(typed):
    with pytest.raises(BadInput, match="cannot run every"):
        read_interval(typed)
