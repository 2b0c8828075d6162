"""A linear layer that follows `--autocast`, and can train a low-rank update of its weight."""

import torch
from torch import Tensor, nn

from fairseq_ctx.kernels.autocast import linear
from fairseq_ctx.kernels.fixed_linear import Float32Linear


class LowRankUpdate(nn.Module):
    """ΔW = gain * up · down (Hu et al. 2022), which starts at zero.

    The gain is the typical length of a row of W. T5's matrices differ in size by a factor of a
    hundred, and this lets one learning rate change each by the same share.
    """

    gain: Tensor

    def __init__(self, weight: Tensor, rank: int) -> None:
        super().__init__()
        outputs, inputs = weight.shape
        self.down = nn.Parameter(torch.randn(rank, inputs) * inputs**-0.5)
        self.up = nn.Parameter(torch.zeros(outputs, rank))
        self.register_buffer("gain", torch.tensor(1.0))

    def fit_gain(self, weight: Tensor) -> None:
        self.gain.copy_(weight.detach().norm() / len(weight) ** 0.5)

    def added_to(self, weight: Tensor) -> Tensor:
        """W + ΔW, as a new tensor."""
        with torch.autocast(weight.device.type, enabled=False):
            return torch.addmm(weight, self.gain * self.up, self.down)

    def forward(self, x: Tensor, output: Tensor) -> Tensor:
        """Adds x ΔWᵀ to `output`, in place. They are (tokens, inputs) and (tokens, outputs)."""
        narrow = x @ self.down.T
        # The gradient takes this layout. In the other, its product is far slower on some CPUs.
        widening = (self.gain * self.up).T.contiguous()
        return output.addmm_(narrow.to(output.dtype), widening.to(output.dtype))


class Linear(nn.Linear):
    """x Wᵀ + b for packed states. In a search it runs on weights that are laid out once."""

    context_update: LowRankUpdate | None

    # The layout for searches, with the address and version of the weight that it was made from.
    _fixed: tuple[tuple[int, int], Float32Linear] | None = None

    def __init__(self, inputs: int, outputs: int, bias: bool = True) -> None:
        super().__init__(inputs, outputs, bias)
        self.context_update = None

    def forward(self, x: Tensor) -> Tensor:
        if torch.is_inference_mode_enabled():
            return self.for_search()(x)
        if self._fixed:  # fairseq's optimisers change a weight and not its version.
            self._fixed = None
        output = linear(x, self.weight, self.bias)
        update = self.context_update
        return output if update is None else update(x, output)

    @torch.no_grad()
    def merge_update(self) -> None:
        """Moves the low-rank update into the weight, where it costs no time."""
        self.weight.data = self._effective_weight()
        self.context_update = None

    def _effective_weight(self) -> Tensor:
        update = self.context_update
        return self.weight if update is None else update.added_to(self.weight)

    def for_search(self) -> Float32Linear:
        """The map as it is now, in the form that a search runs."""
        version = 0 if self.weight.is_inference() else self.weight._version
        stamp = self.weight.data_ptr(), version
        if self._fixed is None or self._fixed[0] != stamp:
            self._fixed = stamp, Float32Linear(self._effective_weight(), self.bias)
        return self._fixed[1]
