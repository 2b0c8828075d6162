"""Plain text: a sentence on each line, and a blank line between documents."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from fairseq_ctx.corpus.document import Document, Sentence


def parse_plain(lines: Iterable[str]) -> Iterator[Document]:
    return split_at_blanks(Sentence(line.strip(), line=n) for n, line in enumerate(lines, 1))


def split_at_blanks(sentences: Iterable[Sentence]) -> Iterator[Document]:
    """Ends a document where both sides are empty. Documents are numbered from 1."""
    runs = groupby(sentences, key=lambda sentence: bool(sentence.source or sentence.target))
    for number, run in enumerate((run for is_text, run in runs if is_text), 1):
        yield Document(str(number), tuple(run))
