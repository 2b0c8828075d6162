"""Validation BLEU of the current sentence, translated with gold context."""

from collections.abc import Sequence
from typing import Any

from fairseq import metrics
from sacrebleu.metrics import BLEU

_KEYS = (
    *(f"_ctx_bleu_{kind}_{order}" for kind in ("matches", "ngrams") for order in range(4)),
    "_ctx_bleu_output_length",
    "_ctx_bleu_reference_length",
)


def bleu_statistics(
    outputs: Sequence[str], references: Sequence[str], *, tokenized: bool
) -> dict[str, int]:
    """Counts that add up over batches and ranks."""
    metric = BLEU(tokenize="none" if tokenized else None, force=True)
    bleu = metric.corpus_score(outputs, [references])
    return dict(zip(_KEYS, (*bleu.counts, *bleu.totals, bleu.sys_len, bleu.ref_len), strict=True))


def log_bleu(logging_outputs: list[dict[str, Any]]) -> None:
    if any(_KEYS[0] in log for log in logging_outputs):
        for key in _KEYS:
            metrics.log_scalar(key, int(sum(log.get(key, 0) for log in logging_outputs)))
        metrics.log_derived("bleu", _bleu)


def _bleu(meters: Any) -> float:
    sums = [int(meters[key].sum) for key in _KEYS]
    bleu = BLEU.compute_bleu(sums[:4], sums[4:8], sums[8], sums[9], smooth_method="exp")
    return round(bleu.score, 2)
