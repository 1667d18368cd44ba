"""Generators and sources, pulled a chunk at a time."""

import bisect
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from types import GeneratorType
from typing import Any

import numpy as np
import pyarrow as pa

from ._calls import snapshot
from ._channel import Call, Message, failure
from ._columns import encode_column, is_table
from ._results import Mismatch, encode_rows, from_numpy
from ._types import is_number

# A chunk is full at any of these. Its last row may then go on for as much
# again, so that only a row that is large by itself is cut in two.
_VALUES, _BYTES, _SECONDS = 8192, 2 << 20, 0.05


def _size(value: Any) -> int:
    if type(value) in (dict, list, tuple):
        parts = value.values() if type(value) is dict else value
        return sum(map(_size, parts)) if len(value) < 32 else len(value) * _size(next(iter(parts)))
    if hasattr(value, "__dataclass_fields__"):
        return sum(_size(getattr(value, name, None)) for name in value.__dataclass_fields__)
    size = getattr(value, "nbytes", None)
    return size if type(size) is int else sys.getsizeof(value)


def _iterate(started: Any) -> Iterator[Any]:
    if isinstance(started, (str, bytes, dict)):
        raise Mismatch(started, "an iterator")
    return iter([started] if is_table(started) else () if started is None else started)


class Cursor:
    """What a number of rows yield. `start` calls the user's code for one of them."""

    def __init__(
        self, call: Call, rows: int, start: Callable[[int], Iterable[Any]], field: pa.Field, tables: bool = False
    ) -> None:
        self._rows, self._start, self._field, self._tables = rows, start, field, tables
        self._track = call.track
        # Numbers need neither copying nor measuring.
        self._plain = is_number(field.type)
        # The bytes in the chunk so far, and when it is due.
        self._held, self._deadline = 0, 0.0
        self._skip: int = call.request.get("skip", 0)
        self._row = 0
        self._open: Iterator[Any] | None = None
        # A table that follows loose rows waits for a chunk of its own.
        self._table: Any = None

    def pull(self, call: Call) -> bool:
        """Reply with the next chunk, and say whether there are more."""
        values: list[Any] = []
        owners: list[int] = []
        failures: dict[int, Message] = {}
        self._held, self._deadline = 0, time.monotonic() + _SECONDS
        while True:
            try:
                self._fill(call, values, owners)
                break
            except BaseException as error:
                failures[self._row] = failure(error, self._row)
                if failures[self._row]["cause"] == "poisoned":
                    raise
                first = bisect.bisect_left(owners, self._row)
                del values[first:], owners[first:]
                self._advance()
        call.leave()

        if self._table is not None and not values:
            table, self._table = self._table, None
            owners = [self._row] * len(table)
            column, misfits = encode_column(table, self._field, len(table))
        else:
            column, misfits = encode_rows(values, self._field)
        if misfits:
            column, owners = self._without(column, owners, misfits, failures)
        call.fail_rows(list(failures.values()), {})
        call.write(column, from_numpy(np.array(owners, np.int32), pa.int32()))
        call.reply.update(done=self._row, more=self._row < self._rows)
        return self._row < self._rows

    def _fill(self, call: Call, values: list[Any], owners: list[int]) -> None:
        """Add values, and the row of each, until the chunk is full. The loop is one piece, for speed."""
        track, tables, plain, clock = self._track, self._tables, self._plain, time.monotonic
        held, deadline, size, unmeasured = self._held, self._deadline, 0, 0
        now = clock()
        while (row := self._row) < self._rows and self._table is None:
            if len(values) >= _VALUES or held >= _BYTES or now > deadline:
                return
            if track:
                call.at(row)
            if self._open is None:
                started = self._start(row)
                self._open = started if type(started) is GeneratorType else _iterate(started)
            most, heaviest, latest = len(values) + _VALUES, held + _BYTES, now + _SECONDS
            for value in self._open:
                if track:
                    call.beat()
                if tables and type(value) is not dict and type(value) is not tuple and is_table(value):
                    skipped = min(self._skip, len(value))
                    self._skip -= skipped
                    if len(value) > skipped:
                        self._table = value[skipped:]
                        return
                elif self._skip:
                    self._skip -= 1
                else:
                    if type(value) is str:
                        held += len(value)
                    elif not plain:
                        value = snapshot(value)
                        # Measuring a small record costs more than making it.
                        if (unmeasured := unmeasured - 1) < 0:
                            size = _size(value)
                            unmeasured = 7 if size < 1024 else 0
                        held += size
                    values.append(value)
                    owners.append(row)
                    if held >= heaviest or len(values) >= most or (now := clock()) > latest:
                        return
            if not owners or owners[-1] != row:
                now = clock()
            self._open, self._row, self._skip, self._held = None, row + 1, 0, held

    def _advance(self) -> None:
        # Dropping an unfinished generator runs its `finally` blocks.
        self._open = None
        self._row += 1
        self._skip, self._table = 0, None

    def _without(
        self, column: pa.Array, owners: list[int], misfits: dict[int, Mismatch], failures: dict[int, Message]
    ) -> tuple[pa.Array, list[int]]:
        """Fail the rows that yielded a misfit, and drop their other values."""
        for place, mismatch in misfits.items():
            failures.setdefault(owners[place], failure(mismatch, owners[place]))
        if self._row in failures:
            self._advance()
        kept = [place for place, row in enumerate(owners) if row not in failures]
        return column.take(from_numpy(np.array(kept, np.int64), pa.int64())), [owners[place] for place in kept]
