"""Runs files of SQL cases here and on PostgreSQL, and lists those that differ.

The cases and the program that compares them are not part of this project. That program takes the two URLs, then the
files.
"""

import argparse
import subprocess
import sys
from pathlib import Path

from .. import Failure
from ..engines import private_postgres, tricklehouse


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--checks", type=Path, default=Path("../shared/checks"), help="the folder with parity.py")
    parser.add_argument("files", type=Path, nargs="*", help="of cases, in place of that folder's parity.sql")


def run(options: argparse.Namespace) -> None:
    checker, files = options.checks / "parity.py", options.files or [options.checks / "parity.sql"]
    if not checker.is_file():
        raise Failure(f"there is no {checker}: name its folder with --checks")
    with private_postgres.opened(options, {"timezone": "UTC"}) as postgres, tricklehouse.opened(options) as server:
        status = subprocess.run([sys.executable, checker, postgres.url, server.url, *files]).returncode
    if status != 0:
        raise Failure("not every case is the same")
