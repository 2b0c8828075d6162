"""Document-level machine translation for fairseq.

The names in `__all__`, here and in `extend`, are the public Python interface. Importing this
module does not import PyTorch.
"""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from fairseq_ctx.challenge.items import ContrastiveItem
from fairseq_ctx.compat import startup
from fairseq_ctx.errors import InputError

if TYPE_CHECKING:
    from fairseq_ctx.api import Translator

__all__ = ["ContrastiveItem", "InputError", "load"]
__version__ = "0.1.0"

startup.install()  # For interpreters that read no .pth file, as after `pip install --target`.


def load(
    model: str | os.PathLike[str] | Sequence[str | os.PathLike[str]],
    *,
    data: str | os.PathLike[str] | None = None,
    device: str | None = None,
    trust: bool = False,
) -> Translator:
    """Opens a checkpoint of this plugin, an exported folder, or a stock fairseq Transformer.

    A list of checkpoints is an ensemble, and so is a folder with `model1.pt`, `model2.pt`...

    `data` names the folder with a stock model's dictionaries and tokeniser, where they are
    not beside it. `device` defaults to the GPU if there is one. `trust` allows a checkpoint to
    hold arbitrary Python objects, which can run code.
    """
    from fairseq_ctx.api import Translator

    paths = [model] if isinstance(model, str | os.PathLike) else model
    return Translator([Path(path) for path in paths], data=data, device=device, trust=trust)
