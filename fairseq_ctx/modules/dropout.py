"""Dropout that is cheap on a CPU."""

import numpy as np
import torch
from fairseq.modules import FairseqDropout
from torch import Tensor

_LEVELS = 2**16


class Dropout(FairseqDropout):
    """Draws its CPU mask from raw random bits, where `bernoulli_` is many times slower.

    The bits are seeded from PyTorch's generator, so a resumed run draws the same masks.
    """

    def forward(self, x: Tensor) -> Tensor:
        if not (self.training and 0 < self.p < 1 and x.is_cpu):
            return super().forward(x)
        seed = int(torch.randint(2**62, ()))
        bits = np.random.SFC64(seed).random_raw(x.numel() // 4 + 1).view(np.uint16)
        kept = bits[: x.numel()] >= round(self.p * _LEVELS)
        mask = torch.from_numpy(kept.view(np.uint8)).view(x.shape).to(x.dtype)
        return x * mask.mul_(1 / (1 - self.p))
