"""Writes what stands in for a public corpus or challenge set, at the recipes' smaller sizes.

With --data it is a part of that folder. Without, it is generated: the toy corpus, whose target
side is German whatever -t says.
"""

import argparse
import math
import random
import sys
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from fairseq_ctx import InputError
from fairseq_ctx.challenge.items import ContrastiveItem, write_items
from fairseq_ctx.challenge.sets import read_set
from fairseq_ctx.corpus.document import Document
from fairseq_ctx.corpus.formats.table import write_table
from fairseq_ctx.corpus.inputs import read_references
from fairseq_ctx.corpus.reading_options import Reading
from fairseq_ctx.files import atomic_folder

sys.path.insert(0, str(Path(__file__).parent / "toy"))
import toy_corpus

SPLITS = ("train", "valid", "test")
SETS = {
    "contrapro": "open/ende/contrapro.jsonl.gz",
    "contrapro-to-attack": "open/ende/contrapro.jsonl.gz",
    "enfr-pronouns": "challenge/enfr-pronouns",
    "bawden/anaphora.json": "challenge/bawden/anaphora.json",
    "bawden/lexical-choice.json": "challenge/bawden/lexical-choice.json",
}
# The domain that stands in for each split. Passages are subtitles that are rich in pronouns.
GERMAN = {
    "opensubtitles": ["passages", "subtitles", "subtitles"],
    "europarl": ["europarl"] * 3,
    "news-commentary": ["news"] * 3,
    "paracrawl": ["subtitles"] * 3,
    "iwslt": ["ted", "news", "ted"],
}
GERMAN_FILES = ("open/ende/train.tsv.gz", "ende-small/valid.tsv", "ende-small/test.tsv")
# Every system of a recipe is run on these, so they are cut.
MOST_HELD_OUT = 300  # Sentences.
MOST_ITEMS = {"contrapro": 1200, "contrapro-to-attack": 100}  # An attack has 15 forms of an item.
CHATS = {
    "de": [f"bcontrast/{n}.json" for n in ("train", "dev", "test1_corpus-with_gold_references")],
    "pt": [f"wmt24/{split}/en-pt.csv" for split in ("train", "valid")],
}


def from_folder(name: str, languages: tuple[str, str], data: Path) -> list[Iterable[Document]]:
    def read(path: str, **reading: int) -> Iterable[Document]:
        return read_references(data / path, lambda: languages, Reading(**reading))

    if name == "chat":
        chats = (read(f"chat/{file}") for file in CHATS[languages[1]])
        return [[chat.in_domain(name) for chat in split] for split in chats]
    if (languages[1], name) == ("fr", "iwslt"):
        return [read(f"enfr/ted/{split}", run_length=100) for split in ("train", "dev", "test")]
    if languages[1] == "fr":
        runs = list(read(f"enfr/subtitles/en.txt,{data}/enfr/subtitles/fr.txt", run_length=50))
        return [runs[:-60], runs[-60:-30], runs[-30:]]
    return [
        [document for document in read(file) if document.sentences[0].domain == domain]
        for file, domain in zip(GERMAN_FILES, GERMAN[name], strict=True)
    ]


def first_documents(documents: Iterable[Document], sentences: float) -> Iterator[Document]:
    """Takes whole documents until there are this many sentences."""
    for document in documents:
        yield document
        sentences -= len(document.sentences)
        if sentences <= 0:
            return


def generated(name: str) -> list[Iterable[Document]]:
    """Every fourth document starts with no noun, so its first pronoun has no antecedent."""
    rng = random.Random(name)
    splits = []
    for split, count in zip(SPLITS, (40, 2, 4), strict=True):
        documents = toy_corpus.documents(toy_corpus.SCENES, count, f"{name}-{split}", rng)
        numbered = enumerate(documents, 1)
        splits.append([_labelled(document, name, loose=n % 4 == 0) for n, document in numbered])
    return splits


def _labelled(document: Document, name: str, loose: bool) -> Document:
    sentences = list(document.in_domain(name).sentences)
    if loose:
        sentences[0] = replace(sentences[0], source="Ben sleeps.", target="Ben schläft.")
    if name == "chat":
        speakers = ("customer", "agent")
        for turn, sentence in enumerate(sentences):
            speaker = speakers[turn % 2]
            sentences[turn] = replace(sentence, speaker=speaker, reverse=speaker == "customer")
    return Document(document.id, tuple(sentences))


def items_of(name: str, data: Path | None) -> list[ContrastiveItem]:
    if data:
        items = list(read_set(data / SETS[name]).items)
        return items[:: math.ceil(len(items) / MOST_ITEMS.get(name, len(items)))]
    return toy_corpus.contrastive_items(toy_corpus.SCENES, random.Random(name))[:18]


def main(name: str, source: str, target: str, data: Path | None, out: Path) -> None:
    with atomic_folder(out) as folder:
        if name in SETS:
            write_items(folder / "set.jsonl", items_of(name, data))
            return
        splits = from_folder(name, (source, target), data) if data else generated(name)
        for split, documents in zip(SPLITS, splits, strict=False):
            most = math.inf if split == "train" else MOST_HELD_OUT
            write_table(folder / f"{split}.tsv", first_documents(documents, most))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=[*GERMAN, "chat", *SETS])
    parser.add_argument("-s", dest="source", required=True, metavar="LANG")
    parser.add_argument("-t", dest="target", required=True, metavar="LANG")
    parser.add_argument("--data", type=Path, metavar="DIR")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    try:
        main(**vars(parser.parse_args()))
    except InputError as error:
        raise SystemExit(f"error: {error}") from None
