"""fairseq's memory-mapped `.bin` and `.idx` files, read and written without PyTorch."""

from __future__ import annotations

import hashlib
import struct
from array import array
from collections.abc import Sequence
from itertools import chain
from pathlib import Path

import numpy as np

from fairseq_ctx.errors import InputError

_MAGIC = b"MMIDIDX\0\0"
_HEADER = struct.Struct("<9sQBQ")  # Magic, version, type code, number of sentences.
_TYPES = {1: "u1", 2: "i1", 3: "<i2", 4: "<i4", 5: "<i8", 8: "<u2", 9: "<u4", 10: "<u8"}


class SentenceFile:
    """One language of one split. Item i is a view of sentence i's ids, ending in EOS."""

    def __init__(self, prefix: Path) -> None:
        index, tokens = Path(f"{prefix}.idx"), Path(f"{prefix}.bin")
        try:
            with index.open("rb") as file:
                magic, _, code, count = _HEADER.unpack(file.read(_HEADER.size))
            if magic != _MAGIC:
                raise InputError(f"{index} was not made with --dataset-impl mmap, the default")
            self.sizes = np.asarray(np.memmap(index, "<i4", "r", _HEADER.size, (count,)))
            self._tokens = np.asarray(np.memmap(tokens, _TYPES[code], "r"))
        except OSError as error:
            raise InputError(f"cannot read {error.filename}: {error.strerror}") from None
        except InputError:
            raise
        except (struct.error, KeyError, ValueError):
            raise InputError(f"{index} or {tokens.name} is empty or damaged") from None
        self._starts = np.concatenate([[0], np.cumsum(self.sizes, dtype=np.int64)])
        if self._starts[-1] != len(self._tokens):
            raise InputError(f"{tokens} does not have the length that {index.name} gives it")

    def __len__(self) -> int:
        return len(self.sizes)

    def __getitem__(self, line: int) -> np.ndarray:
        return self._tokens[self._starts[line] : self._starts[line + 1]]

    def fingerprint(self) -> str:
        """A digest of every sentence's length and of tokens from all over the file."""
        digest = hashlib.sha256(self.sizes.tobytes())
        if len(self._tokens) <= 2**25:
            digest.update(self._tokens.tobytes())
        else:
            for start in np.linspace(0, len(self._tokens), 1024, endpoint=False, dtype=np.int64):
                digest.update(self._tokens[start : start + 1024].tobytes())
        return digest.hexdigest()


class SentenceWriter:
    """Writes the files that `fairseq-preprocess` would. Use it in a `with` block."""

    def __init__(self, prefix: Path, vocabulary_size: int) -> None:
        self._prefix = prefix
        self._code = 8 if vocabulary_size < 65_500 else 9
        self._sizes = array("i")

    def __enter__(self) -> SentenceWriter:
        self._file = Path(f"{self._prefix}.bin").open("wb")
        return self

    def add(self, sentences: Sequence[Sequence[int]]) -> None:
        self._sizes.extend(map(len, sentences))
        self._file.write(np.fromiter(chain.from_iterable(sentences), _TYPES[self._code]).tobytes())

    def __exit__(self, *_: object) -> None:
        self._file.close()
        sizes = np.asarray(self._sizes, "<i4")
        offsets = (np.cumsum(sizes, dtype="<i8") - sizes) * np.dtype(_TYPES[self._code]).itemsize
        with Path(f"{self._prefix}.idx").open("wb") as file:
            file.write(_HEADER.pack(_MAGIC, 1, self._code, len(sizes)))
            file.write(sizes.tobytes())
            file.write(offsets.tobytes())
