"""A value of each type, as SQL spells it and as Python holds it."""

from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from typing import Any, NamedTuple
from uuid import UUID


class Sample(NamedTuple):
    sql_type: str
    text: str
    value: Any

    @property
    def literal(self) -> str:
        return f"'{self.text}'::{self.sql_type}"

    @property
    def is_document(self) -> bool:
        return self.sql_type.startswith("json")


DIGITS_38 = "-1234567890123456789012345678.9012345678"
KEY = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"

SCALARS = [
    Sample("boolean", "true", True),
    Sample("smallint", "-32768", -(2**15)),
    Sample("integer", "2147483647", 2**31 - 1),
    Sample("bigint", "-9223372036854775808", -(2**63)),
    Sample("real", "1.5", 1.5),
    Sample("double precision", "0.30000000000000004", 0.1 + 0.2),
    Sample("numeric(38,10)", DIGITS_38, Decimal(DIGITS_38)),
    Sample("numeric(38,0)", "9" * 38, Decimal("9" * 38)),
    Sample("numeric", "0.00000000000000000001", Decimal("1e-20")),
    Sample("text", 'naïve "☃", {\\}', 'naïve "☃", {\\}'),
    Sample("varchar(5)", "", ""),
    Sample("char(4)", "ab", "ab  "),
    Sample("bytea", "\\x00ff5c", b"\x00\xff\\"),
    Sample("date", "1999-12-31", date(1999, 12, 31)),
    Sample("time", "23:59:59.000001", time(23, 59, 59, 1)),
    Sample("timestamp", "9998-01-02 03:04:05.5", datetime(9998, 1, 2, 3, 4, 5, 500_000)),
    Sample("timestamptz", "1969-07-20 22:17:40+02", datetime(1969, 7, 20, 20, 17, 40, tzinfo=UTC)),
    Sample("interval", "-3 days 4.5 seconds", timedelta(days=-3, seconds=4.5)),
    Sample("uuid", KEY, UUID(KEY)),
    Sample("json", '{"b": 1, "a": [null]}', {"b": 1, "a": [None]}),
    Sample("jsonb", '{"b": "é", "a": 1.5}', {"b": "é", "a": 1.5}),
]


def array_of(element: Sample) -> Sample:
    quoted = element.text.replace("\\", "\\\\").replace('"', '\\"')
    return Sample(f"{element.sql_type}[]", f'{{"{quoted}",NULL}}', [element.value, None])


SAMPLES = [*SCALARS, *map(array_of, SCALARS), Sample("integer[]", "{{1,2},{3,NULL}}", [[1, 2], [3, None]])]
VALUES = tuple(sample.value for sample in SAMPLES)
NULLS = (None,) * len(SAMPLES)
COLUMNS = ", ".join(f"c{place} {sample.sql_type}" for place, sample in enumerate(SAMPLES))
LITERALS = ", ".join(sample.literal for sample in SAMPLES)
