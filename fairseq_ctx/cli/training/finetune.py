"""Add context to a model, and report whether it helped."""

import math
import time
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path

from fairseq_ctx.checkpoints.model_folder import require_model
from fairseq_ctx.cli.options.challenge_options import SET_HELP
from fairseq_ctx.cli.options.common import training_languages
from fairseq_ctx.cli.options.corpus_options import (
    CORPUS_HELP,
    REFERENCES_HELP,
    add_reading_options,
    reading_of,
)
from fairseq_ctx.cli.options.model_options import add_model_options, import_plugin, load_options_of
from fairseq_ctx.errors import InputError
from fairseq_ctx.flag_types import positive
from fairseq_ctx.recipes.finetune_options import FinetuneOptions
from fairseq_ctx.recipes.training_flags import CONCATENATION

_HELD_OUT = "(default: held out of --train)"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "model",
        type=Path,
        metavar="MODEL",
        help="the base: a Hugging Face folder or hub name, a fairseq model, or an adapter",
    )
    parser.add_argument("-s", "--source-lang", required=True, metavar="LANG")
    parser.add_argument("-t", "--target-lang", required=True, metavar="LANG")
    files = {"type": Path, "nargs": "+", "action": "extend", "metavar": "FILE"}
    parser.add_argument("--train", required=True, help=CORPUS_HELP, **files)  # type: ignore[arg-type]
    parser.add_argument("--valid", help=f"as --train {_HELD_OUT}", **files)  # type: ignore[arg-type]
    parser.add_argument("--test", type=Path, metavar="FILE", help=f"{REFERENCES_HELP} {_HELD_OUT}")
    parser.add_argument("--set", type=Path, metavar="SET", help=SET_HELP)
    parser.add_argument(
        "--out", type=Path, required=True, metavar="DIR", help="the run's folder, then a MODEL"
    )
    length = parser.add_mutually_exclusive_group()
    length.add_argument(
        "--minutes",
        type=_minutes,
        default=30,
        metavar="N",
        help="the time for the whole run (default: %(default)s)",
    )
    length.add_argument("--updates", type=positive, metavar="N", help="of each training")
    parser.add_argument(
        "--arch", default=CONCATENATION, metavar="NAME", help="default: %(default)s"
    )
    parser.add_argument(
        "--recipe",
        choices=["best", "plain"],
        default="best",
        help="best (the default) ranks what context decides; plain trains on the text as it is",
    )
    aim = parser.add_mutually_exclusive_group()
    aim.add_argument(
        "--adapt",
        action="store_true",
        help="also learn the references' wording (default: keep the base's)",
    )
    aim.add_argument(
        "--find-contrasts",
        action="store_true",
        help="let the base find the words that context decides, even where some are built in",
    )
    aim.add_argument("--contrasts", type=Path, metavar="FILE", help="take those words from a file")
    parser.add_argument(
        "--learn-repeats",
        action="store_true",
        help="also learn when to use a word of the earlier translations again",
    )
    parser.add_argument(
        "--no-control", action="store_true", help="train no sentence-level model to compare with"
    )
    parser.add_argument("--dry-run", action="store_true", help="only print the commands")
    parser.add_argument("--cpu", action="store_true", help="do not use a GPU")
    add_model_options(parser)
    add_reading_options(parser)


def run(args: Namespace) -> None:
    started = time.monotonic()
    if args.recipe == "plain" and (args.contrasts or args.find_contrasts):
        raise InputError("--recipe plain takes no contrasts")
    options = FinetuneOptions(
        model=args.model,
        languages=training_languages(args),
        train=args.train,
        valid=args.valid or [],
        test=[args.test] if args.test else [],
        challenge_set=args.set,
        out=args.out,
        minutes=None if args.updates else args.minutes,
        updates=args.updates,
        arch=args.arch,
        recipe=args.recipe,
        adapt=args.adapt and args.recipe == "best",
        contrasts=args.contrasts,
        find_contrasts=args.find_contrasts,
        learn_repeats=args.learn_repeats,
        control=not args.no_control,
        dry_run=args.dry_run,
        reading=reading_of(args),
        loading=load_options_of(args),
        user_dir=args.user_dir,
        cpu=args.cpu,
    )
    require_model(args.model)  # Before PyTorch takes seconds to start.
    import_plugin(args)
    from fairseq_ctx.recipes.finetune import finetune

    verdict = finetune(options, started)
    if verdict:
        print(f"\nThe model is {args.out}, and its report is {args.out / 'report.html'}.")
        print(verdict)


def _minutes(text: str) -> float:
    try:
        minutes = float(text)
    except ValueError:
        minutes = math.nan
    if not 0 < minutes < 1e6:
        raise ArgumentTypeError(f"{text!r} is not a number of minutes above 0")
    return minutes
