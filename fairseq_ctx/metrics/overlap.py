"""BLEU and chrF, as sacreBLEU computes them."""

from collections.abc import Sequence
from dataclasses import dataclass

from sacrebleu.metrics import BLEU, CHRF


@dataclass(frozen=True)
class Score:
    score: float  # From 0 to 100.
    signature: str


def overlap_scores(
    outputs: Sequence[str], references: Sequence[str], *, tokenize: str | None = None
) -> dict[str, Score]:
    """Both metrics, by name. `tokenize` names one of sacreBLEU's tokenisers for BLEU."""
    metrics = {"bleu": BLEU(tokenize=tokenize), "chrf": CHRF()}
    return {
        name: Score(metric.corpus_score(outputs, [references]).score, str(metric.get_signature()))
        for name, metric in metrics.items()
    }
