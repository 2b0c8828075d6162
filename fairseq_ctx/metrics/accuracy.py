"""Contrastive accuracy: the right candidate must score strictly best."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from fairseq_ctx.challenge.items import ContrastiveItem


@dataclass
class Tally:
    total: int = 0
    correct: int = 0
    ties: int = 0  # The right candidate shares the best score. These count as wrong.

    @property
    def accuracy(self) -> float | None:
        return self.correct / self.total if self.total else None

    def add(self, scores: Sequence[float], right: int) -> None:
        rival = min((s for i, s in enumerate(scores) if i != right), default=float("inf"))
        self.total += 1
        self.correct += scores[right] < rival
        self.ties += scores[right] == rival

    def to_json(self) -> dict[str, Any]:
        return {**vars(self), "accuracy": self.accuracy}


def contrastive_accuracy(
    items: Sequence[ContrastiveItem], scores: Sequence[Sequence[float]]
) -> tuple[Tally, dict[str, dict[str, Tally]]]:
    """The tally of all items that have a right answer, and that of each value of each label."""
    overall = Tally()
    by: dict[str, dict[str, Tally]] = defaultdict(lambda: defaultdict(Tally))
    for item, its_scores in zip(items, scores, strict=True):
        if item.correct is not None:
            for tally in (overall, *(by[label][value] for label, value in item.labels.items())):
                tally.add(its_scores, item.correct)
    return overall, {
        label: dict(sorted(values.items(), key=lambda pair: _numbers_in_order(pair[0])))
        for label, values in by.items()
    }


def _numbers_in_order(value: str) -> tuple[float, str]:
    return int(value) if value.isdecimal() else float("inf"), value
