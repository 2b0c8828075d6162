"""One run of `fairseq-generate` over a split."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from fairseq_ctx.corpus.inputs import read_translations
from fairseq_ctx.data.dataset import DecodingDataset
from fairseq_ctx.data.documents import EncodedDocuments, SentenceList, Sentences
from fairseq_ctx.data.spec import ALL
from fairseq_ctx.data.vocabulary import EOS, Lexicon
from fairseq_ctx.data.window import Windows
from fairseq_ctx.decoding.documents import DocumentDecoder
from fairseq_ctx.decoding.engine import Hypothesis
from fairseq_ctx.decoding.pytorch.engine import TorchEngine
from fairseq_ctx.decoding.search import Search
from fairseq_ctx.errors import InputError
from fairseq_ctx.models.base import ContextModel
from fairseq_ctx.models.sizes import flag
from fairseq_ctx.tasks.config import DocumentTranslationConfig
from fairseq_ctx.tasks.specification import SIDES

logger = logging.getLogger(__name__)

_FIXED = ("target_context_into", "context_speakers", "position_shift", "context_offset")


def narrow_window(model: ContextModel, cfg: DocumentTranslationConfig) -> None:
    """Keeps the checkpoint's window, unless the command line asks for a narrower one."""
    spec, sizes = model.windows.spec, []
    for name in (*SIDES, *_FIXED, "offline_block"):
        given, trained = getattr(cfg, name), getattr(spec, name)
        narrower = name in SIDES and given is not None and 0 <= given <= trained < ALL
        same = str(given).replace("document", str(ALL)) == str(trained)
        if not (given is None or narrower or same):
            trained = "all" if trained == ALL else trained
            raise InputError(f"{flag(name)} is {given}, but the model was trained with {trained}")
        sizes.append(given if narrower else trained)
    model.windows = Windows(spec, model.vocabulary, (sizes[0], sizes[1], sizes[2]))


def read_encoded(path: str, documents: EncodedDocuments, lexicon: Lexicon, name: str) -> Sentences:
    """A translation of each of the documents' lines, from a text file."""
    lines = read_translations(Path(path), documents.index.lengths, name)
    chunks = (
        lexicon.encode(lines[start : start + 10_000]) for start in range(0, len(lines), 10_000)
    )
    return SentenceList(ids for chunk in chunks for ids in chunk)


class Generation:
    """What the task gives fairseq as its generator."""

    eos = EOS  # fairseq-generate strips this from the output.

    def __init__(
        self,
        documents: EncodedDocuments,
        models: Sequence[ContextModel],
        cfg: DocumentTranslationConfig,
        name: str,
    ) -> None:
        self._documents, self._models, self._name = documents, models, name
        self._engine = TorchEngine(models)
        self._search: Search | None = None
        self._origin = cfg.target_context_from
        self._decoder = DocumentDecoder(
            documents,
            models,
            given=self._given_context(self._origin),
            free_context=self._origin == "free",
            gold_domains=str(cfg.domain_from) == "gold",
        )
        self.dataset = DecodingDataset(
            documents,
            name,
            order=self._batches,
            shard_id=cfg.shard_id,
            shards=cfg.num_shards,
        )
        if turns := np.count_nonzero(documents.known_turns()):
            logger.info("%d turns in the reverse direction are context, and get no output", turns)
        for line in self._decoder.overlong_lines():
            logger.warning(
                "%s, line %d (S-%d): longer than the model's positions; translated in parts",
                *(name, line + 1, line),
            )

    def start(self, options: Any) -> None:
        if not options.score_reference:
            self._search = self._engine.search(options, free_context=self._origin == "free")
        elif self._origin == "free":
            raise InputError(
                "--score-reference needs given context, not --target-context-from free"
            )
        elif self._documents.target is None:
            raise InputError(f"--score-reference: {self._name} has no target side")
        elif self._origin == "predicted":
            self._decoder.given = self._documents.target

    def step(self, sample: dict[str, Any], forced: np.ndarray | None) -> list[list[Hypothesis]]:
        lines = sample["lines"].tolist()
        if self._search is None:
            return self._score(lines)
        return self._decoder.step(self._search, lines, forced)

    def _batches(
        self, lines: np.ndarray, max_tokens: int | None, max_sentences: int | None
    ) -> list[np.ndarray]:
        """fairseq's default batch is made for a GPU. On a CPU it only takes more memory."""
        if (max_tokens, max_sentences, self._models[0].device.type) == (12_000, None, "cpu"):
            max_tokens = 2000
        return self._decoder.batches(lines, max_tokens, max_sentences)

    def _given_context(self, origin: str) -> Sentences | None:
        if origin in ("predicted", "free"):
            return None
        if origin != "gold":
            lexicon = self._models[0].vocabulary.target
            return read_encoded(origin, self._documents, lexicon, self._name)
        if self._documents.target is None:
            raise InputError(f"--target-context-from gold: {self._name} has no target side")
        logger.info("target context comes from the references")
        return self._documents.target

    def _score(self, lines: list[int]) -> list[list[Hypothesis]]:
        """The references as hypotheses, scored with fairseq's mean per token."""
        sentences = self._decoder.views(lines)
        for example, *_ in sentences:
            if not all(model.windows.has_positions_for(example) for model in self._models):
                raise InputError(
                    f"{self._name}, line {example.id + 1}: longer than the model's positions"
                )
        scores = self._engine.score_targets(sentences)
        references = (np.array(e.target, np.int64) for e, *_ in sentences)
        return [[hypothesis] for hypothesis in map(Hypothesis.of_tokens, references, scores)]
