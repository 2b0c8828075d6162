"""The flags of `--task document_translation`.

fairseq reads these annotations at run time, so they use `Optional` and are never strings.
"""

from dataclasses import dataclass, field
from typing import Any, Optional

from fairseq.dataclass import ChoiceEnum
from fairseq.tasks.translation import TranslationConfig
from omegaconf import II


def _flag(default: Any, description: str) -> Any:
    return field(default=default, metadata={"help": description})


@dataclass
class DocumentTranslationConfig(TranslationConfig):
    source_context: Optional[int] = _flag(
        None, "previous source sentences (default: the architecture's, or the checkpoint's)"
    )
    target_context: Optional[int] = _flag(
        None, "previous target sentences (default: the architecture's, or the checkpoint's)"
    )
    sample_context: bool = _flag(False, "in training, draw each window's size from 0 to its most")
    position_shift: int = _flag(0, "what positions gain at each separator")
    context_offset: int = _flag(
        0, "count positions per sentence: from 0 in the current one, from k * N in the k-th before"
    )
    coword_dropout: float = _flag(0.0, "in training, the share of the current source to mask")
    domain_weights: Optional[str] = _flag(
        None, "how often an epoch takes each domain, as NAME=WEIGHT,... (default: once)"
    )
    file_weights: Optional[str] = _flag(
        None, "how often an epoch takes each prepared file, as NAME=WEIGHT,... (default: once)"
    )
    autocast: ChoiceEnum(["auto", "bf16", "int16", "off"]) = _flag(  # type: ignore[valid-type]
        "auto", "the arithmetic of matrix products in training; auto takes the CPU's fastest"
    )
    target_context_from: str = _flag(
        "predicted",
        "when decoding: predicted, gold, free (translate the whole window and keep its last "
        "sentence), or a file with one translation per line",
    )
    model_data: Optional[str] = _flag(
        None, "the folder with the dictionaries of a stock --init-from, if not beside it"
    )
    trust_checkpoint: bool = _flag(
        False, "let --init-from hold arbitrary Python objects, which can run code"
    )

    seed: Optional[int] = II("common.seed")
    num_shards: int = II("dataset.num_shards")
    shard_id: int = II("dataset.shard_id")
