"""Makes parallel documents of monolingual ones, whose text becomes the target."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from fairseq_ctx.corpus.cleaning.pieces import cut_at_gaps
from fairseq_ctx.corpus.document import Document, in_chunks

Translate = Callable[[list[Document]], list[list[str]]]


def back_translate(
    documents: Iterable[Document], translate: Translate, *, tag: str = "", at_once: int = 10_000
) -> Iterator[Document]:
    """Holds about `at_once` sentences. A document is cut where a text or translation is empty."""
    start = f"{tag} " if tag else ""
    for group in in_chunks(documents, at_once):
        for document, translations in zip(group, translate(group), strict=True):
            pairs = (
                replace(s, source=start + text, target=s.source, reverse=False)
                if text and s.source
                else None
                for s, text in zip(document.sentences, translations, strict=True)
            )
            yield from cut_at_gaps(document.id, pairs)
