"""Plain tables that read the same on a terminal, in a pipe and in Markdown."""

from collections.abc import Sequence

Cell = str | int | float | None


def text_table(heads: Sequence[str], rows: Sequence[Sequence[Cell]], indent: str = "") -> str:
    return "\n".join((indent + "  ".join(line)).rstrip() for line in _padded(heads, rows))


def markdown_table(heads: Sequence[str], rows: Sequence[Sequence[Cell]]) -> str:
    head, *body = _padded(heads, rows)
    rule = [
        "-" * (len(cell) - 1) + (":" if numeric else "-")
        for cell, numeric in zip(head, _numeric(heads, rows), strict=True)
    ]
    return "\n".join(f"| {' | '.join(line)} |" for line in (head, rule, *body))


def _padded(heads: Sequence[str], rows: Sequence[Sequence[Cell]]) -> list[list[str]]:
    lines = [list(heads), *([_text(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    layout = list(zip(widths, _numeric(heads, rows), strict=True))
    return [
        [
            cell.rjust(width) if numeric else cell.ljust(width)
            for cell, (width, numeric) in zip(line, layout, strict=True)
        ]
        for line in lines
    ]


def _numeric(heads: Sequence[str], rows: Sequence[Sequence[Cell]]) -> list[bool]:
    return [not any(isinstance(row[index], str) for row in rows) for index in range(len(heads))]


def _text(cell: Cell) -> str:
    if isinstance(cell, float):
        return f"{cell:,.2f}"
    if isinstance(cell, int):
        return f"{cell:,}"
    return "-" if cell is None else cell
