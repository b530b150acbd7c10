"""Tables and records in memory, cleaned like a file's, except that no post is dropped."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from tagfolk.community import Community
from tagfolk.errors import InputError
from tagfolk.sources.account import first_line
from tagfolk.sources.merging import check_sizes, merge, with_ids
from tagfolk.sources.parts import ROW, Part, Reading
from tagfolk.sources.records import keys_of, records_table, values_column, without_objects
from tagfolk.sources.tables import Table

_ORIGIN = "the data"


def community_of(data: Any) -> Community:
    reading = Reading()
    if isinstance(data, pl.LazyFrame):
        data = data.collect()
    if isinstance(data, Mapping) or hasattr(data, "columns") or hasattr(data, "schema"):
        table, rows = _of_columns(data, reading)
    else:
        items = list(data.to_pylist() if hasattr(data, "to_pylist") else data)
        if not items:
            return Community()
        records = [(number, _record(item, number)) for number, item in enumerate(items, 1)]
        table = Table([*map(str, keys_of(records))], _ORIGIN, reading, keep_rows=True)
        rows = records_table(records, table.needs, _ORIGIN, reading.account)
    (part,) = table.parts([Part(rows, _ORIGIN)])
    if part.table == "posts":
        check_sizes(part)
        community = Community(with_ids(part, {_ORIGIN: 0}, reading.account).rows.drop(ROW))
    else:
        community = merge([part], reading.account)
    reading.account.log_changes()
    return community


def _record(item: Any, number: int) -> Mapping[str, Any]:
    if isinstance(item, Mapping):
        return item
    if item is None or isinstance(item, str) or (isinstance(item, float) and item != item):
        return {"body": item}
    raise InputError(
        f"{_ORIGIN}, item {number}: is of type {type(item).__name__}; give texts or dicts"
    )


def _of_columns(data: Any, reading: Reading) -> tuple[Table, pl.DataFrame]:
    try:
        if hasattr(data, "iloc"):  # pandas, whose index may be a column in all but name.
            named = [name for name in data.index.names if name and name not in data.columns]
            data = data.reset_index(named) if named else data
        elif not isinstance(data, Mapping):
            data = pl.DataFrame(data).to_dict()
        keys = list(data.keys())
        names = [str(key) for key in keys]
        table = Table(names, _ORIGIN, reading, keep_rows=True)
        columns = [_series(name, data[keys[names.index(name)]], reading) for name in table.needs]
        return table, pl.DataFrame(columns).with_row_index(ROW, 1)
    except (pl.exceptions.PolarsError, TypeError) as error:
        raise InputError(f"{_ORIGIN}: is not a table ({first_line(error)}); mend it") from error


def _series(name: str, values: Any, reading: Reading) -> pl.Series:
    if isinstance(values, pl.Series) and values.dtype != pl.Object:
        return without_objects(values, _ORIGIN, reading.account)
    if hasattr(values, "iloc") and values.dtype != object:
        return pl.Series(name, values)
    # Python's objects may be of any type, and of several.
    return values_column(name, list(values), _ORIGIN, reading.account)
