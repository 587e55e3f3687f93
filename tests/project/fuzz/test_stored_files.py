"""Whatever befalls a node's files, it starts or names a file to delete, and repair makes it whole."""

import re
from contextlib import suppress

import pytest

from ringlab import ClusterError
from ringlab.model.errors import ReadFailure
from tests.stored.contents import ANSWERS
from tests.stored.folders import CURRENT, disk_of, files_in, simulated
from tests.support.damage import ROUNDS, damaged_bytes, random_for


def answers(cluster):
    return {cql: cluster.execute(cql, node="n1") for cql in ANSWERS}


@pytest.fixture(scope="module")
def sound_answers():
    with simulated() as cluster:
        cluster.up()
        return answers(cluster)


@pytest.mark.parametrize("number", range(40 * ROUNDS))
def test_a_node_with_damaged_files_starts_and_is_repaired(number, sound_answers, record_property):
    random, files = random_for(number), files_in(CURRENT / "n1" / "data")
    for name in random.sample(sorted(files), random.choice((1, 1, 2, 4))):
        match random.randrange(8):
            case 0:
                del files[name]
            case 1:
                files[name] = random.choice((b"", bytes(len(files[name]))))
            case 2:  # As a file manager or an editor leaves one.
                files[name + random.choice((" - Copy", ".bak", "~", ".tmp", "-1"))] = files[name]
            case _:
                files[name] = damaged_bytes(random, files[name])
    with simulated() as cluster:  # Its hint is delivered, so that n2 holds all that n1 may lose.
        cluster.up()
        cluster.settle()
        cluster.stop("n1")
        cluster.disk("n1", wipe=True)
        for name, content in files.items():
            disk_of(cluster, "n1").append(name, content)
        while not cluster.is_running("n1"):
            try:
                cluster.start("n1")
            except ClusterError as error:
                named = re.fullmatch(r"n1 cannot start: (\S+) is corrupt.* delete that file, .*", str(error))
                assert named, error
                disk_of(cluster, "n1").delete(named[1])
        for cql in ANSWERS:
            with suppress(ReadFailure):
                cluster.execute(cql, node="n1")
        cluster.sleep("15s")  # For hints and logged batches.
        cluster.repair()
        cluster.compact()
        cluster.stop("n2")
        assert answers(cluster) == sound_answers
        assert not [line for line in cluster.logs("n1") if "Traceback" in line]
    record_property("inputs", 1)
