"""The column that a batch function takes."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import numpy.typing as npt
import pyarrow as pa

from . import _device
from ._arguments import numbers, stacked, storage, to_values
from ._types import DataType, is_number, tensor_of


class Series:
    """One argument of a batch function: a value for each row."""

    def __init__(self, array: pa.Array, field: pa.Field | None = None) -> None:
        self._array = array
        self._field = pa.field("item", array.type) if field is None else field

    @classmethod
    def from_arrow(cls, array: pa.Array | pa.ChunkedArray) -> Series:
        return cls(array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array)

    @classmethod
    def from_pylist(cls, values: Sequence[Any], dtype: DataType | None = None) -> Series:
        """Make a Series, as a unit test would. NumPy arrays become tensors."""
        from ._results import encode

        arrays = [value for value in values if isinstance(value, np.ndarray)]
        if dtype is None and arrays:
            shapes = {array.shape for array in arrays}
            dtype = DataType.tensor(arrays[0].dtype.type, shapes.pop() if len(shapes) == 1 else None)
        if dtype is None:
            return cls(pa.array(values))
        return cls(encode(list(values), dtype._field), dtype._field)

    @classmethod
    def from_numpy(cls, array: npt.NDArray[Any]) -> Series:
        """Make a Series whose rows lie along the first axis."""
        return cls(pa.array(array)) if array.ndim == 1 else cls.from_pylist(list(array))

    def __len__(self) -> int:
        return len(self._array)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.to_pylist())

    def __getitem__(self, row: int) -> Any:
        return to_values(self._array.slice(range(len(self))[row], 1), self._field)[0]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> npt.NDArray[Any]:
        return np.array(self.to_numpy(), dtype) if copy else np.asarray(self.to_numpy(), dtype)

    def __repr__(self) -> str:
        return f"Series({len(self)} rows of {self._array.type})"

    def to_arrow(self) -> pa.Array:
        return self._array

    def to_pylist(self) -> list[Any]:
        """Return the values: None for a null, and NumPy arrays for images and audio."""
        return to_values(self._array, self._field)

    def to_numpy(self) -> npt.NDArray[Any]:
        """Return one array, without a copy for numbers, embeddings and frames of one size.

        Rows of different shapes, or with nulls among them, give an array of objects.
        Null numbers become NaN.
        """
        array, tensor = storage(self._array), tensor_of(self._field)
        if not array.null_count:
            if is_number(array.type):
                return numbers(array)
            if tensor and tensor.shape is not None:
                return stacked(array, tensor.shape)
            fixed = pa.types.is_fixed_size_list(array.type) and is_number(array.type.value_type)
            if fixed and not array.values.null_count:
                return stacked(array, (array.type.list_size,))
        if not tensor:
            converted: npt.NDArray[Any] = array.to_numpy(zero_copy_only=False)
            return converted
        rows = np.empty(len(array), object)
        for i, row in enumerate(self.to_pylist()):
            rows[i] = row
        return rows

    def to_pandas(self) -> Any:
        """Return a pandas Series."""
        if tensor_of(self._field):
            import pandas

            return pandas.Series(self.to_pylist(), dtype=object)
        return self._array.to_pandas()

    def to_torch(self) -> Any:
        """Return `to_numpy()` as a PyTorch tensor over the same memory, pinned where it can be.

        Rows of different shapes give a list with a tensor, or None, for each.
        """
        array = self.to_numpy()
        if array.dtype != object:
            return _device.to_torch(array)
        return [None if row is None else _device.to_torch(row) for row in array]
