"""The gated context decoder of Stojanovski's thesis (chapter 3, section 3; chapter 5, 3.1)."""

from collections.abc import Mapping

import torch
from fairseq.modules import LayerNorm
from torch import Tensor, nn

from fairseq_ctx.data.packing import Layout
from fairseq_ctx.modules.attention import Attention, Memory
from fairseq_ctx.modules.linear import Linear


class GatedSum(nn.Module):
    """Mixes two states per dimension: g * main + (1 - g) * context."""

    def __init__(self, dim: int) -> None:
        super().__init__()
        self.gate = Linear(2 * dim, dim)

    def forward(self, main: Tensor, context: Tensor) -> Tensor:
        """Both inputs and the result are (tokens, dim)."""
        keep = torch.sigmoid(self.gate(torch.cat([main, context], dim=-1)))
        return torch.lerp(context, main, keep)


class GatedContext(nn.Module):
    """What a decoder layer read from the source queries the context, and a gate mixes the two.

    With a `neutral` start the layer first computes what it did without this part: the context
    reads as zero, the gate is 1/2, and the sum is doubled. The factor changes nothing that the
    layer can learn, since both attentions end in a linear map.
    """

    scale: Tensor

    def __init__(
        self, dim: int, heads: int, *, memory_dim: int, dropout: float, neutral: bool
    ) -> None:
        super().__init__()
        self.query_norm = LayerNorm(dim)
        self.attention = Attention(dim, heads, dropout=dropout, memory_dim=memory_dim)
        self.mix = GatedSum(dim)
        self.register_buffer("scale", torch.tensor(2.0 if neutral else 1.0))
        if neutral:
            for weight in (*self.attention.out_proj.parameters(), *self.mix.parameters()):
                nn.init.zeros_(weight)

    def forward(self, source: Tensor, layout: Layout, memories: Mapping[str, Memory]) -> Tensor:
        context = self.attention(self.query_norm(source), layout, memories["context"])
        return self.scale * self.mix(source, context)
