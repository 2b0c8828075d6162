"""fairseq's dictionary reads a tensor an element at a time, which slows `fairseq-generate`."""

from typing import Any

import torch
from fairseq.data import Dictionary


class QuickDictionary(Dictionary):
    def string(self, tensor: Any, *args: Any, **kwargs: Any) -> str:
        is_sentence = torch.is_tensor(tensor) and tensor.dim() == 1
        return super().string(tensor.tolist() if is_sentence else tensor, *args, **kwargs)
