"""What a user asks of `finetune`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from fairseq_ctx.checkpoints.load_options import LoadOptions
from fairseq_ctx.corpus.reading_options import Reading


@dataclass(frozen=True, kw_only=True)
class FinetuneOptions:
    """Each field stands for a flag of the command, and docs/finetune.md explains them."""

    model: Path
    languages: tuple[str, str]
    train: Sequence[Path]
    valid: Sequence[Path]  # If `valid` or `test` is empty, it is held out of `train`.
    test: Sequence[Path]  # At most one.
    challenge_set: Path | None
    out: Path
    minutes: float | None  # Exactly one of `minutes` and `updates` is given.
    updates: int | None
    arch: str
    recipe: Literal["best", "plain"]
    adapt: bool
    contrasts: Path | None
    find_contrasts: bool
    learn_repeats: bool
    control: bool
    dry_run: bool
    reading: Reading
    loading: LoadOptions
    user_dir: str | None
    cpu: bool

    @property
    def seconds(self) -> float | None:
        return None if self.minutes is None else 60 * self.minutes

    @property
    def language_flags(self) -> list[str]:
        source, target = self.languages
        return ["-s", source, "-t", target]

    @property
    def loading_flags(self) -> list[str]:
        """How the base is opened. `fairseq-ctx` and `fairseq-train` spell these alike."""
        flags = []
        if self.loading.data:
            flags += ["--model-data", str(self.loading.data)]
        if self.loading.base:
            flags += ["--adapter-base", str(self.loading.base)]
        if self.loading.trust:
            flags.append("--trust-checkpoint")
        return flags

    @property
    def model_flags(self) -> list[str]:
        """The flags of a `fairseq-ctx` command that opens a model."""
        return [*self.loading_flags, *(["--user-dir", self.user_dir] if self.user_dir else [])]

    @property
    def device_flags(self) -> list[str]:
        return ["--cpu"] if self.cpu else []

    def reading_flags(self, *, can_be_cut: bool) -> list[str]:
        """The flags for reading files. A run length is only for those that `can_be_cut`."""
        reading = self.reading
        given = [
            ("--format", reading.format),
            ("--encoding", reading.encoding),
            *(("--column", f"{role}={name}") for role, name in reading.columns.items()),
            ("--marker", reading.marker),
            ("--run-length", reading.run_length if can_be_cut else None),
        ]
        return [f"{flag}={value}" for flag, value in given if value is not None]
