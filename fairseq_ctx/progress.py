"""Progress of long work, on standard error."""

import sys
from typing import Any

from tqdm import tqdm


def progress(
    description: str, *, total: int | None = None, unit: str = "sentences", show: bool = True
) -> Any:
    """Returns a tqdm bar that counts `unit`, out of `total` if that is known.

    The bar appears only after two seconds, and is seldom redrawn in a log file.
    """
    seconds_between_draws = 0.2 if sys.stderr.isatty() else 20
    return tqdm(
        desc=description,
        total=total,
        unit=f" {unit}",
        delay=2,
        mininterval=seconds_between_draws,
        maxinterval=2 * seconds_between_draws,
        disable=not show,
        file=sys.stderr,
    )
