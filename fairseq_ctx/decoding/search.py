"""fairseq's search, run on the current sentence of each window.

The prefix of target context is read before search begins. It therefore uses up neither the
minimum nor the maximum length, is no part of the length penalty, and takes one step in all.
"""

import math
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from fairseq.sequence_generator import EnsembleModel
from fairseq.tasks import FairseqTask
from torch import Tensor

from fairseq_ctx.compat.ngrams import repair_ngram_blocking
from fairseq_ctx.data.batch import collate
from fairseq_ctx.data.vocabulary import BOS, EOS, PAD, UNK, Vocabulary
from fairseq_ctx.data.window import SEPARATOR, Example, Windows
from fairseq_ctx.decoding.scoring import ensemble_mean
from fairseq_ctx.decoding.state import DecoderState
from fairseq_ctx.errors import InputError
from fairseq_ctx.models.sizes import flag
from fairseq_ctx.models.transformer import ContextTransformer, as_dictionary

Hypothesis = dict[str, Any]  # As fairseq makes it: tokens, score, positional_scores, ...

_UNSUPPORTED = ("print_alignment", "constraints", "match_source_len", "lm_path", "replace_unk")


def as_hypothesis(tokens: Tensor, scores: Tensor) -> Hypothesis:
    return {
        "tokens": tokens,
        "score": scores.mean(),
        "positional_scores": scores,
        "alignment": None,
    }


class Search:
    """Translates batches of examples. `options` are fairseq's generation flags.

    With free context, an N-to-N model translates its whole window, and what follows the last
    separator is kept.
    """

    def __init__(
        self,
        models: Sequence[ContextTransformer],
        vocabulary: Vocabulary,
        windows: Windows,
        options: Any,
    ) -> None:
        for name in _UNSUPPORTED:
            if getattr(options, name, None):
                raise InputError(f"{flag(name)} is not supported by document_translation")
        if getattr(options, "beam", 5) < 1:
            raise InputError(f"--beam is {options.beam}; it must be at least 1")
        if windows.free_context and windows.spec.context_offset:
            raise InputError("a model with --context-offset cannot write its context freely")
        self._models, self._windows, self._free = models, windows, windows.free_context
        self._length = getattr(options, "max_len_a", 0), getattr(options, "max_len_b", 200)

        dictionary = as_dictionary(vocabulary.target)
        banned = [BOS, UNK, *(i for w, i in dictionary.indices.items() if _is_filler(w))]
        for symbol, number in windows.target_ids.items():
            dictionary.add_symbol(f"<ctx {symbol}>")  # No token can hold a space.
            if not self._free:
                banned.append(number)
        self._ensemble = _Ensemble(models, banned, windows)
        task = Namespace(target_dictionary=dictionary)
        self._generator = FairseqTask.build_generator(task, self._ensemble, options)
        repair_ngram_blocking(self._generator)
        self._ensemble.beam = self._generator.beam_size
        self._min_length = self._generator.min_len

    @torch.no_grad()
    def __call__(
        self, examples: Sequence[Example], forced: Tensor | None = None
    ) -> list[list[Hypothesis]]:
        """Each example's hypotheses, best first. `forced` holds the sentences' first tokens."""
        examples = [replace(example, target=None) for example in examples]
        windows = [self._windows.cut(example) for example in examples]
        device = next(self._models[0].parameters()).device
        batch = collate(windows, self._windows, device)
        limits = [
            min(
                self._max_length(len(window.source if self._free else example.source)),
                self._windows.room_after(window) - 1,
            )
            for example, window in zip(examples, windows, strict=True)
        ]
        beams = _Beams(
            [DecoderState(model, batch) for model in self._models],
            torch.tensor(limits, device=device),
            forced_steps=0 if forced is None else forced.size(1),
        )
        generator = self._generator
        generator.max_len_a, generator.max_len_b = 0, max(limits)
        generator.min_len = min(self._min_length, *limits)
        # The generator looks at the source only for the batch's size and device.
        placeholder = torch.full((len(examples), 1), PAD, device=device)
        sample = {"net_input": {"src_tokens": placeholder, "beams": beams}}
        found = generator.generate(self._models, sample, prefix_tokens=forced)
        if self._free:
            return [[self._last_sentence(hypothesis) for hypothesis in best] for best in found]
        return found

    def _max_length(self, source_length: int) -> int:
        """fairseq's limit, per sentence. Its default of 200 would cut long sentences short."""
        if self._length == (0, 200):
            return max(200, 2 * source_length + 10)
        return int(self._length[0] * source_length + self._length[1])

    def _last_sentence(self, hypothesis: Hypothesis) -> Hypothesis:
        """Keeps the last part between separators that has a word in it."""
        tokens = hypothesis["tokens"].cpu().numpy()
        is_word = (tokens != self._windows.target_ids[SEPARATOR]) & (tokens != EOS)
        part = np.cumsum(~is_word)
        keep = (is_word & (part == part[is_word].max(initial=0))) | (tokens == EOS)
        kept = {key: hypothesis[key][keep] for key in ("tokens", "positional_scores")}
        return {**hypothesis, **kept}


def _is_filler(token: str) -> bool:
    """fairseq pads its dictionaries with these."""
    return token.startswith("madeupword") and token[-4:].isdigit()


@dataclass
class _Beams:
    states: list[DecoderState]  # One per model.
    limits: Tensor  # (hypotheses,): the most tokens before EOS.
    forced_steps: int  # A forced token may be one that is otherwise banned.


class _Ensemble(EnsembleModel):
    """Answers `SequenceGenerator`'s calls from decoder states, which it takes for encodings."""

    beam = 1

    def __init__(
        self, models: Sequence[ContextTransformer], banned: list[int], windows: Windows
    ) -> None:
        super().__init__(models)
        self._banned = banned
        self._separator = windows.target_ids.get(SEPARATOR, -1)
        self._shift = windows.spec.position_shift

    def forward_encoder(self, net_input: dict[str, Any]) -> _Beams:
        return net_input["beams"]

    def reorder_encoder_out(self, beams: _Beams, order: Tensor) -> _Beams:
        for state in beams.states:
            state.select(order, self.beam)
        beams.limits = beams.limits[order]
        return beams

    def reorder_incremental_state(self, *_: Any) -> None:
        """The decoder states hold it, and are reordered with the encodings."""

    def forward_decoder(
        self, tokens: Tensor, beams: _Beams, _: Any, temperature: float = 1.0
    ) -> tuple[Tensor, None]:
        written = tokens.size(1) - 1
        if written:
            for state in beams.states:
                state.advance(tokens[:, -1], 1 + self._shift_after(state.last_tokens))
        each = [
            (logits if temperature == 1 else logits / temperature).log_softmax(1, torch.float32)
            for logits in (state.logits() for state in beams.states)
        ]
        log_probs = ensemble_mean(each)
        if written >= beams.forced_steps:
            log_probs[:, self._banned] = -math.inf
        used = written + self._shift_after(tokens).sum(1)
        at_limit = (used >= beams.limits).nonzero()[:, 0]
        log_probs[at_limit, :EOS] = log_probs[at_limit, EOS + 1 :] = -math.inf
        return log_probs, None

    def _shift_after(self, tokens: Tensor) -> Tensor:
        return (tokens == self._separator) * self._shift
