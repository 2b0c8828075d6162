"""Matrix products through the C kernels, for processors with AVX2 and no bf16."""

import ctypes
import functools
import importlib.util
from typing import Any

import torch
from torch import Tensor

_SLAB = 64  # As in sparse_gemm.c.
_SPARSE = 0.2  # Below this share of nonzero entries, skipping the zeros is faster.


@functools.cache
def _library() -> Any:
    spec = importlib.util.find_spec("fairseq_ctx.kernels._gemm")
    if not (spec and spec.origin and torch.backends.cpu.get_cpu_capability().startswith("AVX")):
        return None
    library = ctypes.CDLL(spec.origin)
    size, pointer = ctypes.c_int64, ctypes.c_void_p
    matrix: list[Any] = [pointer, size, size]
    for kernel in (library.int16_gemm, library.sparse_gemm):
        kernel.argtypes = [size, size, size, *matrix, *matrix, pointer, size, pointer, size]
    return library


def mostly_zero(matrix: Tensor) -> bool:
    """An estimate from every 32nd row."""
    sample = matrix.detach().numpy()[::32]
    return bool((sample != 0).sum() < _SPARSE * sample.size)


def available() -> bool:
    """Whether the kernel was built at installation and this processor can run it."""
    return _library() is not None


def matmul(
    a: Tensor,
    b: Tensor,
    *,
    bias: Tensor | None = None,
    into: Tensor | None = None,
    sparse: bool = False,
) -> Tensor:
    """a @ b, plus `bias` or added to `into`. All are float32 on the CPU; nothing is recorded.

    `sparse` says that `a` is mostly zeros. It changes the speed, and the result only by rounding.
    """
    (m, k), n = a.shape, b.size(1)
    out = a.new_empty(m, n) if into is None else into
    start = into if bias is None else bias
    given = (a, b) if start is None else (a, b, start)
    if not all(x.is_cpu and x.dtype == torch.float32 and x.numel() for x in given):
        raise TypeError("the int16 kernel takes float32 CPU tensors that are not empty")
    expected = (m, n) if bias is None else (n,)
    if len(b) != k or not (start is None or (start.shape == expected and start.is_contiguous())):
        raise ValueError(f"cannot multiply and add {[tuple(x.shape) for x in given]}")
    a, b = (x if 1 in x.stride() else x.contiguous() for x in (a, b))
    addend = (None, 0) if start is None else (start.data_ptr(), n if bias is None else 0)
    operands = (a.data_ptr(), *a.stride(), b.data_ptr(), *b.stride())
    kernel = _library().sparse_gemm if sparse and n % _SLAB == 0 else _library().int16_gemm
    if kernel(m, n, k, *operands, *addend, out.data_ptr(), torch.get_num_threads()):
        raise MemoryError("the int16 kernel is out of memory")
    return out
