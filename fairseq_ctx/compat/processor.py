"""What the processor can do, and settings that make PyTorch quicker on it."""

import ctypes
import functools
import gc
import importlib
import os
import platform
import sys
import warnings

# These are parameters of `mallopt`, from glibc's malloc.h.
_M_TRIM_THRESHOLD = -1
_M_MMAP_MAX = -4

_CACHED_KERNELS = 64  # Enough for the shapes of one update, which all layers share.


@functools.cache
def cpu_has_bf16() -> bool:
    """Whether the processor has bf16 instructions. Emulated bf16 is slower than float32."""
    return _any_probe("_is_avx512_bf16_supported", "_is_amx_tile_supported")


def cpu_has_vnni() -> bool:
    """Whether the processor has AVX-512 VNNI, which multiplies and adds integers in one step."""
    return _any_probe("_is_vnni_supported")


def _any_probe(*probes: str) -> bool:
    """These functions of PyTorch are private, so a version may lack one."""
    import torch

    return any(getattr(torch.cpu, probe)() for probe in probes if hasattr(torch.cpu, probe))


def cores() -> int:
    """The number of cores that this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def silence_pinning_warning() -> None:
    """Hides PyTorch's warning that there is no GPU for the pinned memory that fairseq asks for."""
    warnings.filterwarnings("ignore", "'pin_memory' argument is set as true")


def limit_kernel_caches() -> None:
    """Makes oneDNN keep few of the kernels that it compiles for bf16 products.

    It compiles one for each shape, and it and PyTorch each keep 1,024 with their buffers. Packed
    batches have new shapes in every update, so those would fill gigabytes and never be used again.
    This has an effect only before the first such product.
    """
    for name in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(name, str(_CACHED_KERNELS))


def import_for_good(name: str) -> None:
    """Imports a large module, and hides all objects so far from the garbage collector.

    The collector would otherwise go through PyTorch's again and again, for a third of the time.
    """
    if name in sys.modules:
        return
    gc.disable()
    try:
        importlib.import_module(name)
    finally:
        gc.freeze()
        gc.enable()


def return_freed_memory() -> None:
    """Has glibc give back the freed memory that lies between blocks which are in use."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def keep_freed_memory() -> None:
    """Stops glibc from giving freed memory back, since each update would page it in again."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)
