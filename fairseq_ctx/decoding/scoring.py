"""Log-probabilities of given translations."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from fairseq_ctx.criterions.projected_loss import projected_cross_entropy
from fairseq_ctx.data.batch import collate
from fairseq_ctx.data.wave import batches_by_size
from fairseq_ctx.data.window import Example, Windows
from fairseq_ctx.models.transformer import ContextTransformer
from fairseq_ctx.progress import progress


def ensemble_mean(log_probs: list[Tensor]) -> Tensor:
    """The log of the models' mean probability."""
    if len(log_probs) == 1:
        return log_probs[0]
    return torch.stack(log_probs).logsumexp(0) - math.log(len(log_probs))


@torch.no_grad()
def token_log_probs(
    models: Sequence[ContextTransformer], windows: Windows, examples: Sequence[Example]
) -> list[Tensor]:
    """For each example, the log-probability of each token of its sentence, EOS included."""
    device = next(models[0].parameters()).device
    batch = collate([windows.cut(example) for example in examples], windows, device)
    labels = batch.labels[batch.current]
    each = []
    for model in models:
        states, weight = model(batch)
        ones = torch.ones(len(labels), device=device)
        each.append(-projected_cross_entropy(states[batch.current], weight, labels, ones, 0.0)[1])
    log_probs = ensemble_mean(each)
    lengths = batch.decoder_input.layout.rows[batch.current].bincount()
    return list(log_probs.cpu().split(lengths.tolist()))


def sentence_costs(
    model: ContextTransformer,
    windows: Windows,
    examples: Sequence[Example],
    max_tokens: int,
    show_progress: bool,
) -> list[float]:
    """Each sentence's summed negative log-probability.

    Equal windows are scored once: rounding differs between batches, and would break their tie.
    """
    first: dict[tuple[bytes, ...], int] = {}
    originals, sizes = [], np.zeros(len(examples), int)
    for number, window in enumerate(map(windows.cut, examples)):
        sides = window.source, window.context, window.prefix, window.target
        parts = [np.asarray(() if side is None else side, np.int64) for side in sides]
        originals.append(first.setdefault(tuple(part.tobytes() for part in parts), number))
        sizes[number] = max(len(parts[0]) + len(parts[1]), len(parts[2]) + len(parts[3]))
    costs = np.zeros(len(examples))
    with progress("scoring", total=len(first), show=show_progress) as bar:
        for batch in batches_by_size(np.fromiter(first.values(), int), sizes, max_tokens, None):
            found = token_log_probs([model], windows, [examples[number] for number in batch])
            costs[batch] = [-float(log_probs.double().sum()) for log_probs in found]
            bar.update(len(batch))
    return costs[originals].tolist()
