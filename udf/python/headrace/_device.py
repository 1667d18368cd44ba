"""The worker's GPU: its memory, its errors, and tensors for it.

No framework is imported here for its own sake. Each is used only if the user's
code has loaded it.
"""

import ctypes
import gc
import importlib
import os
import re
import sys
import warnings
from collections.abc import Iterator
from typing import Any

# PyTorch, JAX and TensorFlow, ONNX Runtime, CuPy, and the CUDA libraries beneath them.
_OUT_OF_MEMORY_TYPES = {"OutOfMemoryError", "ResourceExhaustedError"}
_OUT_OF_MEMORY = re.compile(
    r"out of memory|cudaErrorMemoryAllocation|CUDA_ERROR_OUT_OF_MEMORY|_ALLOC_FAILED"
    r"|Failed to allocate memory for requested buffer|is smaller than requested bytes"
    r"|DefaultCPUAllocator: (can't allocate|not enough) memory",
    re.IGNORECASE,
)
# After one of these, every later CUDA call in the process fails too.
_POISONED = re.compile(
    r"illegal memory access|device-side assert|unspecified launch failure|misaligned address"
    r"|illegal instruction was|uncorrectable ECC error|launch timed out"
    r"|cudaError(IllegalAddress|Assert|LaunchFailure)"
    r"|CUDA_ERROR_(ILLEGAL_|ASSERT|LAUNCH_FAILED|MISALIGNED|ECC_UNCORRECTABLE)",
    re.IGNORECASE,
)


def _chain(error: BaseException) -> Iterator[BaseException]:
    """The error and its causes, since user code often wraps a framework's."""
    seen: set[int] = set()
    link: BaseException | None = error
    while link is not None and id(link) not in seen:
        seen.add(id(link))
        yield link
        link = link.__cause__ or link.__context__


def is_out_of_memory(error: BaseException) -> bool:
    """Whether a smaller batch might succeed."""
    return any(
        isinstance(link, MemoryError)
        or type(link).__name__ in _OUT_OF_MEMORY_TYPES
        or _OUT_OF_MEMORY.search(str(link)) is not None
        for link in _chain(error)
    )


def is_poisoned(error: BaseException) -> bool:
    """Whether the CUDA context is lost, so that only a new process can go on."""
    return any(_POISONED.search(str(link)) for link in _chain(error))


def _cuda() -> Any:
    """`torch.cuda` if the user's code has started it, else None."""
    cuda = getattr(sys.modules.get("torch"), "cuda", None)
    return cuda if cuda is not None and cuda.is_initialized() else None


def free_cache() -> None:
    """Hand cached device memory back.

    Call it after leaving the `except` block: a traceback keeps the failed call's
    tensors alive.
    """
    gc.collect()
    if cuda := _cuda():
        cuda.empty_cache()
    if cupy := sys.modules.get("cupy"):
        cupy.get_default_memory_pool().free_all_blocks()


class _NvmlMemory(ctypes.Structure):
    _fields_ = [(name, ctypes.c_ulonglong) for name in ("total", "free", "used")]


class _Nvml:
    """A device's memory as the driver sees it, all processes together."""

    def __init__(self, uuid: str) -> None:
        self._library = ctypes.CDLL("libnvidia-ml.so.1")
        self._handle = ctypes.c_void_p()
        self._call("nvmlInit_v2")
        self._call("nvmlDeviceGetHandleByUUID", uuid.encode(), ctypes.byref(self._handle))

    def _call(self, name: str, *args: object) -> None:
        if status := getattr(self._library, name)(*args):
            raise OSError(f"{name} failed with status {status}")

    def memory(self) -> _NvmlMemory:
        memory = _NvmlMemory()
        self._call("nvmlDeviceGetMemoryInfo", self._handle, ctypes.byref(memory))
        return memory


class Meter:
    """Measures the device memory of each call. Without a GPU it does nothing."""

    def __init__(self) -> None:
        self._fraction = float(os.environ.get("HEADRACE_GPU_FRACTION", "0"))
        self._limited = False
        self._nvml: _Nvml | None = None
        self._nvml_base: int | None = None
        # NVML cannot tell a worker's memory from its neighbour's inside a container.
        if self._fraction == 1:
            try:
                self._nvml = _Nvml(os.environ["CUDA_VISIBLE_DEVICES"].split(",")[0])
                self._nvml.memory()
            except OSError:
                self._nvml = None  # The sizer then learns from running out.

    def begin(self) -> None:
        """Call before the function."""
        if not self._fraction:
            return
        if cuda := _cuda():
            for device in range(cuda.device_count()):
                if self._fraction < 1 and not self._limited:
                    cuda.set_per_process_memory_fraction(self._fraction, device)
                cuda.reset_peak_memory_stats(device)
            self._limited = True
        if self._nvml and self._nvml_base is None:
            self._nvml_base = self._nvml.memory().used

    def end(self) -> dict[str, int] | None:
        """Call after the function. Gives `base`, `peak` and `limit` in bytes, if known."""
        if not self._fraction:
            return None
        if cuda := _cuda():
            reports = [self._from_torch(cuda, device) for device in range(cuda.device_count())]
            fullest = max(reports, key=lambda r: (r["peak"] - r["base"]) / max(1, r["limit"] - r["base"]))
            # PyTorch may be loaded only to feed another framework.
            if fullest["peak"] > fullest["base"]:
                return fullest
        if self._nvml and self._nvml_base is not None:
            # Frameworks cache what they allocate, so what is in use now is the peak.
            memory = self._nvml.memory()
            return {"base": self._nvml_base, "peak": memory.used, "limit": memory.used + memory.free}
        return None

    def _from_torch(self, cuda: Any, device: int) -> dict[str, int]:
        free, total = cuda.mem_get_info(device)
        return {
            "base": cuda.memory_allocated(device),
            "peak": cuda.max_memory_allocated(device),
            "limit": min(cuda.memory_reserved(device) + free, int(self._fraction * total)),
        }


# The size of each pinned mapping, by address.
_pinned: dict[int, int] = {}
_mappings: dict[int, int] = {}


def mapped(address: int, size: int) -> None:
    """Note a shared-memory segment, so that `to_torch` can pin it."""
    _mappings[address] = size


def unmapping(address: int) -> None:
    """Forget a segment. Call it before the segment is unmapped."""
    _mappings.pop(address, None)
    if _pinned.pop(address, 0):
        _cuda().cudart().cudaHostUnregister(address)


def _pin(address: int) -> None:
    """Pin the whole segment around an address, once: segments are reused, and pinning is slow."""
    cuda = _cuda()
    if cuda is None:
        return
    for start, size in _mappings.items():
        if start <= address < start + size and start not in _pinned:
            failed = int(cuda.cudart().cudaHostRegister(start, size, 0))
            _pinned[start] = 0 if failed else size
            if failed:
                _clear_cuda_error()


def _clear_cuda_error() -> None:
    """CUDA keeps a failure for the next kernel launch to report; let that be one of ours."""
    try:
        sys.modules["torch"].zeros(1, device="cuda")
    except RuntimeError as error:
        if is_poisoned(error):
            raise


def to_torch(array: Any) -> Any:
    """A tensor over a NumPy array's own memory, pinned if that is a segment and CUDA is in use."""
    torch = importlib.import_module("torch")
    _pin(array.ctypes.data)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", message="The given NumPy array is not writable")
        return torch.from_numpy(array)
