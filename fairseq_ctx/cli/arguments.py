"""Arguments that several subcommands share."""

from __future__ import annotations

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

import fairseq_ctx
from fairseq_ctx.errors import InputError

if TYPE_CHECKING:
    from fairseq_ctx.api import Translator

MODEL_HELP = "a checkpoint of this plugin, or a stock fairseq Transformer's folder or checkpoint"


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def add_model_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--model-data",
        type=Path,
        metavar="DIR",
        help="the folder with a stock model's dictionaries and subword model, if not beside it",
    )
    parser.add_argument(
        "--trust-checkpoint",
        action="store_true",
        help="let the checkpoint hold arbitrary Python objects, which can run code",
    )


def add_running_options(parser: ArgumentParser) -> None:
    add_model_options(parser)
    parser.add_argument("--cpu", action="store_true", help="do not use a GPU")
    parser.add_argument(
        "--max-tokens",
        type=positive,
        default=2000,
        metavar="N",
        help="tokens in a batch, context included (default: %(default)s)",
    )
    parser.add_argument(
        "--user-dir", metavar="DIR", help="the plugin that registers the model's architecture"
    )


def load_translator(args: Namespace) -> Translator:
    """Opens `args.model` as the options of `add_running_options` say."""
    if not args.model.exists():  # Said before PyTorch takes its seconds to start.
        raise InputError(f"there is no model at {args.model}")
    if args.user_dir:
        from fairseq import utils

        utils.import_user_module(args)
    device = "cpu" if args.cpu else None
    return fairseq_ctx.load(
        args.model, data=args.model_data, device=device, trust=args.trust_checkpoint
    )
