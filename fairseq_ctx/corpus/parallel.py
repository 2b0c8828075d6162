"""A pair of line-aligned files, with boundaries from blank lines, an id file, or a run length."""

from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path

from fairseq_ctx.corpus.document import Document, Sentence, group_by_id, report_empty_sides
from fairseq_ctx.corpus.lines import read_lines
from fairseq_ctx.corpus.plain import split_at_blanks
from fairseq_ctx.errors import InputError

# More lines than this without a boundary are taken for a corpus that has lost them.
LONGEST_UNMARKED_DOCUMENT = 10_000


def read_parallel(
    source: Path, target: Path, *, ids: Path | None = None, run_length: int | None = None
) -> Iterator[Document]:
    """Reads documents. `run_length` cuts text that has no id file into runs of that length."""
    rows = _aligned([source, target] if ids is None else [source, target, ids])
    if ids is not None:
        documents = group_by_id(_with_ids(rows, ids), str(ids))
    else:
        documents = split_at_blanks(Sentence(s, t, line=n) for n, (s, t) in enumerate(rows, 1))
        documents = _runs(documents, run_length) if run_length else _marked(documents, source)
    return report_empty_sides(documents, f"{source} and {target}")


def read_document_ids(path: Path) -> Iterator[Document]:
    """The documents that an id file describes, without their text."""
    return group_by_id(_with_ids((("", "", line) for line in read_lines(path)), path), str(path))


def _aligned(paths: list[Path]) -> Iterator[tuple[str, ...]]:
    """Yields line i of each file. Blank lines at the end of a file need no partner."""
    counts, mismatch, uneven = [0] * len(paths), None, False
    for number, row in enumerate(zip_longest(*map(read_lines, paths)), 1):
        counts = [count + (line is not None) for count, line in zip(counts, row, strict=True)]
        texts = tuple((line or "").strip() for line in row)
        if None in row:
            uneven = uneven or any(texts)
            continue
        if mismatch is None and bool(texts[0]) != bool(texts[1]):
            mismatch = number
        yield texts
    if uneven:
        sizes = ", ".join(f"{path} has {n:,}" for path, n in zip(paths, counts, strict=True))
        hint = f"; the first blank-line mismatch is at line {mismatch:,}" if mismatch else ""
        raise InputError(f"the files differ in their number of lines: {sizes}{hint}")


def _with_ids(rows: Iterator[tuple[str, ...]], ids: Path) -> Iterator[tuple[str, Sentence]]:
    for number, (source, target, name) in enumerate(rows, 1):
        if name.strip():
            yield name.strip(), Sentence(source, target, line=number)
        elif source or target:
            raise InputError(f"{ids}, line {number:,}: no document id for this line of text")


def _runs(documents: Iterator[Document], length: int) -> Iterator[Document]:
    for document in documents:
        for run, start in enumerate(range(0, len(document.sentences), length), 1):
            yield Document(f"{document.id}.{run}", document.sentences[start : start + length])


def _marked(documents: Iterator[Document], source: Path) -> Iterator[Document]:
    first, second = next(documents, None), next(documents, None)
    if first and not second and len(first.sentences) > LONGEST_UNMARKED_DOCUMENT:
        raise InputError(
            f"{source}: {len(first.sentences):,} lines and no document boundary; add blank lines "
            "or an id file, or cut it into runs with --run-length N"
        )
    yield from filter(None, (first, second))
    yield from documents
