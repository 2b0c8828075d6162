"""Optimisers. Importing this package registers them with fairseq."""

from fairseq_ctx.optim import muon

__all__ = ["muon"]
