"""Make training documents of monolingual ones, with a model of the reverse direction."""

from argparse import ArgumentParser, Namespace
from functools import cache
from pathlib import Path

from fairseq_ctx.cli import cleaning
from fairseq_ctx.cli.arguments import (
    MODEL_HELP,
    add_languages,
    add_running_options,
    files_of,
    load_translator,
    positive,
)
from fairseq_ctx.cli.documents import add_reading_options
from fairseq_ctx.corpus.cleaning.back_translation import back_translate
from fairseq_ctx.errors import InputError


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL", help=MODEL_HELP)
    parser.add_argument(
        "corpus",
        type=Path,
        nargs="+",
        metavar="INPUT",
        help="text in MODEL's source language, which becomes the target: a table's source, "
        "or a sentence per line with a blank line between documents",
    )
    cleaning.add_output(parser)
    parser.add_argument(
        "--tag", default="", metavar="WORD", help="put this in front of each new source"
    )
    parser.add_argument(
        "--beam", type=positive, default=5, metavar="N", help="default: %(default)s"
    )
    add_running_options(parser)
    add_languages(parser, "of MODEL, where the files need it")
    add_reading_options(parser)
    parser.set_defaults(monolingual=True)


def run(args: Namespace) -> None:
    if args.tag and args.tag.split() != [args.tag]:
        raise InputError("--tag must be one word, such as BT")
    documents, read = cleaning.input_of(args), cleaning.Count()
    documents.check_output(args.output, *files_of(args.model))
    translator = cache(lambda: load_translator(args, args.model))  # After bad input is reported.

    def translate(texts: list[list[str]]) -> list[list[str]]:
        return translator().translate_documents(texts, beam=args.beam, max_tokens=args.max_tokens)

    pairs = back_translate(read.of(documents), translate, tag=args.tag)
    written = cleaning.write(args.output, pairs)
    print(f"read: {read}")
    print(f"dropped, with an empty side: {read.sentences - written.sentences:,}")
    print(f"written: {written}")
