"""`--autocast`: faster matrix products while weights and updates stay in float32."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from fairseq_ctx.compat.processor import cpu_has_bf16, cpu_has_vnni
from fairseq_ctx.errors import InputError
from fairseq_ctx.kernels import int16, library

_in_int16 = ContextVar("in_int16", default=False)


def choose_precision(requested: str, weight: Tensor) -> str:
    """Resolves `--autocast` to bf16, int16 or off, for a model with weights like this one."""
    on_cpu_in_float32 = weight.is_cpu and weight.dtype == torch.float32
    if requested == "int16" and not (on_cpu_in_float32 and library.available()):
        raise InputError(
            "--autocast int16 needs float32 training on an x86 processor with AVX2, "
            "and a C compiler with OpenMP when fairseq_ctx is installed"
        )
    if requested != "auto":
        return requested
    if not on_cpu_in_float32:
        return "off"  # On a GPU, --fp16 and --amp decide.
    if cpu_has_bf16():
        return "bf16"
    # Without VNNI, AVX-512 multiplies as many floats at once as our kernel does integers.
    is_faster = torch.backends.cpu.get_cpu_capability() == "AVX2" or cpu_has_vnni()
    return "int16" if is_faster and library.available() else "off"


@contextmanager
def autocast(precision: str, device: torch.device) -> Iterator[None]:
    """Runs `linear` and `matmul` in `precision`, and for bf16 PyTorch's own products too."""
    token = _in_int16.set(precision == "int16")
    try:
        if precision == "bf16":
            with torch.autocast(device.type, dtype=torch.bfloat16):
                yield
        else:
            yield
    finally:
        _in_int16.reset(token)


def matmul(a: Tensor, b: Tensor, *, into: Tensor | None = None) -> Tensor:
    """a @ b, added to `into` if that is given, for code that works out its own gradients."""
    if _in_int16.get():
        return int16.matmul(a, b, into=into)
    if into is None:
        return a @ b
    same_types = into.dtype == a.dtype == b.dtype
    return into.addmm_(a, b) if same_types else into.add_(a @ b)


def linear(x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """x Wᵀ + b for x of (tokens, dim), with gradients."""
    if _in_int16.get() or _is_frozen_feed_forward(x, weight):
        return _KernelLinear.apply(x, weight, bias)
    return F.linear(x, weight, bias)


def _is_frozen_feed_forward(x: Tensor, weight: Tensor) -> bool:
    """Whether this is float32 training of an adapter, at a map that may have zeros to skip."""
    in_float32 = library.kernel_supports(weight) and not torch.is_autocast_enabled("cpu")
    is_oblong = max(weight.shape) > 2 * min(weight.shape)
    return (
        in_float32 and is_oblong and not weight.requires_grad and x.requires_grad and x.dim() == 2
    )


class _KernelLinear(torch.autograd.Function):
    """On the wide side of a feed-forward layer, ReLU may have left few entries to multiply."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        ctx.save_for_backward(x if weight.requires_grad else None, weight)
        ctx.in_int16 = _in_int16.get()
        ctx.sparse_x = weight.size(1) > weight.size(0) and int16.mostly_zero(x)
        if ctx.in_int16 or _sparse_kernel_fits(ctx.sparse_x, weight.T):
            return int16.matmul(x, weight.T, bias=bias, sparse=ctx.sparse_x)
        return F.linear(x, weight, bias)

    @staticmethod
    def backward(ctx: Any, d_out: Tensor) -> tuple[Tensor | None, ...]:
        x, weight = ctx.saved_tensors
        for_x, for_weight, for_bias = ctx.needs_input_grad
        sparse = weight.size(0) > weight.size(1) and int16.mostly_zero(d_out)
        d_weight = None
        if for_weight and ctx.sparse_x:
            d_weight = int16.matmul(x.T, d_out, sparse=True).T
        elif for_weight:
            d_weight = int16.matmul(d_out.T, x, sparse=sparse)
        d_x = None
        if for_x and (ctx.in_int16 or _sparse_kernel_fits(sparse, weight)):
            d_x = int16.matmul(d_out, weight, sparse=sparse)
        elif for_x:
            d_x = d_out @ weight
        return d_x, d_weight, d_out.sum(0) if for_bias else None


def _sparse_kernel_fits(sparse: bool, right: Tensor) -> bool:
    """That kernel multiplies in float32, but only matrices whose width is whole slabs."""
    return sparse and right.size(1) % int16.SLAB == 0
