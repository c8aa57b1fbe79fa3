"""TPC-DS's 99 queries at rest beside DuckDB.

A query that is refused, or that passes our time limit, is listed and is left out of both engines' totals. An answer
that differs from DuckDB's is listed, left out too, and fails the run once the times are printed.
"""

import argparse
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from statistics import geometric_mean

import psycopg

from .. import Failure, answers, timing, tpcds, turns
from ..comparison import Comparison
from ..engines import Engine
from ..engines.database import Database
from ..tables import Table, read_by
from ..timing import Rest, Round
from ..turns import DUCKDB, OURS

# DuckDB divides decimals as floats, so it rounds 23 / 40 to 0.57 where exact arithmetic gives 0.58.
TOLERANCES = {"78": Decimal("0.011")}


@dataclass(frozen=True)
class Turn:
    rest: Rest
    unanswered: Mapping[str, str]
    """For a query, why."""


def add_options(parser: argparse.ArgumentParser) -> None:
    turns.add_option(parser, [OURS, DUCKDB])
    timing.add_options(parser, rounds=3, names=tpcds.NAMES)
    parser.add_argument("--limit", type=float, default=10, help="the seconds after which our query is cancelled (10)")


def run(options: argparse.Namespace) -> None:
    queries = {name: sql for name, sql in tpcds.queries(options).items() if name in options.queries}
    results = turns.each(options, measure, tpcds.generated(options), tpcds.tables(options), queries)
    answered = [name for name in queries if not any(name in turn.unanswered for turn in results.values())]
    wrong = differences(results[OURS].rest, results[DUCKDB].rest, answered) if len(results) > 1 else {}

    if timed := [name for name in answered if name not in wrong]:
        print_times({name: turn.rest for name, turn in results.items()}, timed)
    for engine, turn in results.items():
        for name, why in turn.unanswered.items():
            print(f"{engine}, query {name}: {why}")
    judged = "give DuckDB's answer" if len(results) > 1 else "ran, with nothing to compare their answers with"
    print(f"{len(timed)} of {len(queries)} queries {judged}.")
    if wrong:
        raise Failure("\n".join(["answers differ from DuckDB's", *wrong.values()]))


def measure(engine: Engine, options: argparse.Namespace, folder: Path, tables: Sequence[Table], queries: Round) -> Turn:
    engine.load_all(folder, read_by(queries.values(), tables))
    unanswered = try_each(engine, queries, options.limit)
    answered = {name: sql for name, sql in queries.items() if name not in unanswered}
    return Turn(timing.at_rest(engine, [answered] * (1 + options.rounds)), unanswered)


def try_each(engine: Engine, queries: Round, seconds: float) -> dict[str, str]:
    unanswered = {}
    for name, sql in queries.items():
        try:
            with engine.time_limit(seconds) if isinstance(engine, Database) else nullcontext():
                engine.query(sql)
        except psycopg.errors.QueryCanceled:
            unanswered[name] = f"cancelled after {seconds:g} s"
        except psycopg.Error as error:
            if not error.sqlstate:
                raise
            unanswered[name] = f"refused with {error.sqlstate}: {error.diag.message_primary}"
        except Failure as error:
            unanswered[name] = f"refused: {str(error).splitlines()[0]}"
    return unanswered


def differences(ours: Rest, theirs: Rest, names: Sequence[str]) -> dict[str, str]:
    wrong = {}
    for name in names:
        try:
            for round_answers in ours.answers:
                answers.check(
                    name, round_answers[name], theirs.answers[0][name], TOLERANCES.get(name, answers.HALF_A_CENT)
                )
        except Failure as failure:
            wrong[name] = str(failure)
    return wrong


def print_times(rests: Mapping[str, Rest], names: Sequence[str]) -> None:
    table = Comparison("at rest", rests)
    table.queries(names, lambda rest: rest.warm)
    table.seconds(f"these {len(names)}", lambda rest: rest.warm.median(*names))
    table.seconds("their geometric mean", lambda rest: geometric_mean(map(rest.warm.median, names)))
    table.memory(lambda rest: rest.peak_bytes)
    table.print()
