"""Prints the start of a table's first document, as translated without and with context."""

import argparse
from pathlib import Path

from fairseq_ctx.corpus.lines import read_lines
from fairseq_ctx.corpus.table import read_table

parser = argparse.ArgumentParser(description=__doc__)
for name in ("table", "without_context", "with_context"):
    parser.add_argument(name, type=Path)
args = parser.parse_args()

sentences = next(read_table(args.table)).sentences[:8]
outputs = read_lines(args.without_context), read_lines(args.with_context)
for sentence, without, with_context in zip(sentences, *outputs, strict=False):
    print(sentence.source)
    print(f"    without context  {without}")
    print(f"    with context     {with_context}")
    print(f"    reference        {sentence.target}")
