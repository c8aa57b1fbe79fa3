"""Filters, LIKE, grouping, distinct counts and top-N on a wide table of strings."""

import argparse

from .. import comparison, timing, turns, visits
from ..answers import check_agreement
from ..comparison import Comparison
from ..turns import CLICKHOUSE, DUCKDB, OURS, POSTGRES


def add_options(parser: argparse.ArgumentParser) -> None:
    turns.add_option(parser, [OURS, DUCKDB, CLICKHOUSE], on_request=[POSTGRES])
    timing.add_options(parser, rounds=5, names=list(visits.QUERIES))


def run(options: argparse.Namespace) -> None:
    chosen = {name: visits.QUERIES[name] for name in options.queries}
    rests = turns.each(options, timing.after_load, visits.generated(options), [visits.TABLE], chosen)
    check_agreement(rests)
    table = Comparison("at rest", rests)
    table.queries(chosen, lambda rest: rest.warm)
    comparison.add_totals(table)
    table.print()
