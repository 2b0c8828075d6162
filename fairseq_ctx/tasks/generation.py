"""One run of `fairseq-generate` over a split."""

import logging
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from fairseq_ctx.corpus.inputs import read_translations
from fairseq_ctx.data.dataset import DecodingDataset
from fairseq_ctx.data.documents import EncodedDocuments, SentenceList, Sentences
from fairseq_ctx.data.vocabulary import EOS, Vocabulary
from fairseq_ctx.data.window import ContextSpec, Example, Windows
from fairseq_ctx.decoding.documents import DocumentDecoder
from fairseq_ctx.decoding.scoring import token_log_probs
from fairseq_ctx.decoding.search import Hypothesis, Search, as_hypothesis
from fairseq_ctx.errors import InputError
from fairseq_ctx.models.sizes import flag
from fairseq_ctx.models.transformer import ContextTransformer
from fairseq_ctx.tasks.config import DocumentTranslationConfig

logger = logging.getLogger(__name__)


def decoding_windows(
    spec: ContextSpec, vocabulary: Vocabulary, cfg: DocumentTranslationConfig
) -> Windows:
    """The checkpoint's window, or a narrower one if the command line asks for it."""
    sizes = []
    for side in ("source_context", "target_context"):
        given, trained = getattr(cfg, side), getattr(spec, side)
        if given is not None and not 0 <= given <= trained:
            raise InputError(f"{flag(side)} is {given}, but the model was trained with {trained}")
        sizes.append(trained if given is None else given)
    return Windows(
        spec, vocabulary, (sizes[0], sizes[1]), free_context=cfg.target_context_from == "free"
    )


class Generation:
    """What the task gives fairseq as its generator."""

    eos = EOS  # fairseq-generate strips this from the output.

    def __init__(
        self,
        documents: EncodedDocuments,
        vocabulary: Vocabulary,
        windows: Windows,
        cfg: DocumentTranslationConfig,
        name: str,
    ) -> None:
        self._documents, self._vocabulary, self._windows = documents, vocabulary, windows
        self._name = name
        self._search: Search | None = None
        origin = cfg.target_context_from
        if origin != "predicted" and not windows.target_size:
            raise InputError(f"--target-context-from {origin}: the model takes no target context")
        given = None if origin in ("predicted", "free") else self._given_context(origin)
        self._decoder = DocumentDecoder(documents, windows, given=given)
        self.dataset = DecodingDataset(
            documents,
            windows,
            name,
            order=self._decoder.batches,
            shard_id=cfg.shard_id,
            shards=cfg.num_shards,
        )
        for line in self._decoder.overlong_lines():
            logger.warning(
                "%s, line %d (S-%d): longer than the model's positions; translated in parts",
                *(name, line + 1, line),
            )

    def start(self, models: list[ContextTransformer], options: Any) -> None:
        self._models = models
        if not options.score_reference:
            self._search = Search(models, self._vocabulary, self._windows, options)
        elif self._windows.free_context:
            raise InputError("--score-reference uses gold context, not --target-context-from free")
        elif self._documents.target is None:
            raise InputError(f"--score-reference: {self._name} has no target side")

    def step(self, sample: dict[str, Any], forced: Tensor | None) -> list[list[Hypothesis]]:
        if self._search is None:
            return self._score(sample["examples"])
        return self._decoder.step(self._search, sample["id"].tolist(), forced)

    def _given_context(self, origin: str) -> Sentences:
        if origin != "gold":
            lines = read_translations(Path(origin), self._documents.index.lengths, self._name)
            return SentenceList(self._vocabulary.target.encode(lines))
        if self._documents.target is None:
            raise InputError(f"--target-context-from gold: {self._name} has no target side")
        logger.info("target context comes from the references")
        return self._documents.target

    def _score(self, examples: list[Example]) -> list[list[Hypothesis]]:
        """The references as hypotheses, scored in gold context with fairseq's mean per token."""
        for example in examples:
            if not self._windows.has_positions_for(example):
                raise InputError(
                    f"{self._name}, line {example.id + 1}: longer than the model's positions"
                )
        scores = token_log_probs(self._models, self._windows, examples)
        references = (torch.from_numpy(np.array(e.target, np.int64)) for e in examples)
        return [[hypothesis] for hypothesis in map(as_hypothesis, references, scores)]
