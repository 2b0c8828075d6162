"""Translates a sentence per line with CTranslate2 alone, as its own users would."""

import argparse
import os
from pathlib import Path

import ctranslate2
import sentencepiece


def main(model: str, subwords: str, text: Path, beam: int, batch: int, precision: str) -> None:
    pieces = sentencepiece.SentencePieceProcessor(subwords)
    threads = int(os.environ.get("OMP_NUM_THREADS") or os.cpu_count() or 1)
    translator = ctranslate2.Translator(
        model, "auto", compute_type=precision, inter_threads=threads, intra_threads=1
    )
    sources = pieces.encode(text.read_text(encoding="utf-8").splitlines(), out_type=str)
    for result in translator.translate_batch(sources, beam_size=beam, max_batch_size=batch):
        print(pieces.decode(result.hypotheses[0]))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name, kind in (("model", str), ("subwords", str), ("text", Path), ("beam", int)):
        parser.add_argument(name, type=kind)
    parser.add_argument("batch", type=int)
    parser.add_argument("precision", choices=["float32", "int8"])
    main(**vars(parser.parse_args()))
