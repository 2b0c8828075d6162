"""`ctx_gated`: a context encoder, read through a gate in every decoder layer."""

from argparse import ArgumentParser

from fairseq_ctx.data.batch import Batch
from fairseq_ctx.models.transformer import ContextTransformer, register_architecture
from fairseq_ctx.modules.attention import Memory
from fairseq_ctx.modules.gate import GatedContext
from fairseq_ctx.modules.layers import EncoderLayer


@register_architecture("ctx_gated")
class GatedModel(ContextTransformer):
    """The context shares the encoder but for its last layer (thesis, chapters 3 and 5)."""

    source_context = 1
    source_context_into = "context"

    @classmethod
    def add_args(cls, parser: ArgumentParser) -> None:
        super().add_args(parser)
        parser.add_argument(
            "--context-init",
            choices=["neutral", "random"],
            default="neutral",
            help="start the context parts so that the model translates as its base does, "
            "or at random as in the papers",
        )

    def add_context_parts(self) -> None:
        cfg = self.cfg
        self.context_layer = EncoderLayer(cfg)
        for layer in self.decoder.layers.children():
            layer.context = GatedContext(
                cfg.decoder.embed_dim,
                cfg.decoder.attention_heads,
                memory_dim=cfg.encoder.embed_dim,
                dropout=cfg.attention_dropout,
                neutral=self.args.context_init == "neutral",
            )

    def start_context_parts(self) -> None:
        if self.args.context_init == "neutral":
            *_, last = self.encoder.layers.children()
            self.context_layer.load_state_dict(last.state_dict())

    def encode(self, batch: Batch) -> dict[str, Memory]:
        *shared, _ = self.encoder.layers.children()
        context = self.encoder(batch.context, [*shared, self.context_layer])
        return {**super().encode(batch), "context": context}
