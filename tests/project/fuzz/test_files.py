"""A damaged copy of each kind of file that users write is read, or refused in one line."""

import json

import pytest

from ringlab.columns.json import load_rows
from ringlab.config import cluster_file
from ringlab.config.values import SpecError
from ringlab.lab import Experiment
from ringlab.placement import Layout, weigh
from ringlab.util.user_errors import UsageError
from tests.config.test_cluster_file import EVERY_KEY
from tests.support.damage import ROUNDS, damaged_bytes, damaged_text, random_for, words_of
from tests.support.paths import ROOT

KEYS = """Orders
customer,day,at,amount,id,address,paid
7,2024-01-31,2024-01-31 10:00:00,12.50,6ba7b810-9dad-11d1-80b4-00c04fd430c8,10.0.0.1,true
"8",2024/2/1,1706695200000,1e3,6ba7b811-9dad-11d1-80b4-00c04fd430c8,::1,false
"""
CANDIDATES = "customer:int,day:date", "at:timestamp", "amount:decimal,id:uuid", "address:inet,paid:boolean"
COLUMN = {"name": "age", "value": {"hex": "ff00"}, "timestamp": 5, "ttl": 60}
FAMILIES = (
    {"ada": {"name": "Ada", "born": "1815"}},
    {"ada": {"home": {"city": "London"}}},
    [{"key": "ada", "columns": [COLUMN]}],
    [{"key": {"hex": "01"}, "columns": [{"name": "facts", "value": {"age": COLUMN}}]}],
)


def texts(pattern):
    return [path.read_text(encoding="utf-8") for path in sorted(ROOT.glob(pattern))]


def read_ring(path):
    return Layout.from_nodetool(path.read_text(encoding="utf-8", errors="replace")).ownership


def read_keys(path):
    return weigh(Layout.from_nodetool(RINGS[0]), path, *CANDIDATES)


RINGS = texts("tests/placement/recorded/*.ring.txt")

# Each reader, its samples, and how many damaged copies a short run tries.
READERS = {
    "cluster": (cluster_file.load, [EVERY_KEY, "nodes: 3\nnum_tokens: 4\n"], 200),
    "experiment": (Experiment.load, texts("examples/experiments/*.yaml"), 100),
    "keys": (read_keys, [KEYS, KEYS.replace(",", ";")], 100),
    "ring": (read_ring, RINGS, 200),
    "family": (load_rows, [json.dumps(each, indent=1) for each in FAMILIES], 500),
}


@pytest.mark.parametrize("round", range(ROUNDS))
@pytest.mark.parametrize("kind", READERS)
def test_a_damaged_file_is_read_or_refused(kind, round, tmp_path, record_property):
    read, samples, count = READERS[kind]
    random, spares = random_for(f"{kind}/{round}"), words_of("\n".join(samples))
    path, refused = tmp_path / "file", 0
    for _ in range(count):
        sample = random.choice(samples)
        if random.random() < 0.15:
            path.write_bytes(damaged_bytes(random, sample.encode(random.choice(("utf-8", "utf-16")))))
        else:
            path.write_bytes(damaged_text(random, sample, spares).encode())
        try:  # After a failure, the file to blame is still there.
            read(path)
        except (SpecError, UsageError) as error:
            message = str(error).replace(str(path), "")
            assert message.isprintable() and len(message) < 1500, message[:1500]
            refused += 1
    assert 0 < refused < count
    record_property("inputs", count)
