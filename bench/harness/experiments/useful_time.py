"""Ten TPC-H queries at rest and while orders are committed continuously, beside stock DataFusion.

A query's time is its median over the rounds, and the ten's time is the sum of those. Under load, a round
counts only if the clients were still running when it ended.
"""

import argparse
import statistics
import time
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from .. import report
from ..engines import Engine, postgres
from ..engines.datafusion import DataFusion
from ..tpch import answers, schema
from ..tpch.orders import Ledger
from ..tpch.queries import ALL, Queries

FLOOR_PER_SECOND = 2000


class Times:
    def __init__(self) -> None:
        self.samples: defaultdict[int, list[float]] = defaultdict(list)

    def add(self, seconds: dict[int, float]) -> None:
        for number, sample in seconds.items():
            self.samples[number].append(sample)

    def median(self, number: int) -> float:
        return statistics.median(self.samples[number])

    def total(self) -> float:
        return sum(map(self.median, self.samples))

    def rounds(self) -> int:
        return min(map(len, self.samples.values()))


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--rounds", type=int, default=9, help="of the ten queries at rest, after a warm-up (9)")
    parser.add_argument("--seconds", type=int, default=20, help="of each of the two loads (20)")
    parser.add_argument("--rate", type=int, default=2200, help="transactions/s of the steady load (2200)")
    postgres.add_option(parser)


def run(options: argparse.Namespace) -> None:
    folder = schema.generated(options.programs, options.cache, options.scale)
    queries = Queries(folder, options.scale, options.seed)
    with postgres.or_tricklehouse(options) as ours:
        peer = DataFusion()
        rows = load(ours, folder)
        load(peer, folder)
        check_all(ours, peer, queries, folder)
        at_rest, peer_at_rest = time_at_rest([ours, peer], queries, options.rounds)

        ledger = Ledger(ours, options.scale, rows["orders"], options.seed)
        steady = time_under_load(ours, queries, ledger, options.seconds, options.rate)
        flat_out = time_under_load(ours, queries, ledger, options.seconds, None)

    columns = {f"{peer.name} at rest": (peer_at_rest, 0.0), f"{ours.name} at rest": (at_rest, 0.0)}
    columns |= {"steady load": steady, "flat out": flat_out}
    print_times(columns, at_rest)
    best = max(steady[1], flat_out[1])
    report.floor(
        f"{FLOOR_PER_SECOND:,} durable transactions/s beside the queries", f"{best:,.0f}", best >= FLOOR_PER_SECOND
    )
    ratio = at_rest.total() / peer_at_rest.total()
    report.floor(f"the ten at rest no slower than {peer.name}", f"{ratio:.2f} times its time", ratio <= 1)


def load(engine: Engine, folder: Path) -> dict[str, int]:
    start = time.perf_counter()
    rows = {table.name: engine.load(table, folder / f"{table.name}.csv") for table in schema.TABLES}
    engine.settle()
    seconds, total = time.perf_counter() - start, sum(rows.values())
    print(f"{engine.name} loaded {total:,} rows in {seconds:.1f} s: {total / seconds:,.0f} rows/s")
    return rows


def check_all(ours: Engine, peer: Engine, queries: Queries, folder: Path) -> None:
    is_official = answers.has_official(folder)
    times = []
    for number in ALL:
        reply = ours.query(queries.validation(number))
        times.append(f"{reply.seconds * 1000:.0f}")
        if is_official:
            answers.check_official(number, reply.rows(), folder)
        else:
            answers.check(number, reply.rows(), peer.query(queries.validation(number)).rows())
    judge = "the official answers" if is_official else f"{peer.name}'s answers (the official ones are for scale 1)"
    print(f"All 22 queries give {judge}. Their first runs, in ms: {' '.join(times)}")


def time_at_rest(engines: Sequence[Engine], queries: Queries, rounds: int) -> list[Times]:
    """The engines take turns, and must agree on every answer."""
    times = [Times() for _ in engines]
    for is_warm in [False] + [True] * rounds:
        ten = queries.draw_ten()
        replies = [{number: engine.query(sql) for number, sql in ten.items()} for engine in engines]
        for number in ten:
            first, *others = (own[number].rows() for own in replies)
            for other in others:
                answers.check(number, first, other)
        if is_warm:
            for own_times, own in zip(times, replies, strict=True):
                own_times.add({number: reply.seconds for number, reply in own.items()})
    return times


def time_under_load(
    engine: Engine, queries: Queries, ledger: Ledger, seconds: int, rate: int | None
) -> tuple[Times, float]:
    """The times of the queries, and the transactions a second beside them."""
    times = Times()
    with ledger.stream(seconds, rate) as clients:
        deadline = time.monotonic() + 2 * seconds
        while not times.samples or (clients.is_running() and time.monotonic() < deadline):
            round_seconds = {number: engine.query(sql).seconds for number, sql in queries.draw_ten().items()}
            if clients.is_running():
                times.add(round_seconds)
            elif not times.samples:
                print("The load ended within one round, so its query times are too low: give more --seconds.")
                times.add(round_seconds)
        outcome = clients.finish()
    ledger.check(outcome)
    print(f"All {outcome.acknowledged.total():,} acknowledged transactions are there, whole.")
    return times, outcome.per_second


def print_times(columns: dict[str, tuple[Times, float]], at_rest: Times) -> None:
    cells = columns.values()
    rows = [[f"query {n}", *(report.milliseconds(times.median(n)) for times, _ in cells)] for n in at_rest.samples]
    rows += [
        ["the ten", *(report.milliseconds(times.total()) for times, _ in cells)],
        ["slowdown", *(f"{times.total() / at_rest.total() - 1:+.0%}" if rate else "" for times, rate in cells)],
        ["transactions/s", *(f"{rate:,.0f}" if rate else "" for _, rate in cells)],
        ["rounds", *(str(times.rounds()) for times, _ in cells)],
    ]
    report.table(["", *columns], rows)
