"""`--task document_translation`: connects the plugin's parts to fairseq's command lines."""

import functools
import logging
from argparse import Namespace
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

import torch
from fairseq import utils
from fairseq.data import iterators
from fairseq.optim.amp_optimizer import AMPOptimizer
from fairseq.tasks import FairseqTask, register_task
from torch import Tensor, nn

from fairseq_ctx.compat.checkpoints import copy_checkpoints_atomically
from fairseq_ctx.compat.processor import keep_freed_memory, silence_pinning_warning
from fairseq_ctx.criterions.cross_entropy import ContextCrossEntropy
from fairseq_ctx.data.batch import Batch, collate
from fairseq_ctx.data.databin import Split, find_languages
from fairseq_ctx.data.dataset import DocumentDataset, LossDataset
from fairseq_ctx.data.documents import EncodedDocuments
from fairseq_ctx.data.vocabulary import Vocabulary
from fairseq_ctx.data.weights import line_weights
from fairseq_ctx.data.window import ContextSpec, Windows
from fairseq_ctx.decoding.search import Hypothesis
from fairseq_ctx.errors import InputError
from fairseq_ctx.kernels.autocast import autocast, choose_precision
from fairseq_ctx.models.checkpoint import (
    as_our_architecture,
    from_task_state,
    sentence_spec,
    to_task_state,
)
from fairseq_ctx.models.sizes import flag
from fairseq_ctx.models.transformer import ContextTransformer, architectures, as_dictionary
from fairseq_ctx.tasks.bleu import ValidationBleu, log_bleu
from fairseq_ctx.tasks.config import DocumentTranslationConfig
from fairseq_ctx.tasks.generation import Generation, decoding_windows
from fairseq_ctx.tasks.startup import start_training

logger = logging.getLogger(__name__)

Sample = dict[str, Any]
_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")

_UNSUPPORTED = ("load_alignments", "truncate_source", "num_batch_buckets")


def _reporting(method: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Ends fairseq's command on bad input with the message alone, not with a traceback."""

    @functools.wraps(method)
    def call(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Result:
        try:
            return method(*args, **kwargs)
        except InputError as error:
            raise SystemExit(f"error: {error}") from None

    return call


@register_task("document_translation", dataclass=DocumentTranslationConfig)
class DocumentTranslationTask(FairseqTask):
    """Translates each sentence with a window of those before it in its document."""

    cfg: DocumentTranslationConfig
    windows: Windows  # Known once the model is built.

    def __init__(self, cfg: DocumentTranslationConfig, vocabulary: Vocabulary) -> None:
        super().__init__(cfg)
        self.vocabulary = vocabulary
        self._dictionaries = as_dictionary(vocabulary.source), as_dictionary(vocabulary.target)
        self._saved_spec: ContextSpec | None = None
        self._precision: str | None = None
        self._bleu = ValidationBleu(cfg) if cfg.eval_bleu else None

    @classmethod
    @_reporting
    def setup_task(cls, cfg: DocumentTranslationConfig, **kwargs: Any) -> "DocumentTranslationTask":
        for name in _UNSUPPORTED:
            if getattr(cfg, name):
                raise InputError(f"document_translation has no {flag(name)}")
        if cfg.upsample_primary > 1:
            raise InputError("document_translation has --file-weights for --upsample-primary")
        keep_freed_memory()
        silence_pinning_warning()
        copy_checkpoints_atomically()
        folder = Path(utils.split_paths(cfg.data)[0])
        languages = find_languages(folder, cfg.source_lang, cfg.target_lang)
        return cls(cfg, Vocabulary.read(folder, languages))

    @property
    def source_dictionary(self) -> Any:
        return self._dictionaries[0]

    @property
    def target_dictionary(self) -> Any:
        return self._dictionaries[1]

    def state_dict(self) -> dict[str, Any]:
        return to_task_state(self.vocabulary, self.windows.spec)

    @_reporting
    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Called before each checkpoint's model is built, except when training resumes."""
        if carried := from_task_state(state_dict):
            carried[0].require_same_ids(self.vocabulary, "the checkpoint", self.cfg.data)
            if self.vocabulary.target.subwords is None:
                self.vocabulary = Vocabulary(
                    self.vocabulary.languages, carried[0].source, carried[0].target
                )
            self._saved_spec = carried[1]

    def build_model(self, cfg: Any, from_checkpoint: bool = False) -> ContextTransformer:
        # Undecorated, because fairseq inspects the signature for `from_checkpoint`.
        return self._restore_model(cfg) if from_checkpoint else self._start_model(cfg)

    @_reporting
    def _start_model(self, args: Namespace) -> ContextTransformer:
        model, self.vocabulary, spec = start_training(args, self.cfg, self.vocabulary)
        self.windows = Windows(spec, self.vocabulary)
        return model

    @_reporting
    def _restore_model(self, saved: Any) -> ContextTransformer:
        args = as_our_architecture(saved, "the checkpoint")
        spec, self._saved_spec = self._saved_spec or sentence_spec(args), None
        windows = decoding_windows(spec, self.vocabulary, self.cfg)
        if not getattr(self, "windows", windows).reads_like(windows):
            raise InputError("the models of an ensemble must take their context in the same way")
        self.windows = windows
        return architectures()[args.arch](args, self.vocabulary, spec)

    @_reporting
    def build_criterion(self, cfg: Any) -> ContextCrossEntropy:
        criterion = super().build_criterion(cfg)
        if not isinstance(criterion, ContextCrossEntropy):
            raise InputError("document_translation needs --criterion ctx_cross_entropy")
        return criterion

    @_reporting
    def load_dataset(self, split: str, epoch: int = 1, **kwargs: Any) -> None:
        folders = utils.split_paths(self.cfg.data)
        training = split == self.cfg.train_subset and "task_cfg" not in kwargs
        folder = folders[(epoch - 1) % len(folders) if training else 0]
        files = Split(Path(folder), split, self.vocabulary.languages)
        if kwargs.get("combine") and replace(files, name=f"{split}1").exists():
            raise InputError(
                f"{folder} also has {split}1, which would be left out; prepare the parts as one "
                "split, and weight them with --file-weights"
            )
        need_index = bool(self.windows.source_size or self.windows.target_size)
        documents = EncodedDocuments.read(files, need_index=need_index)
        if "task_cfg" in kwargs:  # Passed by the commands that load a checkpoint.
            self._generation = Generation(
                documents, self.vocabulary, self.windows, self.cfg, str(files)
            )
            self.datasets[split] = self._generation.dataset
            return
        weights = None
        if training:
            domains, inputs = self.cfg.domain_weights, self.cfg.file_weights
            weights = line_weights(documents.index, domains=domains, files=inputs)
        self.datasets[split] = LossDataset(documents, self.windows, str(files), weights)

    def get_batch_iterator(
        self,
        dataset: DocumentDataset,
        max_tokens: int | None = None,
        max_sentences: int | None = None,
        **options: Any,
    ) -> iterators.EpochBatchIterator:
        """A new iterator for every epoch, since weights draw new lines.

        It has no workers: examples are views that cost less to cut than to send, and a loader
        thread would race with dropout for PyTorch's random numbers.
        """
        seed, epoch = options.get("seed", 1), options.get("epoch", 1)
        passed = ("num_shards", "shard_id", "skip_remainder_batch", "grouped_shuffling")
        return iterators.EpochBatchIterator(
            dataset,
            dataset.collater,
            dataset.batches(seed, epoch, max_tokens, max_sentences),
            seed=seed,
            epoch=epoch,
            **{name: options[name] for name in passed if name in options},
        )

    @_reporting
    def train_step(
        self,
        sample: Sample,
        model: nn.Module,
        criterion: ContextCrossEntropy,
        optimizer: Any,
        update_num: int,
        ignore_grad: bool = False,
    ) -> tuple[Tensor, Any, dict[str, Any]]:
        model.train()
        model.set_num_updates(update_num)  # type: ignore[operator]
        batch = self._batch(sample, draw=(self.cfg.seed or 0, update_num))
        if self._precision is None:
            self._precision = choose_precision(str(self.cfg.autocast), next(model.parameters()))
            logger.info("training with --autocast %s", self._precision)
        with (
            torch.autocast("cuda", enabled=isinstance(optimizer, AMPOptimizer)),
            autocast(self._precision, batch.labels.device),
        ):
            loss, sample_size, log = criterion(model, batch)
        optimizer.backward(loss * 0 if ignore_grad else loss)
        return loss, sample_size, log

    def optimizer_step(self, optimizer: Any, model: nn.Module, update_num: int) -> None:
        device = next(model.parameters()).device
        with autocast(self._precision or "off", device):  # For Muon's matrix products.
            optimizer.step()

    @_reporting
    @torch.no_grad()
    def valid_step(
        self, sample: Sample, model: nn.Module, criterion: ContextCrossEntropy
    ) -> tuple[Tensor, Any, dict[str, Any]]:
        model.eval()
        loss, sample_size, log = criterion(model, self._batch(sample))
        if self._bleu is not None:
            log |= self._bleu.statistics(model, self.vocabulary, self.windows, sample["examples"])
        return loss, sample_size, log

    def reduce_metrics(self, logging_outputs: list[dict[str, Any]], criterion: Any) -> None:
        super().reduce_metrics(logging_outputs, criterion)
        log_bleu(logging_outputs)

    @_reporting
    def build_generator(self, models: list[ContextTransformer], args: Any, **_: Any) -> Generation:
        if not hasattr(self, "_generation"):
            raise InputError("fairseq-interactive is not supported; use fairseq-ctx translate")
        self._generation.start(models, args)
        return self._generation

    @_reporting
    def inference_step(
        self,
        generator: Generation,
        models: list[ContextTransformer],
        sample: Sample,
        prefix_tokens: Tensor | None = None,
        constraints: None = None,
    ) -> list[list[Hypothesis]]:
        return generator.step(sample, prefix_tokens)

    def _batch(self, sample: Sample, draw: tuple[int, int] | None = None) -> Batch:
        windows = [self.windows.cut(example, draw=draw) for example in sample["examples"]]
        return collate(windows, self.windows, sample["id"].device)
