"""The one place where bytes become lines of text."""

import codecs
import gzip
import io
import json
import re
import sys
import unicodedata
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from fairseq_ctx.errors import InputError

STANDARD_INPUT = Path("-")

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
# Undecodable bytes become a lone surrogate, which no text holds, so that their line is known.
codecs.register_error("fairseq_ctx.mark", lambda error: ("\udcff", error.end))
_NOT_TEXT = re.compile("[\0\ud800-\udfff]")


def name_of(path: Path) -> str:
    return "standard input" if path == STANDARD_INPUT else str(path)


def read_lines(path: Path) -> Iterator[str]:
    """Yields the lines of a file, in NFC. Only a line feed ends a line.

    The file is UTF-8, or UTF-16 or UTF-32 with a byte order mark, and may be gzipped.
    """
    number = 0
    try:
        with ExitStack() as stack:
            stream: Any = (
                io.BufferedReader(io.BytesIO(sys.stdin.buffer.read()))
                if path == STANDARD_INPUT
                else stack.enter_context(path.open("rb"))
            )
            if stream.peek(2).startswith(b"\x1f\x8b"):
                stream = stack.enter_context(gzip.open(stream))
            start = stream.peek(4)
            encoding = next((name for mark, name in _MARKS if start.startswith(mark)), "utf-8")
            text = io.TextIOWrapper(stream, encoding, "fairseq_ctx.mark", newline="\n")
            for number, line in enumerate(text, 1):
                if _NOT_TEXT.search(line):
                    raise InputError(
                        f"{name_of(path)}, line {number:,}: not {encoding.upper()} text; "
                        "save the file as UTF-8"
                    )
                yield unicodedata.normalize("NFC", line.lstrip("\ufeff").rstrip("\r\n"))
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{name_of(path)}: damaged gzip after line {number:,} ({error})") from None
    except OSError as error:
        raise InputError(f"cannot read {name_of(path)}: {error.strerror}") from None


def parse_json_lines(lines: Iterable[str], file: str) -> Iterator[tuple[int, dict[str, Any]]]:
    """Yields the number and the object of each line that is not blank."""
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            record = json.loads(line)
            escaped = "\\u" in line
            if escaped:  # Escapes can hide what `read_lines` checks and normalises.
                record = _normalised(record)
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", error)
            raise InputError(f"{file}, line {number:,}: not valid JSON ({cause})") from None
        if not isinstance(record, dict):
            raise InputError(f"{file}, line {number:,}: expected one JSON object on each line")
        yield number, record


def _normalised(value: Any) -> Any:
    if isinstance(value, list):
        return [_normalised(item) for item in value]
    if isinstance(value, dict):
        return {key: _normalised(item) for key, item in value.items()}
    if isinstance(value, str) and _NOT_TEXT.search(value):
        raise ValueError("an escape that is no character")
    return unicodedata.normalize("NFC", value) if isinstance(value, str) else value


def describe_lines(numbers: Sequence[int]) -> str:
    """ "line 4", or "lines 4, 9, 12, 20, 31 and 7 more"."""
    listed = ", ".join(map(str, numbers[:5]))
    more = f" and {len(numbers) - 5:,} more" if len(numbers) > 5 else ""
    return f"line{'s' if len(numbers) > 1 else ''} {listed}{more}"
