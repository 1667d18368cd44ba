"""Results as Arrow columns, checked in bulk and never coerced.

Columns are built from buffers, because pyarrow.array converts freely, and
imports pandas.
"""

import contextlib
import datetime
import decimal
import itertools
import operator
import reprlib
import struct
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import numpy.typing as npt
import pyarrow as pa

from ._types import Tensor, is_number, numpy_dtype, tensor_of

_brief = reprlib.Repr()
_brief.maxstring = _brief.maxother = 80
show = _brief.repr


class Mismatch(Exception):
    """A result that is not of the declared type."""

    def __init__(self, value: object, expected: str) -> None:
        super().__init__(f"returned {show(value)} where {expected} is declared")


def encode_rows(values: list[Any], field: pa.Field) -> tuple[pa.Array, dict[int, Mismatch]]:
    """Encode what fits. The other rows are null, and come back with their reasons."""
    try:
        return encode(values, field), {}
    except Mismatch:
        pass
    misfits: dict[int, Mismatch] = {}

    def search(start: int, end: int) -> None:
        try:
            encode(values[start:end], field)
        except Mismatch as mismatch:
            if end - start == 1:
                misfits[start] = mismatch.with_traceback(None)
            else:
                search(start, (start + end) // 2)
                search((start + end) // 2, end)

    search(0, len(values))
    return encode([None if i in misfits else value for i, value in enumerate(values)], field), misfits


def encode(values: list[Any], field: pa.Field) -> pa.Array:
    """Return the values as a column of the field's type, or raise Mismatch."""
    kinds = set(map(type, values))
    if type(None) not in kinds:
        return _encode(values, kinds, field)
    kinds.remove(type(None))
    if not kinds:
        return pa.nulls(len(values), field.type)
    valid = np.fromiter(map(operator.is_not, values, itertools.repeat(None)), bool, len(values))
    present = _encode(list(itertools.compress(values, valid.tolist())), kinds, field)
    places = np.maximum(np.cumsum(valid, dtype=np.int64) - 1, 0)
    return present.take(pa.Array.from_buffers(pa.int64(), len(values), [_bits(valid), pa.py_buffer(places)]))


def _encode(values: list[Any], kinds: set[type], field: pa.Field) -> pa.Array:
    kind = field.type
    if not values:
        return pa.nulls(0, kind)
    if tensor := tensor_of(field):
        return _tensors(values, kind, tensor)
    if pa.types.is_string(kind) or pa.types.is_large_string(kind):
        _require(values, kinds, (str,), "text")
        return _text(values, kind)
    if is_number(kind):
        return _numbers(values, kinds, kind)
    if pa.types.is_boolean(kind):
        _require(values, kinds, (bool, np.bool_), "a boolean")
        return pa.Array.from_buffers(kind, len(values), [None, _bits(np.array(values, bool))])
    if pa.types.is_binary(kind) or pa.types.is_large_binary(kind):
        _require(values, kinds, (bytes, bytearray, memoryview), "bytes")
        return _bytes(list(map(bytes, values)), kind)
    if pa.types.is_struct(kind):
        return _structs(values, kinds, kind)
    if pa.types.is_map(kind):
        return _maps(values, kinds, kind)
    if isinstance(kind, (pa.ListType, pa.LargeListType, pa.FixedSizeListType)):
        return _lists(values, kinds, kind)
    return _others(values, kinds, kind)


def _require(values: list[Any], kinds: set[type], allowed: tuple[type, ...], expected: str) -> None:
    for kind in kinds:
        # A bool is an int to Python, and a datetime a date.
        narrower = kind in (bool, datetime.datetime) and kind not in allowed
        if narrower or not issubclass(kind, allowed):
            raise Mismatch(next(value for value in values if type(value) is kind), expected)


def _bits(flags: npt.NDArray[np.bool_]) -> pa.Buffer:
    return pa.py_buffer(np.packbits(flags, bitorder="little"))


def _packed(numbers: Iterable[Any], count: int, dtype: np.dtype[Any]) -> npt.NDArray[Any]:
    """Twice as quick as NumPy's own conversion, and raises struct.error for an integer out of range."""
    return np.frombuffer(struct.pack(f"{count}{dtype.char}", *numbers), dtype)


def _offsets(lengths: Iterable[int], count: int, kind: pa.DataType) -> pa.Buffer:
    offsets = np.zeros(count + 1, np.int64)
    np.cumsum(_packed(lengths, count, np.dtype(np.int64)), out=offsets[1:])
    if pa.types.is_large_string(kind) or pa.types.is_large_binary(kind) or pa.types.is_large_list(kind):
        return pa.py_buffer(offsets)
    if offsets[-1] >= 1 << 31:
        raise MemoryError("the results of one call exceed 2 GiB")
    return pa.py_buffer(offsets.astype(np.int32))


def _text(values: list[str], kind: pa.DataType) -> pa.Array:
    joined = "".join(values)
    if joined.isascii():
        offsets = _offsets(map(len, values), len(values), kind)
        return pa.Array.from_buffers(kind, len(values), [None, offsets, pa.py_buffer(joined.encode())])
    try:
        return _bytes(list(map(str.encode, values)), kind)
    except UnicodeEncodeError as error:
        raise Mismatch(error.object, "valid Unicode text") from None


def _bytes(values: list[bytes], kind: pa.DataType) -> pa.Array:
    offsets = _offsets(map(len, values), len(values), kind)
    return pa.Array.from_buffers(kind, len(values), [None, offsets, pa.py_buffer(b"".join(values))])


def _numbers(values: list[Any], kinds: set[type], kind: pa.DataType) -> pa.Array:
    dtype = numpy_dtype(kind)
    if dtype.kind == "f":
        _require(values, kinds, (float, int, np.floating, np.integer), dtype.name)
        if any(issubclass(one, (int, np.integer)) for one in kinds):
            for value in values:
                if isinstance(value, (int, np.integer)) and not _exact(int(value), dtype):
                    raise Mismatch(value, dtype.name)
        return from_numpy(_packed(values, len(values), np.dtype(np.float64)), kind)
    _require(values, kinds, (int, np.integer), dtype.name)
    try:
        return from_numpy(_packed(values, len(values), dtype), kind)
    except struct.error:
        limits = np.iinfo(dtype)
        raise Mismatch(next(v for v in map(int, values) if not limits.min <= v <= limits.max), dtype.name) from None


def _exact(value: int, dtype: np.dtype[Any]) -> bool:
    return abs(value) <= 2048 or (abs(value) <= int(np.finfo(dtype).max) and int(dtype.type(value)) == value)


def from_numpy(array: npt.NDArray[Any], kind: pa.DataType) -> pa.Array:
    """Return all the elements as a column of numbers. A float may be rounded, and nothing else."""
    dtype = numpy_dtype(kind)
    flat = converted = np.ascontiguousarray(array).reshape(-1)
    if flat.size and flat.dtype.kind not in ("iuf" if dtype.kind == "f" else "iu"):
        raise Mismatch(flat[:1].tolist()[0], dtype.name)
    if flat.dtype != dtype:
        with np.errstate(all="ignore"):
            converted = flat.astype(dtype)
            if flat.dtype.kind == "f":
                wrong = np.isinf(converted) & ~np.isinf(flat)
            else:
                wrong = (converted.astype(flat.dtype) != flat) | ((converted < 0) != (flat < 0))
        if wrong.any():
            raise Mismatch(flat[wrong][0].item(), dtype.name)
    return pa.Array.from_buffers(kind, flat.size, [None, pa.py_buffer(converted)])


def as_numpy(value: Any) -> Any:
    """Return a tensor of PyTorch, JAX or Pillow as a NumPy array, and anything else as it is."""
    if isinstance(value, (np.ndarray, np.generic)):
        return value
    if hasattr(value, "detach"):
        value = value.detach().cpu()
        # NumPy has no bfloat16, and float32 holds each of its values.
        return (value.float() if "bfloat16" in str(value.dtype) else value).numpy()
    return np.asarray(value) if hasattr(value, "__array__") or hasattr(value, "__array_interface__") else value


def _elements(arrays: list[npt.NDArray[Any]], kind: pa.DataType) -> pa.Array:
    if len({array.dtype for array in arrays}) == 1:
        return from_numpy(np.concatenate(arrays, axis=None), kind)
    return pa.concat_arrays([from_numpy(array, kind) for array in arrays])


def _nest(kind: pa.DataType, lengths: list[int], elements: pa.Array) -> pa.Array:
    if pa.types.is_fixed_size_list(kind):
        return pa.Array.from_buffers(kind, len(lengths), [None], children=[elements])
    offsets = _offsets(lengths, len(lengths), kind)
    return pa.Array.from_buffers(kind, len(lengths), [None, offsets], children=[elements])


class _Described(str):
    __repr__ = str.__str__


def _tensors(values: list[Any], kind: pa.DataType, tensor: Tensor) -> pa.Array:
    arrays = []
    for value in values:
        try:
            array = np.array(value) if isinstance(value, (list, tuple)) else as_numpy(value)
        except ValueError:
            array = None
        if not isinstance(array, np.ndarray):
            raise Mismatch(value, "an array")
        if tensor.shape not in (None, array.shape) or tensor.ndim not in (None, array.ndim):
            expected = f"shape {tensor.shape}" if tensor.shape else f"an array of {tensor.ndim} dimensions"
            raise Mismatch(_Described(f"an array of shape {array.shape}"), expected)
        arrays.append(array)
    elements, sizes = _elements(arrays, tensor.element), [array.size for array in arrays]
    if not pa.types.is_struct(kind):
        return _nest(kind, sizes, elements)
    shapes = encode([array.shape for array in arrays], kind.field("shape"))
    return pa.StructArray.from_arrays([_nest(kind.field("data").type, sizes, elements), shapes], fields=list(kind))


def _lists(values: list[Any], kinds: set[type], kind: pa.DataType) -> pa.Array:
    if not kinds <= {list, tuple, np.ndarray}:
        values = list(map(as_numpy, values))
        kinds = set(map(type, values))
    _require(values, kinds, (list, tuple, np.ndarray), "a list")
    flat = is_number(kind.value_type)
    if np.ndarray in kinds:
        for value in values:
            if isinstance(value, np.ndarray) and (value.ndim == 0 or (flat and value.ndim > 1)):
                raise Mismatch(_Described(f"an array of shape {value.shape}"), "a flat list, not DataType.tensor,")
    lengths = list(map(len, values))
    if pa.types.is_fixed_size_list(kind) and (wrong := set(lengths) - {kind.list_size}):
        raise Mismatch(_Described(f"{wrong.pop()} values"), f"a list of {kind.list_size}")
    if flat and kinds == {np.ndarray} and all(value.dtype != object for value in values):
        return _nest(kind, lengths, _elements(values, kind.value_type))
    return _nest(kind, lengths, encode(list(itertools.chain.from_iterable(values)), kind.value_field))


def _structs(values: list[Any], kinds: set[type], kind: pa.DataType) -> pa.Array:
    names = [field.name for field in kind]
    expected = f"a struct of {', '.join(names)}"
    if len(kinds) == 1 and list(getattr(next(iter(kinds)), "__dataclass_fields__", ())) == names:
        members = [list(map(operator.attrgetter(name), values)) for name in names]
    else:
        dicts = values if kinds == {dict} else [_as_dict(value, names, expected) for value in values]
        members = _members(dicts, names, expected)
    columns = []
    for field, member in zip(kind, members, strict=True):
        try:
            columns.append(encode(member, field))
        except Mismatch as mismatch:
            mismatch.args = (f"{mismatch}, in field {field.name!r}",)
            raise
    return pa.StructArray.from_arrays(columns, fields=list(kind))


def _members(values: list[dict[Any, Any]], names: list[str], expected: str) -> list[list[Any]]:
    # Dicts that have every key, and no more keys than that, need no search for others.
    if sum(map(len, values)) == len(values) * len(names):
        with contextlib.suppress(KeyError):
            return [[value[name] for value in values] for name in names]
    if unknown := set(itertools.chain.from_iterable(values)).difference(names):
        raise Mismatch(_Described(f"the key {show(unknown.pop())}"), expected)
    # A key that is left out is null, as in a TypedDict that is not total.
    return [[value.get(name) for value in values] for name in names]


def _as_dict(value: Any, names: list[str], expected: str) -> dict[Any, Any]:
    if isinstance(value, dict):
        return dict(value)
    if hasattr(value, "__dataclass_fields__"):
        import dataclasses

        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, tuple) and len(value) == len(names):
        return dict(zip(getattr(value, "_fields", names), value, strict=True))
    raise Mismatch(value, expected)


def _maps(values: list[Any], kinds: set[type], kind: pa.DataType) -> pa.Array:
    _require(values, kinds, (dict,), "a dict")
    keys = encode(list(itertools.chain.from_iterable(values)), kind.key_field)
    if keys.null_count:
        raise Mismatch(None, "a key")
    items = encode([item for value in values for item in value.values()], kind.item_field)
    entries = pa.StructArray.from_arrays([keys, items], fields=[kind.key_field, kind.item_field])
    return _nest(kind, list(map(len, values)), entries)


_OTHERS: list[tuple[Callable[[pa.DataType], bool], tuple[type, ...]]] = [
    (pa.types.is_timestamp, (datetime.datetime,)),
    (pa.types.is_date, (datetime.date,)),
    (pa.types.is_time, (datetime.time,)),
    (pa.types.is_duration, (datetime.timedelta,)),
    (pa.types.is_decimal, (decimal.Decimal, int)),
    (pa.types.is_fixed_size_binary, (bytes,)),
]


def _others(values: list[Any], kinds: set[type], kind: pa.DataType) -> pa.Array:
    _require(values, kinds, next((allowed for matches, allowed in _OTHERS if matches(kind)), ()), str(kind))
    try:
        array = pa.array(values, kind)
    except pa.ArrowException, OverflowError:
        raise Mismatch(values[0], str(kind)) from None
    # Reading back finds what pyarrow drops in silence: a time zone, or a fraction of the unit.
    for value, stored in zip(values, array.to_pylist(), strict=True):
        if value != stored:
            raise Mismatch(value, str(kind))
    return array
