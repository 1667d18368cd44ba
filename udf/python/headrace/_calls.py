"""Calls of row and batch functions."""

import itertools
import typing
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from ._arguments import each_value, to_values
from ._channel import Call, Fatal, Message, failure
from ._columns import encode_column
from ._inspect import Method, column_form
from ._results import encode_rows
from ._series import Series
from ._types import required

_COPIES: dict[type, Callable[[Any], Any]] = {dict: dict.copy, list: list.copy, np.ndarray: np.copy, bytearray: bytes}


def snapshot(value: Any) -> Any:
    """Results are encoded later, in bulk, and a function may fill the same buffer again by then."""
    copy = _COPIES.get(type(value))
    return value if copy is None else copy(value)


def row_arguments(method: Method, batch: pa.RecordBatch) -> list[list[Any]]:
    return [to_values(batch.column(i), field, method.hint(i)) for i, field in enumerate(batch.schema)]


def tracked(call: Call, rows: Iterable[int], values: Iterable[Any]) -> Iterator[Any]:
    """Announce each row as its value is taken."""
    for row, value in zip(rows, values, strict=True):
        call.at(row)
        yield value


def call_rows(call: Call, method: Method, function: Callable[..., Any]) -> None:
    assert method.returns is not None
    batch = call.read()
    columns = [each_value(batch.column(i), field, method.hint(i)) for i, field in enumerate(batch.schema)]
    if not columns:
        columns, function = [itertools.repeat((), call.rows)], _spread(function)
    if call.track:
        columns[0] = tracked(call, range(call.rows), columns[0])
    calls: Iterator[Any] = map(function, *columns, strict=False)
    if pa.types.is_nested(method.returns.type) or pa.types.is_binary(method.returns.type):
        calls = map(snapshot, calls)
    results: list[Any] = []
    failures: list[Message] = []
    # The loop runs in C. After an exception, map goes on with the next row.
    while len(results) < call.rows:
        try:
            results.extend(calls)
            if len(results) < call.rows:
                raise RuntimeError("the function raised StopIteration")
        except BaseException as error:
            failures.append(failure(error, len(results)))
            results.append(None)
            if failures[-1]["cause"] == "poisoned":
                raise
    call.leave()
    reply_rows(call, method, results, failures)


def _spread(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda arguments: function(*arguments)


def reply_rows(call: Call, method: Method, results: list[Any], failures: list[Message]) -> None:
    values, misfits = encode_rows(results, method.returns)
    call.fail_rows(failures, misfits)
    call.write(values)


def batch_arguments(method: Method, batch: pa.RecordBatch) -> list[Any]:
    return [_column(method, i, batch.column(i), field) for i, field in enumerate(batch.schema)]


def _column(method: Method, position: int, array: pa.Array, field: pa.Field) -> Any:
    hint, series = method.hint(position), Series(array, field)
    kind = typing.get_origin(hint) or hint
    if column_form(hint) == "arrow":
        return pa.chunked_array([array]) if kind is pa.ChunkedArray else array
    if column_form(hint) == "pandas":
        return series.to_pandas()
    if kind is np.ndarray:
        return series.to_numpy()
    if kind is list:
        return to_values(array, field, required((*typing.get_args(hint), None)[0]))
    if hint in (bool, int, float, str, bytes):
        if not array.slice(1).equals(array.slice(0, len(array) - 1)):
            raise Fatal(f"argument {position + 1} is hinted as one {hint.__name__}, but differs from row to row")
        return to_values(array.slice(0, 1), field, hint)[0]
    return series


def call_batch(call: Call, method: Method, function: Callable[..., Any]) -> None:
    arguments = batch_arguments(method, call.read())
    call.at(0)
    result = function(*arguments)
    if isinstance(result, Iterator):
        result = list(result)
    call.leave()
    reply_batch(call, method, result)


def reply_batch(call: Call, method: Method, result: Any) -> None:
    values, misfits = encode_column(result, method.returns, call.rows)
    call.fail_rows([], misfits)
    call.write(values)
