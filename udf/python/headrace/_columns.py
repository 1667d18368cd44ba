"""What a batch function returns, as an Arrow column."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from ._arguments import storage, to_values
from ._results import Mismatch, as_numpy, encode_rows, from_numpy, show
from ._series import Series
from ._types import is_number, tensor_of

Encoded = tuple[pa.Array, dict[int, Mismatch]]


class WrongShape(Exception):
    """A batch result that does not hold one value for each row."""


def _pandas_kind(value: object) -> str | None:
    return next((base.__name__ for base in type(value).__mro__ if base.__module__.split(".")[0] == "pandas"), None)


def is_table(value: object) -> bool:
    return isinstance(value, (pa.RecordBatch, pa.Table)) or _pandas_kind(value) == "DataFrame"


def encode_column(result: Any, field: pa.Field, rows: int) -> Encoded:
    """Encode a result for so many rows. Values that do not fit are null, and are listed."""
    if is_table(result) or isinstance(result, dict):
        return _table(result, field, rows)
    described = None
    if isinstance(result, Series):
        result, described = result.to_arrow(), result._field
    elif _pandas_kind(result):
        result = _from_pandas(result, field)
    if isinstance(result, pa.ChunkedArray):
        result = result.combine_chunks()
    if isinstance(result, (Iterator, range)):
        result = list(result)
    if not isinstance(result, pa.Array):
        result = as_numpy(result)
    if not isinstance(result, (list, tuple, np.ndarray, pa.Array)) or getattr(result, "ndim", 1) == 0:
        raise WrongShape(f"returned {show(result)} for {rows} rows, where a value for each row is needed")
    if len(result) != rows:
        first = result[:3].to_pylist() if isinstance(result, pa.Array) else result
        count = "1 value" if len(result) == 1 else f"{len(result)} values"
        raise WrongShape(f"returned {count} for {rows} rows: {show(first)}")
    if isinstance(result, pa.Array):
        return _from_arrow(result, pa.field("", result.type) if described is None else described, field)
    if isinstance(result, np.ndarray):
        return _from_ndarray(result, field)
    return encode_rows(list(result), field)


def _from_pandas(series: Any, field: pa.Field) -> Any:
    # To pandas NaN is a missing value, but it is no integer.
    if isinstance(series.dtype, np.dtype) and series.dtype.kind == "f" and not pa.types.is_floating(field.type):
        return series.to_numpy()
    if series.dtype == object:
        return [None if missing else value for value, missing in zip(series, series.isna(), strict=True)]
    return pa.Array.from_pandas(series)


def _from_arrow(array: pa.Array, described: pa.Field, field: pa.Field) -> Encoded:
    stored, own = storage(array), tensor_of(described)
    if stored.type == field.type and own in (None, tensor_of(field)):
        if pa.types.is_struct(stored.type) and stored.null_count:
            # The fields of a null struct are null, for unnest.
            stored = pa.StructArray.from_arrays(stored.flatten(), fields=list(stored.type), mask=stored.is_null())
        return stored, {}
    families = [(pa.types.is_integer,), (pa.types.is_string, pa.types.is_large_string)]
    if any(all(any(test(kind) for test in family) for kind in (stored.type, field.type)) for family in families):
        try:
            return stored.cast(field.type), {}
        except pa.ArrowInvalid:
            pass
    return encode_rows(to_values(array, described), field)


def _from_ndarray(array: Any, field: pa.Field) -> Encoded:
    kind, tensor = field.type, tensor_of(field)
    # A subclass may be masked.
    if type(array) is np.ndarray:
        try:
            if is_number(kind) and array.ndim == 1:
                return from_numpy(array, kind), {}
            if pa.types.is_fixed_size_list(kind) and is_number(kind.value_type):
                if array.shape[1:] == (tensor.shape if tensor else (kind.list_size,)):
                    elements = from_numpy(array, kind.value_type)
                    return pa.Array.from_buffers(kind, len(array), [None], children=[elements]), {}
        except Mismatch:
            pass
    if array.dtype.kind in "mM":
        return _from_arrow(converted := pa.array(array), pa.field("", converted.type), field)
    return encode_rows(array.tolist() if array.ndim == 1 or type(array) is not np.ndarray else list(array), field)


def _table(table: Any, field: pa.Field, rows: int) -> Encoded:
    names = list(table.schema.names if isinstance(table, (pa.RecordBatch, pa.Table)) else table)
    wanted = [member.name for member in field.type] if pa.types.is_struct(field.type) else []
    if sorted(map(str, names)) != sorted(wanted) or not wanted:
        raise WrongShape(f"returned the columns {show(names)} where {field.type} is declared")
    columns, misfits = [], {}
    for member in field.type:
        column, wrong = encode_column(table[member.name], member, rows)
        columns.append(column)
        for row, mismatch in wrong.items():
            mismatch.args = (f"{mismatch}, in field {member.name!r}",)
            misfits[row] = mismatch
    mask = pa.array([row in misfits for row in range(rows)]) if misfits else None
    return pa.StructArray.from_arrays(columns, fields=list(field.type), mask=mask), misfits
