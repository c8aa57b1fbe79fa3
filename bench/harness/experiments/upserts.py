"""Upserts of orders with their lines by one client, flat out, in commits of 10, 200 and 10,000 transactions.

The rate is over all commits of a size, so it includes the packs, merges and checkpoints that fall among them.
"""

import argparse
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from .. import comparison, turns
from ..comparison import Comparison
from ..engines import Engine
from ..timing import timed
from ..tpch import changes, schema
from ..tpch.changes import Changes
from ..turns import CLICKHOUSE, DUCKDB, OURS, POSTGRES

# For a commit's number of transactions, how many commits are made at scale 1.
COMMITS = {10: 5000, 200: 300, 10_000: 30}
LEAD = 2


@dataclass(frozen=True)
class Commits:
    rows: int
    seconds: Sequence[float]
    peak_bytes: int


def add_options(parser: argparse.ArgumentParser) -> None:
    turns.add_option(parser, [OURS, DUCKDB, CLICKHOUSE, POSTGRES])
    text = "transactions in a commit (10 200 10000)"
    parser.add_argument("--sizes", nargs="+", type=int, choices=COMMITS, default=list(COMMITS), metavar="N", help=text)


def run(options: argparse.Namespace) -> None:
    folder = schema.generated(options, options.scale)
    plan = {size: max(1, round(COMMITS[size] * min(1, options.scale))) for size in options.sizes}
    upserts = changes.generated(folder, sum(size * commits for size, commits in plan.items()), options.seed)
    table = Comparison("transactions in a commit", turns.each(options, measure, folder, upserts, plan))

    def add_rows(size: int) -> float | None:
        lead = table.rate(f"{size:,}: rows/s", lambda turn: turn[size].rows / sum(turn[size].seconds))
        table.seconds(f"{size:,}: median commit", lambda turn: statistics.median(turn[size].seconds))
        return lead

    leads = {size: add_rows(size) for size in plan}
    table.memory(lambda turn: max(commits.peak_bytes for commits in turn.values()))
    table.print()
    for size, lead in leads.items():
        comparison.target(f"commits of {size:,}", lead, LEAD)


def measure(
    engine: Engine, _: argparse.Namespace, folder: Path, upserts: Changes, plan: Mapping[int, int]
) -> dict[int, Commits]:
    engine.load_all(folder, schema.CHANGING, for_upserts=schema.CHANGING)
    rows, measured = upserts.read(), {}
    with engine.writer() as writer:
        for size, commits in plan.items():
            batches = list(rows.take(commits * size, size))
            inputs = [writer.prepare(batch) for batch in batches]
            engine.forget_peak()
            seconds = [timed(partial(writer.commit, [prepared])) for prepared in inputs]
            written = sum(len(part) for batch in batches for part in batch.values())
            measured[size] = Commits(written, seconds, engine.peak_memory_bytes())
    upserts.check(engine)
    return measured
