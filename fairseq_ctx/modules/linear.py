"""A linear layer that follows `--autocast`."""

from __future__ import annotations

from torch import Tensor, nn

from fairseq_ctx.kernels.autocast import linear


class Linear(nn.Linear):
    @classmethod
    def replacing(cls, layer: nn.Linear) -> Linear:
        """A layer with the parameters of `layer`."""
        new = cls(layer.in_features, layer.out_features, device="meta")
        new.weight, new.bias = layer.weight, layer.bias
        return new

    def forward(self, x: Tensor) -> Tensor:
        return linear(x, self.weight, self.bias)
