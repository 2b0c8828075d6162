"""Draw whole documents at random, or repeat them to oversample a corpus."""

from argparse import ArgumentParser, Namespace

from fairseq_ctx.cli import cleaning
from fairseq_ctx.corpus.cleaning.selection import Draw, sample
from fairseq_ctx.corpus.summary import Count


def configure(parser: ArgumentParser) -> None:
    cleaning.add_input(parser)
    cleaning.add_output(parser)
    parser.add_argument(
        "--size",
        type=cleaning.size,
        required=True,
        metavar="SIZE",
        help="at least this many sentences (50000), or this share (10%%; 200%% is all twice)",
    )
    cleaning.add_seed(parser)


def run(args: Namespace) -> None:
    documents, read = cleaning.input_of(args), Count()
    documents.check_output(args.output)
    draw = Draw(read.of(documents), args.seed)
    written = cleaning.write(args.output, sample(documents, draw, args.size))
    print(f"read: {read}\nwritten: {written}")
