"""Stock DataFusion on decoded Arrow in memory: our own query engine, with no storage in its way.

It gets our Arrow types, the file's order, and a contiguous partition for each core. One setting is changed:
as floats, its literals make 0.06 + 0.01 less than 0.07, and query 6 wrong.
"""

import math
import os
import time
from pathlib import Path

import pyarrow as pa
import pyarrow.csv
from datafusion import SessionConfig, SessionContext

from ..tpch.schema import MONEY, Table
from . import Reply, Row

BATCH_ROWS = 8192
ARROW_TYPES = {"integer": pa.int32(), "bigint": pa.int64(), "date": pa.date32(), MONEY: pa.decimal128(15, 2)}


class DataFusion:
    name = "DataFusion"

    def __init__(self) -> None:
        self.context = SessionContext(SessionConfig({"datafusion.sql_parser.parse_float_as_decimal": "true"}))

    def load(self, table: Table, csv: Path) -> int:
        def schema(text: pa.DataType) -> pa.Schema:
            return pa.schema(
                [pa.field(name, ARROW_TYPES.get(kind, text), False) for name, kind in table.columns.items()]
            )

        rows = pyarrow.csv.read_csv(csv, convert_options=pyarrow.csv.ConvertOptions(column_types=schema(pa.string())))
        batches = rows.combine_chunks().cast(schema(pa.string_view())).to_batches(BATCH_ROWS)
        share = math.ceil(len(batches) / (os.cpu_count() or 1))
        self.context.register_record_batches(
            table.name, [batches[at : at + share] for at in range(0, len(batches), share)]
        )
        return rows.num_rows

    def settle(self) -> None:
        """It is always at rest."""

    def query(self, sql: str) -> Reply:
        start = time.perf_counter()
        batches = self.context.sql(sql).collect()

        def rows() -> list[Row]:
            return [
                row for batch in batches for row in zip(*(cells.to_pylist() for cells in batch.columns), strict=True)
            ]

        return Reply(time.perf_counter() - start, rows)
