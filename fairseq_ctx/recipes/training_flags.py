"""The flags of `fairseq-train` that make up the recipes of `finetune`, and their few numbers."""

from dataclasses import dataclass
from typing import Literal

SENTENCE_LEVEL = "ctx_sentence"
CONCATENATION = "ctx_concat"
LORA_RANK = 8
LARGEST_TRAINED_WHOLE = 30_000_000  # Parameters of a fairseq base that learns the references.
FEWEST_CHOICES = 50  # With fewer sentences that context decides, nothing is ranked.
DRAFT_SHARE = 0.5  # Of the examples that have drafts as context, those that take them. 0 is off.
MOST_DRAFTS = 10_000  # Sentences that the base translates for that.

Loss = Literal["anchored", "ranking", "cross-entropy"]

_CROSS_ENTROPY = "--label-smoothing 0.1 --best-checkpoint-metric current_loss"
_CRITERION = {
    "anchored": "--criterion ctx_anchored",
    "ranking": f"--criterion ctx_ranking --ranking-weight 5 --anaphor-weight 12 {_CROSS_ENTROPY}",
    "cross-entropy": f"--criterion ctx_cross_entropy {_CROSS_ENTROPY}",
}
_DROPOUT = {"anchored": 0, "ranking": 0, "cross-entropy": 0.1}


@dataclass(frozen=True)
class Scale:
    """What differs between training an adapter and training a small model whole."""

    window: int  # Earlier sentences on both sides, for a concatenation model.
    batch: int  # Counted in sentences, so that the control sees as many as the model.
    offset: int  # For --context-offset. It speeds learning, but only 0 can be exported.
    optimizer: str


_ADAPTER = Scale(window=3, batch=32, offset=0, optimizer="--optimizer ctx_muon --lr 0.003")
_WHOLE = Scale(window=1, batch=96, offset=128, optimizer="--optimizer ctx_muon --lr 0.001")


@dataclass(frozen=True)
class Recipe:
    """How a model is trained, and its control too."""

    loss: Loss
    lora_rank: int  # With 0, the whole model is trained.
    marks: tuple[str, ...] = ()  # The flags that teach formality and terms.
    learn_repeats: bool = False  # Only `anchored` needs telling, as the others learn every word.

    @property
    def scale(self) -> Scale:
        return _ADAPTER if self.lora_rank else _WHOLE

    def flags(self, arch: str) -> list[str]:
        """All flags of a training, but for its files and its schedule."""
        parts = [f"--arch {arch}"]
        if arch == CONCATENATION:  # Any other architecture has its default window.
            window = self.scale.window
            parts.append(f"--source-context {window} --target-context {window}")
            parts.append(f"--sample-context --context-offset {self.scale.offset}")
            if self.loss != "anchored":
                parts.append("--context-discount 0.5")
        # `ctx_ranking` ranks what the window decides, and a sentence-level model has none.
        cannot_rank = self.loss == "ranking" and arch == SENTENCE_LEVEL
        parts.append(_CRITERION["cross-entropy" if cannot_rank else self.loss])
        if self.learn_repeats and self.loss == "anchored":
            parts.append("--learn-repeats")
        parts += self.marks
        if self.lora_rank:
            parts.append(f"--lora-rank {self.lora_rank}")
        parts.append(f"{self.scale.optimizer} --clip-norm 1 --dropout {_DROPOUT[self.loss]}")
        parts.append(f"--batch-size {self.scale.batch} --max-tokens 6000")
        return " ".join(parts).split()

    def most_updates(self, sentences: int) -> int:
        """However much time there is, training ends after ten passes, or else 500 updates."""
        return max(500, 10 * sentences // self.scale.batch)

    @property
    def validates(self) -> bool:
        """Whether the validation loss chooses the result.

        `ctx_anchored` does not aim at the likelihood of the references, so that cannot choose.
        """
        return self.loss != "anchored"

    @property
    def checkpoint(self) -> str:
        """The checkpoint that becomes the result."""
        return "checkpoint_best.pt" if self.validates else "checkpoint_last.pt"


def schedule(updates: int) -> list[str]:
    """The learning rate rises, and then falls to 0 at the last update."""
    flags = f"--lr-scheduler polynomial_decay --warmup-updates {updates // 20 + 1}"
    return f"{flags} --total-num-update {updates} --max-update {updates}".split()
