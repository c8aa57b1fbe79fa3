"""Compares a query's rows with the official answer or a peer's.

Rows must come in the same order. Text is compared without its padding, and numbers to half a cent, since
the official answers are printed to the cent: far stricter than the specification's $100 and 1%.
"""

from collections.abc import Sequence
from decimal import Decimal
from itertools import groupby
from pathlib import Path

from .. import Failure, expect
from ..engines import Row

HALF_A_CENT = Decimal("0.005")


def has_official(folder: Path) -> bool:
    return any((folder / "answers").iterdir())


def check_official(number: int, rows: Sequence[Row], folder: Path) -> None:
    lines = (folder / f"answers/{number}.txt").read_text().strip().splitlines()[1:]
    if number == 11:
        # tpchgen's copy of this answer has lost the last two digits of each part's key.
        rows = [(str(key)[:-2], value) for key, value in rows]
    # The official answer to 17 is 348406.02, where exact arithmetic gives 348406.054.
    check(number, rows, [line.split("|") for line in lines], Decimal("0.04") if number == 17 else HALF_A_CENT)


def check(number: int, rows: Sequence[Row], expected: Sequence[Row], tolerance: Decimal = HALF_A_CENT) -> None:
    def same(cell: object, wanted: object) -> bool:
        if isinstance(cell, int | float | Decimal) and wanted is not None:
            return abs(Decimal(cell) - Decimal(str(wanted))) <= tolerance
        return str(cell).strip() == str(wanted).strip()

    if number == 11:
        rows, expected = _with_ties_in_order(rows), _with_ties_in_order(expected)
    expect(f"the number of rows of query {number}", len(rows), len(expected))
    for position, (row, wanted) in enumerate(zip(rows, expected, strict=True), start=1):
        if len(row) != len(wanted) or not all(map(same, row, wanted)):
            raise Failure(f"row {position} of query {number}: got {row}, expected {wanted}")


def _with_ties_in_order(rows: Sequence[Row]) -> list[Row]:
    """Query 11 sorts by its value alone, and some values are equal."""
    ties = groupby(rows, lambda row: Decimal(str(row[1])))
    return [row for _, tie in ties for row in sorted(tie, key=lambda row: str(row[0]).strip())]
