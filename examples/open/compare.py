"""Trains the papers' methods from one pretrained model, and writes a result file for each.

DATA holds the folders open and ende-small. A system that has a result file is skipped, and any
other goes on where it stopped. Runs with different systems can share OUT at the same time.
"""

import argparse
import json
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

from compared_data import write_inputs
from compared_systems import (
    BASE,
    BASELINE,
    DOCUMENTS,
    METHODS,
    OTHER_FORMS,
    PUBLISHED,
    SECOND_SEEDS,
    SIGNALS,
    SYSTEMS,
    System,
)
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
from recorded_steps import Record, Steps, taking_turns

from fairseq_ctx import InputError
from fairseq_ctx.challenge.items import read_items
from fairseq_ctx.challenge.scores import read_scores
from fairseq_ctx.flag_types import positive

BATCH = 64  # Sentences, so that every system sees as many.
ANCHORED_METHODS = 4  # So many of the best methods are also trained with ctx_anchored.
METRICS = "bleu,chrf,consistency,domain-f1"
TRIED_ON = "passages-nearest"


@dataclass(frozen=True)
class Comparison:
    """The steps from the data to a system's result. Each runs the steps that it needs."""

    data: Path
    out: Path
    results: Path
    base: str
    updates: int
    with_tries: bool
    steps: Steps

    def measure(self, name: str) -> None:
        """Trains a system and writes its result, unless that is there or this is a dry run."""
        path = self.results / f"{name}.json"
        if path.exists():
            return
        system = SYSTEMS[name]
        trained, baseline = self._trained(name), self._trained(system.baseline)
        measuring = Measuring(self._inputs(), self.steps)
        scores = measuring.accuracies(trained, baseline, system.tests)
        self._warn_of_another_baseline(name, scores)
        if system.translates:
            flags = "--metrics", METRICS, "--align-with", self._inputs() / "train.tsv"
            scores |= measuring.translations(trained, baseline, *flags)
        if system.has_gates:
            scores["gates"] = measuring.gates(trained)
        if self.steps.dry_run:
            return
        description = {
            "published": PUBLISHED[name]._asdict() if name in PUBLISHED else None,
            "base": self.base,
            "baseline": system.baseline,
            "device": DEVICE,
            "precision": PRECISION,
            "training": trained.training and self._describe(name, trained.training),
        }
        write_result(path, description | count_parameters(trained.model) | scores)

    def _warn_of_another_baseline(self, name: str, scores: dict[str, Any]) -> None:
        """A new OUT trains the baseline again, and another processor may round differently."""
        stored = self.results / f"{SYSTEMS[name].baseline}.json"
        tested_against = scores["contrapro"].get("baseline")
        if tested_against is None or not stored.exists():
            return
        accuracy = json.loads(stored.read_bytes())["contrapro"]["accuracy"]
        if accuracy != tested_against:
            print(
                f"warning: {name} is tested against a baseline with {tested_against:.1%} on "
                f"ContraPro, but {stored} is of a run with {accuracy:.1%}",
                file=sys.stderr,
            )

    def _inputs(self) -> Path:
        folder = self.out / "inputs"
        if not self.steps.dry_run:
            with taking_turns(folder):
                if not folder.exists():
                    write_inputs(self.data, folder)
        return folder

    def _data_bin(self, name: str, table: Path, vocabulary: str | Path) -> Path:
        folder = self.out / f"{name}-bin"
        splits = "--train", table, "--valid", self.data / "ende-small/valid.tsv"
        prepare = "fairseq-ctx", "prepare", *LANGUAGES, *splits, "--vocab-from", vocabulary
        self.steps.run(folder, *prepare, "--out", folder)
        return folder

    def _training_data(self, system: System) -> Path:
        """The prepared sample, whole documents, or what `augment` makes of the sample."""
        sample = self._data_bin("data", self._inputs() / "train.tsv", self.base)
        if system.on_whole_documents:
            return self._data_bin("documents", self._inputs() / "documents.tsv", sample)
        if not system.augmented:
            return sample
        table = self.out / f"{system.augmented}.tsv"
        self.steps.run(self.out / "annotations", "fairseq-ctx", "annotate", sample, "--workers", 1)
        augment = "fairseq-ctx", "augment", sample, "--form", system.augmented
        self.steps.run(table, *augment, "-o", table)
        return self._data_bin(system.augmented, table, sample)

    def _trained(self, name: str) -> Trained:
        if name == BASE:
            return Trained(self.base, self.out / BASE)
        system = SYSTEMS[name]
        rate = self._rate(system.rate_of or name)["rate"]
        if system.augmented:  # The thesis goes on briefly, at a far lower rate.
            return self._train(system, self.out / name, rate / 10, self._short_run)
        updates = 4 * self.updates if system.on_whole_documents else self.updates
        return self._train(system, self.out / name, rate, updates)

    @property
    def _short_run(self) -> int:
        return max(self.updates // 4, 2)

    def _train(self, system: System, folder: Path, rate: float, updates: int) -> Trained:
        # T5 had no label smoothing. With it, the added parts would first learn only to smooth.
        flags = [*system.flags_for(updates).split(), "--dropout", "0", "--batch-size", str(BATCH)]
        flags += ["--criterion", system.criterion]
        if system.augmented:
            start = self._trained(system.rate_of).model
            flags += ["--init-from", start, "--domain-weights", "context=0"]
        else:
            flags += ["--init-from", self.base]
        data_bin = self._training_data(system)
        return train(self.steps, data_bin, folder, flags, rate=rate, updates=updates)

    def _rate(self, name: str) -> dict[str, Any]:
        """A system's rate, and the loss of each try. Once it is chosen, it stays."""
        result, chosen = self.results / f"{name}.json", self.out / name / "rate.json"
        if result.exists():
            return json.loads(result.read_bytes())["training"]
        if self.steps.dry_run and not chosen.exists():
            return self._choose_rate(name)
        with taking_turns(chosen):  # Systems that share a rate may ask for it at the same time.
            if not chosen.exists():
                write_result(chosen, self._choose_rate(name))
        return json.loads(chosen.read_bytes())

    def _choose_rate(self, name: str) -> dict[str, Any]:
        rates = SYSTEMS[name].rates
        losses = {rate: self._try(name, rate) for rate in rates} if self.with_tries else {}
        return {"rate": min(losses, key=losses.__getitem__, default=rates[0]), "tries": losses}

    def _try(self, name: str, rate: float) -> float:
        """The loss of the validation items' references, in nats, after a short run."""
        tried = self._train(SYSTEMS[name], self.out / name / f"try-{rate:g}", rate, self._short_run)
        Measuring(self._inputs(), self.steps).score(tried, TRIED_ON)
        if self.steps.dry_run:
            return 0.0
        for checkpoint in tried.folder.glob("*.pt"):
            checkpoint.unlink(missing_ok=True)
        items = read_items(self._inputs() / f"{TRIED_ON}.jsonl")
        scores = read_scores(tried.folder / f"{TRIED_ON}.scores", items)
        return fmean(costs[item.correct or 0] for item, costs in zip(items, scores, strict=True))

    def _describe(self, name: str, training: Record) -> dict[str, Any]:
        system = SYSTEMS[name]
        flags = dict(zip(training.command, training.command[1:], strict=False))
        return {
            "flags": system.flags_for(self.updates),
            "criterion": system.criterion,
            "updates": int(flags["--max-update"]),
            "rate": float(flags["--lr"]),
            "tries": self._rate(system.rate_of or name)["tries"],
            "seconds_since_last_start": training.seconds,
        }


def read_results(folder: Path) -> dict[str, Any]:
    paths = {name: folder / f"{name}.json" for name in SYSTEMS}
    return {name: json.loads(path.read_bytes()) for name, path in paths.items() if path.exists()}


def best_anchored(results: Path) -> list[str]:
    """The methods that are best on the validation items, each in its better form."""
    measured = read_results(results)
    methods = [name for name in METHODS if name in measured and name != BASELINE]
    if len(methods) < len(METHODS) - 1:
        count = f"only {len(methods)} of the {len(METHODS) - 1} methods with context"
        print(f"warning: the best are chosen among {count}, from {results}", file=sys.stderr)
    methods.sort(key=lambda name: -measured[name]["passages"]["accuracy"])
    better_forms: dict[str, str] = {}
    for name in methods:
        better_forms.setdefault(SYSTEMS[name].rate_of or name, name)
    best = list(better_forms.values())[:ANCHORED_METHODS]
    return [f"{name}.anchored" for name in (BASELINE, *best)]


GROUPS = {
    "methods": lambda _: [*METHODS, *OTHER_FORMS, BASE],
    "anchored": best_anchored,
    "signals": lambda _: list(SIGNALS),
    "documents": lambda _: list(DOCUMENTS),
    "seeds": lambda _: list(SECOND_SEEDS),
}


def print_table(results: dict[str, Any]) -> None:
    tests = ("contrapro", "contrapro.shuffled", "passages", "passages-nearest")
    print(f"\n{'':34}", *tests, " BLEU", sep="  ")
    for name, result in results.items():
        cells = [
            f"{100 * result[test]['accuracy']:{len(test)}.1f}"
            if test in result
            else " " * len(test)
            for test in tests
        ]
        if "translations" in result:
            cells.append(f"{result['translations']['bleu']['score']:5.2f}")
        print(f"{name:34}", *cells, sep="  ")


def compare(comparison: Comparison, names: list[str], jobs: int) -> None:
    """Measures systems and groups. A group starts once all that is named before it is done."""
    with ThreadPoolExecutor(1 if comparison.steps.dry_run else jobs) as pool:
        waiting: list[str] = []
        for name in names:
            if name in GROUPS:
                list(pool.map(comparison.measure, waiting))
                waiting = GROUPS[name](comparison.results)
            else:
                waiting.append(name)
        list(pool.map(comparison.measure, waiting))
    if not comparison.steps.dry_run:
        print_table(read_results(comparison.results))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog=f"systems: {' '.join(SYSTEMS)}")
    add_shared_arguments(parser, results="methods")
    parser.add_argument(
        "--systems",
        nargs="+",
        choices=[*GROUPS, *SYSTEMS],
        default=list(GROUPS),
        metavar="NAME",
        help=f"systems, or the groups {', '.join(GROUPS)} (default: all groups)",
    )
    parser.add_argument(
        "--base", default="google-t5/t5-small", metavar="MODEL", help="default: %(default)s"
    )
    parser.add_argument(
        "--updates",
        type=positive,
        default=240,
        metavar="N",
        help=f"of {BATCH} sentences each; a try has a quarter as many (default: %(default)s)",
    )
    parser.add_argument(
        "--jobs", type=positive, default=1, metavar="N", help="systems at a time, on a thread each"
    )
    parser.add_argument("--no-tries", action="store_true", help="take each system's first rate")
    args = parser.parse_args()

    steps = Steps(dry_run=args.dry_run)
    folders = args.data.resolve(), args.out.resolve(), args.results
    comparison = Comparison(*folders, args.base, args.updates, not args.no_tries, steps)
    try:
        compare(comparison, args.systems, args.jobs)
    except InputError as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
