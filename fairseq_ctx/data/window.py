"""The one place that decides what a model sees of a sentence and its context."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from fairseq_ctx.data.vocabulary import EOS, Vocabulary

SEPARATOR, MARKER, MASK = "separator", "marker", "mask"


@dataclass(frozen=True, kw_only=True)
class ContextSpec:
    """How a model takes its context. It is saved in the checkpoint."""

    source_context: int = 0  # Previous sentences.
    target_context: int = 0
    # Source context goes in front of the sentence, or into a sequence of its own.
    source_context_into: Literal["source", "context"] = "source"
    sample_context: bool = False
    position_shift: int = 0
    context_offset: int = 0
    coword_dropout: float = 0.0
    max_source_positions: int = 1024
    max_target_positions: int = 1024

    @property
    def source_symbols(self) -> list[str]:
        """The symbols that are added after the source dictionary, in the order of their ids."""
        needed = {
            SEPARATOR: self.source_context > (self.source_context_into == "context"),
            MARKER: self.source_context_into == "context",
            MASK: self.coword_dropout > 0,
        }
        return [symbol for symbol, used in needed.items() if used]

    @property
    def target_symbols(self) -> list[str]:
        return [SEPARATOR] if self.target_context else []


@dataclass(frozen=True, slots=True)
class Example:
    """A sentence and those before it, oldest first. Each is an array of ids that ends in EOS."""

    id: int
    source: np.ndarray
    target: np.ndarray | None = None
    source_context: Sequence[np.ndarray] = ()
    target_context: Sequence[np.ndarray] = ()


@dataclass(frozen=True, slots=True)
class Window:
    """The sequences that a model reads for one example."""

    source: np.ndarray
    context: np.ndarray | None  # For a model with a context encoder.
    prefix: np.ndarray  # The decoder's input before the sentence: EOS, then target context.
    target: np.ndarray | None  # The sentence alone.


class Windows:
    """Cuts windows from examples. `size` narrows them below what the model was trained on.

    With `free_context`, target context is left out for the model to write itself.
    """

    def __init__(
        self,
        spec: ContextSpec,
        vocabulary: Vocabulary,
        size: tuple[int, int] | None = None,
        *,
        free_context: bool = False,
    ) -> None:
        self.spec, self.free_context = spec, free_context
        self.source_size, self.target_size = size or (spec.source_context, spec.target_context)
        self.source_ids = _number(spec.source_symbols, len(vocabulary.source))
        self.target_ids = _number(spec.target_symbols, len(vocabulary.target))

    def cut(self, example: Example, *, draw: tuple[int, int] | None = None) -> Window:
        """In training, `draw` is the seed and the update, from which random choices follow."""
        if draw is not None and (self.spec.sample_context or self.spec.coword_dropout):
            example = self._randomise(example, np.random.default_rng([*draw, example.id]))
        example = self.fit(example)
        before = _join(example.source_context, self.source_ids.get(SEPARATOR, EOS))
        prefix = np.append(EOS, _join(example.target_context, self.target_ids.get(SEPARATOR, EOS)))
        if self.spec.source_context_into == "source":
            return Window(np.append(before, example.source), None, prefix, example.target)
        before[-1:] = EOS
        context = np.append(self.source_ids[MARKER], before)
        return Window(example.source, context, prefix, example.target)

    def fit(self, example: Example) -> Example:
        """Keeps the newest context that the window and the model's positions allow."""
        spec = self.spec
        sources = _newest(example.source_context, self.source_size)
        targets = _newest(example.target_context, self.target_size)
        if spec.target_context and spec.source_context_into == "source":
            sources, targets = self._in_step(sources, targets)
        if sources or targets:
            beside_source = spec.source_context_into == "source"
            source_room = spec.max_source_positions - (len(example.source) if beside_source else 1)
            # Room is kept for any likely translation, so that decoding sees what training did.
            likely = min(2 * len(example.source) + 10, spec.max_target_positions)
            known = 0 if example.target is None else len(example.target)
            target_room = spec.max_target_positions - max(likely, known)
            reach = max(len(sources), len(targets))
            while reach and (
                self._span(_newest(sources, reach)) > source_room
                or self._span(_newest(targets, reach)) > target_room
            ):
                reach -= 1
            sources, targets = _newest(sources, reach), _newest(targets, reach)
        return Example(example.id, example.source, example.target, sources, targets)

    def positions(self, sequence: np.ndarray, *, decoder: bool) -> np.ndarray:
        """The position of each token of an encoder's or the decoder's input, from 0."""
        places = np.arange(len(sequence))
        if not (self.spec.position_shift or self.spec.context_offset):
            return places
        is_separator = sequence == (self.target_ids if decoder else self.source_ids).get(SEPARATOR)
        passed = np.cumsum(is_separator) - is_separator
        if self.spec.position_shift:
            return places + self.spec.position_shift * passed
        # Like EOS, a separator ends a sentence in an encoder and starts one in a decoder.
        sentences = passed + is_separator if decoder else passed
        starts = np.searchsorted(sentences, sentences)
        return places - starts + self.spec.context_offset * (sentences[-1] - sentences)

    def has_positions_for(self, example: Example) -> bool:
        """Whether the sentence fits the model at all, without context."""
        target_fits = (
            example.target is None or len(example.target) <= self.spec.max_target_positions
        )
        return target_fits and len(example.source) <= self.spec.max_source_positions

    def reads_like(self, other: Windows) -> bool:
        """Whether the two cut the same windows outside training."""
        ours, theirs = (
            (replace(w.spec, sample_context=False, coword_dropout=0), w.source_size, w.target_size)
            for w in (self, other)
        )
        return ours == theirs

    def room_after(self, window: Window) -> int:
        """How many target tokens, EOS included, the model has positions for after the prefix."""
        separators = np.count_nonzero(window.prefix == self.target_ids.get(SEPARATOR))
        used = len(window.prefix) - 1 + int(separators) * self.spec.position_shift
        return self.spec.max_target_positions - used

    def _in_step(
        self, sources: Sequence[np.ndarray], targets: Sequence[np.ndarray]
    ) -> tuple[Sequence[np.ndarray], Sequence[np.ndarray]]:
        """Drops the source context whose translation an N-to-N model expects but lacks.

        The model would translate that sentence first, in place of the current one.
        """
        if self.free_context:
            return sources, ()
        paired = min(self.spec.target_context, len(sources))
        for back in range(1, paired + 1):
            known = back <= len(targets) and len(targets[-back]) > 1
            if known != (len(sources[-back]) > 1):
                return _newest(sources, back - 1), _newest(targets, back - 1)
        if len(sources) < self.spec.source_context:
            targets = _newest(targets, len(sources))
        return sources, targets

    def _span(self, sentences: Sequence[np.ndarray]) -> int:
        gap = self.spec.position_shift + self.spec.context_offset
        return sum(len(sentence) + gap for sentence in sentences)

    def _randomise(self, example: Example, random: np.random.Generator) -> Example:
        if self.spec.sample_context:
            reach = int(random.integers(max(self.source_size, self.target_size) + 1))
            example = replace(
                example,
                source_context=_newest(example.source_context, reach),
                target_context=_newest(example.target_context, reach),
            )
        if self.spec.coword_dropout:
            source = example.source.astype(np.int64)
            source[:-1][random.random(len(source) - 1) < self.spec.coword_dropout] = (
                self.source_ids[MASK]
            )
            example = replace(example, source=source)
        return example


def _number(symbols: Sequence[str], first: int) -> dict[str, int]:
    return {symbol: number for number, symbol in enumerate(symbols, first)}


def _newest(sentences: Sequence[np.ndarray], count: int) -> Sequence[np.ndarray]:
    return sentences[-count:] if count else ()


def _join(sentences: Sequence[np.ndarray], end: int) -> np.ndarray:
    """The sentences in a row, each with `end` in place of its EOS. Blank ones are no context."""
    parts = [part for s in sentences if len(s) > 1 for part in (s[:-1], [end])]
    return np.concatenate(parts, dtype=np.int64) if parts else np.empty(0, np.int64)
