"""Writes a prepared folder, or adds a document index to an existing data-bin."""

import logging
import random
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path

import numpy as np

from fairseq_ctx.corpus.document import Document, Sentence
from fairseq_ctx.corpus.inputs import Corpus
from fairseq_ctx.data.binary import SentenceWriter
from fairseq_ctx.data.databin import INDEX_SUFFIX, Split, fingerprints
from fairseq_ctx.data.index import DocumentIndex, IndexBuilder
from fairseq_ctx.data.vocabulary import SUBWORD_FILE, UNK, Vocabulary
from fairseq_ctx.errors import InputError
from fairseq_ctx.files import atomic_folder
from fairseq_ctx.progress import progress

logger = logging.getLogger(__name__)

_CHUNK = 10_000  # Sentences encoded at a time.
_VOCABULARY_SAMPLE = 4_000_000  # Sentences that SentencePiece sees at most.


def check_replaceable(out: Path, splits: Iterable[str], languages: tuple[str, str]) -> None:
    """Refuses a folder with anything but an earlier version of what `prepare` is to write."""
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file; name a folder to write")
    stems = [f"{split}.{'-'.join(languages)}" for split in splits]
    indexes = {stem + INDEX_SUFFIX for stem in stems}
    ours = {SUBWORD_FILE, *indexes}
    for language in languages:
        ours |= {f"dict.{language}.txt", f"sentencepiece.{language}.model"}
        ours |= {f"{stem}.{language}.{kind}" for stem in stems for kind in ("bin", "idx")}
    present = sorted(out.iterdir()) if out.exists() else []
    was_prepared = any(path.name in indexes for path in present)
    for path in present:
        if not (was_prepared and path.name in ours and path.is_file()):
            raise InputError(
                f"{out} holds {path.name}, which would be lost; name a new or empty folder"
            )


def learn_vocabulary(
    corpora: Sequence[Corpus], size: int, languages: tuple[str, str]
) -> Vocabulary:
    """Learns subwords from both sides, or from an even sample of a very large corpus."""
    sample: list[str] = []
    choose = random.Random(1)
    sentences = (s for corpus in corpora for document in corpus for s in document.sentences)
    texts = (text for s in sentences for text in (s.source, s.target) if text)
    with progress("reading") as bar:
        for seen, text in enumerate(texts):
            bar.update()
            if seen < _VOCABULARY_SAMPLE:
                sample.append(text)
            elif (slot := choose.randint(0, seen)) < _VOCABULARY_SAMPLE:
                sample[slot] = text
    if not sample:
        raise InputError(f"{corpora[0].paths[0]} holds no sentences")
    logger.info("learning up to %s subwords from %s sentences", f"{size:,}", f"{len(sample):,}")
    return Vocabulary.train(sample, size, languages)


def prepare(
    splits: Mapping[str, Sequence[Corpus]], vocabulary: Vocabulary, out: Path
) -> dict[str, DocumentIndex]:
    """Writes every split, or nothing. Returns their indexes."""
    check_replaceable(out, splits, vocabulary.languages)
    with atomic_folder(out) as draft:
        vocabulary.write(draft)
        return {
            name: _write_split(Split(draft, name, vocabulary.languages), corpora, vocabulary)
            for name, corpora in splits.items()
        }


def add_index(split: Split, documents: Sequence[Document], origin: Path) -> DocumentIndex:
    sides = split.read_sentences()
    sizes = sides[split.languages[0]].sizes
    count = sum(len(document.sentences) for document in documents)
    if count != len(sizes):
        documents = _with_blank_lines(documents, blank=sizes == 1)
    if sum(len(document.sentences) for document in documents) != len(sizes):
        raise InputError(f"{origin} describes {count:,} sentences, but {split} has {len(sizes):,}")
    if len(documents) == 1 and count > 1:
        logger.warning("%s has no boundary: all of %s is one document", origin, split)
    builder = IndexBuilder()
    for document in documents:
        builder.add(document, str(origin))
    index = builder.build(fingerprints(sides))
    index.write(split.index_path)
    return index


def _with_blank_lines(documents: Sequence[Document], blank: np.ndarray) -> Sequence[Document]:
    """fairseq-preprocess keeps the blank lines between documents. Each becomes one of its own."""
    lines = [sentence.line - 1 for document in documents for sentence in document.sentences]
    if lines != np.flatnonzero(~blank).tolist():
        return documents
    gaps = [Document("", (Sentence("", line=int(i) + 1),)) for i in np.flatnonzero(blank)]
    return sorted([*documents, *gaps], key=lambda document: document.sentences[0].line)


def _write_split(split: Split, corpora: Sequence[Corpus], vocabulary: Vocabulary) -> DocumentIndex:
    builder = IndexBuilder()
    sentences = _indexed_sentences(corpora, builder)
    tokens = unknown = 0
    with (
        SentenceWriter(split.prefix(split.languages[0]), len(vocabulary.source)) as sources,
        SentenceWriter(split.prefix(split.languages[1]), len(vocabulary.target)) as targets,
        progress(split.name) as bar,
    ):
        while chunk := list(islice(sentences, _CHUNK)):
            source_ids = vocabulary.source.encode([s.source for s in chunk])
            target_ids = vocabulary.target.encode([s.target or "" for s in chunk])
            sources.add(source_ids)
            targets.add(target_ids)
            tokens += sum(map(len, source_ids + target_ids))
            unknown += sum(ids.count(UNK) for ids in source_ids + target_ids)
            bar.update(len(chunk))
    if unknown > tokens / 100:
        share = f"{unknown / tokens:.1%}"
        logger.warning("%s: %s of the tokens are not in the vocabulary", split.name, share)
    index = builder.build(fingerprints(split.read_sentences()))
    index.write(split.index_path)
    return index


def _indexed_sentences(corpora: Sequence[Corpus], builder: IndexBuilder) -> Iterator[Sentence]:
    for corpus in corpora:
        document = None
        for document in corpus:
            builder.add(document, str(corpus.paths[0]))
            yield from document.sentences
        if document is None:
            raise InputError(f"{corpus.paths[0]} holds no sentences")
