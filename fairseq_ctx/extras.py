"""Libraries that only some users install."""

from importlib import import_module
from typing import Any

from fairseq_ctx.errors import InputError


def require(module: str, purpose: str, *, extra: str = "annotate") -> Any:
    """Imports a module of an extra, or says how to get it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise InputError(
            f"{purpose} needs the module {error.name}; in the checkout of fairseq_ctx, run: "
            f'pip install ".[{extra}]"'
        ) from None
