"""Embeddings of added symbols, kept apart so that the base model's table stays as it is."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn


class SymbolEmbeddings(nn.ParameterDict):
    """One vector per symbol, by name. Their ids follow the last row of the base table."""

    def __init__(self, names: Sequence[str], dim: int) -> None:
        super().__init__([(name, nn.Parameter(torch.randn(dim) * dim**-0.5)) for name in names])

    def table(self) -> Tensor:
        """(symbols, dim), in the order of their ids."""
        return torch.stack(list(self.values()))

    def extend(self, words: Tensor) -> Tensor:
        """A table of words, with a row for each symbol added."""
        return torch.cat([words, self.table()]) if self else words

    def embed(self, ids: Tensor, base: nn.Embedding) -> Tensor:
        """Looks each id up in `base` or, beyond its end, here."""
        if not self:
            return base(ids)
        size = base.num_embeddings
        words = base(ids.clamp(max=size - 1))
        places = (ids >= size).nonzero()[:, 0]  # Without any, the symbols still get a gradient.
        return words.index_copy_(0, places, F.embedding(ids[places] - size, self.table()))
