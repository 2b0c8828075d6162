"""The output of `fairseq-generate`."""

import re
from collections.abc import Sequence
from pathlib import Path

from fairseq_ctx.corpus.lines import describe_lines, name_of, read_lines
from fairseq_ctx.errors import InputError

# The task logs this, so that a missing part is noticed.
SHARD_NOTE = "shard %d of %d translates %d of the split's %d lines"
_SHARD = re.compile(SHARD_NOTE.replace("%d", r"(\d+)") + "$")
_BEST = re.compile(r"D-(\d+)\t\S+\t(.*)")


def merge_generated(paths: Sequence[Path]) -> list[str]:
    """Each line's best translation, in order. A line that is only context stays blank."""
    found: dict[int, str] = {}
    notes: set[tuple[int, ...]] = set()
    for path in paths:
        its, note = _read(path)
        if twice := sorted(its.keys() & found.keys()):
            raise InputError(f"{name_of(path)}: an earlier file has sentence {twice[0]} too")
        found |= its
        notes |= {note} if note else set()
    if not notes:
        if missing := [number + 1 for number in range(max(found)) if number not in found]:
            raise InputError(
                f"no file has {describe_lines(missing)}; name the output of every shard"
            )
        return [found[number] for number in range(len(found))]
    (shards, lines), *others = {(note[1], note[3]) for note in notes}
    if others:
        raise InputError(
            "the files are of different splits, or of runs with different --num-shards"
        )
    if missing := sorted(set(range(shards)) - {note[0] for note in notes}):
        raise InputError(f"the output of --shard-id {missing[0]} of {shards} is missing")
    return [found.get(number, "") for number in range(lines)]


def _read(path: Path) -> tuple[dict[int, str], tuple[int, ...]]:
    found: dict[int, str] = {}
    note: tuple[int, ...] = ()
    for line in read_lines(path):
        if best := _BEST.fullmatch(line):
            found.setdefault(int(best[1]), best[2])
        elif "\t" not in line and (shard := _SHARD.search(line)):
            note = tuple(map(int, shard.groups()))
    if note and len(found) != note[2]:
        raise InputError(f"{name_of(path)} has {len(found):,} of its {note[2]:,} translations")
    if not (found or note):
        raise InputError(f"{name_of(path)} has no D- lines, as fairseq-generate prints them")
    return found, note
