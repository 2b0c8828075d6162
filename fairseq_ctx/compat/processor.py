"""What this machine can do quickly, and settings that PyTorch leaves slow on a CPU."""

import ctypes
import functools
import os
import platform
import warnings

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4  # From glibc's malloc.h.


@functools.cache
def cpu_has_bf16() -> bool:
    """Whether the processor multiplies bf16 itself. Emulated bf16 is slower than float32."""
    import torch

    probes = ("_is_avx512_bf16_supported", "_is_amx_tile_supported")
    return any(getattr(torch.cpu, probe, lambda: False)() for probe in probes)


def cores() -> int:
    """Those that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def silence_pinning_warning() -> None:
    """fairseq always asks for pinned memory, and PyTorch warns of that without a GPU."""
    warnings.filterwarnings("ignore", "'pin_memory' argument is set as true")


def keep_freed_memory() -> None:
    """Stops glibc from returning large blocks, which each update would page in again."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)
