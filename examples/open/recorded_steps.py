"""Commands that run once, each on one thread. A record keeps what each printed, and its time."""

import fcntl
import json
import os
import shlex
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from fairseq_ctx import InputError
from fairseq_ctx.files import write_lines


@dataclass(frozen=True)
class Record:
    """A command that has finished."""

    command: list[str]
    output: str = ""
    seconds: float = 0.0  # Of processor time, which other programs hardly change.

    def json(self) -> Any:
        """What the command printed with --json. A command of a dry run has printed nothing."""
        return json.loads(self.output or "{}")


class Steps:
    """Runs commands, or with `dry_run` only prints those that are still to do."""

    def __init__(self, *, dry_run: bool) -> None:
        self.dry_run = dry_run
        self._printed: set[Path] = set()

    def run(self, name: Path, *words: object) -> Record:
        """Runs a command, unless `NAME.step` says that it has run.

        If another process is running the same step, this one waits for it.
        """
        path = name.with_name(f"{name.name}.step")
        command = list(map(str, words))
        if self.dry_run and not path.exists():
            if path not in self._printed:
                self._printed.add(path)
                print(shlex.join(command))
            return Record(command)
        with taking_turns(name):
            if not path.exists():
                write_lines(path, [json.dumps(asdict(_execute(command)))])
        record = Record(**json.loads(path.read_bytes()))
        if record.command != command:
            raise InputError(f"{path} is of a run with other settings; name a new folder")
        return record


@contextmanager
def taking_turns(path: Path) -> Iterator[None]:
    """Waits until no other process is making this file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.with_name(f".{path.name}.turn").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _execute(command: list[str]) -> Record:
    """Only `fairseq-ctx` prints results. What other programs print is a log, and is shown."""
    print(shlex.join(command), flush=True)
    process = subprocess.Popen(
        command,
        stdout=subprocess.PIPE if command[0] == "fairseq-ctx" else sys.stderr,
        encoding="utf-8",
        env=os.environ | {"OMP_NUM_THREADS": "1"},
    )
    with process:
        output = process.stdout.read() if process.stdout else ""
        _, status, usage = os.wait4(process.pid, 0)  # Only this tells one child's processor time.
    if status:
        raise InputError(f"{command[0]} failed; the same command goes on from this step")
    return Record(command, output, usage.ru_utime + usage.ru_stime)
