"""Training losses. Importing this package registers them with fairseq."""

from fairseq_ctx.criterions import cross_entropy

__all__ = ["cross_entropy"]
