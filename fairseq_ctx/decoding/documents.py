"""Translates documents: supplies each batch's target context, and keeps what later ones need."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from fairseq_ctx.data.documents import EncodedDocuments, Sentences
from fairseq_ctx.data.vocabulary import EOS
from fairseq_ctx.data.wave import batches_by_size, batches_in_waves
from fairseq_ctx.data.window import Example, Windows
from fairseq_ctx.decoding.search import Hypothesis, Search, as_hypothesis


class DocumentDecoder:
    """The state of a corpus in translation. Both `fairseq-generate` and `translate` drive it.

    Target context comes from `given`, a translation of every line, or else from the best
    hypotheses so far. In that case sentence k of every document comes before any sentence k + 1.
    """

    def __init__(
        self,
        documents: EncodedDocuments,
        windows: Windows,
        *,
        given: Sentences | None = None,
    ) -> None:
        self._documents, self._windows, self._given = documents, windows, given
        self._reach = 0 if windows.free_context else windows.target_size
        self._in_waves = self._reach > 0 and given is None
        self._predicted: dict[int, np.ndarray] = {}

    def batches(
        self, lines: np.ndarray, max_tokens: int | None, max_sentences: int | None
    ) -> list[np.ndarray]:
        """The lines of whole documents, in an order that `step` can follow."""
        sizes = self._documents.window_sizes(self._windows)
        if not self._in_waves:
            return batches_by_size(lines, sizes, max_tokens, max_sentences)
        positions = self._documents.index.positions
        return batches_in_waves(lines, positions, sizes, max_tokens, max_sentences)

    def overlong_lines(self) -> list[int]:
        """The lines that will be translated in parts, counted from 0."""
        too_long = self._documents.source.sizes > self._windows.spec.max_source_positions
        return np.flatnonzero(too_long).tolist()

    def step(
        self, search: Search, lines: Sequence[int], forced: Tensor | None = None
    ) -> list[list[Hypothesis]]:
        """Each line's hypotheses, best first."""
        parts = [self._parts(self._example(line)) for line in lines]
        whole = [row for row, its in enumerate(parts) if len(its) == 1 and len(its[0].source) > 1]
        found: dict[int, list[Hypothesis]] = {}
        if whole:
            starts = None if forced is None else forced[whole]
            found = dict(zip(whole, search([parts[row][0] for row in whole], starts), strict=True))
        for row, line in enumerate(lines):
            if row not in found:  # Translated part by part; an empty line has none.
                texts = [part for part in parts[row] if len(part.source) > 1]
                found[row] = [_joined([search([part])[0][0] for part in texts])]
            self._remember(line, found[row][0]["tokens"])
        return [found[row] for row in range(len(lines))]

    def _example(self, line: int) -> Example:
        known = self._predicted if self._given is None else self._given
        targets = [known[earlier] for earlier in self._documents.previous(line, self._reach)]
        return replace(self._documents.example(line, self._windows), target_context=targets)

    def _parts(self, example: Example) -> list[Example]:
        """The example itself or, if the model lacks the positions for it, even parts of it."""
        limit = self._windows.spec.max_source_positions
        if len(example.source) <= limit:
            return [example]
        words = example.source[:-1]
        # Half of the positions, so that a longer translation still fits.
        count = -(-len(words) // max(limit // 2, 1))
        return [Example(example.id, np.append(part, EOS)) for part in np.array_split(words, count)]

    def _remember(self, line: int, tokens: Tensor) -> None:
        if not self._in_waves:
            return
        self._predicted[line] = tokens.cpu().numpy()
        positions = self._documents.index.positions
        if line + 1 == len(positions) or positions[line + 1] == 0:  # Its document has ended.
            for done in (*self._documents.previous(line, self._reach), line):
                del self._predicted[done]
        elif positions[line] >= self._reach:
            del self._predicted[line - self._reach]


def _joined(parts: Sequence[Hypothesis]) -> Hypothesis:
    tokens = [part["tokens"][:-1].cpu() for part in parts] + [torch.tensor([EOS])]
    scores = [part["positional_scores"][:-1].cpu() for part in parts] + [torch.zeros(1)]
    return as_hypothesis(torch.cat(tokens), torch.cat(scores))
