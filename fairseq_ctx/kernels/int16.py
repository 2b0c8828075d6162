"""Matrix products through the C kernels, for processors with AVX2 or VNNI, and no bf16."""

import torch
from torch import Tensor

from fairseq_ctx.kernels.library import check, library

SLAB = 64  # As in sparse_gemm.c.
_SPARSE = 0.25  # Below this share of nonzero entries, skipping the zeros is faster.


def mostly_zero(matrix: Tensor) -> bool:
    """An estimate from every 32nd row."""
    sample = matrix.detach().numpy()[::32]
    return bool((sample != 0).sum() < _SPARSE * sample.size)


def in_slabs(b: Tensor) -> Tensor:
    """A matrix whose width is a multiple of `SLAB`, laid out as the sparse kernel reads it."""
    slabs = torch.empty(b.shape)
    layout = b.data_ptr(), *b.stride(), slabs.data_ptr()
    library().cut_slabs(b.size(1), len(b), *layout, torch.get_num_threads())
    return slabs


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
    m, k = a.shape
    n = b.size(1)
    addend = into if bias is None else bias
    _check_operands(a, b, addend, addend_shape=(m, n) if bias is None else (n,))
    out = a.new_empty(m, n) if into is None else into
    a, b = (x if 1 in x.stride() else x.contiguous() for x in (a, b))
    left = a.data_ptr(), *a.stride()
    addend_stride = n if bias is None else 0  # A bias is the same for every row.
    start = (None, 0) if addend is None else (addend.data_ptr(), addend_stride)
    result = out.data_ptr(), torch.get_num_threads()
    if sparse and n % SLAB == 0:
        slabs = in_slabs(b)
        check(library().sparse_gemm(m, n, k, *left, slabs.data_ptr(), *start, *result))
    else:
        check(library().int16_gemm(m, n, k, *left, b.data_ptr(), *b.stride(), *start, *result))
    return out


def _check_operands(
    a: Tensor, b: Tensor, addend: Tensor | None, addend_shape: tuple[int, ...]
) -> None:
    """The kernels take bare addresses, so a wrong tensor would have them read beyond it."""
    operands = (a, b) if addend is None else (a, b, addend)
    if not all(x.is_cpu and x.dtype == torch.float32 and x.numel() for x in operands):
        raise TypeError("the int16 kernel takes float32 CPU tensors that are not empty")
    addend_fits = addend is None or (addend.shape == addend_shape and addend.is_contiguous())
    if len(b) != a.size(1) or not addend_fits:
        raise ValueError(f"cannot multiply and add {[tuple(x.shape) for x in operands]}")
