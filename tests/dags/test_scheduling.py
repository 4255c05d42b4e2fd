from datetime import date, datetime

import pytest

from fitpipe.pipeline.scheduling import as_of_for, batches

# The zone, when the run was due, its logical date, whether it is on the schedule, and its date.
DATES = {
    "scheduled": ("UTC", "03-10T05:00", "03-09T05:00", True, "03-09"),
    "scheduled, far east": ("Pacific/Auckland", "03-09T16:00", "03-08T16:00", True, "03-09"),
    "scheduled weekly": ("UTC", "03-09T05:00", "03-02T05:00", True, "03-08"),
    "manual or after an asset": ("UTC", "03-10T00:30", None, False, "03-09"),
    "manual, on a western evening": ("America/Los_Angeles", "03-10T02:00", None, False, "03-08"),
    "manual, dated now": ("Europe/Berlin", "03-10T12:00", "03-10T12:00", False, "03-09"),
    "manual, dated earlier": ("Asia/Tokyo", "03-10T12:00", "02-01T20:00", False, "02-02"),
    "manual, dated later": ("UTC", "03-10T12:00", "04-01T00:00", False, "03-09"),
    "just after a 23-hour day": ("Europe/Berlin", "03-29T22:30", None, False, "03-29"),
    "late in a 25-hour day": ("Europe/Berlin", "10-25T22:30", None, False, "10-24"),
}


def utc(moment):
    return moment and datetime.fromisoformat(f"2026-{moment}Z")


@pytest.mark.parametrize(
    ("zone", "due", "logical", "on_schedule", "day"), DATES.values(), ids=DATES
)
def test_a_run_is_as_of_the_shops_last_whole_day(zone, due, logical, on_schedule, day):
    found = as_of_for(zone, utc(due), utc(logical), on_schedule=on_schedule)
    assert found == date.fromisoformat(f"2026-{day}")


BATCHES = {
    "all fit": ([5, 5], ["ab"]),
    "a month is never split": ([11, 11], ["a", "b"]),
    "up to the size": ([4, 6, 1], ["ab", "c"]),
    "months with nothing to do get no task of their own": ([0, 11, 0, 0, 11], ["abcd", "e"]),
    "an idle day": ([0, 0], ["ab"]),
    "no months": ([], []),
}


@pytest.mark.parametrize(("lines", "expected"), BATCHES.values(), ids=BATCHES)
def test_months_share_a_task_up_to_its_size(lines, expected):
    assert batches(dict(zip("abcde", lines, strict=False)), 10) == list(map(list, expected))
