"""The output layer, label-smoothed cross-entropy and their gradients, a chunk at a time.

The logits of a whole batch are its largest tensor by far. Here only one chunk of them ever
exists, and on a CPU it stays in the cache.
"""

from typing import Any

import torch
from torch import Tensor

from fairseq_ctx.kernels.autocast import matmul

_CPU_CHUNK, _CUDA_CHUNK = 384, 4096  # Tokens.


def projected_cross_entropy(
    states: Tensor, weight: Tensor, targets: Tensor, scale: Tensor, smoothing: float
) -> tuple[Tensor, Tensor]:
    """Scores `targets`, (tokens,), under softmax(states · weightᵀ).

    Returns the smoothed loss, summed with each token's `scale`, and each token's negative
    log-likelihood, which carries no gradient. The smoothing is that of fairseq's
    `label_smoothed_cross_entropy`.
    """
    device = states.device.type
    dtype = torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else weight.dtype
    if not torch.is_grad_enabled():
        states, weight = states.detach(), weight.detach()
    with torch.autocast(device, enabled=False):
        return _ProjectedLoss.apply(states, weight, targets, scale, smoothing, dtype)


class _ProjectedLoss(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        states: Tensor,
        weight: Tensor,
        targets: Tensor,
        scale: Tensor,
        smoothing: float,
        dtype: torch.dtype,
    ) -> tuple[Tensor, Tensor]:
        on_each = smoothing / (len(weight) - 1)
        on_target = 1 - smoothing - on_each
        for_states, for_weight = ctx.needs_input_grad[:2]
        d_states = torch.empty_like(states, dtype=torch.float32) if for_states else None
        d_weight = torch.zeros_like(weight, dtype=torch.float32) if for_weight else None
        states, weight = states.to(dtype), weight.to(dtype)
        nll, spread = scale.new_empty(len(scale)), scale.new_empty(len(scale))

        # fairseq's loss scale comes too late to keep small gradients from vanishing in float16.
        boost = 128 if dtype == torch.float16 else 1

        chunk = _CPU_CHUNK if states.is_cpu else _CUDA_CHUNK
        for start in range(0, len(states), chunk):
            rows = slice(start, start + chunk)
            target, row_scale = targets[rows, None], scale[rows, None]
            log_probs = matmul(states[rows], weight.T).log_softmax(1, dtype=torch.float32)
            nll[rows] = -log_probs.gather(1, target)[:, 0]
            spread[rows] = -log_probs.sum(1)
            if not (for_states or for_weight):
                continue
            # The gradient of the logits is the prediction minus the smoothed target.
            d_logits = log_probs.exp_().sub_(on_each)
            d_logits = d_logits.scatter_add_(1, target, torch.full_like(row_scale, -on_target))
            if boost != 1:
                d_logits, row_scale = d_logits.mul_(boost), row_scale / boost
            d_logits = d_logits.to(dtype)
            if d_states is not None:
                d_states[rows] = matmul(d_logits, weight) * row_scale
            if d_weight is not None:
                matmul(d_logits.T, (states[rows] * row_scale).to(dtype), into=d_weight)

        ctx.save_for_backward(d_states, d_weight)
        ctx.mark_non_differentiable(nll)
        return (scale * (on_target * nll + on_each * spread)).sum(), nll

    @staticmethod
    def backward(ctx: Any, d_loss: Tensor, _: Tensor) -> tuple[Tensor | None, ...]:
        gradients = [None if saved is None else saved * d_loss for saved in ctx.saved_tensors]
        return *gradients, None, None, None, None
