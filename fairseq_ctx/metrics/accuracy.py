"""Contrastive and generative accuracy, overall and by each of a set's labels."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from fairseq_ctx.challenge.items import ContrastiveItem
from fairseq_ctx.challenge.wording import expected_word, words
from fairseq_ctx.metrics.significance import sign_test, wilson_interval

Scores = Sequence[Sequence[float]]  # Of each candidate of each item. Lower is better.

_UNMODIFIED = "none"  # The `attack` of the items that attacked ones are made from.


@dataclass(frozen=True)
class Verdicts:
    """Both are (runs, items), where a run is one seed or checkpoint of a system."""

    hits: np.ndarray
    ties: np.ndarray  # The right candidate shares the best score.

    @classmethod
    def of_scores(
        cls, items: Sequence[ContrastiveItem], runs: Sequence[Scores], *, first_wins: bool = False
    ) -> Verdicts:
        """The right candidate must be strictly best, or else the first of the best."""
        hits, ties = np.zeros((2, len(runs), len(items)), bool)
        for run, scores in enumerate(runs):
            for number, (item, its) in enumerate(zip(items, scores, strict=True)):
                if item.correct is not None and its[item.correct] == (best := min(its)):
                    tied = ties[run, number] = its.count(best) > 1
                    hits[run, number] = its.index(best) == item.correct if first_wins else not tied
        return cls(hits, ties)

    @classmethod
    def of_translations(
        cls, items: Sequence[ContrastiveItem], runs: Sequence[Sequence[str]]
    ) -> Verdicts:
        """A hit has the expected word as a whole word (Post and Junczys-Dowmunt 2023)."""
        expected = [
            None if item.correct is None else expected_word(item.candidates, item.correct)
            for item in items
        ]
        hits = np.array(
            [[w in words(line) for w, line in zip(expected, run, strict=True)] for run in runs]
        )
        return cls(hits, np.zeros_like(hits))


@dataclass(frozen=True)
class Tally:
    """With several runs, the counts and the accuracy are their means."""

    total: int
    correct: float
    ties: float
    accuracy: float | None
    interval: tuple[float, float] | None = None
    deviation: float | None = None  # Of the runs' accuracies.
    baseline: float | None = None  # The accuracy that it is compared with.
    p: float | None = None

    @classmethod
    def of(cls, verdicts: Verdicts, rows: list[int], baseline: np.ndarray | None = None) -> Tally:
        """Of the items in `rows`. `baseline` holds another's hits on them, (runs, rows)."""
        if not rows:
            return cls(0, 0, 0, None)
        hits, total = verdicts.hits[:, rows], len(rows)
        correct, ties = (_mean(each.sum(1)) for each in (hits, verdicts.ties[:, rows]))
        return cls(
            total,
            correct,
            ties,
            correct / total,
            wilson_interval(correct, total),
            float(hits.mean(1).std(ddof=1)) if len(hits) > 1 else None,
            None if baseline is None else float(baseline.mean()),
            None if baseline is None else sign_test(hits.mean(0) - baseline.mean(0)),
        )

    def to_json(self) -> dict[str, Any]:
        return {k: v for k, v in asdict(self).items() if v is not None or k == "accuracy"}


@dataclass(frozen=True)
class Accuracy:
    overall: Tally
    by: dict[str, dict[str, Tally]]  # By label and value.
    blocks: Tally | None  # Of the blocks in which every item is right.
    attacks: dict[str, Tally]  # Each with the same items unmodified as its baseline.

    @classmethod
    def of(
        cls, items: Sequence[ContrastiveItem], verdicts: Verdicts, baseline: Verdicts | None = None
    ) -> Accuracy:
        """Attacked items count only under `attacks`."""

        def tally(rows: list[int]) -> Tally:
            return Tally.of(verdicts, rows, baseline.hits[:, rows] if baseline else None)

        counted = counted_rows(items)
        groups: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
        for row in counted:
            for label, value in items[row].labels.items():
                groups[label][value].append(row)
        blocks = list(groups.pop("block", {}).values())
        by = {
            label: {value: tally(of[value]) for value in sorted(of, key=_numbers_in_order)}
            for label, of in groups.items()
        }
        if attacks := _attacks(items, verdicts):
            del by["attack"]
        return cls(tally(counted), by, _whole(blocks, verdicts) if blocks else None, attacks)

    def to_json(self) -> dict[str, Any]:
        by = {label: {k: t.to_json() for k, t in of.items()} for label, of in self.by.items()}
        extras = {
            "blocks": self.blocks and self.blocks.to_json(),
            "attacks": {name: tally.to_json() for name, tally in self.attacks.items()},
        }
        return {**self.overall.to_json(), "by": by, **{k: v for k, v in extras.items() if v}}


def _whole(blocks: list[list[int]], verdicts: Verdicts) -> Tally:
    hits = np.stack([verdicts.hits[:, rows].all(1) for rows in blocks], axis=1)
    ties = np.stack([verdicts.ties[:, rows].any(1) for rows in blocks], axis=1)
    return Tally.of(Verdicts(hits, ties), list(range(len(blocks))))


def counted_rows(items: Sequence[ContrastiveItem]) -> list[int]:
    """The items that have a right answer, without the attacked copies of others."""
    return unattacked(items, [row for row, item in enumerate(items) if item.correct is not None])


def unattacked(items: Sequence[ContrastiveItem], rows: list[int]) -> list[int]:
    """Of these rows, the items that attacks were made from, or all if there are none."""
    return [row for row in rows if items[row].labels.get("attack") == _UNMODIFIED] or rows


def _attacks(items: Sequence[ContrastiveItem], verdicts: Verdicts) -> dict[str, Tally]:
    groups: dict[str, list[int]] = defaultdict(list)
    for row, item in enumerate(items):
        if item.correct is not None and "attack" in item.labels:
            groups[item.labels["attack"]].append(row)
    originals = {items[row].id: row for row in groups.pop(_UNMODIFIED, [])}
    tallies = {}
    for name, rows in groups.items():
        if paired := [row for row in rows if items[row].id in originals]:
            before = verdicts.hits[:, [originals[items[row].id] for row in paired]]
            tallies[name] = Tally.of(verdicts, paired, before)
    return tallies


def _mean(counts: np.ndarray) -> float:
    return int(counts[0]) if len(counts) == 1 else float(counts.mean())


def _numbers_in_order(value: str) -> tuple[float, str]:
    return float(value) if value.isdecimal() else float("inf"), value
