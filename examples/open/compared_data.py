"""The training sample and the contrastive sets of compare.py."""

import random
import shutil
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from fairseq_ctx.challenge.items import read_items, write_items
from fairseq_ctx.context.contrast_lists import built_in_contrasts
from fairseq_ctx.context.contrasts import choices_in
from fairseq_ctx.corpus.document import Document, Sentence
from fairseq_ctx.corpus.formats.table import read_table, write_table
from fairseq_ctx.files import atomic_folder

UNSEEN_DOMAIN = "ted"
# The sentences that each domain gives in whole documents.
IN_WHOLE_DOCUMENTS = {"subtitles": 1000, "chat": 1000, "europarl": 1000, "news": 1000}
IN_LONGER_TRAINING = dict.fromkeys(IN_WHOLE_DOCUMENTS, 12_000)
LONGEST_LEAD = 3  # Sentences before the pronoun of an excerpt.
LONGEST_SENTENCE = 30  # Words, in an excerpt. A long sentence mostly holds its own antecedent.


def sample(table: Path) -> list[Document]:
    """Whole documents, and excerpts of the others that end in a translation of *it*.

    In ordinary text, a short training would meet too few pronouns to tell the methods apart.
    """
    rng = random.Random(1)
    documents = list(read_table(table))
    rng.shuffle(documents)
    missing = dict(IN_WHOLE_DOCUMENTS)
    whole, with_es, with_other = [], [], []
    for document in documents:
        domain = document.sentences[0].domain
        if missing.get(domain, 0) > 0:
            missing[domain] -= len(document.sentences)
            whole.append(document)
        elif domain != UNSEEN_DOMAIN:
            for pronoun, excerpt in _excerpts(document, rng):
                (with_es if pronoun == "es" else with_other).append(excerpt)
    return [*whole, *with_other, *with_es[: len(with_other) // 2]]


def whole_documents(table: Path) -> Iterator[Document]:
    """About as many sentences of each known domain, as they stand."""
    documents = list(read_table(table))
    random.Random(1).shuffle(documents)
    missing = dict(IN_LONGER_TRAINING)
    for document in documents:
        domain = document.sentences[0].domain
        if missing.get(domain, 0) > 0:
            missing[domain] -= len(document.sentences)
            yield document


def _excerpts(document: Document, rng: random.Random) -> Iterator[tuple[str, Document]]:
    """Each German pronoun for an *it*, with its sentence and a few before. None overlap."""
    unused = 0  # The first sentence that no excerpt has.
    for position, sentence in enumerate(document.sentences):
        if position > unused and (pronoun := _pronoun(sentence)):
            start = max(unused, position - rng.randint(1, LONGEST_LEAD))
            sentences = document.sentences[start : position + 1]
            if all(len(one.source.split()) <= LONGEST_SENTENCE for one in sentences):
                unused = position + 1
                yield pronoun, Document(f"{document.id}.{position}", sentences)


def _pronoun(sentence: Sentence) -> str | None:
    contrasts = built_in_contrasts(("en", "de"))[:1]
    choices = choices_in(sentence.source, sentence.target or "", contrasts)
    return next((choice.word for choice in choices), None)


def write_inputs(data: Path, out: Path) -> None:
    with atomic_folder(out) as folder:
        write_table(folder / "train.tsv", sample(data / "open/ende/train.tsv.gz"))
        write_table(folder / "documents.tsv", whole_documents(data / "open/ende/train.tsv.gz"))
        shutil.copyfile(data / "ende-small/test.tsv", folder / "test.tsv")
        write_sets(data / "open/ende", folder)


def write_sets(source: Path, folder: Path) -> None:
    """Writes a fixed quarter of ContraPro, and the validation items in two forms."""
    passages = read_items(source / "pronouns.valid.jsonl")
    with_one_sentence = [
        replace(
            item, source_context=item.source_context[-1:], target_context=item.target_context[-1:]
        )
        for item in passages
    ]
    write_items(folder / "contrapro.jsonl", read_items(source / "contrapro.jsonl.gz")[::4])
    write_items(folder / "passages.jsonl", passages)
    write_items(folder / "passages-nearest.jsonl", with_one_sentence)
