"""`--lr-scheduler ctx_plateau`: the thesis's schedule, which counts validations, not epochs."""

import logging
from dataclasses import dataclass, field
from typing import Any, List  # noqa: UP035 (fairseq cannot read `list[float]`)

from fairseq.dataclass import FairseqDataclass
from fairseq.optim.lr_scheduler import FairseqLRScheduler, register_lr_scheduler
from omegaconf import II

logger = logging.getLogger(__name__)

_STATE = ("best", "waited", "reductions", "validated_at")


@dataclass
class PlateauConfig(FairseqDataclass):
    plateau_patience: int = field(
        default=8, metadata={"help": "validations without a new best before the rate falls"}
    )
    plateau_factor: float = field(default=0.7, metadata={"help": "what it is then multiplied by"})
    warmup_updates: int = field(default=0, metadata={"help": "updates in which the rate rises"})
    lr: List[float] = II("optimization.lr")  # noqa: UP006
    metric: str = II("checkpoint.best_checkpoint_metric")
    maximize: bool = II("checkpoint.maximize_best_checkpoint_metric")


@register_lr_scheduler("ctx_plateau", dataclass=PlateauConfig)
class Plateau(FairseqLRScheduler):
    """fairseq tells a scheduler only of an epoch's last validation, so the task calls `note`."""

    def __init__(self, cfg: PlateauConfig, optimizer: Any) -> None:
        super().__init__(cfg, optimizer)
        if cfg.plateau_patience < 1 or not 0 < cfg.plateau_factor <= 1:
            raise SystemExit(
                "error: --plateau-patience must be 1 or more, and --plateau-factor above 0 up to 1"
            )
        self.best: float | None = None
        self.waited, self.reductions, self.validated_at = 0, 0, -1
        optimizer.plateau = self  # The task is handed the optimiser, and never the scheduler.

    def note(self, stats: dict[str, Any]) -> None:
        """Takes a validation's results. Of several splits, the first counts."""
        if stats["num_updates"] == self.validated_at:
            return
        self.validated_at = stats["num_updates"]
        cost = float(stats[self.cfg.metric]) * (-1 if self.cfg.maximize else 1)
        improved = self.best is None or cost < self.best
        self.best, self.waited = (cost, 0) if improved else (self.best, self.waited + 1)
        if self.waited == self.cfg.plateau_patience:
            self.waited, self.reductions = 0, self.reductions + 1
            rate = self.step_update(self.validated_at)
            logger.info("no better %s: the learning rate falls to %.3g", self.cfg.metric, rate)

    def step(self, epoch: int, val_loss: float | None = None) -> None:
        """An epoch's end is no event of its own."""

    def step_update(self, num_updates: int) -> float:
        warm = min((num_updates + 1) / (self.cfg.warmup_updates + 1), 1)
        self.optimizer.set_lr(self.cfg.lr[0] * warm * self.cfg.plateau_factor**self.reductions)
        return self.optimizer.get_lr()

    def state_dict(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _STATE}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        if not state_dict.keys() >= set(_STATE):
            raise SystemExit("error: the run had another --lr-scheduler; add --reset-lr-scheduler")
        for name in _STATE:
            setattr(self, name, state_dict[name])
