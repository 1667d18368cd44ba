"""Decorators that attach options to a function, method or class."""

from collections.abc import Callable
from typing import Any, Literal, TypedDict, overload

type OnError = Literal["raise", "log", "ignore"]

_ATTRIBUTE = "__headrace__"


class Options(TypedDict, total=False):
    batch: bool
    return_dtype: object
    unnest: bool
    batch_size: int
    max_concurrency: int
    gpus: float
    max_retries: int
    on_error: OnError


def options_of(target: object) -> Options | None:
    """Return the options of a decorated object, or None."""
    found: Options | None = getattr(target, _ATTRIBUTE, None)
    return found


def _attach(target: Any, **options: Any) -> Any:
    given = {name: value for name, value in options.items() if value is not None}
    for name, least in (("batch_size", 1), ("max_concurrency", 1), ("max_retries", 0)):
        if name in given and (type(given[name]) is not int or given[name] < least):
            raise ValueError(f"{name} must be an integer of at least {least}, not {given[name]!r}")
    if given.get("gpus", 0) < 0:
        raise ValueError(f"gpus cannot be {given['gpus']}")
    if given.get("on_error", "raise") not in ("raise", "log", "ignore"):
        raise ValueError(f'on_error is "raise", "log" or "ignore", not {given["on_error"]!r}')

    def decorate(decorated: Any) -> Any:
        setattr(getattr(decorated, "__func__", decorated), _ATTRIBUTE, given)
        return decorated

    return decorate if target is None else decorate(target)


class _Decorator:
    """Marks a function or method. Use `.batch` for one that takes whole columns."""

    @overload
    def __call__[F: Callable[..., Any]](self, target: F, /) -> F: ...
    @overload
    def __call__[F: Callable[..., Any]](
        self,
        *,
        return_dtype: object = None,
        unnest: bool | None = None,
        max_concurrency: int | None = None,
        gpus: float | None = None,
        max_retries: int | None = None,
        on_error: OnError | None = None,
        use_process: bool | None = None,
    ) -> Callable[[F], F]: ...
    def __call__(self, target: Any = None, **options: Any) -> Any:
        return _attach(target, batch=False, **_known(options, "return_dtype", "unnest"))

    @overload
    def batch[F: Callable[..., Any]](self, target: F, /) -> F: ...
    @overload
    def batch[F: Callable[..., Any]](
        self,
        *,
        return_dtype: object = None,
        unnest: bool | None = None,
        batch_size: int | None = None,
        max_concurrency: int | None = None,
        gpus: float | None = None,
        max_retries: int | None = None,
        on_error: OnError | None = None,
        use_process: bool | None = None,
    ) -> Callable[[F], F]: ...
    def batch(self, target: Any = None, **options: Any) -> Any:
        """Take a Series for each argument, and return one value for each row."""
        known = _known(options, "return_dtype", "unnest", "batch_size")
        return _attach(target, batch=True, **known)


def _known(options: dict[str, Any], *names: str) -> dict[str, Any]:
    # Every function has a process of its own, so use_process has nothing to choose.
    options.pop("use_process", None)
    allowed = (*names, "max_concurrency", "gpus", "max_retries", "on_error")
    for name in options:
        if name not in allowed:
            raise TypeError(f"unknown option {name!r}; the options are {', '.join(allowed)}")
    return options


func = _Decorator()
method = _Decorator()


@overload
def cls[C: type](target: C, /) -> C: ...
@overload
def cls[C: type](
    *,
    max_concurrency: int | None = None,
    gpus: float | None = None,
    max_retries: int | None = None,
    on_error: OnError | None = None,
    use_process: bool | None = None,
) -> Callable[[C], C]: ...
def cls(target: Any = None, /, **options: Any) -> Any:
    """Mark a class whose instances live as long as their workers."""
    return _attach(target, **_known(options))
