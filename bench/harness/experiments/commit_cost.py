"""One small durable commit on 30,000 rows and on 30M: its cost must follow its own size, not the table's.

Each table has a server of its own, and they take turns. No key is used twice, so none is found in a cache of
recent writes.
"""

import argparse
import random
import statistics
import time
from collections import defaultdict

from .. import expect, report
from ..engines import postgres
from ..engines.database import Database
from ..events import AMOUNTS, Events

SMALL_ROWS, LARGE_ROWS = 30_000, 30_000_000
COMMITS = 1000
FLOOR_RATIO = 2

INSERT = "INSERT INTO {table} VALUES (%s, 0, 0, 'written')"
# Each takes one row's amount out of the table's total, but for the insert, which adds a row of none.
STATEMENTS = {
    "insert": INSERT,
    "upsert of an old key": INSERT + " ON CONFLICT (id) DO UPDATE SET amount = excluded.amount, note = excluded.note",
    "update by key": "UPDATE {table} SET amount = 0 WHERE id = %s",
    "delete by key": "DELETE FROM {table} WHERE id = %s",
}


class Subject:
    """A loaded table, and the times of the commits to it."""

    def __init__(self, database: Database, name: str, rows: float, commits: int, chance: random.Random) -> None:
        self.database, self.events = database, Events(name, Events.whole_rows(rows), note_bytes=12)
        self.events.load(database, chance)
        database.settle()
        self.old_keys = iter(chance.sample(range(self.events.rows), len(STATEMENTS) * commits))
        self.amount = self.events.total_amount
        self.seconds: defaultdict[str, list[float]] = defaultdict(list)

    def commit(self, kind: str) -> None:
        key = self.events.rows + len(self.seconds[kind]) if kind == "insert" else next(self.old_keys)
        sql = STATEMENTS[kind].format(table=self.events.name)
        start = time.perf_counter()
        written = self.database.execute(sql, [key])
        self.seconds[kind].append(time.perf_counter() - start)
        expect(f"the rows written by the {kind} {key}", written, 1)
        self.amount -= 0 if kind == "insert" else key % AMOUNTS

    def check(self) -> None:
        reply = self.database.query(f"SELECT count(*), sum(amount) FROM {self.events.name}")
        expect(f"the rows and amount of {self.events.name}", reply.rows(), [(self.events.rows, self.amount)])

    def median(self, kind: str) -> float:
        return statistics.median(self.seconds[kind])

    def cells(self, kind: str) -> list[str]:
        slow = statistics.quantiles(self.seconds[kind], n=100, method="inclusive")[-1]
        return [report.milliseconds(self.median(kind)), report.milliseconds(slow)]


def add_options(parser: argparse.ArgumentParser) -> None:
    postgres.add_option(parser)


def run(options: argparse.Namespace) -> None:
    chance = random.Random(options.seed)
    commits = max(20, min(COMMITS, int(COMMITS * options.scale)))
    with postgres.or_tricklehouse(options) as first, postgres.or_tricklehouse(options) as second:
        small = Subject(first, "small", SMALL_ROWS * options.scale, commits, chance)
        large = Subject(second, "large", LARGE_ROWS * options.scale, commits, chance)
        for _ in range(commits):
            for kind in STATEMENTS:
                for subject in chance.sample([small, large], 2):
                    subject.commit(kind)
        small.check()
        large.check()

    ratios = {kind: large.median(kind) / small.median(kind) for kind in STATEMENTS}
    headings = [heading for subject in (small, large) for heading in (f"{subject.events.rows:,} rows: median", "p99")]
    rows = [[kind, *small.cells(kind), *large.cells(kind), f"{ratio:.2f}"] for kind, ratio in ratios.items()]
    report.table([f"{commits:,} commits each", *headings, "ratio of medians"], rows)
    worst = max(ratios.values())
    report.floor(f"a commit costs the same within {FLOOR_RATIO} times", f"{worst:.2f} at worst", worst <= FLOOR_RATIO)
