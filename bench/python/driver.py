"""What the scripts of all engines share: their arguments, the clock, and PyAV."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

_MARKS = 3


class Job(NamedTuple):
    name: str
    variant: str
    input: str
    output: str

    @classmethod
    def from_arguments(cls) -> Job:
        return cls(*sys.argv[1:])

    def files(self) -> list[str]:
        return sorted(entry.path for entry in os.scandir(self.input) if entry.is_file())


@contextmanager
def timed() -> Iterator[None]:
    """Tell the harness to count only this block."""
    os.write(_MARKS, b"start\n")
    yield
    os.write(_MARKS, b"stop\n")


def video_frames(path: str, side: int, every: float | None) -> Iterator[tuple[int, Any]]:
    """The index and RGB pixels of each frame, or of the first in each interval."""
    import av
    from av.video.reformatter import VideoReformatter

    scaler, due = VideoReformatter(), 0.0
    with av.open(path) as container:
        stream = container.streams.video[0]
        stream.thread_count = 1  # Each core has a file of its own.
        for index, frame in enumerate(container.decode(stream)):
            if every is not None:
                if frame.time + 1e-6 < due:
                    continue
                due += every
            yield index, scaler.reformat(frame, side, side, "rgb24").to_ndarray()
