"""Progress of long work, on standard error."""

import sys
from typing import Any

from tqdm import tqdm


def progress(description: str, *, total: int | None = None, show: bool = True) -> Any:
    """A bar that appears once the work has taken a moment, and seldom moves in a log file."""
    pause = 0.2 if sys.stderr.isatty() else 20
    return tqdm(
        desc=description,
        total=total,
        unit=" sentences",
        delay=2,
        mininterval=pause,
        maxinterval=2 * pause,
        disable=not show,
        file=sys.stderr,
    )
