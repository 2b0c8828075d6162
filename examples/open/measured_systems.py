"""The steps that train a system of a comparison, and measure it against the baseline."""

import json
from argparse import ArgumentParser
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from recorded_steps import Record, Steps

from fairseq_ctx.files import write_lines
from fairseq_ctx.recipes.training_flags import schedule

LANGUAGES = ("-s", "en", "-t", "de")
DEVICE = torch.cuda.get_device_name() if torch.cuda.is_available() else "CPU"
PRECISION = "int8" if DEVICE == "CPU" else "float32"  # On a GPU, int8 saves no time.
RUNNING = (*LANGUAGES, "--precision", PRECISION)
# Processes that share a GPU wait for each other at every step of search, so they take few steps.
_SEARCH = ("--beam", 4) if DEVICE == "CPU" else ("--beam", 4, "--max-tokens", 16_000)
_TRAINING = (
    "--user-dir fairseq_ctx --task document_translation --optimizer ctx_muon --clip-norm 1 "
    "--distributed-world-size 1 --disable-validation --save-interval 1000000 "
    "--save-interval-updates 100 --keep-interval-updates 1 --no-epoch-checkpoints "
    "--log-format simple --log-interval 20"
)
_PAIRED_TESTS = ("contrapro", "passages")


@dataclass(frozen=True)
class Trained:
    """A model, and the folder of its measurements."""

    model: str
    folder: Path
    training: Record | None = None


def train(
    steps: Steps, data_bin: Path, folder: Path, flags: Sequence[str], *, rate: float, updates: int
) -> Trained:
    training = steps.run(
        folder / "training",
        *("fairseq-train", data_bin, *_TRAINING.split(), *flags),
        *("--lr", f"{rate:g}", *schedule(updates), "--save-dir", folder),
    )
    if not steps.dry_run:
        for copy in folder.glob("checkpoint_*_*.pt"):
            copy.unlink(missing_ok=True)
    return Trained(str(folder / "checkpoint_last.pt"), folder, training)


@dataclass(frozen=True)
class Measuring:
    """Measures systems on the files in `inputs`: test.tsv, and a NAME.jsonl for each set."""

    inputs: Path
    steps: Steps

    def accuracies(
        self, trained: Trained, baseline: Trained, tests: Sequence[str]
    ) -> dict[str, Any]:
        """The result of each test. Those with the true context are paired with the baseline's."""
        records = {test: self.score(trained, test) for test in tests}
        if trained != baseline:
            paired = (test for test in tests if test in _PAIRED_TESTS)
            records |= {test: self._paired(trained, baseline, test) for test in paired}
        return {test: record.json() for test, record in records.items()}

    def translations(self, trained: Trained, baseline: Trained, *flags: object) -> dict[str, Any]:
        """A system's scores, with their paired tests. `flags` are those of `evaluate`."""
        self._translate(trained)
        self._translate(baseline)
        folders = dict.fromkeys([baseline.folder, trained.folder])
        evaluation = self.steps.run(
            trained.folder / "evaluation",
            *("fairseq-ctx", "evaluate", self.inputs / "test.tsv"),
            *(folder / "translation.txt" for folder in folders),
            *(*LANGUAGES, *flags, "--json"),
        )
        *_, scores = evaluation.json().get("systems", [{}])
        return {"translations": scores | {"name": trained.folder.name}}

    def gates(self, trained: Trained) -> Any:
        """The share that each gate gives to the context, on the validation items."""
        items = self.inputs / "passages-nearest.jsonl"
        analyse = "fairseq-ctx", "analyse", "gates", trained.model, items
        return self.steps.run(trained.folder / "gates", *analyse, *RUNNING, "--json").json()

    def score(self, trained: Trained, test: str) -> Record:
        """`test` is a set's name, after which a dot and a control may follow."""
        items, _, control = test.partition(".")
        scores = trained.folder / f"{test}.scores"
        return self.steps.run(
            scores,
            *("fairseq-ctx", "contrastive", self.inputs / f"{items}.jsonl", "--json"),
            *("--model", trained.model, *RUNNING, "--context", control or "true"),
            *("--write-scores", scores),
        )

    def _paired(self, trained: Trained, baseline: Trained, test: str) -> Record:
        self.score(baseline, test)
        return self.steps.run(
            trained.folder / f"{test}.paired",
            *("fairseq-ctx", "contrastive", self.inputs / f"{test}.jsonl", "--json"),
            *("--scores", trained.folder / f"{test}.scores"),
            *("--baseline", baseline.folder / f"{test}.scores"),
        )

    def _translate(self, trained: Trained) -> None:
        """With --raw, since the pipeline's own care for consistency would hide the model's."""
        output = trained.folder / "translation.txt"
        translate = "fairseq-ctx", "translate", trained.model, self.inputs / "test.tsv"
        self.steps.run(output, *translate, *RUNNING, "--raw", *_SEARCH, "-o", output)


def count_parameters(model: str) -> dict[str, int]:
    """The counts once the low-rank updates are merged, as they are for translation."""
    import fairseq_ctx.tasks  # noqa: F401 (registers the architectures)
    from fairseq_ctx.checkpoints.load_options import LoadOptions
    from fairseq_ctx.checkpoints.loading import open_model
    from fairseq_ctx.models.base import is_context_weight
    from fairseq_ctx.tokenizers.language_codes import WantedLanguages

    built = open_model(Path(model), LoadOptions(languages=WantedLanguages("en", "de"))).build()
    sizes = {name: weight.numel() for name, weight in built.named_parameters()}
    added = sum(size for name, size in sizes.items() if is_context_weight(name))
    return {"parameters": sum(sizes.values()), "added_parameters": added}


def add_shared_arguments(parser: ArgumentParser, *, results: str) -> None:
    """The folders of a comparison, and --dry-run. `results` names its folder in results/."""
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("out", type=Path, metavar="OUT", help="for the models and their outputs")
    parser.add_argument(
        "--results",
        type=Path,
        default=Path(__file__).resolve().parent / "results" / results,
        metavar="DIR",
        help=f"default: examples/open/results/{results}",
    )
    parser.add_argument("--dry-run", action="store_true", help="print the commands that remain")


def write_result(path: Path, result: dict[str, Any]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    write_lines(path, json.dumps(result, indent=1).splitlines())
