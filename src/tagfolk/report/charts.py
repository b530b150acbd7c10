"""Charts as inline SVG, with no script and no inline style.

Places are percentages of the plot, so a chart fits any width while its text keeps its size.
"""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import date, timedelta
from functools import cache
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

from markupsafe import Markup

from tagfolk.report.formats import day, number, percent, short_number
from tagfolk.report.look import environment

MOST_TICKS = 5

Point = tuple[float, float]
Tick = tuple[float, str]


class Forecast(NamedTuple):
    """What is expected from a timeline's last date to `until`, per period of the timeline."""

    until: date
    expected: float
    low: float
    high: float


def timeline(
    series: Mapping[str, Sequence[float]],
    dates: Sequence[date],
    *,
    label: str,
    forecast: Forecast | None = None,
) -> Markup:
    """A line for each series, which has a value for each date."""
    if not dates:
        return Markup()
    first, last = dates[0], forecast.until if forecast else dates[-1]
    peaks = [max(values) for values in series.values()]
    top, y_ticks = _value_axis(max([*peaks, *(forecast[1:] if forecast else ())]))

    def across(when: date) -> float:
        return (when.toordinal() - first.toordinal()) / max(last.toordinal() - first.toordinal(), 1)

    places = [across(when) for when in dates]
    lines = {
        name: _points(zip(places, (value / top for value in values), strict=True))
        for name, values in series.items()
    }
    return _draw(
        "lines",
        label=label,
        lines=lines,
        x_ticks=[(across(when), text) for when, text in _date_ticks(first, last)],
        y_ticks=y_ticks,
        hints=list(zip(places, _hints(series, dates), strict=True)),
        band=forecast and [places[-1], *(value / top for value in forecast[1:])],
    )


def columns(series: Mapping[str, Sequence[float]], dates: Sequence[date], *, label: str) -> Markup:
    """A column for each period, with the series stacked. `dates` end two or more equal periods."""
    stacks = [list(accumulate(values, initial=0)) for values in zip(*series.values(), strict=True)]
    top, y_ticks = _value_axis(max(stack[-1] for stack in stacks))
    first, last = dates[0] - (dates[1] - dates[0]), dates[-1]
    blocks = [[(high / top, (high - low) / top) for low, high in pairwise(s)] for s in stacks]
    return _draw(
        "columns",
        label=label,
        names=list(series),
        stacks=list(zip(blocks, _hints(series, dates), strict=True)),
        x_ticks=[
            ((when - first) / (last - first), text) for when, text in _date_ticks(first, last)
        ],
        y_ticks=y_ticks,
    )


def share_curve(counts: Sequence[float], shares: Sequence[float], *, label: str) -> Markup:
    """Shares from 0 to 1 against rising counts of 1 or more, on a logarithmic axis."""
    width = math.log(max(counts[-1], 2))
    places = [math.log(count) / width for count in counts]
    round_counts = [step * 10**power for power in range(7) for step in (1, 3)]
    ticks = [count for count in round_counts if count <= counts[-1]]
    hints = [f"{number(n)}: {percent(share)}" for n, share in zip(counts, shares, strict=True)]
    return _draw(
        "lines",
        label=label,
        lines={label: _points(zip(places, shares, strict=True))},
        x_ticks=[(math.log(n) / width, short_number(n)) for n in ticks[:: 1 + (len(ticks) > 7)]],
        y_ticks=_share_axis(),
        hints=list(zip(places, hints, strict=True)),
        band=None,
    )


def calibration(rows: Sequence[Mapping[str, Any]]) -> Markup:
    """What happened against what was predicted, from `learning.metrics.calibration`."""
    most = max((row["count"] for row in rows), default=1)
    dots = [{**row, "radius": 3.5 + 5.5 * math.sqrt(row["count"] / most)} for row in rows]
    return _draw("calibration", dots=dots, ticks=_share_axis())


def bars(
    rows: Iterable[tuple[str, float]],
    *,
    label: str,
    format: Callable[[float], str] = number,
    full: float | None = None,
) -> Markup:
    """A named bar for each row. The longest fills the width, unless `full` says what would."""
    rows = list(rows)
    full = full or max((value for _, value in rows), default=0) or 1
    drawn = [(name, value / full, format(value)) for name, value in rows]
    return _draw("bars", label=label, rows=drawn)


def sparkline(values: Sequence[float]) -> Markup:
    """A word-sized line without axes."""
    top, steps = max(values, default=0) or 1, max(len(values) - 1, 1)
    return _draw("sparkline", points=_points((i / steps, v / top) for i, v in enumerate(values)))


def _hints(series: Mapping[str, Sequence[float]], dates: Sequence[date]) -> list[str]:
    return [
        f"To {day(when)}: " + ", ".join(f"{name} {number(row[i])}" for name, row in series.items())
        for i, when in enumerate(dates)
    ]


def _points(points: Iterable[Point]) -> str:
    return " ".join(f"{100 * x:.1f},{100 * (1 - y):.1f}" for x, y in points)


def _value_axis(peak: float) -> tuple[float, list[Tick]]:
    """A round number at or above `peak`, and whole ticks from zero to it."""
    steps = (size * 10**power for power in range(20) for size in (1, 2, 5))
    step = next(step for step in steps if step * MOST_TICKS >= peak)
    count = max(math.ceil(peak / step), 1)
    return step * count, [(i / count, short_number(i * step)) for i in range(count + 1)]


def _share_axis() -> list[Tick]:
    return [(quarter / 4, percent(quarter / 4)) for quarter in range(5)]


def _date_ticks(first: date, last: date) -> list[tuple[date, str]]:
    """A few round dates: years, months or days, as the span needs."""
    days = last.toordinal() - first.toordinal()
    if days < 90:
        ticks = [first + timedelta(n) for n in range(0, days + 1, days // MOST_TICKS + 1)]
        return [(when, f"{when.day} {when:%b}") for when in ticks]
    start, stop = (12 * when.year + when.month for when in (first, last))
    steps = (1, 2, 3, 6, 12, 24, 60, 120, 600, 6000, 60000)
    step = next(step for step in steps if step * (MOST_TICKS + 1) >= stop - start)
    ticks = [date(n // 12, n % 12 + 1, 1) for n in range(start, stop) if n % step == 0]
    return [(when, f"{when:%Y}" if when.month == 1 else f"{when:%b}") for when in ticks]


@cache
def _macros() -> Any:
    return environment().get_template("charts.html").module


def _draw(macro: str, **parts: Any) -> Markup:
    return getattr(_macros(), macro)(**parts)
