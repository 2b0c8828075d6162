"""What a corpus holds, counted in one pass."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field
from itertools import accumulate
from typing import Any

from fairseq_ctx.corpus.document import Document
from fairseq_ctx.corpus.inputs import Corpus
from fairseq_ctx.progress import progress


@dataclass
class Count:
    sentences: int = 0
    documents: int = 0

    def of(self, documents: Iterable[Document]) -> Iterator[Document]:
        """Counts them as they pass."""
        for document in documents:
            self.sentences += len(document.sentences)
            self.documents += 1
            yield document

    def __str__(self) -> str:
        return f"{self.sentences:,} sentences in {self.documents:,} documents"


@dataclass
class Summary:
    files: list[str]
    format: str
    description: str
    sentences: int = 0
    pairs: int = 0  # Sentences with a target, even an empty one.
    references: int = 0  # The most that one sentence has.
    empty: int = 0
    reverse: int = 0
    domains: Counter[str] = field(default_factory=Counter)
    speakers: Counter[str] = field(default_factory=Counter)
    lengths: Counter[int] = field(default_factory=Counter)
    source_words: Counter[int] = field(default_factory=Counter)
    target_words: Counter[int] = field(default_factory=Counter)
    sample: Document | None = None  # A sentence, last, and its context.

    @classmethod
    def of(cls, corpus: Corpus, context: int, sentence: int | None = None) -> Summary:
        """The sample is `sentence`, from 1, or else the first with the most `context`."""
        summary = cls(list(map(str, corpus.paths)), corpus.format, corpus.description)
        with progress("reading") as bar:
            for document in corpus:
                size = len(document.sentences)
                end = sentence - summary.sentences if sentence else min(size, context + 1)
                shown = len(summary.sample.sentences) if summary.sample else 0
                if shown < end <= size:
                    window = document.sentences[max(end - context - 1, 0) : end]
                    summary.sample = Document(document.id, window)
                summary._count(document)
                bar.update(size)
        return summary

    @property
    def documents(self) -> int:
        return self.lengths.total()

    def to_json(self) -> dict[str, Any]:
        plain = ("files", "format", "documents", "sentences", "pairs", "references", "empty")
        return {
            name: getattr(self, name) for name in (*plain, "reverse", "domains", "speakers")
        } | {
            "document_length": spread(self.lengths),
            "source_words": spread(self.source_words),
            "target_words": spread(self.target_words),
            "sample": self.sample and asdict(self.sample),
        }

    def _count(self, document: Document) -> None:
        sentences = document.sentences
        targets = [s.target for s in sentences if s.target is not None]
        self.lengths[len(sentences)] += 1
        self.sentences += len(sentences)
        self.pairs += len(targets)
        self.empty += sum("" in (s.source, s.target) for s in sentences)
        self.reverse += sum(s.reverse for s in sentences)
        self.domains.update(s.domain for s in sentences if s.domain)
        self.speakers.update(s.speaker for s in sentences if s.speaker)
        self.source_words.update(len(s.source.split()) for s in sentences)
        self.target_words.update(len(target.split()) for target in targets)
        counts = (sum(map(bool, (s.target, *s.more_targets))) for s in sentences)
        self.references = max(self.references, max(counts, default=0))


def spread(counts: Counter[int]) -> dict[str, int] | None:
    """The least, the lower median and the most of the values that were counted."""
    if not counts:
        return None
    values, half = sorted(counts), counts.total() / 2
    so_far = accumulate(counts[value] for value in values)
    median = next(value for value, seen in zip(values, so_far, strict=True) if seen >= half)
    return {"min": values[0], "median": median, "max": values[-1]}
