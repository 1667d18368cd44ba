"""Function sources and sinks."""

import json
import os
import typing
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from . import _context
from ._arguments import to_values
from ._channel import Call, Fatal, failure
from ._columns import is_table
from ._cursors import Cursor
from ._inspect import Function, Method, decode_type, element_hint, encode_type
from ._results import show
from ._types import field_of, members, plain

_SAMPLE = 1000


def _to_json(value: Any, what: str) -> Any:
    def convert(other: Any) -> Any:
        if isinstance(other, np.generic):
            return other.item()
        if hasattr(other, "__dataclass_fields__"):
            return {name: getattr(other, name) for name in other.__dataclass_fields__}
        raise TypeError(f"{type(other).__name__} is not JSON")

    try:
        text = json.dumps(value, default=convert, allow_nan=False)
    except (TypeError, ValueError) as error:
        raise Fatal(f"{what} must be JSON, and {show(value)} is not: {error}") from None
    return text


def _from_json(value: Any, hint: Any) -> Any:
    """Give back the class or tuple that the hint asks for."""
    if (hints := members(hint)) and not issubclass(hint, dict):
        pairs = value.items() if isinstance(value, dict) else zip(hints, value, strict=True)
        return hint(**{name: _from_json(inner, hints[name]) for name, inner in pairs})
    return tuple(value) if (typing.get_origin(hint) or hint) is tuple and isinstance(value, list) else value


def splits(call: Call, function: Function) -> Cursor:
    def listing(_: int) -> Iterator[str]:
        return (_to_json(split, "a split") for split in function.instance.splits())

    return Cursor(call, 1, listing, pa.field("item", pa.string()))


def read(call: Call, function: Function, method: Method) -> Cursor:
    split = _from_json(call.request.get("value"), method.hint(0))
    field = decode_type(call.request["returns"])
    return Cursor(call, 1, lambda _: function.instance.read(split), field, tables=True)


def schema(call: Call, function: Function, method: Method) -> None:
    """Find a source's columns: from its `schema`, or else from the first thing that it reads."""
    stated = getattr(function.instance, "schema", None)
    if stated is not None:
        call.reply["returns"] = encode_type(field_of(stated() if callable(stated) else stated))
        return
    for split in function.instance.splits():
        started = function.instance.read(_from_json(json.loads(_to_json(split, "a split")), method.hint(0)))
        sample: list[Any] = []
        for value in [started] if is_table(started) else started:
            if is_table(value):
                table = value if hasattr(value, "schema") else pa.Table.from_pandas(value, preserve_index=False)
                call.reply["returns"] = encode_type(field_of(table.schema))
                return
            sample.append(dict(value) if isinstance(value, dict) else value)
            if len(sample) == _SAMPLE:
                break
        if sample:
            found = field_of(pa.infer_type(sample) if isinstance(sample[0], dict) else type(sample[0]))
            call.reply["returns"] = encode_type(found)
            return
    raise Fatal("the source gave no row from which to learn its columns; give it a schema or a return hint")


def write(call: Call, function: Function, method: Method) -> Call:
    """Run a sink's `write`, which takes further requests as it wants batches. Return the one to answer."""

    def batches() -> Iterator[pa.RecordBatch]:
        nonlocal call
        while True:
            call.reply["more"] = True
            call.finish()
            try:
                task, call = call.task, call.channel.receive()
            except EOFError:
                # The sink must not take the runner's end for the end of its rows.
                os._exit(1)
            call.task = task
            call.at(0)
            if "data" not in call.request:
                return
            yield call.read(copy=True)

    def rows(hint: Any) -> Iterator[Any]:
        for batch in batches():
            columns = [column.storage if isinstance(column, pa.ExtensionArray) else column for column in batch.columns]
            records = pa.StructArray.from_arrays(columns, fields=[plain(field) for field in batch.schema])
            yield from to_values(records, pa.field("row", records.type), hint)

    hint = element_hint(method.hint(0))
    by_rows = (
        (typing.get_origin(hint) or hint) is dict or members(hint) or (not hint and method.params[0].name == "rows")
    )
    _context.enter(call.task)
    call.at(0)
    try:
        result = function.instance.write(rows(hint) if by_rows else batches(), call.request["task"]["id"])
        call.reply["value"] = json.loads(_to_json(result, "what write returns"))
    except BaseException as error:
        call.reply["error"] = failure(error)
    return call


def commit(call: Call, function: Function) -> None:
    hint = element_hint(function.method("commit").hint(0))
    function.instance.commit([_from_json(result, hint) for result in call.request.get("value") or []])
