"""Gathers the parts of an input into groups that are worth translating together."""

import queue
import threading
import time
from collections.abc import Iterable, Iterator

from fairseq_ctx.corpus.sources import Part

_FEWEST, _MOST = 1000, 20_000  # Sentences in a group.
_WAITING = 16  # Parts that are read ahead.
_PATIENCE = 0.5  # Seconds of waiting for more, after which what has come is translated.


def in_groups(parts: Iterable[Part | None], documents: int) -> Iterator[list[Part]]:
    """A group has at least so many `documents`, unless they are long. None ends one early."""
    group: list[Part] = []
    size = 0
    for part in parts:
        if part is not None:
            group.append(part)
            size += part.size
        full = size >= _MOST or (size >= _FEWEST and len(group) >= documents)
        if group and (full or part is None):
            yield group
            group, size = [], 0
    if group:
        yield group


def with_pauses(parts: Iterable[Part]) -> Iterator[Part | None]:
    """Gives None whenever parts have been slow to come, as from a writer that awaits an answer."""
    arrived: queue.Queue[Part | Exception] = queue.Queue(_WAITING)

    def read() -> None:
        try:
            for part in parts:
                arrived.put(part)
            arrived.put(StopIteration())
        except Exception as error:  # Raised again below.
            arrived.put(error)

    threading.Thread(target=read, daemon=True).start()
    patience = _PATIENCE
    while True:
        start = time.monotonic()
        try:
            found = arrived.get(timeout=max(patience, 0))
        except queue.Empty:
            yield None
            patience = _PATIENCE
            continue
        patience -= time.monotonic() - start
        if isinstance(found, StopIteration):
            return
        if isinstance(found, Exception):
            raise found
        yield found
