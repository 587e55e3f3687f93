"""How long the placement commands and `explain` take on 1,000 nodes of 16 tokens, and on large files."""

import resource
import subprocess
import sys
import tempfile
import time
from itertools import islice
from pathlib import Path
from random import Random

COMMANDS = (
    "ring -f large.yaml --svg ring.svg",
    "where -f large.yaml ada",
    "plan -f large.yaml --add 3",
    "plan -f large.yaml --fail-any 5",
    "plan -f small.yaml --keys rows.csv --key customer,day:date",
    "plan -f small.yaml --keys rows.csv --key order:bigint",
    "plan -f small.yaml --keys rows.csv --key customer --key order:bigint",
    "explain --schema schema.cql --queries queries.cql",
    "explain --schema schema.cql --queries queries.cql -f large.yaml",
    "explain --schema schema.cql --rows t0=sample.csv --rate t0=100/s --html page.html",
)
TABLES = 100
QUERIES = (
    "SELECT * FROM {} WHERE customer = ?",
    "SELECT * FROM {} WHERE day = ?",
    "SELECT * FROM {} WHERE amount > 1 ALLOW FILTERING",
    "DELETE FROM {} WHERE customer = ?",
)
COLUMNS = 'customer text, day date, "order" bigint, amount double, PRIMARY KEY (customer, day, "order")'
SAMPLE_ROWS = 100_000


def write_inputs(folder: Path) -> None:
    (folder / "large.yaml").write_text("datacenters: {dc1: {a: 200, b: 200, c: 200}, dc2: {a: 200, b: 200}}")
    (folder / "small.yaml").write_text("nodes: 12")
    random = Random(0)
    with (folder / "rows.csv").open("w") as file:
        file.write("order,customer,day,amount\n")
        for order in range(1_000_000):
            customer, day = int(50_000 ** random.random()), random.randint(1, 28)
            file.write(f"{order},customer-{customer},2024-02-{day:02},{random.random() * 100:.2f}\n")
    with (folder / "rows.csv").open() as file:
        (folder / "sample.csv").write_text("".join(islice(file, 1 + SAMPLE_ROWS)))
    tables = [f"t{number}" for number in range(TABLES)]
    (folder / "schema.cql").write_text("".join(f"CREATE TABLE {table} ({COLUMNS});\n" for table in tables))
    (folder / "queries.cql").write_text(
        "".join(f"{query.format(table)};\n" for table in tables for query in QUERIES)
    )


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        write_inputs(Path(folder))
        for command in COMMANDS:
            cpu, started = cpu_seconds(), time.perf_counter()
            words = [sys.executable, "-m", "ringlab", *command.split()]
            subprocess.run(words, cwd=folder, stdout=subprocess.DEVNULL, check=True)
            print(f"{time.perf_counter() - started:5.1f} s wall {cpu_seconds() - cpu:5.1f} s CPU  {command}")


if __name__ == "__main__":
    main()
