"""Prints each model's parameters and its seconds for search, as JSON.

All have one vocabulary. They run on a GPU if there is one.
"""

import argparse
import json
from functools import partial
from pathlib import Path

from turns import DEVICE, decode, in_turns

from fairseq_ctx.checkpoints.loading import open_model
from fairseq_ctx.context.encoded_documents import EncodedDocuments
from fairseq_ctx.corpus.formats.table import read_table
from fairseq_ctx.decoding.search_options import PRECISIONS
from fairseq_ctx.flag_types import positive


def main(table: Path, models: list[str], beam: int, precision: str, every: int) -> None:
    paths = dict(model.split("=", 1) for model in models)
    built = {name: open_model(Path(path)).build() for name, path in paths.items()}
    parameters = {}
    for name, model in built.items():
        parameters[name] = sum(weight.numel() for weight in model.parameters())
        if precision != "float32":
            model.to(DEVICE).eval().fix_weights(precision)
    vocabulary = next(iter(built.values())).vocabulary
    documents = EncodedDocuments.of_texts(list(read_table(table))[::every], vocabulary)
    seconds = in_turns(partial(decode, beam=beam), built, documents)
    costs = {name: {"parameters": parameters[name], "seconds": seconds[name]} for name in built}
    result = {"device": DEVICE.type, "sentences": len(documents), "models": costs}
    print(json.dumps(result, indent=2))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path, metavar="TABLE")
    parser.add_argument("models", nargs="+", metavar="NAME=MODEL")
    parser.add_argument("--beam", type=positive, default=5)
    parser.add_argument("--precision", choices=PRECISIONS, default="float32")
    parser.add_argument("--every", type=positive, default=1, help="take only every n-th document")
    main(**vars(parser.parse_args()))
