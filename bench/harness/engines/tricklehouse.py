"""A private `tricklehouse serve` on a new data folder and a free loopback port. It never outlives its benchmark."""

import argparse
import os
import secrets
import socket
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import psycopg
from psycopg.sql import Literal

from .. import Failure, cache, expect, usage
from ..tables import Table
from .database import Database
from .writers import TricklehouseWriter

PATIENCE_SECONDS = 120


class Server(Database):
    name = "Tricklehouse"
    writer_type = TricklehouseWriter

    def __init__(self, program: Path, folder: Path, flags: Sequence[str]) -> None:
        with socket.create_server(("127.0.0.1", 0)) as free:
            address = f"127.0.0.1:{free.getsockname()[1]}"
        self.password = secrets.token_hex()
        super().__init__(f"postgres://admin:{self.password}@{address}/main")
        self.program, self.data, self.log = program, folder / "data", folder / "log"
        self.flags = ["--sql-addr", address, "--http-addr", "127.0.0.1:0", *flags]
        self.process: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        """Returns as soon as the server has let us log in."""
        environment = {**os.environ, "TRICKLEHOUSE_PASSWORD": self.password}
        with self.log.open("ab") as log:
            command = [str(self.program), "serve", "--data", str(self.data), *self.flags]
            self.process = subprocess.Popen(command, env=environment, stdout=log, stderr=log)
        deadline = time.monotonic() + PATIENCE_SECONDS
        while True:
            try:
                return self.connect()
            except psycopg.OperationalError as error:
                if self.process.poll() is not None or time.monotonic() > deadline:
                    raise Failure(f"the server did not start: {error}") from None
                time.sleep(0.002)

    def kill(self) -> None:
        if self.process:
            self.process.kill()
            self.process.wait()

    def stop(self) -> None:
        assert self.process
        self.connection.close()
        self.process.terminate()
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(PATIENCE_SECONDS)
        expect("the server's exit status after SIGTERM", self.process.returncode, 0)

    def verify(self) -> None:
        verify = subprocess.run([self.program, "verify", "--data", self.data], capture_output=True, text=True)
        if verify.returncode != 0:
            raise Failure(f"verify found damage:\n{verify.stdout}{verify.stderr}")

    @property
    def pid(self) -> int:
        assert self.process
        return self.process.pid

    def create(self, table: Table, *, for_upserts: bool = False) -> None:
        self.execute(table.definition())

    def load(self, table: Table, csv: Path) -> int:
        return self.execute(f"COPY {table.name} FROM {Literal(str(csv)).as_string()} WITH (FORMAT csv, HEADER)")

    def settle(self) -> None:
        self.execute("PACK")

    def peak_memory_bytes(self) -> int:
        return usage.peak_bytes(self.pid)

    def forget_peak(self) -> None:
        usage.forget_peak(self.pid)

    def disk_bytes(self) -> int:
        total = 0
        for path in self.data.rglob("*"):
            # The server collects files while we count them.
            with suppress(FileNotFoundError):
                total += path.stat().st_size
        return total


@contextmanager
def opened(options: argparse.Namespace, *flags: str) -> Iterator[Server]:
    """A started server. After a run without a failure it must stop cleanly, and its files must pass `verify`."""
    if options.budget and "--memory" not in flags:
        flags += ("--memory", options.budget)
    with cache.scratch(options.cache, "server") as folder:
        server = Server(options.programs / "tricklehouse", folder, flags)
        try:
            server.start()
            yield server
            server.stop()
            server.verify()
        except Exception as error:
            error.add_note(f"The server's log ends:\n{server.log.read_text(errors='replace')[-2000:]}")
            raise
        finally:
            server.kill()
