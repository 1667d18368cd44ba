"""Results are checked, never coerced."""

import dataclasses
import datetime
import decimal
import enum
import random
from typing import Annotated, Literal, NamedTuple, Optional, TypedDict

import numpy as np
import numpy.typing as npt
import pandas as pd
import pyarrow as pa
import pytest
from headrace import DataType, Series
from headrace._arguments import to_values
from headrace._columns import WrongShape, encode_column
from headrace._results import encode_rows
from headrace._types import field_of


@dataclasses.dataclass
class Point:
    x: int
    label: str | None


class Loose(TypedDict, total=False):
    x: int
    label: str


class Pair(NamedTuple):
    x: int
    label: str


class Colour(enum.StrEnum):
    RED = "red"


@dataclasses.dataclass
class Tree:
    children: list[Tree]


POINT = pa.struct({"x": pa.int64(), "label": pa.string()}.items())
NOON = datetime.datetime(2024, 1, 1, 12)


@pytest.mark.parametrize(
    ("hint", "arrow_type"),
    [
        (Optional[int], pa.int64()),  # noqa: UP045
        (int | float | None, pa.float64()),
        (list[list[str | None]], pa.list_(pa.list_(pa.string()))),
        (tuple[int, ...], pa.list_(pa.int64())),
        (dict[str, float], pa.map_(pa.string(), pa.float64())),
        (Point, POINT),
        (Loose, POINT),
        (Pair, POINT),
        ({"x": int, "label": DataType.string()}, POINT),
        (Literal["a", "b"], pa.string()),
        (Colour, pa.string()),
        (np.float32, pa.float32()),
        (npt.NDArray[np.float32], pa.list_(pa.float32())),
        (Annotated[np.ndarray, DataType.embedding(DataType.float32(), 3)] | None, pa.list_(pa.float32(), 3)),
    ],
)
def test_types_from_hints(hint, arrow_type):
    assert field_of(hint).type == arrow_type


@pytest.mark.parametrize("hint", [object, list, dict, np.ndarray, int | str, Tree])
def test_hints_that_name_no_type(hint):
    with pytest.raises(TypeError):
        field_of(hint)


@pytest.mark.parametrize(
    ("dtype", "good", "bad", "shown"),
    [
        (int, 1, "7", "'7'"),
        (int, 1, 1.9, "1.9"),
        (int, 1, float("nan"), "nan"),
        (int, 1, True, "True"),
        (int, -(2**63), 2**63, str(2**63)),
        (np.uint8, 255, 300, "300"),
        (np.uint8, np.int64(3), np.int8(-1), "-1"),
        (float, 2, 2**53 + 1, str(2**53 + 1)),
        (float, 2.5, 10**400, "1000"),
        (np.float32, 0.5, 1e300, "1e+300"),
        (bool, True, 1, "1"),
        (str, "é", b"a", "b'a'"),
        (str, "a", "\ud800", "ud800"),
        (bytes, b"a", "a", "'a'"),
        (list[str], ["ab"], "ab", "'ab'"),
        (list[int], [1, None], [1, 2.5], "2.5"),
        (list[int], [], np.array([1.5]), "1.5"),
        (Point, {"x": 1, "label": None}, {"x": 1, "lable": "a"}, "lable"),
        (Point, {"x": 1, "label": "a"}, {"x": "1", "label": "a"}, "in field 'x'"),
        (DataType.embedding(DataType.float32(), 2), [1.0, 2.0], [1.0], "1 values"),
        (datetime.date, NOON.date(), NOON, "2024"),
        (datetime.datetime, NOON, NOON.replace(tzinfo=datetime.UTC), "2024"),
        (DataType.timestamp("s"), NOON, NOON.replace(microsecond=1), "2024"),
        (DataType.decimal128(4, 1), decimal.Decimal("1.5"), decimal.Decimal("1.55"), "1.55"),
    ],
)
def test_a_misfit_fails_only_its_row(dtype, good, bad, shown):
    array, misfits = encode_rows([good, None, bad, good], field_of(dtype))
    array.validate(full=True)
    assert array.to_pylist() == [good, None, None, good]
    assert list(misfits) == [2]
    assert shown in str(misfits[2])


def test_records_of_every_kind():
    array, misfits = encode_rows([Point(1, "a"), Pair(2, "b"), (3, "c"), {"x": 4}], field_of(Point))
    assert not misfits
    assert [tuple(row.values()) for row in array.to_pylist()] == [(1, "a"), (2, "b"), (3, "c"), (4, None)]
    assert to_values(array.slice(3), field_of(Point), Point | None) == [Point(4, None)]
    assert encode_rows([Colour.RED], field_of(Colour))[0].to_pylist() == ["red"]


@pytest.mark.parametrize(
    "dtype", [DataType.image("RGB", 2, 4), DataType.image(), DataType.tensor(DataType.uint8())], ids=str
)
def test_arrays_come_back_with_their_shapes(dtype):
    pixels = np.arange(24, dtype=np.uint8).reshape(4, 2, 3).transpose(1, 0, 2)
    array, misfits = encode_rows([pixels, None, pixels / 2, pixels.astype(int) * 20, pixels + 1], field_of(dtype))
    assert list(misfits) == [2, 3]
    back = to_values(array.slice(1), field_of(dtype))
    assert back[:3] == [None] * 3
    np.testing.assert_array_equal(back[3], pixels + 1)


@pytest.mark.parametrize(
    "wrap", [list, tuple, iter, np.array, pa.array, pd.Series, Series.from_pylist, lambda v: pa.chunked_array([v])]
)
def test_batch_results_in_every_container(wrap):
    field = field_of(np.uint8)
    array, misfits = encode_column(wrap([1, 300, 3]), field, 3)
    assert (array.type, array.to_pylist(), list(misfits)) == (pa.uint8(), [1, None, 3], [1])
    assert 1 in encode_column(wrap([1.0, float("nan")]), field, 2)[1]
    with pytest.raises(WrongShape, match="1 value for 3 rows"):
        encode_column(wrap([1]), field, 3)


@pytest.mark.parametrize("result", [5, "abc", None, np.float32(1), np.array(1)])
def test_batch_result_that_is_no_column(result):
    with pytest.raises(WrongShape):
        encode_column(result, field_of(str), 3)


@pytest.mark.parametrize("wrap", [dict, pd.DataFrame, pa.table, pa.record_batch])
def test_batch_of_structs_from_a_table(wrap):
    array, misfits = encode_column(wrap({"label": ["a", None], "x": [1, 2]}), field_of(Point), 2)
    assert (array.to_pylist(), misfits) == ([{"x": 1, "label": "a"}, {"x": 2, "label": None}], {})
    with pytest.raises(WrongShape, match="lable"):
        encode_column(wrap({"lable": ["a"], "x": [1]}), field_of(Point), 1)


def test_masked_values_are_null():
    assert encode_column(np.ma.array([1, 2], mask=[True, False]), field_of(int), 2)[0].to_pylist() == [None, 2]


def random_type(rng, depth=0):
    """Return an Arrow type, and a maker of its values."""
    scalars = [
        (pa.int64(), lambda: rng.randrange(-(2**63), 2**63)),
        (pa.uint8(), lambda: rng.randrange(256)),
        (pa.float64(), rng.random),
        (pa.bool_(), lambda: rng.random() < 0.5),
        (pa.string(), lambda: "".join(rng.choices("ab\0é你😀"[: rng.choice((3, 6))], k=rng.randrange(4)))),
        (pa.large_binary(), lambda: rng.randbytes(rng.randrange(3))),
    ]
    if depth == 3 or rng.random() < 0.3:
        kind, make = rng.choice(scalars)
    else:
        (a, make_a), (b, make_b) = random_type(rng, depth + 1), random_type(rng, depth + 1)
        kind, make = rng.choice(
            [
                (pa.list_(a), lambda: [make_a() for _ in range(rng.randrange(3))]),
                (pa.list_(a, 2), lambda: [make_a(), make_a()]),
                (pa.struct([("a", a), ("b", b)]), lambda: {"a": make_a(), "b": make_b()}),
                (pa.map_(pa.string(), a), lambda: {key: make_a() for key in "xy"[: rng.randrange(3)]}),
            ]
        )
    nulls = rng.choice((0, 0.3))
    return kind, lambda: None if rng.random() < nulls else make()


@pytest.mark.parametrize("seed", range(200))
def test_random_values_agree_with_pyarrow(seed):
    rng = random.Random(seed)
    kind, make = random_type(rng)
    values = [make() for _ in range(rng.randrange(1, 20))]
    array, misfits = encode_rows(values, field_of(kind))
    array.validate(full=True)
    assert not misfits
    assert array.equals(pa.array(values, kind))
    assert to_values(pa.array(values, kind).slice(1), field_of(kind)) == values[1:]
