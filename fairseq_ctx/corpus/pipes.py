"""A pipe as a file that can be read again from its start, and is read only as far as needed."""

import io
import select
import tempfile
from collections.abc import Callable
from contextlib import suppress
from typing import Any

BLOCK = 2**16

_PAUSE = 0.2  # Seconds of silence after which a writer is taken to wait for an answer.
_IN_MEMORY = 2**20
_TELLING_LINES = 5  # So many show a format, and so does a blank one.


class Pipe:
    """What has arrived is kept in a temporary file."""

    def __init__(self, stream: Any) -> None:
        self._stream = stream  # Unbuffered, or `select` would not see all that is waiting.
        self._kept = tempfile.SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115
        self._size, self._ended = 0, False

    def open(self) -> io.BufferedReader:
        """Its `read1` gives a whole block, or the whole lines that came before a pause."""
        return io.BufferedReader(_Replay(self._read, self._length), BLOCK)

    def _read(self, start: int, count: int) -> bytes:
        if start >= self._size:
            self._receive()
        self._kept.seek(start)
        return self._kept.read(count)

    def _length(self) -> int:
        while not self._ended:
            self._receive()
        return self._size

    def _receive(self) -> None:
        block = b""
        while not self._ended and len(block) < BLOCK and not self._pauses_after(block):
            block += (more := self._stream.read(BLOCK - len(block)))
            self._ended = not more
        self._kept.seek(self._size)
        self._size += self._kept.write(block)

    def _pauses_after(self, block: bytes) -> bool:
        lines = [line.strip() for line in block.lstrip().split(b"\n")[:-1]]
        if block.endswith(b"\n") and (self._size or len(lines) >= _TELLING_LINES or b"" in lines):
            with suppress(OSError, ValueError):  # Not every system and stream can say.
                return not select.select([self._stream], [], [], _PAUSE)[0]
        return False


class _Replay(io.RawIOBase):
    def __init__(self, read: Callable[[int, int], bytes], length: Callable[[], int]) -> None:
        self._read, self._length, self._place = read, length, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        content = self._read(self._place, len(buffer))
        buffer[: len(content)] = content
        self._place += len(content)
        return len(content)

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        origin = self._length() if whence == io.SEEK_END else self._place * (whence == io.SEEK_CUR)
        if origin + offset < 0:
            raise OSError("a place before the start")
        self._place = origin + offset
        return self._place
