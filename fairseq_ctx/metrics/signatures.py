"""What a score was computed with, in sacreBLEU's manner."""

import fairseq_ctx


def signature(*parts: str) -> str:
    """Each distinct `name:value`, and our version."""
    return "|".join([*dict.fromkeys(parts), f"version:{fairseq_ctx.__version__}"])
