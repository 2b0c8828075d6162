"""Builds the model of a training run: new, warm-started, or about to be resumed."""

import logging
from argparse import Namespace
from dataclasses import asdict, replace
from pathlib import Path

from fairseq_ctx.data.vocabulary import Vocabulary
from fairseq_ctx.data.window import SEPARATOR, ContextSpec
from fairseq_ctx.errors import InputError
from fairseq_ctx.models.checkpoint import SavedModel
from fairseq_ctx.models.sizes import fill_defaults, flag, inherit_sizes
from fairseq_ctx.models.transformer import ContextTransformer, architectures
from fairseq_ctx.models.warm_start import freeze, warm_start
from fairseq_ctx.tasks.config import DocumentTranslationConfig

logger = logging.getLogger(__name__)


def start_training(
    args: Namespace, cfg: DocumentTranslationConfig, vocabulary: Vocabulary
) -> tuple[ContextTransformer, Vocabulary, ContextSpec]:
    """Returns the model, and the vocabulary and specification that its checkpoints will carry.

    Sizes are written onto `args`, which fairseq saves.
    """
    arch = getattr(args, "arch", None) or args._name
    if arch not in architectures():
        raise InputError(
            f"document_translation trains {', '.join(architectures())}, not --arch {arch}"
        )
    if getattr(args, "finetune_from_model", None):
        raise InputError("document_translation has --init-from in place of --finetune-from-model")
    init_from, resumed = getattr(args, "init_from", None), _checkpoint_to_resume(args)
    if getattr(args, "freeze", None) and not (init_from or resumed):
        raise InputError("--freeze would keep random weights; give a model with --init-from")

    saved = None
    if resumed or init_from:
        data = Path(cfg.model_data) if cfg.model_data else None
        saved = SavedModel.open(
            Path(resumed or init_from or ""), data=data, trust=cfg.trust_checkpoint
        )
        saved.vocabulary.require_same_ids(vocabulary, str(saved.path), cfg.data)
        if saved.vocabulary.languages != vocabulary.languages:
            theirs, ours = ("-".join(v.languages) for v in (saved.vocabulary, vocabulary))
            logger.warning("%s translates %s, but the data is %s", saved.path, theirs, ours)
        inherit_sizes(args, saved.args, str(saved.path))
        if vocabulary.source.subwords is None:
            vocabulary = replace(saved.vocabulary, languages=vocabulary.languages)
    fill_defaults(args)
    spec = _specification(arch, args, cfg)
    if saved and resumed:
        _refuse_changes(saved, args, spec)

    model = architectures()[arch](args, vocabulary, spec)
    if saved and not resumed:
        warm_start(model, saved.build())
    if getattr(args, "freeze", None):
        freeze(model, args.freeze)
    return model, vocabulary, spec


def _checkpoint_to_resume(args: Namespace) -> Path | None:
    """The file that fairseq will load once the model is built. It never restores a task."""
    name = getattr(args, "restore_file", "checkpoint_last.pt")
    suffixed = name.replace(".pt", f"{getattr(args, 'checkpoint_suffix', '') or ''}.pt")
    if name != "checkpoint_last.pt":
        candidates = [Path(suffixed)]
    else:
        once = getattr(args, "continue_once", None)
        candidates = [Path(getattr(args, "save_dir", "checkpoints"), suffixed), Path(once or "")]
    return next((path for path in candidates if path.is_file()), None)


def _specification(arch: str, args: Namespace, cfg: DocumentTranslationConfig) -> ContextSpec:
    model = architectures()[arch]
    sizes = {}
    for side in ("source_context", "target_context"):
        given, default = getattr(cfg, side), getattr(model, side)
        sizes[side] = (default or 0) if given is None else given
        if sizes[side] < 0:
            raise InputError(f"{flag(side)} is {given}; it cannot be negative")
        if sizes[side] and default is None:
            able = [name for name, other in architectures().items() if getattr(other, side)]
            raise InputError(f"{arch} cannot use {flag(side)} {given}; {', '.join(able)} can")
        setattr(args, side, sizes[side])
    if not any(sizes.values()) and (model.source_context or model.target_context):
        raise InputError(f"{arch} needs at least one sentence of context; ctx_sentence takes none")
    if not 0 <= cfg.coword_dropout < 1:
        raise InputError(f"--coword-dropout is {cfg.coword_dropout}, not from 0 to below 1")
    if cfg.position_shift and cfg.context_offset:
        raise InputError("--position-shift and --context-offset both set the positions; give one")
    spec = ContextSpec(
        **sizes,
        source_context_into=model.source_context_into,
        sample_context=cfg.sample_context,
        position_shift=cfg.position_shift,
        context_offset=cfg.context_offset,
        coword_dropout=cfg.coword_dropout,
        max_source_positions=args.max_source_positions,
        max_target_positions=args.max_target_positions,
    )
    if spec.sample_context and not any(sizes.values()):
        raise InputError(f"{arch} has no window for --sample-context to draw from")
    for name in ("position_shift", "context_offset"):
        if getattr(spec, name) < 0:
            raise InputError(f"{flag(name)} is {getattr(spec, name)}; it cannot be negative")
        if getattr(spec, name) and SEPARATOR not in spec.source_symbols + spec.target_symbols:
            raise InputError(f"{flag(name)} needs separators, and this {arch} window has none")
    return spec


def _refuse_changes(saved: SavedModel, args: Namespace, spec: ContextSpec) -> None:
    kept = ("arch", "freeze", "context_init")
    before, now = (
        {name: getattr(flags, name, None) for name in kept} | asdict(its_spec)
        for flags, its_spec in ((saved.args, saved.spec), (args, spec))
    )
    for name, value in now.items():
        if value != before[name]:
            raise InputError(
                f"cannot resume {saved.path}: it was trained with {flag(name)} {before[name]}, "
                f"not {value}; for a new run, use --init-from and a new --save-dir"
            )
