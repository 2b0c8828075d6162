"""The task. Importing this package registers all of the plugin with fairseq."""

from fairseq_ctx import criterions, models, optim
from fairseq_ctx.tasks import translation

__all__ = ["criterions", "models", "optim", "translation"]
