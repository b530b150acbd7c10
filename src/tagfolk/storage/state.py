"""Turn a model's state into JSON plus arrays, and back.

Types come from the annotations of the class asked for, never from the file, so reading runs no
code. State is made of dataclasses, named tuples, lists, tuples, dicts with string keys, `X | None`,
NumPy arrays, Polars tables, datetimes and JSON's own values.
"""

from dataclasses import fields, is_dataclass
from datetime import datetime
from pathlib import PurePath
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

import numpy as np
import polars as pl

Arrays = dict[str, np.ndarray]


def pack(value: Any, arrays: Arrays) -> Any:
    """The JSON form of `value`. Its arrays go into `arrays`, and their names stand for them."""
    if isinstance(value, pl.DataFrame):
        value = np.frombuffer(value.rechunk().write_ipc(None).getvalue(), np.uint8)
    if isinstance(value, np.ndarray):
        name = str(len(arrays))
        arrays[name] = np.asarray(value, order="C")
        return name
    if is_dataclass(value):
        return {field.name: pack(getattr(value, field.name), arrays) for field in fields(value)}
    if hasattr(value, "_asdict"):
        return pack(value._asdict(), arrays)
    if isinstance(value, dict):
        return {key: pack(item, arrays) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [pack(item, arrays) for item in value]
    if isinstance(value, datetime):
        return value.isoformat()
    if isinstance(value, PurePath):
        return str(value)
    return value.item() if isinstance(value, np.generic) else value


def unpack(kind: Any, value: Any, arrays: Arrays) -> Any:
    """Rebuild a value of type `kind` from what `pack` gave."""
    origin, arguments = get_origin(kind) or kind, get_args(kind)
    if value is None:
        return None
    if origin in (Union, UnionType):
        return unpack(next(item for item in arguments if item is not NoneType), value, arrays)
    if origin is np.ndarray:
        return arrays[value]
    if origin is pl.DataFrame:
        return pl.read_ipc(arrays[value].tobytes())
    if origin is datetime:
        return datetime.fromisoformat(value)
    if is_dataclass(origin) or hasattr(origin, "_fields"):
        hints = get_type_hints(origin)
        return kind(**{name: unpack(hints[name], item, arrays) for name, item in value.items()})
    if origin is dict and arguments:
        return {key: unpack(arguments[1], item, arrays) for key, item in value.items()}
    if origin is tuple and arguments and arguments[-1] is not ...:
        return tuple(unpack(*pair, arrays) for pair in zip(arguments, value, strict=True))
    if origin in (list, tuple) and arguments:
        return origin(unpack(arguments[0], item, arrays) for item in value)
    return value
