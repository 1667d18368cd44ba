"""Arrow columns as the Python values that a function takes."""

import itertools
import math
import typing
from collections.abc import Iterable
from typing import Any

import numpy as np
import numpy.typing as npt
import pyarrow as pa

from ._types import Tensor, is_number, members, numpy_dtype, required, tensor_of

_CACHED_BYTES = 128 << 10


def storage(array: pa.Array) -> pa.Array:
    return array.storage if isinstance(array, pa.ExtensionArray) else array


class _Writable:
    """Arrow calls what it reads immutable, but a function's arguments are its own to draw on."""

    def __init__(self, array: pa.Array) -> None:
        dtype = numpy_dtype(array.type)
        self._data = array.buffers()[1]
        address = self._data.address + array.offset * dtype.itemsize
        self.__array_interface__ = {
            "version": 3,
            "shape": (len(array),),
            "typestr": dtype.str,
            "data": (address, False),
        }


def numbers(array: pa.Array) -> npt.NDArray[Any]:
    """View a column of numbers, whatever its nulls hold."""
    return np.asarray(_Writable(array)) if len(array) else np.empty(0, numpy_dtype(array.type))


def stacked(array: pa.Array, shape: tuple[int, ...]) -> npt.NDArray[Any]:
    """View a column of fixed-size lists of numbers as one array."""
    size = math.prod(shape)
    elements = numbers(array.values)[array.offset * size : (array.offset + len(array)) * size]
    return elements.reshape(len(array), *shape)


def _spans(lists: pa.Array, values: Any) -> list[Any]:
    if pa.types.is_fixed_size_list(lists.type):
        size = lists.type.list_size
        offsets = [(lists.offset + i) * size for i in range(len(lists) + 1)]
    else:
        offsets = numbers(lists.offsets).tolist()
    return [values[start:end] for start, end in itertools.pairwise(offsets)]


def _tensors(array: pa.Array, tensor: Tensor) -> list[Any]:
    if tensor.shape is not None:
        return list(stacked(array, tensor.shape))
    if not pa.types.is_struct(array.type):
        return _spans(array, numbers(array.values))
    data = array.field("data")
    rows = zip(_spans(data, numbers(data.values)), array.field("shape").to_pylist(), _valid(array), strict=True)
    return [row.reshape(shape) if valid else None for row, shape, valid in rows]


def _valid(array: pa.Array) -> list[bool]:
    if not array.null_count:
        return [True] * len(array)
    bits = np.unpackbits(np.frombuffer(array.buffers()[0], np.uint8), bitorder="little")
    valid: list[bool] = bits[array.offset : array.offset + len(array)].astype(bool).tolist()
    return valid


def _is_list(arrow_type: pa.DataType) -> bool:
    return isinstance(arrow_type, (pa.ListType, pa.LargeListType, pa.FixedSizeListType)) and not isinstance(
        arrow_type, pa.MapType
    )


def to_values(array: pa.Array, field: pa.Field, hint: Any = None) -> list[Any]:
    """Return a value for each row: None for a null, and a NumPy view for decoded media."""
    hint = required(hint)
    array = storage(array)
    kind = array.type
    values: list[Any]
    if tensor := tensor_of(field):
        values = _tensors(array, tensor)
    elif pa.types.is_struct(kind):
        values = _records(array, hint)
    elif isinstance(kind, pa.MapType):
        entries = array.values
        inner = (*typing.get_args(hint), None, None)[1]
        keys = _spans(array, to_values(entries.field(0), kind.key_field))
        items = _spans(array, to_values(entries.field(1), kind.item_field, inner))
        values = [dict(zip(k, v, strict=True)) for k, v in zip(keys, items, strict=True)]
    elif _is_list(kind):
        wants_array = (typing.get_origin(hint) or hint) is np.ndarray
        if wants_array and is_number(kind.value_type) and not array.flatten().null_count:
            values = _spans(array, numbers(array.values))
        else:
            inner = None if wants_array else (*typing.get_args(hint), None)[0]
            values = _spans(array, to_values(array.values, kind.value_field, inner))
    else:
        return _scalars(array, hint)
    if array.null_count:
        return [value if valid else None for value, valid in zip(values, _valid(array), strict=True)]
    return values


def each_value(array: pa.Array, field: pa.Field, hint: Any) -> Iterable[Any]:
    """Like to_values, but makes text and bytes a little at a time, in memory that stays in cache."""
    if array.type not in (pa.string(), pa.binary()):
        return to_values(array, field, hint)
    # A failure later on would be taken for the function's.
    array.validate(full=True)
    step = max(1, len(array) * _CACHED_BYTES // (array.nbytes + 64 * len(array) + 1))
    return itertools.chain.from_iterable(array.slice(start, step).to_pylist() for start in range(0, len(array), step))


def _scalars(array: pa.Array, hint: Any) -> list[Any]:
    quick = is_number(array.type) and not array.null_count
    values: list[Any] = numbers(array).tolist() if quick else array.to_pylist()
    # Python will not mix a decimal with a float.
    if hint is float and pa.types.is_decimal(array.type):
        return [None if value is None else float(value) for value in values]
    return values


def _records(array: pa.Array, hint: Any) -> list[Any]:
    hints = members(hint) or {}
    # A dataclass or NamedTuple takes the fields that it has; anything else is a dict.
    as_class = bool(hints) and not issubclass(hint, dict)
    chosen = [(i, field) for i, field in enumerate(array.type) if not as_class or field.name in hints]
    names = [field.name for _, field in chosen]
    columns = [to_values(array.field(i), field, hints.get(field.name)) for i, field in chosen]
    rows = zip(*columns, strict=True) if columns else itertools.repeat((), len(array))
    records = [dict(zip(names, row, strict=True)) for row in rows]
    if as_class:
        return [hint(**record) if valid else None for record, valid in zip(records, _valid(array), strict=True)]
    return records
