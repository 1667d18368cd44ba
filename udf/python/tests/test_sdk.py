"""What a user's own unit tests rely on, and how signatures are read."""

import asyncio
import functools
from collections.abc import AsyncIterator, Iterator
from typing import TYPE_CHECKING

import headrace
import numpy as np
import pytest
from headrace import DataType, Series
from headrace._channel import Fatal
from headrace._inspect import Function

if TYPE_CHECKING:
    import torch


@headrace.func(max_retries=2, on_error="log", use_process=True)
def shout(text: str) -> str:
    headrace.context().count("shouts")
    return text.upper()


@headrace.func.batch(return_dtype=DataType.float32(), batch_size=8)
def means(frames: Series):
    return frames.to_numpy().mean(axis=(1, 2, 3))


@headrace.cls(gpus=0.5, max_concurrency=2, max_retries=1)
class Model:
    def __init__(self, name: str, size: int = 1):
        self.name = name

    @headrace.method(unnest=True)
    async def ask(self, text: str, extra: OnlyForCheckers = None) -> dict[str, int]:  # noqa: F821
        return {self.name: len(text)}

    async def stream(self, text: str) -> AsyncIterator[str]:
        yield text

    @staticmethod
    def count(texts: Series) -> list[int]:
        return [len(text) for text in texts]

    def _private(self): ...


@functools.cache
def cached(text: str) -> Iterator[int]:
    return iter([1])


def test_decorated_code_is_still_plain_code():
    assert shout("a") == "A"
    assert asyncio.run(Model("m").ask("abc")) == {"m": 3}
    assert means(Series.from_pylist([np.full((2, 2, 3), n, np.uint8) for n in (1, 3)])).tolist() == [1, 3]


def test_series():
    series = Series.from_pylist([1, None, 3])
    assert (len(series), list(series), series[-1]) == (3, [1, None, 3], 3)
    np.testing.assert_array_equal(series.to_numpy(), [1, np.nan, 3])
    ragged = Series.from_pylist([np.zeros(2), None, np.zeros(3)]).to_numpy()
    assert [None if row is None else row.shape for row in ragged] == [(2,), None, (3,)]


def describe(name):
    signature = Function(f"{__name__}:{name}", None).describe()
    return signature, {method["name"]: method for method in signature["methods"]}


def test_signature_of_a_class():
    signature, methods = describe("Model")
    assert (signature["default"], signature["gpu"], signature["concurrency"]) == ("ask", 0.5, 2)
    assert signature["init"] == [{"name": "name", "optional": False}, {"name": "size", "optional": True}]
    assert {name: (m["kind"], m["async"], len(m["params"]), m["retries"]) for name, m in methods.items()} == {
        "ask": ("row", True, 2, 1),
        "stream": ("generator", True, 1, 1),
        "count": ("batch", False, 1, 1),
    }
    assert all(method["returns"] for method in methods.values())
    assert describe("Model.count")[0]["default"] == "count"


def test_signatures_of_functions():
    assert describe("shout")[1]["shout"]["keepNull"]
    assert describe("means")[1]["means"]["maxBatchSize"] == 8
    assert describe("cached")[1]["cached"]["kind"] == "generator"


class Lazy:
    def __init__(self, device: torch.device | None = None) -> None: ...
    def __call__(self, pixels: torch.Tensor, scales: Series) -> list[float]: ...
    def unknown(self, text: str) -> torch.Tensor: ...


def test_a_hint_that_only_checkers_import_spoils_no_other():
    signature, methods = describe("Lazy")
    assert signature["init"] == [{"name": "device", "optional": True}]
    assert (methods["__call__"]["kind"], methods["__call__"]["untyped"]) == ("batch", "")
    assert "torch.Tensor" in methods["unknown"]["untyped"]


def test_mistakes_are_named():
    with pytest.raises(Fatal, match="did you mean 'stream'"):
        describe("Model.straem")
    with pytest.raises(TypeError, match="unknown option 'batch_size'"):
        headrace.func(batch_size=3)
    with pytest.raises(ValueError, match="on_error"):
        headrace.func(on_error="skip")
