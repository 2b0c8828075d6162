"""The architectures. Importing this package registers them with fairseq."""

from fairseq_ctx.models import concat, gated, sentence

__all__ = ["concat", "gated", "sentence"]
