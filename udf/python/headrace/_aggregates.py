"""Aggregate functions. A state crosses between workers as a pickle."""

import copy
import itertools
import pickle
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from ._arguments import numbers, to_values
from ._calls import batch_arguments, snapshot, tracked
from ._channel import Call, Message, failure
from ._inspect import Function, Method
from ._results import encode, encode_rows, from_numpy

_STATE = pa.field("state", pa.large_binary())


def _new(function: Function) -> Any:
    # No group may see what another did to a list or dict among the arguments.
    return function.target(**copy.deepcopy(function.init))


def state_of(instance: Any) -> bytes:
    state = instance.aggregate_state
    return pickle.dumps(state() if callable(state) else state, pickle.HIGHEST_PROTOCOL)


def _grouped(call: Call) -> tuple[pa.RecordBatch, Any, Iterator[tuple[int, int]]]:
    """Return the arguments sorted by group, the row that each came from, and each group's bounds."""
    batch = call.read(copy=True)
    last = batch.num_columns - 1
    groups, count = numbers(batch.column(last)), call.request.get("groups", 0)
    # NumPy sorts 16-bit keys by radix.
    order = np.argsort(groups.astype(np.int16) if count < 1 << 15 else groups, kind="stable")
    bounds = np.searchsorted(groups[order], np.arange(count + 1)).tolist()
    return batch.select(range(last)).take(from_numpy(order, pa.int64())), order, itertools.pairwise(bounds)


def accumulate(call: Call, function: Function, method: Method) -> None:
    batch, order, groups = _grouped(call)
    if not method.takes_columns:
        columns = [to_values(batch.column(i), field, method.hint(i)) for i, field in enumerate(batch.schema)]
    failures: list[Message] = []
    states = []
    for start, end in groups:
        if not method.takes_columns:
            own = [column[start:end] for column in columns]
        elif not call.track and (state := _at_once(function, method, batch.slice(start, end - start))):
            states.append(state)
            continue
        else:
            # Batches of one row show which is at fault.
            singles = [batch_arguments(method, batch.slice(row, 1)) for row in range(start, end)]
            own = [list(column) for column in zip(*singles, strict=True)]
        rows = order[start:end]
        while True:
            instance = _new(function)
            failed = _feed(call, instance, rows, own)
            if not failed:
                break
            # A call that raised may have changed the state already, so start again without it.
            failures += failed.values()
            kept = [place not in failed for place in range(len(rows))]
            rows, own = rows[kept], [list(itertools.compress(column, kept)) for column in own]
        states.append(state_of(instance))
    call.fail_rows(failures, {})
    call.write(encode(states, _STATE))


def _at_once(function: Function, method: Method, rows: pa.RecordBatch) -> bytes | None:
    """Return the state after one call with all of a group's rows, or None if that raises."""
    instance, arguments = _new(function), batch_arguments(method, rows)
    try:
        if rows.num_rows:
            instance.accumulate(*arguments)
    except BaseException:
        return None
    return state_of(instance)


def _feed(call: Call, instance: Any, rows: Any, columns: list[list[Any]]) -> dict[int, Message]:
    """Accumulate one group's rows, and return the failures by their place in it."""
    sources: list[Iterable[Any]] = list(columns) or [range(len(rows))]
    if call.track:
        sources[0] = tracked(call, rows.tolist(), sources[0])
    calls = map(instance.accumulate if columns else lambda _: instance.accumulate(), *sources, strict=False)
    failed: dict[int, Message] = {}
    done: list[Any] = []
    while len(done) < len(rows):
        try:
            done.extend(calls)
            if len(done) < len(rows):
                raise RuntimeError("accumulate raised StopIteration")
        except BaseException as error:
            failed[len(done)] = failure(error, int(rows[len(done)]))
            done.append(None)
    call.leave()
    return failed


def merge(call: Call, function: Function, method: Method) -> None:
    """Merge each group's states, and give its state or, for a finish request, its result."""
    batch, _, groups = _grouped(call)
    states = batch.column(0).to_pylist()
    finishing = call.request["op"] == "finish"
    results: list[Any] = []
    failures: list[Message] = []
    for group, (start, end) in enumerate(groups):
        call.at(group)
        instance = _new(function)
        for state in states[start:end]:
            if state is not None:
                instance.merge(pickle.loads(state))
                call.beat()
        if not finishing:
            results.append(state_of(instance))
            continue
        try:
            results.append(snapshot(instance.finish()))
        except BaseException as error:
            failures.append(failure(error, group))
            results.append(None)
    call.leave()
    values, misfits = encode_rows(results, method.returns if finishing else _STATE)
    call.fail_rows(failures, misfits)
    call.write(values)
