"""The worker process: takes the runner's requests, and calls the user's code."""

import faulthandler
import gc
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from . import _aggregates, _calls, _context, _device, _ends
from ._channel import VERSION, Call, Channel, Fatal, failure
from ._cursors import Cursor
from ._inspect import Function, Method, decode_type

if TYPE_CHECKING:
    from ._async import Loop


class Worker:
    """One copy of a function."""

    _function: Function
    _loop: Loop

    def __init__(self) -> None:
        self._cursors: dict[int, Cursor] = {}
        self._meter = _device.Meter()

    def serve(self, call: Call) -> None:
        request = call.request
        op = request["op"]
        if op == "write":
            _ends.write(call, self._function, self._method(call)).finish()
            return
        if op == "call" and (method := self._method(call)).is_async and method.kind != "generator":
            self._loop.submit(call, method, self._function.bound(method))
            return
        _context.enter(call.task)
        try:
            self._meter.begin()
            self._handle(op, call)
        except BaseException as error:
            call.reply["error"] = failure(error)
            self._cursors.pop(request.get("cursor") or request["id"], None)
        causes = {failed["cause"] for failed in [call.reply.get("error"), *call.reply.get("failed", ())] if failed}
        if "memory" in causes:
            _device.free_cache()
        if "poisoned" not in causes:
            call.reply["device"] = self._meter.end()
        call.finish()

    def _method(self, call: Call) -> Method:
        return self._function.methods[call.request.get("method") or self._function.default]

    def _handle(self, op: str, call: Call) -> None:
        if op == "load":
            return self._load(call)
        function = self._function
        match op:
            case "init":
                self._init(call)
            case "call":
                method = self._method(call)
                if method.kind == "generator":
                    self._open(call, self._generate(call, method, function.bound(method)))
                else:
                    run = _calls.call_batch if method.kind == "batch" else _calls.call_rows
                    run(call, method, function.bound(method))
            case "next":
                if not self._cursors[call.request["cursor"]].pull(call):
                    del self._cursors[call.request["cursor"]]
            case "drop":
                self._cursors.pop(call.request["cursor"], None)
            case "accumulate":
                _aggregates.accumulate(call, function, self._method(call))
            case "merge" | "finish":
                _aggregates.merge(call, function, self._method(call))
            case "schema":
                _ends.schema(call, function, self._method(call))
            case "splits":
                self._open(call, _ends.splits(call, function))
            case "read":
                self._open(call, _ends.read(call, function, self._method(call)))
            case "commit":
                _ends.commit(call, function)
            case _:
                raise Fatal(f"unknown request {op!r}")

    def _load(self, call: Call) -> None:
        call.reply["version"] = VERSION
        if call.request["version"] != VERSION:
            raise Fatal(f"the runner speaks protocol {call.request['version']}, and this SDK {VERSION}")
        returns = call.request.get("returns")
        self._function = Function(call.request["entrypoint"], decode_type(returns) if returns else None)
        call.reply["signature"] = self._function.describe()

    def _init(self, call: Call) -> None:
        function = self._function
        function.init = call.request.get("init") or {}
        if any(method.is_async for method in function.methods.values()):
            from ._async import Loop

            self._loop = Loop(call.request["concurrency"], call.request.get("timeout", 0))
            # Clients for asyncio expect to be made inside its loop. The list keeps an awaitable instance as it is.
            (function.instance,) = self._loop.run(lambda: [function.construct()])
        else:
            function.instance = function.construct()
        if any(method.kind == "aggregate" for method in function.methods.values()):
            _aggregates.state_of(function.instance)
        # The collector need not walk the modules and the model again and again.
        gc.freeze()

    def _generate(self, call: Call, method: Method, function: Callable[..., Any]) -> Cursor:
        # The generators outlive this request's use of the segment.
        columns = _calls.row_arguments(method, call.read(copy=True))

        def start(row: int) -> Iterable[Any]:
            started: Iterable[Any] = function(*[column[row] for column in columns])
            return self._loop.iterate(started) if method.is_async else started

        if len(columns) == 1 and not method.is_async:
            (only,) = columns
            return Cursor(call, call.rows, lambda row: function(only[row]), method.returns)
        return Cursor(call, call.rows, start, method.returns)

    def _open(self, call: Call, cursor: Cursor) -> None:
        if cursor.pull(call):
            self._cursors[call.request["id"]] = cursor


def main() -> None:
    # The runner starts the interpreter without the collector, which would find nothing in these imports.
    gc.freeze()
    gc.enable()
    faulthandler.enable(all_threads=False)
    channel, worker = Channel(), Worker()
    try:
        while True:
            worker.serve(channel.receive())
    except EOFError, ConnectionError:
        pass
