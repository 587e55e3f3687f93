"""The workloads that only the benchmark sends: some fit the other costs, and the rest are predicted."""

from ringlab.calibration.workloads import (
    SELECT,
    CalibrationWorkload,
    LoadStatement,
    insert,
    reading,
    writing,
    writing_partitions,
)

_INSERT = insert()

# Three SSTables are too few to be compacted.
FLUSHED = (
    CalibrationWorkload("read 1 row from 1 SSTable", [SELECT], [_INSERT], is_flushed=True),
    CalibrationWorkload(
        "read 3 rows from 3 SSTables", [SELECT], [insert(first=row) for row in range(3)], is_flushed=True
    ),
)
COMPACTED = CalibrationWorkload("compact", [SELECT], [insert(rows=20)], partitions=30_000)
REPLICATED = (writing("write 1 row to 2 nodes"), reading("read 1 row from 2 nodes"))

# These were chosen before anything was measured.
PREDICTED = (
    CalibrationWorkload("half reads, half writes", [SELECT, _INSERT], [_INSERT]),
    CalibrationWorkload(
        "9 reads to 1 write, of 1 KiB", [*[SELECT] * 9, insert(size=1024)], [insert(size=1024)]
    ),
    writing("write 2 KiB", size=2048),
    writing("write 5 rows of 500 bytes", rows=5, size=500),
    writing_partitions("write 3 partitions", 3),
    reading("read 10 rows", rows=10),
    reading("read 20 rows of 1 KiB", rows=20, size=1024),
    reading("read 500 rows", rows=500),
    reading("read 10 rows past 100 tombstones", rows=10, tombstones=100),
    reading("read past 900 tombstones", tombstones=900),
    CalibrationWorkload(
        "read 50 rows from 1 SSTable", [SELECT], [insert(rows=50)], partitions=64, is_flushed=True
    ),
)
PREDICTED_REPLICATED = (
    CalibrationWorkload("half reads, half writes, on 2 nodes", [SELECT, _INSERT], [_INSERT]),
    writing("write 2 KiB to 2 nodes", size=2048),
    reading("read 50 rows from 2 nodes", rows=50),
)

COUNTER = CalibrationWorkload(
    "add to a counter",
    [LoadStatement("UPDATE {table} SET n = n + 1 WHERE k = ? AND c = 0")],
    columns="n counter",
)
TRANSACTION = CalibrationWorkload(
    "update with a condition",
    [LoadStatement("UPDATE {table} SET v = 0x01 WHERE k = ? AND c = 0 IF EXISTS")],
    [_INSERT],
)
