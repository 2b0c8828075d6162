"""Results as aligned text."""

from collections.abc import Sequence


def print_table(rows: Sequence[Sequence[str]]) -> None:
    """The first column is aligned left and the others right. Control characters are escaped."""
    cells = [[c if c.isprintable() else repr(c) for c in row] for row in rows]
    first, *widths = (max(map(len, column)) for column in zip(*cells, strict=True))
    for name, *values in cells:
        print(name.ljust(first), *map(str.rjust, values, widths), sep="  ")
