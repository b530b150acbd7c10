from datetime import UTC, date, datetime, timedelta

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import html

from tagfolk import Community
from tagfolk.report import charts, formats
from tagfolk.report.activity import History, counts_over_time

START = datetime(2020, 1, 1, tzinfo=UTC)


@given(st.lists(st.integers(0, 10**10), min_size=1, max_size=40))
def test_every_time_is_counted_once_in_few_periods(seconds):
    times = [START + timedelta(seconds=second) for second in seconds]
    end = max(times) + timedelta(microseconds=1)
    dates, counts = counts_over_time(pl.Series(times), min(times), end)
    assert sum(counts) == len(times)
    assert dates[-1] == max(times).date()
    assert len(dates) == len(counts) <= 81


def test_history_skips_placeholder_dates_and_gathers_rare_kinds():
    times = [START.replace(year=1), *[START] * 6]
    events = pl.DataFrame({"user": ["m"] * 7, "kind": list("aaabbcd"), "time": times})
    history = History.of(Community(events=events))
    assert history.start == START
    assert history.by_kind() == {"A": [0, 2], "B": [0, 2], "Other": [0, 2]}


def test_columns_are_stacked():
    dates = [date(2020, 1, 1), date(2020, 1, 2)]
    chart = html.fromstring(charts.columns({"a": [1, 0], "b": [3, 0]}, dates, label=""))
    blocks = [(block.get("y"), block.get("height")) for block in chart.findall(".//rect")]
    assert blocks[:2] == [("75.0%", "25.0%"), ("0.0%", "75.0%")]


def test_a_member_counts_once_in_a_period():
    times = pl.Series([START + timedelta(hours=hours) for hours in (1, 2, 3, 30)])
    _, counts = counts_over_time(times, START, START + timedelta(2), pl.Series(list("aaba")))
    assert counts == [2, 1]


@given(st.lists(st.floats(0, 1e9), min_size=1, max_size=30), st.integers(1, 4000))
def test_a_timeline_stays_inside_its_plot(values, step):
    dates = [date(1990, 1, 1) + timedelta(step * i) for i in range(len(values))]
    chart = html.fromstring(charts.timeline({"Posts": values}, dates, label="Posts"))
    points = chart.find(".//polyline").get("points").split()
    assert len(points) == len(values)
    assert all(0 <= float(place) <= 100 for point in points for place in point.split(","))
    assert len(chart.findall(".//text")) <= 13


def test_a_forecast_is_drawn_to_scale():
    ahead = charts.Forecast(date(2020, 1, 5), expected=5, low=2, high=10)
    dates = [date(2020, 1, 1), date(2020, 1, 3)]
    chart = html.fromstring(charts.timeline({"Posts": [1, 2]}, dates, label="", forecast=ahead))
    band = chart.find(".//rect").attrib
    assert [band[name] for name in ("x", "y", "height")] == ["50.0%", "0.0%", "80.0%"]


def test_bars_are_to_scale():
    chart = html.fromstring(charts.bars([("a", 8), ("b", 2)], label="Counts"))
    assert [bar.get("width") for bar in chart.find_class("fill")] == ["100.0%", "25.0%"]


@pytest.mark.parametrize(
    ("share", "text"), [(0, "0%"), (0.001, "<1%"), (0.5, "50%"), (0.999, ">99%"), (1, "100%")]
)
def test_a_chance_is_never_rounded_to_a_certainty(share, text):
    assert formats.percent(share) == text
