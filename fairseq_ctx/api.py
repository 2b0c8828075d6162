"""The translator that `fairseq_ctx.load` returns."""

import logging
import os
from argparse import Namespace
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from fairseq_ctx.challenge.items import ContrastiveItem
from fairseq_ctx.corpus.lines import describe_lines
from fairseq_ctx.data.documents import EncodedDocuments, SentenceList
from fairseq_ctx.data.index import DocumentIndex
from fairseq_ctx.data.window import Example, Windows
from fairseq_ctx.decoding.documents import DocumentDecoder
from fairseq_ctx.decoding.scoring import sentence_costs
from fairseq_ctx.decoding.search import Search
from fairseq_ctx.errors import InputError
from fairseq_ctx.models.checkpoint import SavedModel
from fairseq_ctx.progress import progress as progress_bar

logger = logging.getLogger(__name__)


class Translator:
    """A model with its vocabulary and its window. It takes and returns plain text."""

    def __init__(
        self,
        model: str | os.PathLike[str],
        *,
        data: str | os.PathLike[str] | None = None,
        device: str | None = None,
        trust: bool = False,
    ) -> None:
        saved = SavedModel.open(Path(model), data=Path(data) if data else None, trust=trust)
        saved.vocabulary.require_subwords(Path(model))
        self._model = saved.build().to(device or ("cuda" if torch.cuda.is_available() else "cpu"))
        self._vocabulary = saved.vocabulary
        self._windows = Windows(saved.spec, saved.vocabulary)

    @property
    def window(self) -> tuple[int, int]:
        """How many previous source and target sentences the model sees."""
        return self._windows.source_size, self._windows.target_size

    def translate(self, sentences: Iterable[str], *, beam: int = 5) -> list[str]:
        """Translates the sentences of one document, in order."""
        return self.translate_documents([sentences], beam=beam)[0]

    def translate_documents(
        self,
        documents: Iterable[Iterable[str]],
        *,
        beam: int = 5,
        max_tokens: int = 2000,
        target_context: Iterable[Iterable[str]] | None = None,
        progress: bool = False,
    ) -> list[list[str]]:
        """Translates many documents at once, each a list of sentences.

        A model with target context reads its own earlier translations, or else those in
        `target_context`, which has the shape of `documents`.
        """
        sources = _nested(documents, "documents")
        given = None if target_context is None else _nested(target_context, "target_context")
        if given is not None and list(map(len, given)) != list(map(len, sources)):
            raise InputError("target_context must have one translation for every sentence")
        lines = iter(
            self._translate(
                sources,
                beam=beam,
                max_tokens=max_tokens,
                given=None if given is None else [text for texts in given for text in texts],
                progress=progress,
            )
        )
        return [[next(lines) for _ in document] for document in sources]

    def score(
        self,
        items: Iterable[ContrastiveItem | Mapping[str, Any]],
        *,
        max_tokens: int = 2000,
        progress: bool = False,
    ) -> list[list[float]]:
        """For each item, each candidate's negative log-probability in nats. Lower is better.

        An item is a `ContrastiveItem`, or a mapping with the keys of the JSON Lines format.
        """
        parsed = [ContrastiveItem.from_record(i) if isinstance(i, Mapping) else i for i in items]
        groups = [self._examples(number, item) for number, item in enumerate(parsed, 1)]
        if self._windows.target_size and (
            lacking := sum(bool(i.source_context and not i.target_context) for i in parsed)
        ):
            logger.warning("%d items lack the target context that this model reads", lacking)
        examples = [example for group in groups for example in group]
        costs = iter(sentence_costs(self._model, self._windows, examples, max_tokens, progress))
        return [[next(costs) for _ in group] for group in groups]

    def _translate(
        self,
        documents: Sequence[Sequence[str]],
        *,
        beam: int,
        max_tokens: int,
        given: Sequence[str] | None = None,
        free_context: bool = False,
        line_numbers: Sequence[int] | None = None,
        progress: bool = False,
    ) -> list[str]:
        """All sentences' translations in a row. Warnings name lines by `line_numbers`."""
        vocabulary = self._vocabulary
        windows = Windows(self._windows.spec, vocabulary, free_context=free_context)
        if (given is not None or free_context) and not windows.target_size:
            raise InputError("the model takes no target context")
        encoded = EncodedDocuments(
            DocumentIndex.of_lengths([len(document) for document in documents]),
            SentenceList(vocabulary.source.encode([s for d in documents for s in d])),
        )
        decoder = DocumentDecoder(
            encoded,
            windows,
            given=None if given is None else SentenceList(vocabulary.target.encode(given)),
        )
        if overlong := decoder.overlong_lines():
            lines = describe_lines([line_numbers[i] if line_numbers else i + 1 for i in overlong])
            logger.warning("%s: longer than the model's positions; translated in parts", lines)
        options = Namespace(beam=beam)
        search = Search([self._model], vocabulary, windows, options)
        translations = [""] * len(encoded)
        with progress_bar("translating", total=len(encoded), show=progress) as bar:
            for batch in decoder.batches(np.arange(len(encoded)), max_tokens, None):
                for line, found in zip(batch, decoder.step(search, batch.tolist()), strict=True):
                    translations[line] = vocabulary.target.decode(found[0]["tokens"].tolist())
                bar.update(len(batch))
        return translations

    def _examples(self, number: int, item: ContrastiveItem) -> list[Example]:
        """One for each candidate, all with the context that fits beside the longest."""
        source, target = self._vocabulary.source, self._vocabulary.target
        candidates = SentenceList(target.encode(item.candidates))
        *source_context, sentence = SentenceList(source.encode([*item.source_context, item.source]))
        target_context = SentenceList(target.encode(item.target_context))
        longest = Example(
            number, sentence, max(candidates, key=len), source_context, target_context
        )
        if not self._windows.has_positions_for(longest):
            raise InputError(f"item {item.id or number} is longer than the model's positions")
        fitted = self._windows.fit(longest)
        return [replace(fitted, target=candidate) for candidate in candidates]


def _nested(documents: Iterable[Iterable[str]], name: str) -> list[list[str]]:
    """Refuses a string in place of a list, which would be translated letter by letter."""
    nested = []
    for document in [documents] if isinstance(documents, str) else documents:
        sentences = list(document)
        if isinstance(document, str) or not all(isinstance(text, str) for text in sentences):
            raise TypeError(f"each of {name} must be a list of strings, one per sentence")
        nested.append(sentences)
    return nested
