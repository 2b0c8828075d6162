"""The sentences and items that two outputs treat differently, for better and for worse."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

from sacrebleu.metrics import CHRF

from fairseq_ctx.challenge.items import ContrastiveItem
from fairseq_ctx.metrics.accuracy import Scores, Verdicts, counted_rows
from fairseq_ctx.metrics.references import References

_BEFORE, _AFTER = 3, 1  # Sentences that are shown around a change.

Marked = list[tuple[str, bool]]  # Parts of a text, and whether each differs from the other text.
Line = tuple[str, str]  # A source and its translation.


@dataclass(frozen=True)
class Change:
    place: str
    before: list[Line]
    source: str
    old: Marked
    new: Marked
    after: list[Line]
    reference: str | None = None
    gain: float | None = None  # In the sentence's chrF.


@dataclass(frozen=True)
class Changes:
    """The first few of each kind, and how many there are."""

    better: list[Change]
    worse: list[Change]
    counts: tuple[int, int]
    total: int


def changed_sentences(
    references: References, old: Sequence[str], new: Sequence[str], shown: int
) -> Changes:
    """By each sentence's chrF, the largest change first."""
    scorer, found = CHRF(), []
    outputs = iter(zip(old, new, strict=True))
    for document in references.whole:
        pairs = [(s.target or "",) * 2 if s.reverse else next(outputs) for s in document.sentences]
        lines = [(s.source, pair[1]) for s, pair in zip(document.sentences, pairs, strict=True)]
        for n, (sentence, (was, now)) in enumerate(zip(document.sentences, pairs, strict=True)):
            if was == now:
                continue
            scores = [scorer.sentence_score(t, [sentence.target or ""]).score for t in (was, now)]
            change = Change(
                f"{document.id}, sentence {n + 1}",
                lines[max(n - _BEFORE, 0) : n],
                sentence.source,
                *_marked(was, now),
                lines[n + 1 : n + 1 + _AFTER],
                sentence.target,
                scores[1] - scores[0],
            )
            found.append(change)
    found.sort(key=lambda change: -abs(change.gain or 0))
    better, worse = ([c for c in found if sign * (c.gain or 0) > 0] for sign in (1, -1))
    return Changes(better[:shown], worse[:shown], (len(better), len(worse)), len(new))


def changed_items(
    items: Sequence[ContrastiveItem], old: Scores, new: Scores, shown: int
) -> Changes:
    """The items that became right, and those that became wrong, spread evenly over the set."""
    was, now = Verdicts.of_scores(items, [old, new]).hits
    rows = counted_rows(items)
    better, worse = [n for n in rows if now[n] > was[n]], [n for n in rows if now[n] < was[n]]

    def sample(numbers: list[int]) -> list[Change]:
        chosen = numbers[:: max(len(numbers) // max(shown, 1), 1)][:shown]
        return [_item_change(items[n], n, old[n], new[n]) for n in chosen]

    return Changes(sample(better), sample(worse), (len(better), len(worse)), len(rows))


def _item_change(item: ContrastiveItem, number: int, *scores: Sequence[float]) -> Change:
    def chosen(its: Sequence[float]) -> str:  # A tie goes against the right candidate.
        return item.candidates[min(range(len(its)), key=lambda n: (its[n], n == item.correct))]

    targets = ["" for _ in item.source_context] + list(item.target_context)
    before = list(zip(item.source_context[::-1], targets[::-1], strict=False))[:_BEFORE][::-1]
    old, new = _marked(*map(chosen, scores))
    return Change(item.id or f"item {number + 1}", before, item.source, old, new, [])


def _marked(old: str, new: str) -> tuple[Marked, Marked]:
    a, b = (re.findall(r"\w+|\W", text) for text in (old, new))
    steps = SequenceMatcher(str.isspace, a, b, autojunk=False).get_opcodes()
    return (
        [("".join(a[i:j]), kind != "equal") for kind, i, j, _, _ in steps if i < j],
        [("".join(b[i:j]), kind != "equal") for kind, _, _, i, j in steps if i < j],
    )
