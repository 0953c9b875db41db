"""The lines of a Markdown table, with their columns aligned."""

from collections.abc import Sequence


def row(cells: Sequence[str], widths: Sequence[int]) -> str:
    return "| " + " | ".join(c.ljust(w) for c, w in zip(cells, widths, strict=True)) + " |"


def heading(cells: Sequence[str], widths: Sequence[int]) -> str:
    return row(cells, widths) + "\n" + row(["-" * width for width in widths], widths)


def table(rows: Sequence[Sequence[str]]) -> str:
    """The first row is the heading."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join([heading(rows[0], widths), *(row(cells, widths) for cells in rows[1:])])
