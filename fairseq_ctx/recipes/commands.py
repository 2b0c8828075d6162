"""Runs the commands of a recipe, each in a process of its own, and shows how far they are."""

import ctypes
import json
import logging
import os
import shlex
import shutil
import signal
import subprocess
import sys
import sysconfig
import time
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from fairseq_ctx.errors import InputError
from fairseq_ctx.progress import progress

logger = logging.getLogger(__name__)

_PR_SET_PDEATHSIG = 1  # From Linux's prctl.h.
_WARM_UPDATES = 2  # The first updates also set up kernels and the optimiser, so they are not timed.


def program(name: str) -> str:
    """How a shell starts this Python's `name`: by that name if PATH leads to it, or by its path."""
    schemes = sysconfig.get_default_scheme(), sysconfig.get_preferred_scheme("user")
    folders = [sysconfig.get_path("scripts", scheme) for scheme in schemes]
    own = shutil.which(name, path=os.pathsep.join(folders))
    on_path = shutil.which(name)
    return name if own is None or (on_path and os.path.samefile(own, on_path)) else own


def show(command: Sequence[str]) -> None:
    """Prints a command so that it can be pasted into a shell."""
    print(shlex.join(command), flush=True)


def output_of(command: Sequence[str], *, with_errors: bool) -> Generator[str, None, None]:
    """Starts a command, and yields the lines that it prints. Closing the generator stops it.

    Its standard error is among those lines if `with_errors`, and is otherwise our own.
    """
    with subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT if with_errors else None,
        encoding="utf-8",
        errors="replace",
        env=os.environ | {"PYTHONUNBUFFERED": "1", "LOGLEVEL": "INFO"},
        preexec_fn=_end_with_parent if sys.platform == "linux" else None,
    ) as process:
        assert process.stdout is not None
        try:
            yield from process.stdout
            process.wait()
        finally:
            process.terminate()
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)


def _end_with_parent() -> None:
    """If we are killed, the command must not go on writing to a folder that is no longer locked."""
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def run(command: Sequence[str]) -> None:
    """Runs a command of `fairseq-ctx`. All that it prints goes to standard error."""
    try:
        for line in output_of(command, with_errors=False):
            print(line, end="", file=sys.stderr)
    except subprocess.CalledProcessError as error:
        raise InputError(f"fairseq-ctx {command[1]} {_how_it_ended(error)}") from None


def train(command: Sequence[str], log: Path, *, name: str, updates: int) -> None:
    """Runs `fairseq-train` with a progress bar, and adds all that it prints to `log`."""
    done = 0
    with progress(f"training the {name} model", total=updates, unit="updates") as bar:
        for statistics in _updates_of(command, log):
            number = min(int(statistics["num_updates"]), updates)
            if not done:  # A resumed run starts further on.
                bar.n = bar.initial = bar.last_print_n = done = number - 1
            bar.set_postfix(loss=statistics.get("loss"), refresh=False)
            bar.update(number - done)
            done = number


def time_training(command: Sequence[str], log: Path, seconds: float) -> tuple[float, float]:
    """Lets `fairseq-train` make updates for about that many `seconds`.

    Returns the seconds that it takes to start, and the seconds that one update takes.
    """
    start = time.monotonic()
    times: list[float] = []
    with closing(_updates_of(command, log)) as updates:
        for _ in updates:
            times.append(time.monotonic())
            if len(times) >= _WARM_UPDATES + 3 and times[-1] - times[0] > seconds:
                break
    timed = times[_WARM_UPDATES - 1 :]
    if len(timed) < 2:
        raise InputError(f"fairseq-train made too few updates to be timed; see {log}")
    return timed[0] - start, (timed[-1] - timed[0]) / (len(timed) - 1)


def _updates_of(command: Sequence[str], log: Path) -> Generator[dict[str, Any], None, None]:
    """Yields the statistics of each update. All output goes to `log`, and warnings to ours too."""
    last_line: deque[str] = deque([""], maxlen=1)
    log.parent.mkdir(parents=True, exist_ok=True)
    try:
        with (
            log.open("a", encoding="utf-8", buffering=1) as file,
            closing(output_of(command, with_errors=True)) as lines,
        ):
            for line in lines:
                file.write(line)
                last_line.extend(line.strip().splitlines())
                yield from _statistics_in(line)
    except subprocess.CalledProcessError as error:
        cause = "" if error.returncode < 0 else f": {last_line[0].removeprefix('error: ')}"
        raise InputError(f"fairseq-train {_how_it_ended(error)}{cause}; see {log}") from None


def _statistics_in(line: str) -> Iterator[dict[str, Any]]:
    """A line of fairseq's log is `time | level | logger | message`."""
    fields = line.rstrip().split(" | ", 3)
    if len(fields) < 4:
        return
    _, level, source, message = fields
    if source == "train_inner":
        yield json.loads(message)
    elif level == "WARNING" and source.startswith("fairseq_ctx"):
        logger.warning("%s", message)


def _how_it_ended(error: subprocess.CalledProcessError) -> str:
    if error.returncode == -signal.SIGKILL:
        return "was killed, perhaps for lack of memory"
    if error.returncode < 0:
        return f"was stopped by signal {-error.returncode}"
    return "failed"
