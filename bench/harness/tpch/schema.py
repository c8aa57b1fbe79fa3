"""The eight tables, and their files, which `tpch-kit` writes into the cache once for each scale."""

import hashlib
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from .. import expect

MONEY = "numeric(15,2)"
KIT_SOURCES = Path(__file__).parents[2] / "tpch" / "src"


@dataclass(frozen=True)
class Table:
    name: str
    key: tuple[str, ...]
    columns: dict[str, str]

    def definition(self) -> str:
        columns = ", ".join(f"{name} {kind} NOT NULL" for name, kind in self.columns.items())
        return f"CREATE TABLE {self.name} ({columns}, PRIMARY KEY ({', '.join(self.key)}))"


def _table(name: str, prefix: str, key: str, columns: str) -> Table:
    """`columns` are words of the form name:type, where a number is a varchar of that length."""
    kinds = {"money": MONEY, "int": "integer"}
    pairs = (column.split(":") for column in columns.split())
    typed = {
        f"{prefix}_{name}": f"varchar({kind})" if kind.isdigit() else kinds.get(kind, kind) for name, kind in pairs
    }
    return Table(name, tuple(f"{prefix}_{column}" for column in key.split()), typed)


ORDERS = _table(
    "orders",
    "o",
    "orderkey",
    "orderkey:bigint custkey:int orderstatus:1 totalprice:money orderdate:date orderpriority:15 clerk:15"
    " shippriority:int comment:79",
)
LINEITEM = _table(
    "lineitem",
    "l",
    "orderkey linenumber",
    "orderkey:bigint partkey:int suppkey:int linenumber:int quantity:money extendedprice:money discount:money"
    " tax:money returnflag:1 linestatus:1 shipdate:date commitdate:date receiptdate:date shipinstruct:25"
    " shipmode:10 comment:44",
)
TABLES = [
    _table("region", "r", "regionkey", "regionkey:int name:25 comment:152"),
    _table("nation", "n", "nationkey", "nationkey:int name:25 regionkey:int comment:152"),
    _table(
        "supplier", "s", "suppkey", "suppkey:int name:25 address:40 nationkey:int phone:15 acctbal:money comment:101"
    ),
    _table(
        "customer",
        "c",
        "custkey",
        "custkey:int name:25 address:40 nationkey:int phone:15 acctbal:money mktsegment:10 comment:117",
    ),
    _table(
        "part",
        "p",
        "partkey",
        "partkey:int name:55 mfgr:25 brand:10 type:25 size:int container:10 retailprice:money comment:23",
    ),
    _table("partsupp", "ps", "partkey suppkey", "partkey:int suppkey:int availqty:int supplycost:money comment:199"),
    ORDERS,
    LINEITEM,
]


def generated(programs: Path, cache: Path, scale: float) -> Path:
    """The folder of the files at this scale. Its name changes with the kit's source, and it appears only whole."""
    version = hashlib.sha256(b"".join(path.read_bytes() for path in sorted(KIT_SOURCES.glob("*.rs")))).hexdigest()
    folder = cache.absolute() / f"tpch-{scale:g}-{version[:8]}"
    if not folder.exists():
        print(f"Generating TPC-H at scale {scale:g} in {folder}")
        cache.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix="generating-", dir=cache) as scratch:
            unfinished = Path(scratch) / "files"
            kit = subprocess.run([programs / "tpch-kit", f"--scale={scale}", unfinished])
            expect("tpch-kit's exit status", kit.returncode, 0)
            unfinished.rename(folder)
    return folder
