"""Finds an entrypoint, and reads its signature from its hints and decorators."""

import annotationlib
import base64
import collections.abc
import importlib
import importlib.machinery
import inspect
import sys
import typing
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa

from ._channel import Fatal, Message
from ._decorators import Options, options_of
from ._series import Series
from ._types import field_of, plain, required

_AGGREGATE = ("accumulate", "merge", "finish")
_STREAMS = tuple(
    getattr(collections.abc, prefix + name)
    for prefix in ("", "Async")
    for name in ("Iterator", "Iterable", "Generator")
)


def encode_type(field: pa.Field) -> str:
    return base64.b64encode(pa.schema([field]).serialize()).decode()


def decode_type(text: str) -> pa.Field:
    return plain(pa.ipc.read_schema(pa.py_buffer(base64.b64decode(text))).field(0))


def column_form(hint: Any) -> str | None:
    """Name the kind of column that a hint asks for, if it is one."""
    kind = typing.get_origin(hint) or hint
    if kind is Series:
        return "series"
    if isinstance(kind, type) and issubclass(kind, (pa.Array, pa.ChunkedArray)):
        return "arrow"
    if getattr(kind, "__name__", "") == "Series" and kind.__module__.startswith("pandas"):
        return "pandas"
    return None


def element_hint(hint: Any) -> Any:
    """Return T of Iterator[T] and its like, or None."""
    streams = typing.get_origin(hint) in (*_STREAMS, list, collections.abc.Sequence)
    return (*typing.get_args(hint), None)[0] if streams else None


def _signature(function: Callable[..., Any]) -> inspect.Signature:
    """A hint may name what is imported only for checkers, with no quotes."""
    return inspect.signature(function, annotation_format=annotationlib.Format.FORWARDREF)


def _hint(function: Any, annotation: Any) -> Any:
    """Resolve one annotation by itself, so that a name imported only for checkers spoils no other."""
    if annotation is inspect.Parameter.empty:
        return None
    holder = type("Holder", (), {"__annotations__": {"hint": annotation}})
    namespace = getattr(inspect.unwrap(function), "__globals__", {})
    try:
        return typing.get_type_hints(holder, namespace, namespace, include_extras=True)["hint"]
    except NameError, AttributeError, TypeError, SyntaxError:
        return annotation


class Method:
    """One callable of a function."""

    def __init__(self, name: str, function: Callable[..., Any], bound: bool, shared: Options) -> None:
        self.name = name
        self.options: Options = {**shared, **(options_of(function) or {})}
        signature = _signature(function)
        parameters = list(signature.parameters.values())[bound:]
        self.params = [p for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
        rest = [p for p in parameters if p.kind is p.VAR_POSITIONAL]
        self.variadic = bool(rest)
        self._hints = [required(_hint(function, p.annotation)) for p in self.params + rest]
        self.return_hint = _hint(function, signature.return_annotation)

        layers = (function, inspect.unwrap(function))
        self.is_async = any(inspect.iscoroutinefunction(f) or inspect.isasyncgenfunction(f) for f in layers)
        # A wrapper may make a list of what a generator yields, but that list is still iterable.
        yields = any(inspect.isgeneratorfunction(f) or inspect.isasyncgenfunction(f) for f in layers)
        self.takes_columns = self.options.get("batch", any(map(column_form, self._hints)))
        if self.takes_columns:
            self.kind = "batch"
        else:
            self.kind = "generator" if yields or typing.get_origin(self.return_hint) in _STREAMS else "row"
        self.returns: pa.Field | None = None
        self.untyped = ""

    def hint(self, position: int) -> Any:
        return self._hints[min(position, len(self._hints) - 1)] if self._hints else None

    def find_type(self) -> None:
        hint = self.options.get("return_dtype")
        if hint is None:
            hint = self.return_hint
            if self.kind == "batch" and typing.get_origin(required(hint)) is np.ndarray:
                hint = (*typing.get_args(typing.get_args(required(hint))[1]), None)[0]
            elif self.kind in ("batch", "generator", "source"):
                hint = element_hint(required(hint)) or hint
        try:
            if hint is None:
                raise TypeError("it has no return hint")
            self.returns = field_of(hint)
        except (TypeError, NameError) as error:
            self.untyped = f"{error}; give a type hint, return_dtype, or the Function's returns"

    def describe(self) -> Message:
        return {
            "name": self.name,
            "kind": self.kind,
            "async": self.is_async,
            "params": [_param(p) for p in self.params],
            "variadic": self.variadic,
            "returns": None if self.returns is None else encode_type(self.returns),
            "untyped": self.untyped if self.returns is None else "",
            "unnest": bool(self.options.get("unnest")),
            "maxBatchSize": self.options.get("batch_size", 0),
            "retries": self.options.get("max_retries", 0),
            "keepNull": self.options.get("on_error", "raise") != "raise",
        }


def _param(parameter: inspect.Parameter) -> Message:
    return {"name": parameter.name, "optional": parameter.default is not parameter.empty}


def _import(name: str) -> Any:
    top = name.partition(".")[0]
    if top in sys.modules:
        own = importlib.machinery.PathFinder.find_spec(top, sys.argv[1:])
        if own and own.origin and own.origin != getattr(sys.modules[top], "__file__", None):
            raise Fatal(f"Python has a module of its own named {top!r}; rename {own.origin}")
    return importlib.import_module(name)


def _member(owner: Any, name: str, where: str) -> Any:
    if hasattr(owner, name):
        return getattr(owner, name)
    import difflib

    near = difflib.get_close_matches(name, dir(owner), 1)
    raise Fatal(f"{where} has no {name!r}" + (f"; did you mean {near[0]!r}?" if near else ""))


class Function:
    """An imported entrypoint, and later its instance."""

    def __init__(self, entrypoint: str, returns: pa.Field | None) -> None:
        module, _, path = entrypoint.partition(":")
        self.name, _, chosen = path.partition(".")
        if not module or not self.name:
            raise Fatal(f"the entrypoint {entrypoint!r} is not module:name or module:Class.method")
        self.target = _member(_import(module), self.name, f"module {module}")
        self.is_class = isinstance(self.target, type)
        self.options = options_of(self.target) or Options()
        self.methods: dict[str, Method] = {}
        self.instance: Any = None
        self.init: dict[str, Any] = {}
        if self.is_class:
            self.default = self._read_class(chosen)
        elif callable(self.target) and not chosen:
            self.default = self.name
            plain_function = inspect.isroutine(self.target) or hasattr(self.target, "func")
            described = self.target if plain_function or hasattr(self.target, "__wrapped__") else self.target.__call__
            self.methods[self.name] = Method(self.name, described, False, self.options)
        else:
            raise Fatal(f"{self.name} is not a {'class' if chosen else 'function or class'}")
        for method in self.methods.values():
            if method.kind != "sink":
                method.find_type()
        if returns is not None:
            if not self.default:
                raise Fatal(f"returns needs an entrypoint that names one method of {self.name}")
            self.methods[self.default].returns = returns

    def method(self, name: str) -> Method:
        function = _member(self.target, name, f"class {self.name}")
        if not callable(function):
            raise Fatal(f"{self.name}.{name} is not a method")
        static = isinstance(inspect.getattr_static(self.target, name), (staticmethod, classmethod))
        return Method(name, function, not static, self.options)

    def _has(self, *names: str) -> bool:
        return all(callable(getattr(self.target, name, None)) for name in names)

    def _read_class(self, chosen: str) -> str:
        """List the methods, and return the default one."""
        for kind, needed in (("aggregate", _AGGREGATE), ("source", ("read", "splits")), ("sink", ("write", "commit"))):
            if not chosen and self._has(*needed):
                method = self.methods[needed[0]] = self.method(needed[0])
                if method.is_async:
                    raise Fatal(f"{self.name}.{method.name} cannot be async")
                method.kind = kind
                if kind == "aggregate":
                    finish = self.method("finish")
                    method.return_hint, method.options = finish.return_hint, {**method.options, **finish.options}
                return method.name
        for owner in self.target.__mro__[:-1]:
            for name, member in vars(owner).items():
                # What a library's base class brings along, as torch.nn.Module does, is not the user's.
                own = owner.__module__ == self.target.__module__ and inspect.isroutine(member)
                marked = inspect.isroutine(member) and options_of(getattr(member, "__func__", member)) is not None
                if marked or (own and not name.startswith("_")) or name == "__call__":
                    self.methods.setdefault(name, self.method(name))
        if chosen:
            self.methods[chosen] = self.method(chosen)
            return chosen
        if not self.methods:
            raise Fatal(f"class {self.name} has no method to call")
        decorated = [name for name in self.methods if options_of(getattr(self.target, name)) is not None]
        choices = decorated or list(self.methods)
        return "__call__" if "__call__" in self.methods else choices[0] if len(choices) == 1 else ""

    def describe(self) -> Message:
        constructs = self.is_class and self.target.__init__ is not object.__init__
        parameters = list(_signature(self.target.__init__).parameters.values())[1:] if constructs else []
        everyone = [self.options, *(method.options for method in self.methods.values())]
        return {
            "methods": [method.describe() for method in self.methods.values()],
            "default": self.default,
            "init": [_param(p) for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)],
            "initOpen": any(p.kind is p.VAR_KEYWORD for p in parameters),
            "concurrency": min((o["max_concurrency"] for o in everyone if "max_concurrency" in o), default=0),
            "gpu": max(o.get("gpus", 0) for o in everyone),
        }

    def construct(self) -> Any:
        return self.target(**self.init) if self.is_class else None

    def bound(self, method: Method) -> Callable[..., Any]:
        function: Callable[..., Any] = getattr(self.instance, method.name) if self.is_class else self.target
        return function
