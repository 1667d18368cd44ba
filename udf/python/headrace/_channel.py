"""The worker's end of the protocol: control messages and shared memory."""

import json
import mmap
import os
import resource
import socket
import threading
import time
import traceback
import weakref
from typing import Any

import numpy as np
import pyarrow as pa

from . import _context, _device
from ._columns import WrongShape
from ._results import Mismatch

VERSION = 1
SOCKET_FD = 3
HEADER = 64
# The header's first word, while the worker has a request but is in no row's code.
WORKING = -1

Message = dict[str, Any]


class Fatal(Exception):
    """A fault of the function as a whole, with no traceback worth showing."""


def failure(error: BaseException, row: int = 0) -> Message:
    """Describe an exception, with only the user's frames in its traceback."""
    if isinstance(error, (Mismatch, WrongShape, Fatal)):
        return {"row": row, "cause": "invalid" if isinstance(error, Mismatch) else "fatal", "message": str(error)}
    frames = error.__traceback__
    while frames and frames.tb_frame.f_globals.get("__name__", "").split(".")[0] in ("headrace", "importlib"):
        frames = frames.tb_next
    cause = "poisoned" if _device.is_poisoned(error) else "memory" if _device.is_out_of_memory(error) else ""
    return {
        "row": row,
        "cause": cause,
        "message": f"{type(error).__name__}: {error}".removesuffix(": ")[:1000],
        "detail": "".join(traceback.format_exception(type(error), error, frames, limit=-50))[-16000:],
    }


class Segment:
    """Shared memory: a header, then a request's data, then the reply's."""

    def __init__(self, fd: int) -> None:
        os.set_inheritable(fd, False)
        self._fd = fd
        self._map(os.fstat(fd).st_size)

    def _map(self, size: int) -> None:
        self.memory = np.frombuffer(mmap.mmap(self._fd, size), np.uint8)
        self.header = memoryview(self.memory[:16]).cast("q")
        _device.mapped(self.memory.ctypes.data, size)

    def reach(self, end: int) -> None:
        """Make the first `end` bytes addressable. Views of an earlier mapping stay valid."""
        if end <= len(self.memory):
            return
        size = os.fstat(self._fd).st_size
        if end > size:
            size = max(end, size + size // 2)
            os.ftruncate(self._fd, size)
        _device.unmapping(self.memory.ctypes.data)
        self._map(size)

    def close(self) -> None:
        _device.unmapping(self.memory.ctypes.data)
        os.close(self._fd)


class Channel:
    """The socket and the segments that came over it."""

    def __init__(self) -> None:
        self._socket = socket.socket(fileno=SOCKET_FD)
        self._socket.set_inheritable(False)
        self._socket.setblocking(True)
        self._sending = threading.Lock()
        self._segments: dict[int, Segment] = {}
        # Python keeps a descriptor for each mapping, and a function may keep views of many.
        hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        if hard != resource.RLIM_INFINITY:
            resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))

    def _read(self, count: int, fds: list[int]) -> bytes:
        parts = []
        while count:
            part, received, _, _ = socket.recv_fds(self._socket, count, 1)
            if not part:
                raise EOFError
            fds += received
            parts.append(part)
            count -= len(part)
        return b"".join(parts)

    def receive(self) -> Call:
        """Wait for a request. Raises EOFError when the runner has finished."""
        fds: list[int] = []
        request = json.loads(self._read(int.from_bytes(self._read(4, fds), "little"), fds))
        number = request.get("segment", 0)
        for fd in fds:
            if number in self._segments:
                self._segments[number].close()
            self._segments[number] = Segment(fd)
        return Call(self, request, self._segments[number])

    def send(self, reply: Message) -> None:
        body = json.dumps(reply).encode()
        with self._sending:
            self._socket.sendall(len(body).to_bytes(4, "little") + body)


class Call:
    """One request, from its arrival to its reply."""

    def __init__(self, channel: Channel, request: Message, segment: Segment) -> None:
        self.channel = channel
        self.request = request
        self.rows: int = request.get("rows", 0)
        self.track: bool = request.get("track", False)
        task = request.get("task", {})
        self.task = _context.Task(task.get("id", ""), task.get("attempt", 0))
        self.reply: Message = {"id": request["id"]}
        self._segment = segment
        self._header = segment.header
        self._view: weakref.ref[Any] | None = None
        self._end = HEADER
        self._started = time.perf_counter()
        self._header[0] = WORKING

    def at(self, row: int) -> None:
        """Tell the runner which row's code runs now."""
        self._header[0] = row + 1

    def leave(self) -> None:
        """Tell the runner that no row's code runs now."""
        self._header[0] = WORKING

    def beat(self) -> None:
        """Tell the runner that the call is making progress."""
        self._header[1] += 1

    def read(self, copy: bool = False) -> pa.RecordBatch:
        """Return the request's data. Without `copy` it is a view of the segment."""
        span = self.request.get("data")
        if span is None:
            return pa.RecordBatch.from_arrays([], names=[])
        self._end = span["offset"] + span["length"]
        self._segment.reach(self._end)
        view = self._segment.memory[span["offset"] : self._end]
        if copy:
            view = view.copy()
        else:
            self._view = weakref.ref(view)
        return pa.ipc.open_stream(pa.py_buffer(view)).read_next_batch()

    def write(self, *columns: pa.Array) -> None:
        """Put the reply's data behind the request's, of which it may be a view."""
        batch = pa.RecordBatch.from_arrays(list(columns), names=[str(i) for i in range(len(columns))])
        start = -(-self._end // 64) * 64
        self._segment.reach(start + pa.ipc.get_record_batch_size(batch) + batch.schema.serialize().size + 8)
        sink = pa.FixedSizeBufferWriter(pa.py_buffer(self._segment.memory[start:]))
        with pa.ipc.new_stream(sink, batch.schema) as writer:
            writer.write_batch(batch)
        self.reply["data"] = {"offset": start, "length": sink.tell()}

    def fail_rows(self, failures: list[Message], misfits: dict[int, Mismatch]) -> None:
        failures = failures + [failure(mismatch, row) for row, mismatch in misfits.items()]
        self.reply["failed"] = sorted(failures, key=lambda failed: failed["row"])

    def finish(self) -> None:
        """Send the reply. The caller must hold no view of the request's data."""
        self.reply["counters"], self.reply["usedTask"] = _context.drain(self.task), self.task.used
        self.reply["retained"] = self._view is not None and self._view() is not None
        self.reply["seconds"] = time.perf_counter() - self._started
        self.channel.send(self.reply)
