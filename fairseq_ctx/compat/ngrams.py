"""`--no-repeat-ngram-size` without fairseq's CUDA extension."""

from typing import Any


def repair_ngram_blocking(generator: Any) -> None:
    """fairseq 0.12.2 takes the latest n-gram from its buffer's padded end, and so blocks none."""
    blocker = generator.repeat_ngram_blocker
    if blocker is not None and not blocker.use_extension:
        blocker.register_forward_pre_hook(_without_padding)


def _without_padding(_: Any, inputs: tuple[Any, ...]) -> tuple[Any, ...]:
    tokens, *others, step = inputs
    return tokens[:, : step + 1], *others, step
