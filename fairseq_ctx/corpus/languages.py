"""Which side of a file is the source."""

import logging
import re
from collections.abc import Callable
from pathlib import Path

from fairseq_ctx.errors import InputError

logger = logging.getLogger(__name__)

# Source and target. Asked for only if a file needs them; raises `NoLanguages` if none are known.
Languages = Callable[[], tuple[str, str]]

_ENDINGS = re.compile(r"(\.(txt|sgml?|xml))?(\.(gz|xz|bz2))?$", re.IGNORECASE)


class NoLanguages(InputError):
    def __init__(self, path: Path | str) -> None:
        super().__init__(f"{path}: name the languages to read it in with -s and -t")


def on_demand(pair: tuple[str, str] | None, path: Path) -> Languages:
    """Their lack is an error only once the file at `path` needs them."""

    def languages() -> tuple[str, str]:
        if pair is None:
            raise NoLanguages(path)
        return pair

    return languages


def if_known(languages: Languages) -> tuple[str, str] | None:
    try:
        return languages()
    except NoLanguages:
        return None


def primary(language: str) -> str:
    """`pt-br`, `pt_BR` and `pt` are one language."""
    return full(language).partition("-")[0]


def full(language: str) -> str:
    return language.strip().lower().replace("_", "-")


def is_flipped(found: tuple[str, str], languages: Languages, place: str) -> bool:
    """Whether the sides that a file names are wanted the other way round. "" is any language."""
    if not any(found) or not (wanted := if_known(languages)):
        return False
    for code in (full, primary):
        for flipped, order in ((False, wanted), (True, wanted[::-1])):
            if all(code(ours) in ("", code(its)) for ours, its in zip(found, order, strict=True)):
                return flipped
    described = f"{place} is {found[0] or '?'} to {found[1] or '?'}, not {' to '.join(wanted)}"
    if all(len(primary(language)) == 2 for language in (*wanted, *filter(None, found))):
        raise InputError(described)
    logger.warning("%s; read as it stands", described)  # Such as `src`, or `deu` for `de`.
    return False


def split_name(path: Path) -> tuple[Path, str]:
    """What the files of a parallel corpus share, and this file's language or other suffix."""
    name = path.name
    for pattern in (r"(.+?)(?:-src|-ref)?\.([\w-]+)", r"(.+)_([a-z]{2,3})"):
        found = re.fullmatch(pattern, _ENDINGS.sub("", name, count=1))
        if found:
            return path.with_name(found[1]) if found[1] != "." else path, found[2]
    return path, ""
