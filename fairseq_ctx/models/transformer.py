"""The one Transformer. An architecture is a subclass that names its window and adds its parts."""

from __future__ import annotations

import copy
import io
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from typing import ClassVar, Literal, TypeVar

from fairseq.data import Dictionary
from fairseq.models import (
    ARCH_MODEL_REGISTRY,
    register_model,
    register_model_architecture,
)
from fairseq.models.transformer import TransformerConfig, TransformerModel
from torch import Tensor

from fairseq_ctx.data.batch import Batch
from fairseq_ctx.data.vocabulary import Lexicon, Vocabulary
from fairseq_ctx.data.window import ContextSpec
from fairseq_ctx.errors import InputError
from fairseq_ctx.models.sizes import complete_sizes
from fairseq_ctx.modules.attention import Memory
from fairseq_ctx.modules.stacks import Decoder, Encoder


class ContextTransformer(TransformerModel):
    """fairseq's Transformer under its own parameter names, plus parts named `context*`."""

    # The default number of previous sentences. None means that the side cannot be used.
    source_context: ClassVar[int | None] = None
    target_context: ClassVar[int | None] = None
    source_context_into: ClassVar[Literal["source", "context"]] = "source"

    encoder: Encoder
    decoder: Decoder

    def __init__(self, args: Namespace, vocabulary: Vocabulary, spec: ContextSpec) -> None:
        complete_sizes(args, joined=vocabulary.source.entries == vocabulary.target.entries)
        cfg = TransformerConfig.from_namespace(copy.copy(args))
        source, target = as_dictionary(vocabulary.source), as_dictionary(vocabulary.target)
        source_table = target_table = self.build_embedding(
            cfg, source, cfg.encoder.embed_dim, cfg.encoder.embed_path
        )
        if not cfg.share_all_embeddings:
            target_table = self.build_embedding(
                cfg, target, cfg.decoder.embed_dim, cfg.decoder.embed_path
            )
        super().__init__(
            args,
            Encoder(cfg, source, source_table, spec.source_symbols),
            Decoder(cfg, target, target_table, spec.target_symbols),
        )
        self.add_context_parts()
        for name, weight in self.named_parameters():
            if ".embed_" in name or ".output_projection." in name:
                weight.param_group = "embedding"  # For optimisers that treat tables apart.

    def add_context_parts(self) -> None:
        """Adds the architecture's modules, under names that start with `context`."""

    def start_context_parts(self) -> None:
        """Called after a warm start, for parts that begin as copies of base weights."""

    def encode(self, batch: Batch) -> dict[str, Memory]:
        """Everything that decoder layers may attend to, by name."""
        return {"source": self.encoder(batch.source)}

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """The decoder's states, (tokens, dim), and the output layer, (vocabulary, dim).

        The criterion multiplies them. Both are returned so that DDP sees their weights as used.
        """
        return self.decoder(batch.decoder_input, self.encode(batch)), self.decoder.output_weight()

    @classmethod
    def add_args(cls, parser: ArgumentParser) -> None:
        super().add_args(parser)
        parser.add_argument(
            "--init-from", metavar="MODEL", help="take the sizes and weights of this model"
        )
        parser.add_argument(
            "--freeze",
            choices=["base", "embeddings"],
            help="keep all weights of --init-from as they are, or its embeddings",
        )

    @classmethod
    def build_model(cls, args: Namespace, task: object) -> ContextTransformer:
        """fairseq's other tasks come here; ours calls the constructor."""
        raise SystemExit(f"error: --arch {args.arch} needs --task document_translation")

    def upgrade_state_dict(self, state_dict: dict[str, Tensor]) -> None:
        super().upgrade_state_dict(state_dict)
        for name, value in state_dict.items():
            if name.endswith("._float_tensor"):  # fairseq leaves it uninitialised, even NaN.
                value.zero_()


def is_context_weight(name: str) -> bool:
    return any(part.startswith("context") for part in name.split("."))


def as_dictionary(lexicon: Lexicon) -> Dictionary:
    try:
        return Dictionary.load(io.StringIO(lexicon.dictionary))
    except RuntimeError as error:
        raise InputError(f"fairseq refuses the dictionary: {str(error).split('. ')[0]}") from None


_Model = TypeVar("_Model", bound=type[ContextTransformer])


def register_architecture(name: str) -> Callable[[_Model], _Model]:
    """Makes a subclass of `ContextTransformer` available as `--arch NAME`."""

    def register(model: _Model) -> _Model:
        register_model(name)(model)
        # Sizes are filled in when the model is built, once those of --init-from are known.
        register_model_architecture(name, name)(lambda args: None)
        return model

    return register


def architectures() -> dict[str, type[ContextTransformer]]:
    """Every registered architecture, those of other plugins included."""
    return {n: m for n, m in ARCH_MODEL_REGISTRY.items() if issubclass(m, ContextTransformer)}
