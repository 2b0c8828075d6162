"""Transformer layers under fairseq's parameter names, with a slot for a context part."""

from collections.abc import Callable, Mapping

import torch
from fairseq import utils
from fairseq.models.transformer.transformer_config import EncDecBaseConfig, TransformerConfig
from fairseq.modules import LayerNorm
from torch import Tensor, nn

from fairseq_ctx.data.packing import Layout
from fairseq_ctx.modules.attention import Attention, History, Memory
from fairseq_ctx.modules.dropout import Dropout
from fairseq_ctx.modules.linear import Linear


class _Layer(nn.Module):
    """Self-attention and the feed-forward block, which both kinds of layer have."""

    def __init__(self, cfg: TransformerConfig, side: EncDecBaseConfig) -> None:
        super().__init__()
        dim, name = side.embed_dim, f"Transformer{type(self).__name__}Base"
        self.normalize_before = side.normalize_before
        self.self_attn = Attention(dim, side.attention_heads, dropout=cfg.attention_dropout)
        self.self_attn_layer_norm = LayerNorm(dim)
        self.fc1 = Linear(dim, side.ffn_embed_dim)
        self.fc2 = Linear(side.ffn_embed_dim, dim)
        self.final_layer_norm = LayerNorm(dim)
        self.activation_fn = utils.get_activation_fn(cfg.activation_fn)
        if cfg.activation_fn == "relu":
            self.activation_fn = torch.relu_
        self.dropout_module = Dropout(cfg.dropout, name)
        self.activation_dropout_module = Dropout(cfg.activation_dropout or cfg.relu_dropout, name)

    def residual(self, x: Tensor, norm: nn.Module, sublayer: Callable[[Tensor], Tensor]) -> Tensor:
        if self.normalize_before:
            return x + self.dropout_module(sublayer(norm(x)))
        return norm(x + self.dropout_module(sublayer(x)))

    def feed_forward(self, x: Tensor) -> Tensor:
        return self.fc2(self.activation_dropout_module(self.activation_fn(self.fc1(x))))

    def upgrade_state_dict_named(self, weights: dict[str, Tensor], name: str) -> None:
        """Drops the copies of its weights that a stock 0.12.2 encoder layer saves."""
        for copy in ("in_proj", "out_proj", "fc1", "fc2"):
            weights.pop(f"{name}.{copy}_weight", None)
            weights.pop(f"{name}.{copy}_bias", None)


class EncoderLayer(_Layer):
    def __init__(self, cfg: TransformerConfig) -> None:
        super().__init__(cfg, cfg.encoder)

    def forward(self, x: Tensor, layout: Layout) -> Tensor:
        x = self.residual(
            x, self.self_attn_layer_norm, lambda x: self.self_attn.attend_to_self(x, layout)
        )
        return self.residual(x, self.final_layer_norm, self.feed_forward)


class DecoderLayer(_Layer):
    """A decoder layer. A module put in `context` may revise what source attention read."""

    def __init__(self, cfg: TransformerConfig) -> None:
        super().__init__(cfg, cfg.decoder)
        self.encoder_attn = Attention(
            cfg.decoder.embed_dim,
            cfg.decoder.attention_heads,
            dropout=cfg.attention_dropout,
            memory_dim=cfg.encoder.embed_dim,
        )
        self.encoder_attn_layer_norm = LayerNorm(cfg.decoder.embed_dim)
        self.context: nn.Module | None = None

    def forward(
        self,
        x: Tensor,
        by_hypothesis: Layout,
        by_sentence: Layout,
        memories: Mapping[str, Memory],
        history: History | None,
    ) -> Tensor:
        """The two layouts differ only in search, where a sentence's beams share its memories."""

        def read_target(x: Tensor) -> Tensor:
            return self.self_attn.attend_to_self(x, by_hypothesis, causal=True, history=history)

        def read_source(x: Tensor) -> Tensor:
            read = self.encoder_attn(x, by_sentence, memories["source"])
            return read if self.context is None else self.context(read, by_sentence, memories)

        x = self.residual(x, self.self_attn_layer_norm, read_target)
        x = self.residual(x, self.encoder_attn_layer_norm, read_source)
        return self.residual(x, self.final_layer_norm, self.feed_forward)
