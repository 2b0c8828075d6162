"""Windows as tensors."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from fairseq_ctx.data.packing import Packed, pack
from fairseq_ctx.data.window import Window, Windows


@dataclass(frozen=True)
class Batch:
    source: Packed
    context: Packed | None
    decoder_input: Packed  # The prefix, then the target, if any, without its EOS.
    labels: Tensor  # (decoder tokens,): the token that follows each. Empty without targets.
    current: Tensor  # Like `labels`: true where the label is in the sentence, not its context.


def collate(batch: Sequence[Window], windows: Windows, device: torch.device) -> Batch:
    def pack_side(sequences: Sequence[np.ndarray], *, decoder: bool = False) -> Packed:
        return pack(sequences, [windows.positions(s, decoder=decoder) for s in sequences], device)

    inputs, labels, current = [], [np.empty(0, np.int64)], [np.empty(0, bool)]
    for window in batch:
        if window.target is None:
            inputs.append(window.prefix)
            continue
        whole = np.concatenate([window.prefix, window.target], dtype=np.int64)
        inputs.append(whole[:-1])
        labels.append(whole[1:])
        current.append(np.arange(1, len(whole)) >= len(window.prefix))
    contexts = [window.context for window in batch if window.context is not None]
    return Batch(
        source=pack_side([window.source for window in batch]),
        context=pack_side(contexts) if contexts else None,
        decoder_input=pack_side(inputs, decoder=True),
        labels=torch.from_numpy(np.concatenate(labels)).to(device),
        current=torch.from_numpy(np.concatenate(current)).to(device),
    )
