"""Trains the recurrent models of the thesis's chapter 2 on subtitles, and writes their results.

DATA holds the folders open and ende-small. One sentence-level model is trained from scratch, and
each system goes on from it, the baseline too. Run again, the script goes on where it stopped.
"""

import argparse
import json
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from compared_data import write_sets
from measured_systems import (
    DEVICE,
    LANGUAGES,
    PRECISION,
    Measuring,
    Trained,
    add_shared_arguments,
    count_parameters,
    train,
    write_result,
)
from recorded_steps import Steps

from fairseq_ctx import InputError
from fairseq_ctx.corpus.document import Document
from fairseq_ctx.corpus.formats.table import read_table, write_table
from fairseq_ctx.files import atomic_folder
from fairseq_ctx.flag_types import positive

SUBTITLES = ("subtitles", "passages")
FLAGS = "--criterion ctx_cross_entropy --dropout 0.1"
SIZES = "--encoder-embed-dim 256 --encoder-ffn-embed-dim 256"
PIECES = 4000
BATCH = 128  # Sentences, so that every system sees as many.
FIRST_RATE, LATER_RATE = 0.004, 0.002
BASELINE = "baseline"


@dataclass(frozen=True)
class Row:
    """A row of the chapter's Table 2."""

    number: int
    published_bleu: float
    flags: str


_ORACLE = "--source-context 0 --oracle pronoun"
ROWS = {
    BASELINE: Row(1, 28.57, "--arch ctx_rnn_concat --source-context 0"),
    "ctx_rnn": Row(10, 29.48, "--arch ctx_rnn --source-context 1"),
    "ctx_rnn_concat": Row(11, 29.56, "--arch ctx_rnn_concat --source-context 1"),
    "ctx_rnn.oracle": Row(12, 34.35, f"--arch ctx_rnn {_ORACLE}"),
    "ctx_rnn_concat.oracle": Row(15, 35.59, f"--arch ctx_rnn_concat {_ORACLE} --oracle-form noisy"),
}


def subtitles_in(table: Path) -> Iterator[Document]:
    return (one for one in read_table(table) if one.sentences[0].domain in SUBTITLES)


def write_inputs(data: Path, out: Path) -> None:
    with atomic_folder(out) as folder:
        write_table(folder / "train.tsv", subtitles_in(data / "open/ende/train.tsv.gz"))
        for name in ("valid.tsv", "test.tsv"):
            write_table(folder / name, subtitles_in(data / "ende-small" / name))
        write_sets(data / "open/ende", folder)


@dataclass(frozen=True)
class Chapter:
    """The steps from the inputs in `out` to a row's result."""

    out: Path
    updates: int  # From scratch. Each system then has a quarter as many.
    steps: Steps

    def result(self, name: str) -> dict[str, Any] | None:
        """Trains and measures a system. A dry run has no result."""
        trained, baseline = self._trained(name), self._trained(BASELINE)
        measuring = Measuring(self.out / "inputs", self.steps)
        scores = measuring.translations(trained, baseline, "--metrics", "bleu,chrf")
        scores |= measuring.accuracies(trained, baseline, ["contrapro"])
        if self.steps.dry_run:
            return None
        row = ROWS[name]
        trainings = {"from_scratch": self._from_scratch().training, "own": trained.training}
        return {
            "row": row.number,
            "published_bleu": row.published_bleu,
            "flags": row.flags,
            "device": DEVICE,
            "precision": PRECISION,
            "updates": self.updates,
            "training_seconds": {part: done.seconds for part, done in trainings.items() if done},
            **count_parameters(trained.model),
            **scores,
        }

    def _data_bin(self) -> Path:
        inputs, folder = self.out / "inputs", self.out / "data-bin"
        splits = "--train", inputs / "train.tsv", "--valid", inputs / "valid.tsv"
        prepare = "fairseq-ctx", "prepare", *LANGUAGES, *splits, "--vocab-size", PIECES
        self.steps.run(folder, *prepare, "--out", folder)
        return folder

    def _from_scratch(self) -> Trained:
        flags = f"{ROWS[BASELINE].flags} {SIZES}".split()
        return self._train("from-scratch", flags, FIRST_RATE, self.updates)

    def _trained(self, name: str) -> Trained:
        flags = [*ROWS[name].flags.split(), "--init-from", self._from_scratch().model]
        return self._train(name, flags, LATER_RATE, max(self.updates // 4, 2))

    def _train(self, name: str, flags: list[str], rate: float, updates: int) -> Trained:
        flags = [*flags, *FLAGS.split(), "--batch-size", str(BATCH)]
        folder = self.out / name
        return train(self.steps, self._data_bin(), folder, flags, rate=rate, updates=updates)


def print_row(name: str, result: dict[str, Any]) -> None:
    bleu, accuracy = result["translations"]["bleu"]["score"], result["contrapro"]["accuracy"]
    print(f"row {result['row']}, {name}: BLEU {bleu:.2f}, ContraPro {100 * accuracy:.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_shared_arguments(parser, results="recurrent")
    parser.add_argument(
        "--updates",
        type=positive,
        default=3000,
        metavar="N",
        help=f"from scratch, of {BATCH} sentences each (default: %(default)s)",
    )
    args = parser.parse_args()

    chapter = Chapter(args.out.resolve(), args.updates, Steps(dry_run=args.dry_run))
    try:
        if not (args.dry_run or (args.out / "inputs").exists()):
            write_inputs(args.data, args.out / "inputs")
        for name in ROWS:
            path = args.results / f"{name}.json"
            if not path.exists() and (result := chapter.result(name)):
                write_result(path, result)
            if path.exists() and not args.dry_run:
                print_row(name, json.loads(path.read_bytes()))
    except InputError as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
