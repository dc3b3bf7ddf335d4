from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memories.search.periods import periods_in

WEDNESDAY = datetime(2025, 6, 11, 15, tzinfo=UTC)


@pytest.mark.parametrize(
    ("text", "start", "end"),
    [
        ("the outage on 2024-02-29", "2024-02-29", "2024-03-01"),
        ("in 2024-12", "2024-12-01", "2025-01-01"),
        ("on 3rd of March, 2023", "2023-03-03", "2023-03-04"),
        ("Sept 5 2022", "2022-09-05", "2022-09-06"),
        ("February 2023", "2023-02-01", "2023-03-01"),
        ("what broke in May?", "2025-05-01", "2025-06-01"),
        ("on Feb 29", "2024-02-29", "2024-03-01"),
        ("during 2021", "2021-01-01", "2022-01-01"),
        ("today", "2025-06-11", "2025-06-12"),
        ("Yesterday's fix", "2025-06-10", "2025-06-11"),
        ("last Wednesday", "2025-06-04", "2025-06-05"),
        ("this week", "2025-06-09", "2025-06-12"),
        ("last  week", "2025-06-02", "2025-06-09"),
        ("last month", "2025-05-01", "2025-06-01"),
        ("last year", "2024-01-01", "2025-01-01"),
        ("three days ago", "2025-06-08", "2025-06-09"),
        ("the past 2 weeks", "2025-05-28", "2025-06-12"),
    ],
)
def test_a_time_is_read(text, start, end):
    [period, *_], _ = periods_in(text, WEDNESDAY)
    assert (period.start.date().isoformat(), period.end.date().isoformat()) == (start, end)


@pytest.mark.parametrize(
    "text",
    ["it may fail", "this may fail", "step 2 may fail", "a 2048 bit key", "2023-13-45", "march on"],
)
def test_other_words_are_not_times(text):
    assert periods_in(text, WEDNESDAY)[0] == []


PIECES = "last this past in 0 31 999 1900 2099 2024-00 feb may day years weeks ago of , a few ٣"


@given(st.lists(st.sampled_from(PIECES.split())).map(" ".join))
def test_every_period_runs_forward(text):
    assert all(period.start < period.end for period in periods_in(text, WEDNESDAY)[0])
