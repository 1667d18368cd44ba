"""What running code may know of its task."""

import operator
import threading
from contextvars import ContextVar


class Task:
    """The task of one request."""

    def __init__(self, task_id: str = "", attempt: int = 0) -> None:
        self.id, self.attempt = task_id, attempt
        self.counters: dict[str, int] = {}
        self.used = False


_own: ContextVar[Task] = ContextVar("headrace")
# Threads that a function starts inherit no context variable.
_latest = Task()
_counting = threading.Lock()


def _current() -> Task:
    task = _own.get(_latest)
    task.used = True
    return task


class Context:
    """Answers for whichever task is running when it is asked, so it may be kept."""

    @property
    def task_id(self) -> str:
        """The same in every attempt at a task. Empty in a constructor."""
        return _current().id

    @property
    def attempt(self) -> int:
        """Counts from 1. Zero in a constructor."""
        return _current().attempt

    def count(self, name: str, n: int = 1) -> None:
        """Add to a counter in the run's summary."""
        if not isinstance(name, str):
            raise TypeError(f"a counter's name is text, not {name!r}")
        with _counting:
            counters = _current().counters
            counters[name] = counters.get(name, 0) + operator.index(n)


_context = Context()


def context() -> Context:
    """Return the context. Outside a pipeline it is a blank one."""
    return _context


def enter(task: Task) -> None:
    global _latest
    _latest = task
    _own.set(task)


def drain(task: Task) -> dict[str, int]:
    """Take the counters."""
    with _counting:
        counters, task.counters = task.counters, {}
    return counters
