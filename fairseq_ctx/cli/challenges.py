"""What the commands that take a challenge set share."""

from __future__ import annotations

import json
import math
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import fairseq_ctx
from fairseq_ctx.challenge.controls import with_shuffled_context, without_context
from fairseq_ctx.challenge.items import ContrastiveItem
from fairseq_ctx.challenge.languages import check_languages
from fairseq_ctx.cli.arguments import files_of, load_translator
from fairseq_ctx.cli.systems import System
from fairseq_ctx.cli.tables import format_p, print_table
from fairseq_ctx.errors import InputError
from fairseq_ctx.files import check_writable

if TYPE_CHECKING:
    from fairseq_ctx.api import Translator
    from fairseq_ctx.metrics.accuracy import Accuracy, Tally
    from fairseq_ctx.metrics.priors import Distribution

_Run = TypeVar("_Run")

SET_HELP = "contrastive items as JSON Lines, or the folder or a file of a published set"


def add_control_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--context",
        choices=["true", "none", "shuffled"],
        default="true",
        help="give each item its own context, none, or another item's (default: true)",
    )
    parser.add_argument("--seed", type=int, default=1, help="of the shuffle (default: 1)")


def in_control(
    items: Sequence[ContrastiveItem], context: str, seed: int
) -> tuple[Sequence[ContrastiveItem], str]:
    """The items in the context that `--context` asks for, and its part of a signature."""
    if context == "shuffled":
        return with_shuffled_context(items, seed), f"context:shuffled|seed:{seed}"
    return without_context(items) if context == "none" else items, f"context:{context}"


def load_for(items: Sequence[ContrastiveItem], args: Namespace, model: Path) -> Translator:
    translator = load_translator(args, model)
    check_languages(items, str(args.set), translator._vocabulary.languages)
    return translator


def run_models(
    items: Sequence[ContrastiveItem],
    args: Namespace,
    work: Callable[[Translator, Sequence[ContrastiveItem]], _Run],
) -> tuple[list[_Run], list[str]]:
    """What each run of `--model` makes of the items in their `--context`, and its signature."""
    shown, control = in_control(items, args.context, args.seed)
    runs, method = [], []
    for path in args.model.runs:
        translator = load_for(items, args, path)
        runs.append(work(translator, shown))
        method += [translator._signature, control]
    return runs, method


def check_kept(flag: str, file: Path, system: System, args: Namespace) -> None:
    """Before any work, for the `file` that is to keep what a `system` gives."""
    first, *more = system.runs
    if more:
        raise InputError(f"{flag} takes one run at a time")
    compared = args.baseline.runs if args.baseline else []
    check_writable(file, reading=[args.set, *files_of(first), *compared])


def finite_scores(
    translator: Translator, items: Sequence[ContrastiveItem], max_tokens: int
) -> list[list[float]]:
    scores = translator.score(items, max_tokens=max_tokens, progress=True)
    if not all(math.isfinite(score) for group in scores for score in group):
        raise InputError("the model gives scores that are not finite; its training diverged")
    return scores


def signature(*parts: str) -> str:
    return "|".join([*dict.fromkeys(parts), f"version:{fairseq_ctx.__version__}"])


def print_accuracy(
    accuracy: Accuracy, priors: dict[str, Distribution], signed: str, *, as_json: bool
) -> None:
    if as_json:
        extra: dict[str, Any] = {name: vars(prior) for name, prior in priors.items()}
        record = accuracy.to_json() | ({"priors": extra} if extra else {})
        print(json.dumps({**record, "signature": signed}))
        return
    if accuracy.overall.total:
        named = {f"{k}={v}": tally for k, of in accuracy.by.items() for v, tally in of.items()}
        blocks = {"whole blocks": accuracy.blocks} if accuracy.blocks else {}
        print_tallies({"all": accuracy.overall, **named, **blocks}, "baseline")
    if accuracy.attacks:
        print()
        print_tallies(accuracy.attacks, "unmodified")
    for name, prior in priors.items():
        print()
        shares = (f"{share:.1%}" for share in prior.shares.values())
        print_table([["", *prior.shares, "total"], [name, *shares, str(prior.total)]])
    print(signed)


def print_tallies(tallies: dict[str, Tally], compared_with: str) -> None:
    """Columns that no row has are left out."""
    rows = [
        [
            name,
            f"{tally.accuracy:.1%}",
            "" if tally.deviation is None else f"{100 * tally.deviation:.1f}",
            "-".join(f"{100 * end:.1f}" for end in tally.interval or ()),
            *(f"{round(count, 1):.10g}" for count in (tally.correct, tally.ties, tally.total)),
            "" if tally.baseline is None else f"{tally.baseline:.1%}",
            format_p(tally.p),
        ]
        for name, tally in tallies.items()
    ]
    header = "accuracy", "deviation", "95% interval", "correct", "ties", "total", compared_with, "p"
    print_table([["", *header], *rows])
