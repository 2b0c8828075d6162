"""A split as fairseq's command lines expect it."""

import logging
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from fairseq.data import FairseqDataset, data_utils

from fairseq_ctx.corpus.lines import describe_lines
from fairseq_ctx.data.documents import EncodedDocuments
from fairseq_ctx.data.vocabulary import PAD
from fairseq_ctx.data.wave import batches_by_size
from fairseq_ctx.data.weights import draw_lines
from fairseq_ctx.data.window import Example, Windows
from fairseq_ctx.errors import InputError

logger = logging.getLogger(__name__)


class DocumentDataset(FairseqDataset):
    """Batches of examples. The task's steps cut their windows; fairseq prints the sentences."""

    def __init__(self, documents: EncodedDocuments, windows: Windows) -> None:
        self.documents, self.windows = documents, windows

    def __len__(self) -> int:
        return len(self.documents)

    def __getitem__(self, line: int) -> Example:
        return self.documents.example(int(line), self.windows)

    def collater(self, examples: list[Example]) -> dict[str, Any]:
        if not examples:
            return {}
        targets = [example.target for example in examples if example.target is not None]
        return {
            "id": torch.tensor([example.id for example in examples]),
            "nsentences": len(examples),
            "examples": examples,
            "net_input": {"src_tokens": _padded([example.source for example in examples])},
            "target": _padded(targets) if targets else None,
        }

    def batches(
        self, seed: int, epoch: int, max_tokens: int | None, max_sentences: int | None
    ) -> list[np.ndarray]:
        raise NotImplementedError


class LossDataset(DocumentDataset):
    """For training and validation. Each epoch draws its lines by weight and batches them anew."""

    def __init__(
        self,
        documents: EncodedDocuments,
        windows: Windows,
        name: str,
        weights: np.ndarray | None = None,
    ) -> None:
        super().__init__(documents, windows)
        if documents.target is None:
            raise InputError(f"{name} has no target side")
        self.sizes = documents.window_sizes(windows)
        too_long = (documents.source.sizes > windows.spec.max_source_positions) | (
            documents.target.sizes > windows.spec.max_target_positions
        )
        self.weights = np.where(too_long, 0.0, 1.0 if weights is None else weights)
        if not self.weights.any():
            raise InputError(f"{name}: every sentence is longer than the model's positions")
        if too_long.any():
            lines = describe_lines((np.flatnonzero(too_long) + 1).tolist())
            logger.warning("%s, %s: longer than the model's positions; left out", name, lines)

    def batches(
        self, seed: int, epoch: int, max_tokens: int | None, max_sentences: int | None
    ) -> list[np.ndarray]:
        lines = draw_lines(self.weights, np.random.default_rng([seed, epoch]))
        return batches_by_size(lines, self.sizes, max_tokens, max_sentences)


class DecodingDataset(DocumentDataset):
    """For `fairseq-generate`: the lines of a shard's documents, batched as `order` says."""

    def __init__(
        self,
        documents: EncodedDocuments,
        windows: Windows,
        name: str,
        *,
        order: Callable[[np.ndarray, int | None, int | None], list[np.ndarray]],
        shard_id: int,
        shards: int,
    ) -> None:
        super().__init__(documents, windows)
        self._order = order
        self._lines = np.flatnonzero(documents.index.documents % shards == shard_id)
        if not len(self._lines):
            raise InputError(f"{name} has no document for shard {shard_id} of {shards}")

    def batches(
        self, seed: int, epoch: int, max_tokens: int | None, max_sentences: int | None
    ) -> list[np.ndarray]:
        return self._order(self._lines, max_tokens, max_sentences)


def _padded(sentences: list[np.ndarray]) -> torch.Tensor:
    return data_utils.collate_tokens([torch.from_numpy(s.astype(np.int64)) for s in sentences], PAD)
