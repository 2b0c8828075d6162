"""Controls: the same items without their context, or with another item's."""

import random
from collections.abc import Sequence
from dataclasses import replace

from fairseq_ctx.challenge.items import ContrastiveItem
from fairseq_ctx.errors import InputError


def without_context(items: Sequence[ContrastiveItem]) -> list[ContrastiveItem]:
    return [replace(item, source_context=(), target_context=()) for item in items]


def with_shuffled_context(items: Sequence[ContrastiveItem], seed: int) -> list[ContrastiveItem]:
    """Gives each item the context of another, both sides together, and never one like its own."""
    contexts = [(tuple(item.source_context), tuple(item.target_context)) for item in items]
    distinct = list(dict.fromkeys(contexts))
    if len(distinct) < 2:
        raise InputError("--context shuffled needs items with at least two different contexts")
    random.Random(seed).shuffle(distinct)
    successor = dict(zip(distinct, distinct[1:] + distinct[:1], strict=True))
    return [
        replace(item, source_context=successor[own][0], target_context=successor[own][1])
        for item, own in zip(items, contexts, strict=True)
    ]
