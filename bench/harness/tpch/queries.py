"""The 22 queries with their validation parameters, and the ten that are timed, with parameters drawn at random."""

import csv
import random
import re
from collections.abc import Sequence
from pathlib import Path

ALL = range(1, 23)

METALS = ["TIN", "NICKEL", "BRASS", "STEEL", "COPPER"]
SIZES = ["STANDARD", "SMALL", "MEDIUM", "LARGE", "ECONOMY", "PROMO"]
FINISHES = ["ANODIZED", "BURNISHED", "PLATED", "POLISHED", "BRUSHED"]
SHIP_MODES = ["REG AIR", "AIR", "RAIL", "SHIP", "TRUCK", "MAIL", "FOB"]
ADJECTIVES = ["special", "pending", "unusual", "express"]
NOUNS = ["packages", "requests", "accounts", "deposits"]


class Queries:
    def __init__(self, folder: Path, scale: float, seed: int) -> None:
        self._scale = scale
        self._chance = random.Random(seed)
        self._files = {number: (folder / f"queries/{number}.sql").read_text().split("\n", 1) for number in ALL}
        self._regions, self._nations = (_names(folder / f"{table}.csv") for table in ["region", "nation"])

    def validation(self, number: int) -> str:
        return self._text(number, self._files[number][0].removeprefix("-- ").split("|"))

    def draw_ten(self) -> dict[int, str]:
        """One round, with parameters from the ranges that the specification gives."""
        choice, between, sample = self._chance.choice, self._chance.randint, self._chance.sample

        def month(among: int) -> str:
            years, months = divmod(between(0, among - 1), 12)
            return f"{1993 + years}-{months + 1:02}-01"

        def year() -> str:
            return f"{between(1993, 1997)}-01-01"

        brand, kind = f"Brand#{between(1, 5)}{between(1, 5)}", f"{choice(SIZES)} {choice(FINISHES)}"
        parameters: dict[int, Sequence[object]] = {
            1: [between(60, 120)],
            2: [between(1, 50), choice(METALS), choice(self._regions)],
            4: [month(58)],
            6: [year(), f"0.0{between(2, 9)}", between(24, 25)],
            11: [choice(self._nations), f"{0.0001 / self._scale:.10f}".rstrip("0")],
            12: [*sample(SHIP_MODES, 2), year()],
            13: [choice(ADJECTIVES), choice(NOUNS)],
            14: [month(60)],
            16: [brand, kind, *sample(range(1, 51), 8)],
            22: sample(range(10, 35), 7),
        }
        return {number: self._text(number, values) for number, values in parameters.items()}

    def _text(self, number: int, parameters: Sequence[object]) -> str:
        return re.sub(r":(\d+)", lambda place: str(parameters[int(place[1]) - 1]), self._files[number][1])


def _names(path: Path) -> list[str]:
    return [name for _, name, *_ in csv.reader(path.read_text().splitlines()[1:])]
