"""Prints results as Markdown, ready for the docs."""

from collections.abc import Sequence


def table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(headings, *rows, strict=True)]
    print()
    for first, *rest in [headings, ["-" * width for width in widths], *rows]:
        cells = [first.ljust(widths[0]), *(cell.rjust(width) for cell, width in zip(rest, widths[1:], strict=True))]
        print(f"| {' | '.join(cells)} |")
    print()


def floor(promise: str, measured: str, holds: bool) -> None:
    print(f"{'holds ' if holds else 'MISSED'}  {promise}: {measured}")


def milliseconds(seconds: float) -> str:
    return f"{seconds * 1000:,.{3 if seconds < 0.001 else 1}f} ms"


def megabytes(size: int) -> str:
    return f"{size / 2**20:,.0f} MB"
