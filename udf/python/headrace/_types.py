"""Result types: DataType, and Arrow fields from type hints."""

import builtins
import collections.abc
import datetime
import enum
import json
import math
import typing
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

_NAME, _METADATA = b"ARROW:extension:name", b"ARROW:extension:metadata"
_FIXED, _VARIABLE = b"arrow.fixed_shape_tensor", b"arrow.variable_shape_tensor"
_MEDIA, _ANY_SHAPE = b"headrace.media", b"headrace.ndarray"
_CHANNELS = {"L": (), "LA": (2,), "RGB": (3,), "RGBA": (4,)}
_MAX_DEPTH = 32


class DataType:
    """The type of a result, for `return_dtype`."""

    def __init__(self, arrow_type: pa.DataType, metadata: dict[bytes, bytes] | None = None) -> None:
        self._field = plain(pa.field("item", arrow_type, metadata=metadata))

    def __repr__(self) -> str:
        return f"DataType({self._field.type})"

    def __eq__(self, other: object) -> builtins.bool:
        return isinstance(other, DataType) and self._field.equals(other._field, check_metadata=True)

    def __hash__(self) -> int:
        return hash(self._field)

    def to_arrow_dtype(self) -> pa.DataType:
        """Return the Arrow type in which values are stored."""
        return self._field.type

    @classmethod
    def from_arrow_type(cls, arrow_type: pa.DataType) -> DataType:
        return cls(arrow_type)

    @classmethod
    def bool(cls) -> DataType:
        return cls(pa.bool_())

    @classmethod
    def int8(cls) -> DataType:
        return cls(pa.int8())

    @classmethod
    def int16(cls) -> DataType:
        return cls(pa.int16())

    @classmethod
    def int32(cls) -> DataType:
        return cls(pa.int32())

    @classmethod
    def int64(cls) -> DataType:
        return cls(pa.int64())

    @classmethod
    def uint8(cls) -> DataType:
        return cls(pa.uint8())

    @classmethod
    def uint16(cls) -> DataType:
        return cls(pa.uint16())

    @classmethod
    def uint32(cls) -> DataType:
        return cls(pa.uint32())

    @classmethod
    def uint64(cls) -> DataType:
        return cls(pa.uint64())

    @classmethod
    def float16(cls) -> DataType:
        return cls(pa.float16())

    @classmethod
    def float32(cls) -> DataType:
        return cls(pa.float32())

    @classmethod
    def float64(cls) -> DataType:
        return cls(pa.float64())

    @classmethod
    def string(cls) -> DataType:
        return cls(pa.string())

    @classmethod
    def binary(cls) -> DataType:
        return cls(pa.binary())

    @classmethod
    def date(cls) -> DataType:
        return cls(pa.date32())

    @classmethod
    def time(cls) -> DataType:
        return cls(pa.time64("us"))

    @classmethod
    def timestamp(cls, timeunit: str = "us", timezone: str | None = None) -> DataType:
        return cls(pa.timestamp(timeunit, timezone))

    @classmethod
    def duration(cls, timeunit: str = "us") -> DataType:
        return cls(pa.duration(timeunit))

    @classmethod
    def decimal128(cls, precision: int, scale: int) -> DataType:
        return cls(pa.decimal128(precision, scale))

    @classmethod
    def list(cls, dtype: object) -> DataType:
        return cls(pa.list_(field_of(dtype)))

    @classmethod
    def fixed_size_list(cls, dtype: object, size: int) -> DataType:
        return cls(pa.list_(field_of(dtype), size))

    @classmethod
    def map(cls, key_type: object, value_type: object) -> DataType:
        return cls(pa.map_(field_of(key_type).type, field_of(value_type).with_name("value")))

    @classmethod
    def struct(cls, fields: Mapping[str, object]) -> DataType:
        return cls(pa.struct([field_of(dtype).with_name(name) for name, dtype in fields.items()]))

    @classmethod
    def embedding(cls, dtype: object, size: int) -> DataType:
        """Exactly `size` numbers."""
        return cls(pa.list_(_number(dtype), size))

    @classmethod
    def tensor(cls, dtype: object, shape: Sequence[int | None] | None = None) -> DataType:
        """A NumPy array. None in `shape` is a side that varies; no `shape` is any array."""
        element = _number(dtype)
        if shape is None:
            parts = {"data": pa.list_(element), "shape": pa.list_(pa.int32())}
            return cls(pa.struct(parts.items()), {_ANY_SHAPE: b"true"})
        sides = [side for side in shape if side is not None]
        if len(sides) == len(shape):
            described = json.dumps({"shape": sides}, separators=(",", ":")).encode()
            return cls(pa.list_(element, math.prod(sides)), {_NAME: _FIXED, _METADATA: described})
        parts = {"data": pa.list_(element), "shape": pa.list_(pa.int32(), len(shape))}
        return cls(pa.struct(parts.items()), {_NAME: _VARIABLE, _METADATA: b"{}"})

    @classmethod
    def image(cls, mode: str = "RGB", height: int | None = None, width: int | None = None) -> DataType:
        """Pixels as uint8 `[height, width, channels]`; mode "L" has no channel axis."""
        if mode not in _CHANNELS:
            raise ValueError(f"an image's mode is one of {', '.join(_CHANNELS)}, not {mode!r}")
        return cls.tensor(cls.uint8(), (height, width, *_CHANNELS[mode]))

    @classmethod
    def audio(cls) -> DataType:
        """One channel of float32 samples, as the audio step gives."""
        return cls(pa.list_(pa.float32()), {_MEDIA: b"audio"})


def _number(dtype: object) -> pa.DataType:
    element = field_of(dtype).type
    if not is_number(element):
        raise TypeError(f"the elements must be numbers, not {element}")
    return element


def is_number(arrow_type: pa.DataType) -> bool:
    return bool(pa.types.is_integer(arrow_type) or pa.types.is_floating(arrow_type))


def numpy_dtype(arrow_type: pa.DataType) -> np.dtype[Any]:
    """Return the NumPy type of a number; pyarrow's own way imports pandas."""
    if pa.types.is_floating(arrow_type):
        kind = "f"
    else:
        kind = "i" if pa.types.is_signed_integer(arrow_type) else "u"
    return np.dtype(f"{kind}{arrow_type.bit_width // 8}")


def plain(field: pa.Field) -> pa.Field:
    """Return the field with a tensor type as its storage and metadata, as the runner has it."""
    name = getattr(field.type, "extension_name", None)
    if name is None:
        return field
    metadata = {}
    if name.encode() in (_FIXED, _VARIABLE):
        described = {"shape": field.type.shape} if name.encode() == _FIXED else {}
        metadata = {_NAME: name.encode(), _METADATA: json.dumps(described).encode()}
    return pa.field(field.name, field.type.storage_type, metadata=metadata or None)


class Tensor(NamedTuple):
    """How a column that holds a NumPy array in each row is stored."""

    element: pa.DataType
    # The shape of every row, or None where it varies.
    shape: tuple[int, ...] | None
    # None where that varies too.
    ndim: int | None


def tensor_of(field: pa.Field) -> Tensor | None:
    field = plain(field)
    metadata, storage = field.metadata or {}, field.type
    if metadata.get(_NAME) == _FIXED:
        shape = tuple(json.loads(metadata[_METADATA])["shape"])
        return Tensor(storage.value_type, shape, len(shape))
    if metadata.get(_NAME) == _VARIABLE or _ANY_SHAPE in metadata:
        ndim = getattr(storage.field("shape").type, "list_size", None)
        return Tensor(storage.field("data").type.value_type, None, ndim)
    if metadata.get(_MEDIA) == b"audio":
        return Tensor(storage.value_type, None, 1)
    return None


_SCALARS = {
    bool: pa.bool_(),
    int: pa.int64(),
    float: pa.float64(),
    str: pa.string(),
    bytes: pa.binary(),
    datetime.datetime: pa.timestamp("us"),
    datetime.date: pa.date32(),
    datetime.time: pa.time64("us"),
    datetime.timedelta: pa.duration("us"),
}


def required(hint: Any) -> Any:
    """Return the hint without `| None`, aliases or annotations."""
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin is typing.Annotated:
        return required(arguments[0])
    if origin is typing.Union:
        others = [argument for argument in arguments if argument is not type(None)]
        return required(others[0]) if len(others) == 1 else hint
    if isinstance(origin or hint, typing.TypeAliasType):
        return required(origin.__value__[arguments] if origin else hint.__value__)
    return required(hint.__supertype__) if hasattr(hint, "__supertype__") else hint


def members(hint: Any) -> dict[str, Any] | None:
    """Return the fields' hints of a dataclass, TypedDict or NamedTuple."""
    if not isinstance(hint, type):
        return None
    if hasattr(hint, "__dataclass_fields__"):
        import dataclasses

        hints = typing.get_type_hints(hint, include_extras=True)
        return {field.name: hints[field.name] for field in dataclasses.fields(hint)}
    if hasattr(hint, "__total__") or (issubclass(hint, tuple) and hasattr(hint, "_fields")):
        return typing.get_type_hints(hint, include_extras=True)
    return None


def field_of(hint: Any, depth: int = 0) -> pa.Field:
    """Return the field for a DataType, an Arrow type or schema, or a type hint."""
    if depth > _MAX_DEPTH:
        raise TypeError(f"the type is nested more than {_MAX_DEPTH} deep, or contains itself")
    if isinstance(hint, DataType):
        return hint._field
    if isinstance(hint, pa.DataType):
        return DataType(hint)._field
    if isinstance(hint, pa.Schema):
        return pa.field("item", pa.struct([plain(field) for field in hint]))
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin is typing.Annotated:
        stated = [note for note in arguments[1:] if isinstance(note, (DataType, pa.DataType))]
        return field_of(stated[0] if stated else arguments[0], depth)
    if origin in (typing.Required, typing.NotRequired, typing.ReadOnly):
        return field_of(arguments[0], depth)
    if origin is typing.Union:
        others = [argument for argument in arguments if argument is not type(None)]
        if set(others) == {int, float}:
            return field_of(float)
        if len(others) == 1:
            return field_of(others[0], depth)
    elif (bare := required(hint)) is not hint:
        return field_of(bare, depth)
    if origin is np.ndarray:
        return _array_field(hint)
    return pa.field("item", _storage(hint, depth + 1))


def _storage(hint: Any, depth: int) -> pa.DataType:
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    fields = hint if isinstance(hint, dict) else members(hint)
    if fields:
        return pa.struct([field_of(inner, depth).with_name(name) for name, inner in fields.items()])
    if origin is None and isinstance(hint, type):
        if hint in _SCALARS:
            return _SCALARS[hint]
        if issubclass(hint, (np.number, np.bool_)):
            return pa.from_numpy_dtype(hint)
        if issubclass(hint, enum.Enum) and issubclass(hint, (str, int)):
            return _SCALARS[str if issubclass(hint, str) else int]
    if origin is typing.Literal and len({type(choice) for choice in arguments}) == 1:
        return _storage(type(arguments[0]), depth)
    if origin in (list, collections.abc.Sequence) and arguments:
        return pa.list_(field_of(arguments[0], depth))
    if origin is tuple and arguments:
        if arguments[-1] is Ellipsis:
            return pa.list_(field_of(arguments[0], depth))
        return _storage({f"_{i}": inner for i, inner in enumerate(arguments)}, depth)
    if origin in (dict, collections.abc.Mapping) and arguments:
        key, value = (field_of(inner, depth) for inner in arguments)
        return pa.map_(key.type, value.with_name("value"))
    raise TypeError(f"{getattr(hint, '__name__', hint) if origin is None else hint} names no column type")


def _array_field(hint: Any) -> pa.Field:
    shape, dtype = typing.get_args(hint)
    element = (typing.get_args(dtype) or (Any,))[0]
    sides = typing.get_args(shape)
    if len(sides) < 2 or Ellipsis in sides:
        return DataType.list(_number(element))._field
    return DataType.tensor(element, [None] * len(sides))._field
