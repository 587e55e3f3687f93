"""What macOS needs, as far as Linux can show it: portable calls, one loopback address, few descriptors."""

import ast
import asyncio
import os
import re
import subprocess
import sys
from contextlib import closing
from fnmatch import fnmatchcase
from pathlib import Path

import psutil
import pytest

from ringlab.host.disk import synced
from ringlab.host.file_disk import FileDisk
from tests.support.paths import ROOT
from tests.support.processes import Shell, keyspace

PACKAGE = ROOT / "src" / "ringlab"

LINUX_ONLY = (
    *("fdatasync", "posix_fallocate", "posix_fadvise", "pipe2", "splice", "copy_file_range", "memfd_create"),
    *(
        "eventfd*",
        "timerfd*",
        "pidfd_*",
        "sched_[gs]et*",
        "*etxattr",
        "[gs]etres[ug]id",
        "waitid",
        "unshare",
        "setns",
    ),
    *("O_DIRECT", "O_TMPFILE", "O_NOATIME", "O_PATH", "F_[GS]ETPIPE_SZ", "F_OFD_*", "MAP_POPULATE"),
    *("epoll", "EPOLL*", "EpollSelector", "POLLRDHUP", "prctl", "prlimit", "RUSAGE_THREAD", "CLOCK_BOOTTIME"),
    *("SIGRT*", "SIGPWR", "sigwaitinfo", "sigtimedwait", "SO_PEERCRED", "SO_BINDTODEVICE", "IP_FREEBIND"),
    *(
        "TCP_KEEPIDLE",
        "TCP_USER_TIMEOUT",
        "TCP_QUICKACK",
        "TCP_CORK",
        "TCP_INFO",
        "SOCK_NONBLOCK",
        "SOCK_CLOEXEC",
    ),
    # psutil lacks these on macOS, or needs root for them.
    *("cpu_affinity", "cpu_num", "ionice", "io_counters", "memory_maps", "rlimit", "net_connections"),
)


def linux_only(source):
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Attribute(attr=name) | ast.alias(name=name):
                if any(fnmatchcase(name, pattern) for pattern in LINUX_ONLY):
                    yield node.lineno, name
            case ast.Constant(value=str(text)) if re.match(r"/(proc|sys|dev/shm)(/|$)", text):
                yield node.lineno, text


def test_the_source_makes_no_call_that_macos_lacks():
    found = [
        f"{file.relative_to(PACKAGE)}:{line} {name}"
        for file in PACKAGE.rglob("*.py")
        for line, name in linux_only(file.read_text(encoding="utf-8"))
    ]
    assert found == []


@pytest.mark.parametrize(
    "source",
    ["os.fdatasync(file)", "from os import sched_getaffinity", "open(f'/proc/{pid}/stat')", "select.epoll()"],
)
def test_the_check_finds_such_calls(source):
    assert len(list(linux_only(source))) == 1


def test_a_disk_of_many_files_keeps_few_open(tmp_path):
    before = psutil.Process().num_fds()
    with closing(FileDisk(tmp_path)) as disk:
        for text in (b"plum", b"pear"):
            for number in range(300):
                disk.append(str(number), text)
        asyncio.run(synced(disk, "0"))
        assert {disk.read(str(number)) for number in range(300)} == {b"plumpear"}
        assert psutil.Process().num_fds() - before <= 64


# Loaded by every Python process of the test: only the addresses in LOOPBACK can be bound.
PATCHED_BIND = """
import errno, os, socket

def bind(self, place, bind=socket.socket.bind):
    if self.family == socket.AF_INET and place[0] not in os.environ["LOOPBACK"].split():
        raise OSError(errno.EADDRNOTAVAIL, os.strerror(errno.EADDRNOTAVAIL))
    bind(self, place)

socket.socket.bind = bind
"""
NARROW_LOOPBACK = (
    "ip link set lo up && ip address del 127.0.0.1/8 dev lo && ip address add 127.0.0.1/32 dev lo"
)

DRIVER = """
import sys
from cassandra import ConsistencyLevel
from cassandra.cluster import Cluster
from cassandra.query import SimpleStatement
import ringlab

port = ringlab.Cluster.attach().port
with Cluster(["127.0.0.1"], port=port, protocol_version=5) as driver:
    session = driver.connect(wait_for_all_pools=True)
    hosts = driver.metadata.all_hosts()
    select = SimpleStatement("SELECT item FROM shop.stock", consistency_level=ConsistencyLevel.QUORUM)
    answers = {str(host.endpoint): session.execute(select, host=host).one().item for host in hosts}
    assert answers == {f"127.0.0.1:{port + step}": "plum" for step in range(4)}, answers
"""
TOUR = f"""
set -eu
ulimit -n 256
ringlab up --port 0
ringlab cqlsh -e "{keyspace("shop", 3)}; CREATE TABLE shop.stock (item text PRIMARY KEY);
    CONSISTENCY ALL; INSERT INTO shop.stock (item) VALUES ('plum')"
ringlab add
ringlab kill n2
ringlab start n2
python -c "$DRIVER"
ringlab cqlsh --node n4 -e "CONSISTENCY QUORUM; SELECT item FROM shop.stock"
ringlab down --wipe
"""


@pytest.fixture
def ringlab(tmp_path):
    with closing(Shell(tmp_path)) as shell:
        shell.environment["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
        yield shell


def allow_only(ringlab, addresses):
    (ringlab.home / "sitecustomize.py").write_text(PATCHED_BIND)
    ringlab.environment |= {"PYTHONPATH": str(ringlab.home), "LOOPBACK": addresses}


def test_with_one_loopback_address_the_nodes_share_it(ringlab):
    """In a network namespace where that is so, or with a patched bind if none can be made."""
    if (
        subprocess.run(f"unshare --net sh -c '{NARROW_LOOPBACK}'", shell=True, capture_output=True).returncode
        == 0
    ):
        command = ["unshare", "--net", "sh", "-c", NARROW_LOOPBACK + TOUR]
    else:
        allow_only(ringlab, "127.0.0.1")
        command = ["sh", "-c", TOUR]
    environment = ringlab.environment | {"DRIVER": DRIVER}
    tour = subprocess.run(command, cwd=ringlab.home, env=environment, capture_output=True, text=True)
    assert tour.returncode == 0, tour.stderr
    assert tour.stderr.startswith("The nodes share 127.0.0.1")
    assert "n4 has joined" in tour.stdout
    assert " plum\n" in tour.stdout
    assert ringlab.left_nothing()


def test_a_missing_address_is_named_with_its_remedy(ringlab):
    allow_only(ringlab, "127.0.0.1")
    remedy = "`sudo ifconfig lo0 alias 127.0.0.2 up`"
    (ringlab.home / "own.yaml").write_text("addresses: loopbacks\n")
    assert remedy in ringlab.refusal(1, "up", "--port", "0", "-f", "own.yaml")
    ringlab("up", "--port", "0", "-n", "1")
    assert remedy in ringlab.refusal(1, "add")
