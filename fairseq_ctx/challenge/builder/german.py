"""An English-German pronoun set in ContraPro's manner, from any documents."""

from collections.abc import Iterable, Iterator, Sequence

from fairseq_ctx.annotate.annotation import PronounLink
from fairseq_ctx.annotate.annotator import FARTHEST, Annotator, Line
from fairseq_ctx.annotate.genders import stands_alone
from fairseq_ctx.annotate.words import tokenize
from fairseq_ctx.challenge.items import ContrastiveItem
from fairseq_ctx.corpus.document import Document, Sentence

TARGET_FORMS = ("er", "sie", "es")
_BATCH = 1000


def german_items(
    documents: Iterable[Document], annotator: Annotator, languages: Sequence[str]
) -> Iterator[ContrastiveItem]:
    """Of sentences with one "it", whose antecedent both languages agree on.

    An item's id is the sentence's number in the corpus.
    """
    start = 0
    for sentences, depths in _batches(documents):
        lines = [
            Line(s.source, s.target or "", number, depth)
            for number, (s, depth) in enumerate(zip(sentences, depths, strict=True), start)
        ]
        for row, annotation in enumerate(annotator(lines)):
            gendered = [link for link in annotation.pronouns if link.gender]
            if (
                len(gendered) == 1
                and _is_sure(gendered[0], lines[row])
                and not sentences[row].reverse
            ):
                passage = sentences[row - min(depths[row], FARTHEST) : row + 1]
                yield _item(gendered[0], passage, start + row + 1, languages)
        start += len(lines)


def _batches(documents: Iterable[Document]) -> Iterator[tuple[list[Sentence], list[int]]]:
    sentences: list[Sentence] = []
    depths: list[int] = []
    for document in documents:
        sentences += document.sentences
        depths += range(len(document.sentences))
        if len(sentences) >= _BATCH:
            yield sentences, depths
            sentences, depths = [], []
    yield sentences, depths


def _is_sure(link: PronounLink, line: Line) -> bool:
    decided = link.decided_at is not None and bool(link.antecedent and link.antecedent.sure)
    return decided and stands_alone(line.source, line.target, link.gender)


def _item(
    link: PronounLink, passage: Sequence[Sentence], number: int, languages: Sequence[str]
) -> ContrastiveItem:
    (*context, sentence), noun = passage, link.antecedent
    assert noun is not None and noun.target is not None
    holder, speakers = passage[-1 - noun.distance], [s.speaker for s in passage]
    heads = tokenize(holder.source)[noun.source], tokenize(holder.target or "")[noun.target]
    return ContrastiveItem(
        id=str(number),
        source=sentence.source,
        candidates=[sentence.target or "", *link.variants],
        correct=0,
        source_context=[s.source for s in context],
        target_context=[s.target or "" for s in context],
        speakers=speakers if any(speakers) else (),
        labels={
            "pronoun": TARGET_FORMS["mfn".index(link.gender)],
            "distance": str(noun.distance),
            "location": "earlier sentence" if noun.distance else "same sentence",
        },
        antecedent={"source_head": heads[0], "target_head": heads[1], "gender": link.gender},
        languages=list(languages),
    )
