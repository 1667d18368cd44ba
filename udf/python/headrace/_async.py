"""Async functions, on an event loop in a thread of its own."""

import asyncio
import collections
import functools
import threading
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from typing import Any

from . import _context
from ._calls import batch_arguments, reply_batch, reply_rows, row_arguments, snapshot
from ._channel import Call, Message, failure
from ._inspect import Method

Job = Callable[[], Awaitable[None]]


class Loop:
    """Runs the calls of any number of requests, at most `concurrency` at a time."""

    def __init__(self, concurrency: int, timeout: float) -> None:
        self._loop = asyncio.new_event_loop()
        self._concurrency = concurrency
        self._waiting: collections.deque[Job] = collections.deque()
        self._lanes: set[asyncio.Task[Any] | None] = set()
        self._timeout = timeout
        self._serving: set[Any] = set()
        threading.Thread(target=self._loop.run_forever, name="headrace-loop", daemon=True).start()

    def run(self, function: Callable[[], Any]) -> Any:
        """Call a function inside the loop, await its result if need be, and return that."""

        async def inside() -> Any:
            result = function()
            return await result if isinstance(result, Awaitable) else result

        return asyncio.run_coroutine_threadsafe(inside(), self._loop).result()

    def iterate(self, started: Any) -> Iterator[Any]:
        """Pull an async generator, or await a coroutine that gives something to iterate."""
        if not isinstance(started, AsyncIterator):
            yield from self.run(lambda: started) or ()
            return
        end = object()
        try:
            while (value := self.run(lambda: anext(started, end))) is not end:
                yield value
        finally:
            if hasattr(started, "aclose"):
                self.run(started.aclose)

    def submit(self, call: Call, method: Method, function: Callable[..., Any]) -> None:
        """Start on a request, and reply when it is done."""
        future = asyncio.run_coroutine_threadsafe(self._serve(call, method, function), self._loop)
        # The loop itself refers to its tasks only weakly.
        self._serving.add(future)
        future.add_done_callback(self._serving.discard)

    async def _serve(self, call: Call, method: Method, function: Callable[..., Any]) -> None:
        _context.enter(call.task)
        heart = asyncio.create_task(self._beat(call)) if self._timeout and not call.track else None
        try:
            await (self._batch if method.kind == "batch" else self._rows)(call, method, function)
        except BaseException as error:
            call.reply["error"] = failure(error)
        if heart:
            heart.cancel()
        call.finish()

    async def _beat(self, call: Call) -> None:
        """Show the runner that no call is blocking the loop."""
        while True:
            call.beat()
            await asyncio.sleep(self._timeout / 4)

    async def _limited(self, function: Callable[..., Any], arguments: Any) -> Any:
        if not self._timeout:
            return await function(*arguments)
        deadline = self._loop.time() + self._timeout
        try:
            return await asyncio.wait_for(function(*arguments), self._timeout)
        except TimeoutError as error:
            if self._loop.time() < deadline - 0.001:
                raise
            raise TimeoutError(f"timed out after {self._timeout:g}s") from error.__cause__

    async def _lane(self) -> None:
        """Run jobs back to back. A task and a semaphore for each would leave a gap between them."""
        while self._waiting:
            await self._waiting.popleft()()
            if self._timeout:
                await asyncio.sleep(0)  # A call that never waits must not stop the heartbeats.
        self._lanes.discard(asyncio.current_task())

    async def _all(self, call: Call, function: Callable[..., Any], rows: list[Any]) -> tuple[list[Any], list[Message]]:
        """Call the function on each set of arguments, and return the results and the failures."""
        results: list[Any] = [None] * len(rows)
        failures: list[Message] = []
        left, done = len(rows), asyncio.Event()

        async def one(row: int) -> None:
            nonlocal left
            _context.enter(call.task)
            if call.track:
                call.at(row)
            try:
                results[row] = snapshot(await self._limited(function, rows[row]))
            except BaseException as error:
                failures.append(failure(error, row))
            left -= 1
            if not left:
                done.set()

        self._waiting.extend(functools.partial(one, row) for row in range(len(rows)))
        for _ in range(min(1 if call.track else len(rows), self._concurrency - len(self._lanes))):
            self._lanes.add(asyncio.create_task(self._lane()))
        await done.wait()
        call.leave()
        return results, failures

    async def _batch(self, call: Call, method: Method, function: Callable[..., Any]) -> None:
        (result,), failures = await self._all(call, function, [batch_arguments(method, call.read())])
        if failures:
            call.reply["error"] = failures[0]
        else:
            reply_batch(call, method, result)

    async def _rows(self, call: Call, method: Method, function: Callable[..., Any]) -> None:
        columns = row_arguments(method, call.read())
        rows = list(zip(*columns, strict=True)) if columns else [()] * call.rows
        reply_rows(call, method, *await self._all(call, function, rows))
