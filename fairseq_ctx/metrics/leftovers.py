"""Marks that a system should have removed from its translations, and that lower every score."""

import logging
import re
from collections.abc import Sequence

from fairseq_ctx.corpus.document import Sentence

logger = logging.getLogger(__name__)

_MARKS = {
    "a separator": (
        re.compile(r"<(?:sep|separator|brk|break|concat|eos|/s)>|\[sep\]|(?<!\S)_eos\b", re.I),
        "keep only the current sentence",
    ),
    "a subword mark": (re.compile(r"▁|(?<=\S)@@(?!\S)"), "join the subwords first"),
}


def warn_of_leftovers(lines: Sequence[str], sentences: Sequence[Sentence], file: str) -> None:
    """A mark that the sentence or its reference has too is text."""
    for kind, (pattern, remedy) in _MARKS.items():
        found = [
            (number, mark[0])
            for number, (line, sentence) in enumerate(zip(lines, sentences, strict=True), 1)
            if (mark := pattern.search(line))
            and mark[0] not in f"{sentence.source} {sentence.target or ''}"
        ]
        if found:
            message = "%s: %s is left in %d of %d translations (first in sentence %d: %s); %s"
            logger.warning(message, file, kind, len(found), len(lines), *found[0], remedy)
