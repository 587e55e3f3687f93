"""Records the sizes that one Cassandra node gives the tables of `cases.py`. Needs JDK 17 and Maven."""

import json
import re
import subprocess
from itertools import pairwise

from ringlab.model.types import vints
from tests.modelling.tables.cases import EXPORTED, PREAMBLE, RECORDED, cases, create


def statements(name, case):
    for index, row in enumerate(case.rows):
        if "counter" in case.columns:
            added = ", ".join(f"{column} = {column} + {row[column]}" for column in row if column not in "kc")
            yield f"UPDATE ks.{name} SET {added} WHERE k = {row['k']} AND c = {row['c']}"
        else:
            micros = (1_735_689_600 + index * case.span // len(case.rows)) * 10**6
            using = f" USING TIMESTAMP {micros}" if case.span else ""
            values = ", ".join(map(str, row.values()))
            yield f"INSERT INTO ks.{name} ({', '.join(row)}) VALUES ({values}){using}"


def partition_sizes(data):
    """Reads each partition's offset from the SSTable's index."""
    index, at, offsets = data.with_name(data.name.replace("Data", "Index")).read_bytes(), 0, []
    while at < len(index):
        offset, at = vints.unpack(index, at + 2 + int.from_bytes(index[at : at + 2]))
        skipped, at = vints.unpack(index, at)
        offsets.append(offset)
        at += skipped
    return sorted(end - start for start, end in pairwise([*offsets, data.stat().st_size]))


def record():
    from cassandra.cluster import Cluster

    from tests.oracles.referee.launcher import Cassandra

    tables = cases() | {"exported": EXPORTED}
    with Cassandra(heap_mib=512) as cassandra:
        with Cluster(cassandra.contact_points) as driver:
            session = driver.connect()
            for statement in (*PREAMBLE, *(create(name, case) for name, case in tables.items())):
                session.execute(statement, timeout=60)
            for name, case in tables.items():
                for statement in statements(name, case):
                    session.execute(statement, timeout=60)
        cassandra.nodetool("n1", "flush", "ks")
        shown = cassandra.nodetool("n1", "tablestats", "ks")
        recorded = {}
        for name in tables:
            [data] = cassandra.nodes["n1"].folder.glob(f"**/ks/{name}-*/*-Data.db")
            sizes, section = partition_sizes(data), shown.split(f"Table: {name}\n")[1]
            recorded[name] = {
                "data_bytes": data.stat().st_size,
                "partitions": len(sizes),
                "median": sizes[(len(sizes) - 1) // 2],
                "largest": sizes[-1],
                "tablestats": {
                    label: int(re.search(rf"Compacted partition {label} bytes: (\d+)", section)[1])
                    for label in ("mean", "maximum")
                }
                | {"space_used": int(re.search(r"Space used \(live\): (\d+)", section)[1])},
            }
        (RECORDED / "sizes.json").write_text(json.dumps(recorded, indent=1) + "\n")


def export():
    """Records what cqlsh's COPY TO writes. cqlsh spells the values itself, so any server will do."""
    from ringlab import Cluster

    with Cluster(nodes=1) as cluster:
        session = cluster.connect()
        for statement in (*PREAMBLE, create("exported", EXPORTED), *statements("exported", EXPORTED)):
            session.execute(statement)
        copy = f"COPY ks.exported TO '{RECORDED / 'exported.csv'}'"
        subprocess.run(cluster.cqlsh_command("-e", copy), check=True)


if __name__ == "__main__":
    record()
    export()
