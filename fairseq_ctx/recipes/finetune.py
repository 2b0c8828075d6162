"""The work of `fairseq-ctx finetune`: prepare, find what context decides, train, and report."""

import logging
from dataclasses import replace

from fairseq_ctx.annotate.address import built_in_forms
from fairseq_ctx.challenge.language_check import check_languages
from fairseq_ctx.challenge.sets import read_set, set_files
from fairseq_ctx.checkpoints.loading import open_model
from fairseq_ctx.checkpoints.model_folder import find_checkpoint, model_files
from fairseq_ctx.context.contrast_lists import read_contrasts
from fairseq_ctx.errors import InputError
from fairseq_ctx.interop.huggingface.repository import is_huggingface
from fairseq_ctx.metrics.references import References
from fairseq_ctx.models.base import architectures
from fairseq_ctx.recipes import preparation, time_plan, training_flags
from fairseq_ctx.recipes.digests import Input, digest_of
from fairseq_ctx.recipes.drafts import make_drafts
from fairseq_ctx.recipes.finetune_options import FinetuneOptions
from fairseq_ctx.recipes.finetune_run import OUTPUTS, Run
from fairseq_ctx.recipes.method import annotates, choose_method
from fairseq_ctx.recipes.reporting import Reporting
from fairseq_ctx.recipes.steps import open_steps
from fairseq_ctx.recipes.training_flags import Recipe
from fairseq_ctx.recipes.trainings import Trainings

logger = logging.getLogger(__name__)


def finetune(options: FinetuneOptions, started: float) -> str | None:
    """Does each step that `options.out` lacks, and prints its command.

    `started` is the `time.monotonic` from which the minutes count. The result is the report's
    verdict, or None if a dry run has none.
    """
    corpora = preparation.find_splits(options)
    _check_before_any_work(options)
    base = _base_of(options)
    rank_for_references = _rank_for_references(options)
    marks = _marks_to_teach(options)
    given = preparation.as_inputs(options, corpora)
    challenge_set = None
    if options.challenge_set:
        challenge_set = Input.of([options.challenge_set], set_files(options.challenge_set))
    inputs = [base, *given.values(), *([challenge_set] if challenge_set else [])]
    files = [file for one in inputs for file in one.files]

    with open_steps(options.out, OUTPUTS, "report", dry_run=options.dry_run) as steps:
        steps.count_from(started)
        steps.check_files([*files, options.contrasts] if options.contrasts else files)
        run = Run(options, steps, base)
        splits = preparation.complete_splits(run, corpora, given)
        if options.seconds and annotates(options):
            most = time_plan.sentences_to_annotate(options.seconds)
            if preparation.count_sentences(corpora["train"], 2 * most) == 2 * most:
                logger.warning("to keep to --minutes, training takes about %d sentences", most)
                splits["train"] = preparation.sample(run, splits["train"], most)
        preparation.prepare(run, splits["train"], splits["valid"])

        method = choose_method(run)
        print(f"# {method.reason}", flush=True)
        rank = rank_for_references
        if method.loss == "anchored":
            rank = rank or training_flags.LORA_RANK
        recipe = Recipe(method.loss, rank, marks, options.learn_repeats)
        drafts = None
        takes_drafts = options.recipe == "best" and options.arch == training_flags.CONCATENATION
        if takes_drafts and training_flags.DRAFT_SHARE:
            drafts = make_drafts(run, method, recipe.scale)

        trainings = Trainings(run, method, recipe, drafts)
        reporting = Reporting(run, splits["test"], challenge_set)
        updates = trainings.plan_updates(reporting.guess_seconds)
        models = {"context": trainings.train("context", updates)}
        steps.set_model(options.out / "context" / recipe.checkpoint)
        if "control" in trainings.architectures:
            models["control"] = trainings.train("control", updates)
        return reporting.write(models)


def _check_before_any_work(options: FinetuneOptions) -> None:
    """Reads what only the last steps need, so that a mistake does not show after the training."""
    offered = [name for name, kind in architectures().items() if kind.family == "Transformer"]
    if options.arch not in offered:
        raise InputError(f"--arch is {options.arch}, not one of {', '.join(offered)}")
    for test in options.test:
        References.read(test, lambda: options.languages, options.reading)
    if options.challenge_set:
        items = read_set(options.challenge_set).items
        check_languages(items, str(options.challenge_set), options.languages)
    if options.contrasts:
        read_contrasts(options.contrasts)


def _base_of(options: FinetuneOptions) -> Input:
    """The base is known by its own files, and by those of a vocabulary that lies elsewhere."""
    find_checkpoint(options.model)  # This refuses an ensemble and an exported folder.
    base = Input.of_model(options.model)
    if not options.loading.data:
        return base
    vocabulary = Input.of([], model_files(options.loading.data))
    digest = digest_of([base.digest, vocabulary.digest])
    return replace(base, digest=digest, files=base.files + vocabulary.files)


def _marks_to_teach(options: FinetuneOptions) -> tuple[str, ...]:
    """The flags that teach formality and terms, as far as the languages and the base allow."""
    if options.recipe == "plain":
        return ()
    flags = []
    if built_in_forms(options.languages[1]):
        flags.append("--formality-marks")
    if open_model(options.model, options.loading).vocabulary.joined:
        flags.append("--term-marks")
    return tuple(flags)


def _rank_for_references(options: FinetuneOptions) -> int:
    """The adapter's rank if the references are learned. A small fairseq base is trained whole."""
    if is_huggingface(options.model):
        return training_flags.LORA_RANK
    saved = open_model(options.model, options.loading)
    if saved.args.lora_rank:  # An adapter can only go on with its own.
        return int(saved.args.lora_rank)
    parameters = sum(weight.numel() for weight in saved.build().parameters())
    return training_flags.LORA_RANK if parameters > training_flags.LARGEST_TRAINED_WHOLE else 0
