"""Describe members as they stood at a cut-off, from dated events before it and nothing else.

A feature is named `family:what`. Periods are shares of `period`, the horizon, so that with a year
they are the paper's quarters. Amounts are on a log scale.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from tagfolk.community import CONTRIBUTIONS
from tagfolk.growth.history import History, Stream, as_stream
from tagfolk.kernels import kernel

Features = dict[str, np.ndarray]

MOMENTUM = "intensities:contributions, 0.250"
REGULARITY = "intensities:days, 0.250"

_WINDOWS = {"month": 1 / 12, "quarter": 1 / 4, "half": 1 / 2, "period": 1, "two periods": 2}
_HALF_LIVES = (1 / 64, 1 / 16, 1 / 4, 1)
# Anything longer ago than this many periods is as good as never.
_LONG_AGO = 8


class _Tally(NamedTuple):
    """One stream's sums for each member, and the age in days of its first and last entry."""

    window: dict[str, np.ndarray]
    decayed: dict[float, np.ndarray]
    ever: np.ndarray
    first: np.ndarray
    last: np.ndarray


def describe(history: History, rows: np.ndarray, cut_off: float, period: int) -> Features:
    """The features of the members at `rows`."""
    slots = np.full(len(history.members), -1, np.int32)
    slots[rows] = np.arange(len(rows))
    ages = np.arange(_LONG_AGO * period + 1.0)[:, None]
    basis = np.hstack(
        [
            ages < period * np.array(list(_WINDOWS.values())),
            0.5 ** (np.minimum(ages / (period * np.array(_HALF_LIVES)), 40)),
            ages >= 0,
        ]
    ).astype(np.float32)
    tallies = {
        name: _tally(stream.between(-np.inf, cut_off), slots, len(rows), cut_off, basis)
        for name, stream in streams_of(history).items()
    }
    tenure = np.clip(cut_off - history.first_seen[rows], 0, _LONG_AGO * period)
    features = {
        **dict(_contributing(tallies, tenure)),
        **dict(_behaviours(tallies, history.scheme.kinds)),
        **dict(_documents(tallies)),
    }
    return {name: values.astype(np.float32, copy=False) for name, values in features.items()}


def describe_undated(history: History, rows: np.ndarray) -> Features:
    """Counts of events without a date, such as follows. Only a model of given labels reads them."""
    features = {}
    for kind in history.scheme.kinds:
        events = history.undated.filter(pl.col("kind") == kind)
        for role, name in (("user", kind), ("other", f"{kind} received")):
            counts = np.bincount(events[role].to_numpy() + 1, minlength=len(history.members) + 1)
            features[f"undated:{name}"] = np.log1p(counts[1:][rows], dtype=np.float32)
    return features


def as_matrix(features: Features, names: list[str]) -> np.ndarray:
    """A row for each member. A feature of acts that nobody made is 0."""
    absent = np.zeros_like(features[MOMENTUM])
    columns = np.array([features.get(name, absent) for name in names], np.float32)
    return columns.reshape(len(names), len(absent)).T


def streams_of(history: History) -> dict[str, Stream]:
    if "streams" not in history.memo:
        history.memo["streams"] = _streams(history)
    return history.memo["streams"]


def _streams(history: History) -> dict[str, Stream]:
    kind, own = pl.col("kind"), pl.col("user") == pl.col("other")
    counted = kind.is_in(list(history.scheme.weights))
    written = kind.is_in(CONTRIBUTIONS[:2])
    worded, length = written & (pl.col("words") > 0), pl.col("words").log1p()
    awards = history.scheme.points.awards(history.events)
    streams = {
        "contributions": history.contributions,
        "days": _once_in(history.contributions, 1),
        "weeks": _once_in(history.contributions, 7),
        "months": _once_in(history.contributions, 30),
        "for others": history.stream("user", counted & ~own & (pl.col("other") >= 0)),
        "on own posts": history.stream("user", counted & own),
        "value": history.stream("user", counted & (pl.col("value") != 0), pl.col("value")),
        "points": as_stream(awards.sort("day", maintain_order=True)),
        "originals": history.stream("user", worded & ~pl.col("repost")),
        "reposts": history.stream("user", worded & pl.col("repost")),
        "length": history.stream("user", worded, length),
        "squared length": history.stream("user", worded, length**2),
    }
    for name in history.scheme.kinds:
        streams[f"did {name}"] = history.stream("user", kind == name)
        streams[f"got {name}"] = history.stream("other", (kind == name) & ~own)
    return streams


def _once_in(stream: Stream, days: int) -> Stream:
    """Each member's first entry in each stretch of `days` days."""
    keys = (stream.day // days).astype(np.int64) << 32 | stream.member
    first = pl.Series(keys).is_first_distinct().to_numpy()
    return Stream(stream.member[first], stream.day[first], np.ones(first.sum(), np.float32))


def _contributing(
    tallies: dict[str, _Tally], tenure: np.ndarray
) -> Iterator[tuple[str, np.ndarray]]:
    made, days = tallies["contributions"], tallies["days"]
    for name in ("contributions", "days"):
        for window, total in tallies[name].window.items():
            yield f"counts:{name}, {window}", _log(total)
        yield f"counts:{name}, ever", _log(tallies[name].ever)
        yield f"changes:{name}", _change(tallies[name])
        for half_life, total in tallies[name].decayed.items():
            yield f"intensities:{name}, {half_life:.3f}", _log(4 * total)
    for name in ("weeks", "months", "for others", "on own posts", "value"):
        yield f"counts:{name}, period", _log(tallies[name].window["period"])
        yield f"counts:{name}, ever", _log(tallies[name].ever)
        yield f"intensities:{name}", _log(4 * tallies[name].decayed[1 / 4])
    span, wait = made.first - made.last, np.maximum(tenure - made.first, 0)
    yield "times:last contribution", _log(made.last)
    yield "times:first contribution", _log(made.first)
    yield "times:first to last", _log(span)
    yield "times:first to last, within a day", _log_within_a_day(span)
    yield "times:first seen", _log(tenure)
    # Someone who joins in the very act of posting seldom comes back.
    yield "times:wait before contributing", _log(wait)
    yield "times:wait before contributing, within a day", _log_within_a_day(wait)
    yield "times:contributed on arrival", np.exp(-wait * 86_400 / 10)
    yield "times:silence against usual gap", _log(made.last * days.ever / (span + 30))
    yield "counts:days a month", _log(30 * days.ever / (made.first + 30))


def _behaviours(tallies: dict[str, _Tally], kinds: list[str]) -> Iterator[tuple[str, np.ndarray]]:
    acts = sum(tallies[f"did {kind}"].window["period"] for kind in kinds)
    for kind in kinds:
        did, got = tallies[f"did {kind}"], tallies[f"got {kind}"]
        yield f"counts:{kind}, quarter", _log(did.window["quarter"])
        yield f"counts:{kind}, period", _log(did.window["period"])
        yield f"counts:{kind}, ever", _log(did.ever)
        yield f"changes:{kind}", _change(did)
        yield f"times:last {kind} made", _log(did.last)
        yield f"shares:{kind}", did.window["period"] / np.maximum(acts, 1)
        for half_life in (1 / 16, 1 / 4):
            yield f"intensities:{kind} made, {half_life:.3f}", _log(4 * did.decayed[half_life])
        yield f"feedback:{kind}, quarter", _log(got.window["quarter"])
        yield f"feedback:{kind}, period", _log(got.window["period"])
        yield f"feedback:{kind}, ever", _log(got.ever)
        yield f"feedback:last {kind}", _log(got.last)


def _documents(tallies: dict[str, _Tally]) -> Iterator[tuple[str, np.ndarray]]:
    for window in ("quarter", "period"):
        yield f"points:{window}", _log(tallies["points"].window[window])
        yield f"reposts:originals, {window}", _log(tallies["originals"].window[window])
        yield f"reposts:reposts, {window}", _log(tallies["reposts"].window[window])
    yield "points:ever", _log(tallies["points"].ever)
    written = np.maximum(tallies["originals"].ever + tallies["reposts"].ever, 1)
    mean = tallies["length"].ever / written
    yield "length:mean", mean
    yield "length:variance", np.maximum(tallies["squared length"].ever / written - mean**2, 0)


def _log(amounts: np.ndarray) -> np.ndarray:
    return np.copysign(np.log1p(np.abs(amounts)), amounts)


def _log_within_a_day(days: np.ndarray) -> np.ndarray:
    return np.log1p(1440 * np.minimum(days, 1)) / 2


def _change(tally: _Tally) -> np.ndarray:
    """The last quarter against the one before."""
    return _log(tally.window["quarter"]) - _log(tally.window["half"] - tally.window["quarter"])


def _tally(
    stream: Stream, slots: np.ndarray, size: int, cut_off: float, basis: np.ndarray
) -> _Tally:
    sums = np.zeros((size, basis.shape[1]), np.float32)
    first, last = np.full((2, size), -1.0)
    _add_entries(*stream, slots, float(cut_off), basis, sums, first, last)
    never = last < 0
    first[never] = last[never] = len(basis) - 1
    columns = list(np.ascontiguousarray(sums.T))
    windows = dict(zip(_WINDOWS, columns, strict=False))
    decayed = dict(zip(_HALF_LIVES, columns[len(_WINDOWS) :], strict=False))
    return _Tally(windows, decayed, columns[-1], first, last)


@kernel
def _add_entries(
    member: np.ndarray,
    day: np.ndarray,
    weight: np.ndarray,
    slots: np.ndarray,
    cut_off: float,
    basis: np.ndarray,
    sums: np.ndarray,
    first: np.ndarray,
    last: np.ndarray,
) -> None:
    # `basis` says what an entry of each age, in whole days, adds to each sum.
    for entry in range(len(member)):
        slot = slots[member[entry]]
        if slot < 0:
            continue
        age = min(cut_off - day[entry], len(basis) - 1.0)
        whole = max(int(np.ceil(age)) - 1, 0)
        for column in range(basis.shape[1]):
            sums[slot, column] += weight[entry] * basis[whole, column]
        first[slot] = max(first[slot], age)
        last[slot] = age
