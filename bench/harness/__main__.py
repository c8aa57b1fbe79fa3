"""The command line. A benchmark is a module with a docstring, `add_options` and `run`."""

import argparse
import sys
from pathlib import Path

from . import EXPECTED, exit_on_sigterm, explain
from .experiments import (
    aging,
    capture,
    commit_cost,
    idle,
    load,
    loaders,
    memory,
    parity,
    queries,
    recovery,
    stream,
    strings,
    tpcds,
    transactions,
    upserts,
)

EXPERIMENTS = {
    "queries": queries,
    "stream": stream,
    "upserts": upserts,
    "transactions": transactions,
    "load": load,
    "aging": aging,
    "idle": idle,
    "loaders": loaders,
    "tpcds": tpcds,
    "strings": strings,
    "recovery": recovery,
    "memory": memory,
    "commit-cost": commit_cost,
    "capture": capture,
    "parity": parity,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench")
    parser.add_argument("--programs", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--cache", type=Path, required=True, help=argparse.SUPPRESS)
    names = parser.add_subparsers(dest="name", required=True)
    for name, experiment in EXPERIMENTS.items():
        summary = (experiment.__doc__ or "").splitlines()[0]
        own = names.add_parser(name, help=summary, description=summary)
        own.add_argument("--scale", type=float, default=1, help="the share of the full size to run at (1)")
        own.add_argument("--seed", type=int, default=1, help="of every random choice (1)")
        own.add_argument("--budget", metavar="SIZE", help="our server's --memory, in place of its default")
        experiment.add_options(own)
    options = parser.parse_args()
    for name, value in vars(options).items():
        if name != "seed" and isinstance(value, int | float) and value <= 0:
            parser.error(f"--{name} must be more than 0")

    exit_on_sigterm(options.name)
    try:
        EXPERIMENTS[options.name].run(options)
    except EXPECTED as error:
        sys.exit(f"{options.name} failed: {explain(error)}")


if __name__ == "__main__":
    main()
