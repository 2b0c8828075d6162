"""The type that every reader produces."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby

from fairseq_ctx.corpus.lines import describe_lines

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Sentence:
    source: str
    target: str | None = None
    domain: str = ""
    speaker: str = ""
    reverse: bool = False  # A chat turn that was written in the target language.
    line: int = 0  # Where it stands in its file, from 1.


@dataclass(frozen=True, slots=True)
class Document:
    id: str
    sentences: tuple[Sentence, ...]

    @property
    def sources(self) -> list[str]:
        return [sentence.source for sentence in self.sentences]


def group_by_id(rows: Iterable[tuple[str, Sentence]], file: str) -> Iterator[Document]:
    """Makes a document of each run of rows with one id, and warns of ids that return."""
    seen: set[str] = set()
    returning: list[tuple[str, int]] = []
    for name, run in groupby(rows, key=lambda row: row[0]):
        document = Document(name, tuple(sentence for _, sentence in run))
        if name in seen:
            returning.append((name, document.sentences[0].line))
        seen.add(name)
        yield document
    if returning:
        logger.warning(
            "%s, %s: an earlier document id returns (first %r); each starts a new document",
            file,
            describe_lines([line for _, line in returning]),
            returning[0][0],
        )


def report_empty_sides(documents: Iterable[Document], file: str) -> Iterator[Document]:
    """Passes documents on, then warns of the pairs in which a side was empty."""
    lines: list[int] = []
    for document in documents:
        lines += [s.line for s in document.sentences if "" in (s.source, s.target)]
        yield document
    if lines:
        logger.warning("%s, %s: a side is empty; kept in place", file, describe_lines(lines))
