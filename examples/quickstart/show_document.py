"""Prints the start of the first test document, as translated without and with context."""

import argparse
from pathlib import Path

from fairseq_ctx.metrics.references import References

parser = argparse.ArgumentParser(description=__doc__)
for name in ("references", "without_context", "with_context"):
    parser.add_argument(name, type=Path)
parser.add_argument("-s", dest="source", required=True, metavar="LANG")
parser.add_argument("-t", dest="target", required=True, metavar="LANG")
args = parser.parse_args()

references = References.read(args.references, lambda: (args.source, args.target))
sentences = references.documents[0].sentences[:8]
outputs = map(references.read_output, (args.without_context, args.with_context))
for sentence, without, with_context in zip(sentences, *outputs, strict=False):
    print(sentence.source)
    print(f"    without context  {without}")
    print(f"    with context     {with_context}")
    print(f"    reference        {sentence.target}")
