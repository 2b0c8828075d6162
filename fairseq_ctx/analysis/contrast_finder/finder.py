"""From a split's sentences to its contrasts: translate a sample, then test each confusion."""

from __future__ import annotations

import logging
import random
from collections import defaultdict
from collections.abc import Sequence
from functools import partial

import numpy as np

from fairseq_ctx.analysis.contrast_finder.confusions import confusions
from fairseq_ctx.analysis.contrast_finder.context_test import Gain, Scorer, gain_from_context
from fairseq_ctx.challenge.items import ContrastiveItem
from fairseq_ctx.context.contrasts import WORD, Contrast, choices_in
from fairseq_ctx.context.encoded_documents import EncodedDocuments
from fairseq_ctx.databin.splits import Split
from fairseq_ctx.decoding.loaded_model import LoadedModel
from fairseq_ctx.errors import InputError
from fairseq_ctx.progress import progress
from fairseq_ctx.tokenizers.vocabulary import Vocabulary

logger = logging.getLogger(__name__)

_LONGEST_SOURCE = 25  # Tokens. Short sentences are quick, and their words are easy to pair.
_MOST_TESTED = 40
_MOST_RELATIVES = 6
_ITEMS_PER_WORD = 30
_ITEMS_PER_WORD_OF_A_RELATIVE = 150
_FEWEST_ITEMS_PER_WORD = 10


def find_contrasts(
    model: LoadedModel, split: Split, *, sentences: int, max_tokens: int
) -> dict[Contrast, Gain]:
    """Returns the pairs of words that `model` confuses, with what context does for each.

    `model` must read context, trained or not. It translates so many `sentences` of the split, each
    alone. A pair that is too rare to be tested is left out.
    """
    text = _SplitText(split)
    if not text.lines:
        logger.warning(
            "%s: no sentence of at most %d tokens has one before it, so nothing can be tested",
            split,
            _LONGEST_SOURCE,
        )
        return {}
    sample = text.lines[:sentences]
    sources = [text.sources[line] for line in sample]
    translated = model.translate_texts(
        [[source] for source in sources], beam=1, max_tokens=max_tokens, progress=True
    )
    references = [text.target(line) for line in sample]
    pairs = confusions(sources, references, [translation for (translation,) in translated])

    score = partial(model.score, max_tokens=max_tokens, progress=False)
    gains = _tested(pairs[:_MOST_TESTED], text, score, _ITEMS_PER_WORD)
    # If context decides between "es" and "sie", then probably between "es" and "er" too. Few
    # pairs are so related, which leaves time for a test that can show a smaller gain.
    clear = [pair for pair, gain in gains.items() if gain.is_clear]
    relatives = [
        pair
        for pair in pairs
        if pair not in clear and any(_are_related(pair, other) for other in clear)
    ]
    return gains | _tested(relatives[:_MOST_RELATIVES], text, score, _ITEMS_PER_WORD_OF_A_RELATIVE)


def _tested(
    pairs: Sequence[Contrast], text: _SplitText, score: Scorer, items_per_word: int
) -> dict[Contrast, Gain]:
    gains = {}
    with progress("testing contrasts", total=len(pairs), unit="pairs") as bar:
        for pair in pairs:
            items_by_word = text.items(pair, items_per_word)
            if min(map(len, items_by_word)) >= _FEWEST_ITEMS_PER_WORD:
                gains[pair] = gain_from_context(items_by_word, score)
            bar.update(1)
    return gains


def _are_related(one: Contrast, other: Contrast) -> bool:
    return one.source == other.source and not set(one.targets).isdisjoint(other.targets)


def merged(pairs: Sequence[Contrast]) -> list[Contrast]:
    """Joins the pairs that have the same source word and share a target word."""
    contrasts: list[Contrast] = []
    for pair in pairs:
        related = [contrast for contrast in contrasts if _are_related(contrast, pair)]
        words = {word for contrast in (*related, pair) for word in contrast.targets}
        contrasts = [contrast for contrast in contrasts if contrast not in related]
        contrasts.append(Contrast(pair.source, tuple(sorted(words))))
    return contrasts


class _SplitText:
    """The short sentences of a split that have one before them, as text.

    Attributes:
        lines: their numbers, in a fixed random order.
        sources: their sources, by line.
    """

    def __init__(self, split: Split) -> None:
        self._documents = EncodedDocuments.read(split, need_index=True)
        self._vocabulary = Vocabulary.read(split.folder, split.languages)
        if self._documents.target is None:
            raise InputError(f"{split} has no target side")
        index = self._documents.index
        is_short = self._documents.source.sizes <= _LONGEST_SOURCE
        self.lines: list[int] = np.flatnonzero(
            (index.positions > 0) & ~index.reverse & is_short
        ).tolist()
        random.Random(1).shuffle(self.lines)
        self.sources = {line: self._source(line) for line in self.lines}
        self._lines_with: dict[str, list[int]] = defaultdict(list)
        for line, source in self.sources.items():
            for word in set(WORD.findall(source.lower())):
                self._lines_with[word].append(line)

    def target(self, line: int) -> str:
        assert self._documents.target is not None
        return self._vocabulary.target.decode(self._documents.target[line].tolist())

    def items(self, pair: Contrast, most: int) -> list[list[ContrastiveItem]]:
        """For each of the two words, up to `most` items in which it is the right one."""
        items: dict[str, list[ContrastiveItem]] = {word: [] for word in pair.targets}
        for line in self._lines_with[pair.source]:
            reference = self.target(line)
            choice = next(choices_in(self.sources[line], reference, [pair]), None)
            if choice and choice.variants and len(items[choice.word]) < most:
                item = ContrastiveItem(
                    source=self.sources[line],
                    candidates=[reference, *choice.variants],
                    source_context=[self._source(line - 1)],
                    target_context=[self.target(line - 1)],
                )
                items[choice.word].append(item)
            if min(map(len, items.values())) == most:
                break
        return list(items.values())

    def _source(self, line: int) -> str:
        return self._vocabulary.source.decode(self._documents.source[line].tolist())
