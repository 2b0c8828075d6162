"""Encoded sentences with their document index, from which examples are cut as views."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fairseq_ctx.data.binary import SentenceFile
from fairseq_ctx.data.databin import Split
from fairseq_ctx.data.index import DocumentIndex
from fairseq_ctx.data.window import Example, Windows


class SentenceList(list[np.ndarray]):
    """Sentences in memory, with the interface of a `SentenceFile`."""

    def __init__(self, sentences: Sequence[Sequence[int]]) -> None:
        super().__init__(map(np.array, sentences))
        self.sizes = np.array([len(sentence) for sentence in sentences], np.int32)


Sentences = SentenceFile | SentenceList


@dataclass(frozen=True)
class EncodedDocuments:
    index: DocumentIndex
    source: Sentences
    target: Sentences | None = None

    @classmethod
    def read(cls, split: Split, *, need_index: bool) -> EncodedDocuments:
        """Unless an index is needed, a split without one is read as unrelated sentences."""
        sides = split.read_sentences()
        source, target = sides[split.languages[0]], sides.get(split.languages[1])
        if need_index or split.index_path.exists():
            return cls(split.read_index(sides), source, target)
        return cls(DocumentIndex.of_lengths(np.ones(len(source), int)), source, target)

    def __len__(self) -> int:
        return len(self.source)

    def previous(self, line: int, count: int) -> range:
        """Up to `count` lines before this one, within its document."""
        return range(line - min(count, int(self.index.positions[line])), line)

    def example(self, line: int, windows: Windows) -> Example:
        """The line with its gold context."""
        sources = [self.source[i] for i in self.previous(line, windows.source_size)]
        if self.target is None:
            return Example(line, self.source[line], None, sources)
        targets = [self.target[i] for i in self.previous(line, windows.target_size)]
        return Example(line, self.source[line], self.target[line], sources, targets)

    def window_sizes(self, windows: Windows) -> np.ndarray:
        """The tokens on the longer side of each line's window, context included.

        Without references, the source stands in for the length of its translation.
        """
        spec, target = windows.spec, self.source if self.target is None else self.target
        source_sizes = self._with_previous(self.source.sizes, windows.source_size)
        target_sizes = self._with_previous(target.sizes, windows.target_size)
        source_limit: int | np.ndarray = spec.max_source_positions
        if spec.source_context_into == "context":
            source_sizes, source_limit = source_sizes + 1, source_limit + self.source.sizes
        return np.maximum(
            np.minimum(source_sizes, source_limit),
            np.minimum(target_sizes, spec.max_target_positions),
        )

    def _with_previous(self, sizes: np.ndarray, count: int) -> np.ndarray:
        ends = np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])
        first = np.arange(len(sizes)) - np.minimum(self.index.positions, count)
        return ends[1:] - ends[first]
