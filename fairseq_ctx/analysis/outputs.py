"""What one run of a system gave, and the folder of plain files that holds it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from fairseq_ctx.challenge.items import ContrastiveItem
from fairseq_ctx.challenge.scores import read_scores, write_scores
from fairseq_ctx.files import write_lines
from fairseq_ctx.metrics.accuracy import Scores
from fairseq_ctx.metrics.references import References

CONTEXTS = ("true", "none", "shuffled")


@dataclass
class Outputs:
    """Both are by context. Any may be missing."""

    translations: dict[str, list[str]] = field(default_factory=dict)
    scores: dict[str, Scores] = field(default_factory=dict)

    @classmethod
    def read(
        cls, folder: Path, references: References | None, items: Sequence[ContrastiveItem]
    ) -> Outputs:
        outputs = cls()
        for context in CONTEXTS:
            if references and (path := _file(folder, "translations", context)).exists():
                outputs.translations[context] = references.read_output(path)
            if items and (path := _file(folder, "scores", context)).exists():
                outputs.scores[context] = read_scores(path, items)
        return outputs

    def write(self, folder: Path) -> None:
        """An earlier model's controls go, so that they do not pass for this one's."""
        folder.mkdir(parents=True, exist_ok=True)
        for kind, written in (("translations", self.translations), ("scores", self.scores)):
            for context in set(CONTEXTS) - written.keys() if written else ():
                _file(folder, kind, context).unlink(missing_ok=True)
        for context, lines in self.translations.items():
            write_lines(_file(folder, "translations", context), lines)
        for context, scores in self.scores.items():
            write_scores(_file(folder, "scores", context), scores)


def holds_outputs(folder: Path) -> bool:
    return any(_file(folder, kind, "true").exists() for kind in ("translations", "scores"))


def _file(folder: Path, kind: str, context: str) -> Path:
    return folder / (f"{kind}.txt" if context == "true" else f"{kind}.{context}.txt")
