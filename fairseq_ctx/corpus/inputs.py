"""Works out which reader the files on a command line need."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from fairseq_ctx.corpus.document import Document
from fairseq_ctx.corpus.lines import STANDARD_INPUT, describe_lines, name_of, read_lines
from fairseq_ctx.corpus.parallel import read_parallel
from fairseq_ctx.corpus.plain import parse_plain
from fairseq_ctx.corpus.table import parse_table, read_table, starts_table
from fairseq_ctx.errors import InputError

logger = logging.getLogger(__name__)

_ID_SUFFIXES = ("ids", "docids")


@dataclass(frozen=True)
class Corpus:
    """A table, or a source file with its target file and perhaps an id file."""

    paths: tuple[Path, ...]
    run_length: int | None = None

    def __iter__(self) -> Iterator[Document]:
        if len(self.paths) == 1:
            return read_table(self.paths[0])
        source, target, *ids = self.paths
        return read_parallel(
            source, target, ids=ids[0] if ids else None, run_length=self.run_length
        )


def find_corpora(
    paths: Sequence[Path], languages: tuple[str, str], *, run_length: int | None = None
) -> list[Corpus]:
    """Each table is a corpus. Other files come as SOURCE TARGET [IDS], or as their prefix.

    An id file is known by its suffix. Files with the languages as suffixes may come in any order.
    """
    waiting = [file for path in paths for file in _expand_prefix(path, languages)]
    corpora = []
    while waiting:
        if _is_table(waiting[0]):
            corpora.append(Corpus((waiting.pop(0),)))
            continue
        size = 3 if any(map(_is_ids, waiting[:3])) else 2
        group, waiting = waiting[:size], waiting[size:]
        texts = [path for path in group if not _is_ids(path)]
        if len(texts) != 2 or _is_table(texts[1]):
            raise InputError(
                f"{group[0]}, line 1: not a document table (tab-separated doc, source, target), "
                "nor one of a pair of parallel files (SOURCE TARGET [FILE.ids])"
            )
        if _suffix(texts[0]) == _suffix(texts[1]) in languages:
            raise InputError(f"{texts[0]} and {texts[1]} are in one language; give SOURCE TARGET")
        if [_suffix(text) in languages for text in texts].count(True) == 1:
            logger.warning("reading %s and %s as %s and %s", *texts, *languages)
        if tuple(map(_suffix, texts)) == languages[::-1]:
            texts.reverse()
        corpora.append(Corpus((*texts, *filter(_is_ids, group)), run_length))
    return corpora


def _expand_prefix(path: Path, languages: tuple[str, str]) -> list[Path]:
    if path == STANDARD_INPUT or path.is_fifo():
        raise InputError(f"{path}: a corpus is read more than once, so it cannot be a pipe")
    files = [Path(f"{path}.{suffix}") for suffix in (*languages, *_ID_SUFFIXES)]
    if path.is_file() or not (files[0].exists() and files[1].exists()):
        return [path]
    return [file for file in files if file.exists()][:3]


def _is_table(path: Path) -> bool:
    return starts_table(next((line for line in read_lines(path) if line.strip()), ""))


def _suffix(path: Path) -> str:
    return path.name.removesuffix(".gz").rpartition(".")[2]


def _is_ids(path: Path) -> bool:
    return _suffix(path) in _ID_SUFFIXES


@dataclass(frozen=True)
class Sources:
    """Documents to translate, and the lines that their translation must have."""

    documents: list[Document]
    output_lines: list[int]  # For each sentence, its line in the output, from 0.
    output_length: int

    def lay_out(self, translations: Sequence[str]) -> list[str]:
        lines = [""] * self.output_length
        for line, translation in zip(self.output_lines, translations, strict=True):
            lines[line] = translation
        return lines


def read_sources(path: Path) -> Sources:
    """Reads a table, whose output has a line per row, or plain text, which keeps its lines."""
    lines = list(read_lines(path))
    if starts_table(next((line for line in lines if line.strip()), "")):
        documents = list(parse_table(lines, name_of(path), need_target=False))
        count = sum(len(document.sentences) for document in documents)
        return Sources(documents, list(range(count)), count)
    documents = list(parse_plain(lines))
    return Sources(documents, [s.line - 1 for d in documents for s in d.sentences], len(lines))


def read_translations(path: Path, lengths: Sequence[int], corpus: str) -> list[str]:
    """One translation per sentence, for documents of these lengths.

    A blank line is an empty translation. The file may also have one between all documents, as
    the translation of plain text does.
    """
    lines, count = [line.strip() for line in read_lines(path)], sum(lengths)
    if [len(document.sentences) for document in parse_plain(lines)] == list(lengths):
        return [line for line in lines if line]
    if len(lines) < count or any(lines[count:]):
        raise InputError(
            f"{name_of(path)} has {len(lines):,} lines, but {corpus} has {count:,} sentences"
        )
    if empty := [number for number, line in enumerate(lines[:count], 1) if not line]:
        logger.warning("%s, %s: the translation is empty", name_of(path), describe_lines(empty))
    return lines[:count]
