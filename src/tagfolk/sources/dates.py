"""Times in any usual spelling, as UTC. Polars parses; the order of a date's numbers is no guess."""

from contextlib import suppress
from datetime import UTC, datetime
from itertools import product

import polars as pl
import pyarrow as pa

from tagfolk.community import TIME
from tagfolk.errors import InputError
from tagfolk.sources.cells import present
from tagfolk.sources.parts import Part

_PLAIN_DAYS = [
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%Y年%m月%d日",
    "%y年%m月%d日",
    "%d %B %y",
    "%d %B %Y",
    "%B %d %Y",
    "%d-%B-%y",
    "%d-%B-%Y",
    "%d. %B %Y",
]
_CLOCKS = (" %H:%M:%S%.f", "", " %H:%M", " %I:%M:%S%.f %p", " %I:%M %p", " %H%M%S")
_ZONES = ("", "%#z")
_FORMATS = ["".join(pieces) for pieces in product(_PLAIN_DAYS, _CLOCKS, _ZONES)]
_ISO_FORMATS = [f"%F{gap}%T%.f{zone}" for gap in "T " for zone in _ZONES]
_NUMERIC_DAY = r"^(\d\d?)[/.-](\d\d?)[/.-](\d{4}|\d\d?)\b"
# Where the year, the month and the day stand in such a date.
_ORDERS = {"day first": (2, 1, 0), "month first": (2, 0, 1), "year first": (0, 1, 2)}
_RESPELLINGS = (
    (r"(?i)^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\s+", ""),
    (r"^(\w{3} +\d+) (\d\d:.*) (\d{4})$", "$1 $3 $2"),
    # JavaScript, Java and Go add the zone's name to its offset.
    (r"([+-]\d\d:?\d\d) ?(\(.*\)|\[.*\]|[A-Z]{3,4})$", "$1"),
    (r"(?i)(?:utc|gmt)([+-])(\d)$", "${1}0$2:00"),
    (r"(?i)\s*(z|utc|gmt)$", ""),
    (r"(?i)\s*(?:utc|gmt)?\s*([+-]\d\d:?\d\d)$", "$1"),
    (r"(:\d\d),(\d+)", "$1.$2"),
    (r"(\d)(?:st|nd|rd|th)\b", "$1"),
    (r"上午\s*(.*)", " $1 AM"),
    (r"下午\s*(.*)", " $1 PM"),
    (r"(?i)(\d)\s*([ap])\.?m\b\.?", "$1 ${2}m"),
    (r"(\d)T(\d)", "$1 $2"),
    (r"^(\d{4})(\d\d)(\d\d)\b", "$1-$2-$3"),
    (r"(?:,|\s|\bat\b)+", " "),
)
# Unix time in seconds, or in a finer unit, from 1973 on. Shorter numbers could mean anything.
_UNIX_TIME = r"^\d{9,19}(\.\d*)?$"
_POSSIBLE = datetime(1000, 1, 1, tzinfo=UTC), datetime(9999, 1, 1, tzinfo=UTC)
_EXCEL_DAY = r"^[2-6]\d{4}(\.\d*)?$"
_EXCEL_DAYS_BEFORE_1970 = 25569


class AmbiguousDateError(InputError):
    """So far, the column's dates can be read in more than one order."""


class DateColumn:
    """Reads one column batch by batch, and remembers the orders that its dates still allow.

    `day_first` says whether the day stands before the month.
    """

    def __init__(self, day_first: bool | None) -> None:
        self._is_told = day_first is not None
        self._orders = [name for name in _ORDERS if day_first in (None, name == "day first")]

    @property
    def is_settled(self) -> bool:
        return len(self._orders) == 1

    def read(self, values: pl.Series, part: Part) -> pl.Series:
        if values.dtype == pl.String:
            values = _from_iso(values)
        values = present(values)
        if values.dtype in (pl.Datetime, pl.Date) or values.null_count() == len(values):
            return _typed(values, part)
        text = values.cast(pl.String)
        times = _parsed(text, _format_of(text.drop_nulls(), _ISO_FORMATS) or "%F")
        if times.null_count() == text.null_count():
            return times
        times = times.fill_null(_from_numbers(text))
        for pattern, spelling in _RESPELLINGS:
            text = text.str.replace_all(pattern, spelling)
        text = self._with_year_first(text, part)
        while (unread := times.is_null() & text.is_not_null()).any():
            fitting = _format_of(text.filter(unread), _FORMATS)
            if fitting is None:
                raise InputError(
                    f"{part.example_of(values, unread)} in column {values.name!r} is not a date; "
                    "write it as YYYY-MM-DD HH:MM:SS, or leave it empty"
                )
            times = times.fill_null(_parsed(text, fitting))
        return times

    def _with_year_first(self, text: pl.Series, part: Part) -> pl.Series:
        fields = text.str.extract_groups(_NUMERIC_DAY).struct.unnest().get_columns()
        if not fields[0].count():
            return text
        days = {name: _days(*(fields[at] for at in _ORDERS[name])) for name in self._orders}
        doubts = {name: days[name].null_count() for name in days}
        self._orders = [name for name in days if doubts[name] == min(doubts.values())]
        failing = [name for name in self._orders if days[name].count() < fields[0].count()]
        if self._is_told or failing:  # No other order fits better, so a failing date is refused.
            self._orders = (self._orders if self._is_told else failing)[:1]
        likeliest = days[self._orders[0]]
        for other in self._orders[1:]:
            if (differ := days[other] != likeliest).any():
                raise AmbiguousDateError(
                    f"{part.example_of(text, differ)} in column {text.name!r} could be "
                    f"{' or '.join(self._orders)}; say which of day and month comes first with "
                    "--day-first or --month-first, or write it as YYYY-MM-DD"
                )
        respelled = likeliest.cast(pl.String) + text.str.replace(_NUMERIC_DAY, "")
        as_given = pl.when(fields[0].is_null()).then(text)
        return pl.select(as_given.otherwise(respelled.fill_null("no date"))).to_series()


def _days(year: pl.Series, month: pl.Series, day: pl.Series) -> pl.Series:
    """Null where there is no such day, or where a short year would lie far ahead."""
    century = pl.when(year < "69").then(pl.lit("20")).otherwise(pl.lit("19"))
    long_year = pl.when(year.str.len_bytes() > 2).then(year).otherwise(century + year)
    iso = pl.format("{}-{}-{}", long_year, month.str.zfill(2), day.str.zfill(2))
    whole = pl.when(iso.str.len_bytes() == len("YYYY-MM-DD")).then(iso)
    days = whole.str.to_date("%F", strict=False)
    is_far = (days.dt.year() > datetime.now(UTC).year + 1) & (year.str.len_bytes() == 2)
    return pl.select(pl.when(~is_far).then(days)).to_series()


def with_clock(days: pl.Series, clocks: pl.Series, otherwise: pl.Series) -> pl.Series:
    """Join the two columns, if the second holds times of day. Excel gives those a day in 1899."""
    clocks = clocks.cast(pl.String).str.replace(r"^1899-12-3\d ", "")
    if not clocks.str.contains(r"^\d\d?:\d\d").all():
        return otherwise
    days = present(days).cast(pl.String).str.replace(r" 00:00:00[.0]*$", "")
    return (days + (" " + clocks).fill_null("")).alias(otherwise.name)


def _from_iso(text: pl.Series) -> pl.Series:
    """Arrow is several times faster than Polars, but takes a column whole or not at all."""
    for zone in (None, "UTC"):
        with suppress(pa.ArrowInvalid):
            # A failure costs as much as a success, so one value goes first.
            for values in (text.drop_nulls().head(1), text):
                times = values.to_arrow().cast(pa.timestamp("us", zone))
            return pl.Series(text.name, times)
    return text


def _typed(values: pl.Series, part: Part) -> pl.Series:
    has_zone = getattr(values.dtype, "time_zone", None)
    times = (values.dt.convert_time_zone("UTC") if has_zone else values).cast(TIME)
    if (wrong := ~times.is_between(*_POSSIBLE)).any():
        raise InputError(
            f"{part.example(wrong)}: the time in column {values.name!r} is not between the years "
            "1000 and 9999; correct it, or leave it empty"
        )
    return times


def _format_of(text: pl.Series, formats: list[str]) -> str | None:
    """The first format that fits the first value."""
    return next((form for form in formats if _parsed(text.head(1), form).count()), None)


def _parsed(text: pl.Series, form: str) -> pl.Series:
    times = text.str.to_datetime(form, time_unit="us", time_zone="UTC", strict=False, cache=False)
    # A format's year also matches a stray short number.
    return pl.select(pl.when(times.is_between(*_POSSIBLE)).then(times)).to_series()


def _from_numbers(text: pl.Series) -> pl.Series:
    number = text.cast(pl.Float64, strict=False)
    microseconds = (
        pl.when(text.str.contains(_EXCEL_DAY))
        .then(((number - _EXCEL_DAYS_BEFORE_1970) * 86400).round() * 1e6)
        .when(text.str.contains(_UNIX_TIME).not_())
        .then(None)
    )
    for below, factor in ((1e10, 1e6), (1e13, 1e3), (1e16, 1.0), (1e19, 1e-3)):
        # 202003141509 is no count of milliseconds.
        in_unit = number.is_between(below * 0.06 if below > 1e10 else 0, below, "left")
        microseconds = microseconds.when(in_unit).then((number * factor).round())
    numbers = pl.select(microseconds.cast(pl.Int64).cast(TIME)).to_series()
    # 20150205180549 falls in no unit's range of plausible years.
    return numbers.fill_null(_parsed(text.str.extract(r"^(\d{14})$"), "%Y%m%d%H%M%S"))
