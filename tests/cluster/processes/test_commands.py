"""Commands, cqlsh among them, on a cluster that is running."""

import re
from contextlib import closing
from datetime import UTC, datetime
from decimal import Decimal
from uuid import UUID

import psutil
import pytest

from ringlab import Cluster
from tests.support.processes import Shell, keyspace, until


@pytest.fixture(scope="module")
def ringlab(tmp_path_factory):
    with closing(Shell(tmp_path_factory.mktemp("home"))) as shell:
        shell("up", "--port", "0")
        yield shell


@pytest.fixture(scope="module", autouse=True)
def session(ringlab):
    cluster = Cluster.attach(ringlab.state)
    session = cluster.connect()
    session.execute(keyspace("shop", 2))
    session.execute("CREATE TABLE shop.items (k int, c int, v text, PRIMARY KEY (k, c))")
    yield session
    cluster.down()


def test_cqlsh_prints_nothing_but_the_result(ringlab):
    output = ringlab("cqlsh", "--node", "n2", "-e", "SELECT rpc_address FROM system.local")
    assert output.split() == ["rpc_address", "-------------", "127.0.0.2", "(1", "rows)"]


def test_cqlsh_runs_a_file_in_a_keyspace_and_pages(ringlab):
    inserts = [f"INSERT INTO items (k, c, v) VALUES (1, {c}, 'ขนม{c}');" for c in range(12)]
    script = ["CONSISTENCY QUORUM;", *inserts, "PAGING 5;", "SELECT v FROM items WHERE k = 1;"]
    (ringlab.home / "load.cql").write_text("\n".join(script), encoding="utf-8")
    output = ringlab("cqlsh", "-k", "shop", "-f", "load.cql")
    assert re.findall(r"ขนม(\d+)", output) == [str(c) for c in range(12)]
    assert "(12 rows)" in output


def test_cqlsh_describes_from_standard_input(ringlab):
    script = "DESCRIBE KEYSPACES; DESCRIBE shop; USE shop; DESCRIBE CLUSTER; SELECT * FROM system.peers;\n"
    output = ringlab("cqlsh", stdin=script)
    for words in (
        "system_schema",
        "CREATE TABLE shop.items (",
        "Murmur3Partitioner",
        "Range ownership",
        "(2 rows)",
    ):
        assert words in output


def test_cqlsh_reports_errors(ringlab):
    status, _, errors = ringlab.run("cqlsh", "-e", "SELECT * FROM shop.nothing")
    assert status == 2
    assert "table nothing does not exist" in errors


def test_where_reads_keys_as_people_write_them(ringlab, session):
    session.execute(
        'CREATE TABLE shop."Odd_One" (a int, b double, c blob, d timestamp, e text, f boolean, g uuid, '
        "h decimal, PRIMARY KEY ((a, b, c, d, e, f, g, h)))"
    )
    table, moment = 'SHOP."Odd_One"', datetime(2024, 2, 29, 12, 30, 0, 250_000, UTC)
    key = (-5, -1.5e-7, b"\xca\xfe", moment, "it's ขนม", True, UUID(int=7), Decimal("-1.50"))
    session.execute(session.prepare(f"INSERT INTO {table} (a,b,c,d,e,f,g,h) VALUES (?,?,?,?,?,?,?,?)"), key)
    [[token]] = until(lambda: session.execute(f"SELECT token(a,b,c,d,e,f,g,h) FROM {table}").all())

    typed = ["-5", "-1.5e-7", "0xCAFE", "2024-02-29T12:30:00.250Z", "it's ขนม", "true", str(key[6]), "-1.50"]
    location = Cluster.attach(ringlab.state).where(table, *key)
    assert (location.token, len(location.replicas)) == (token, 2)
    explained = ringlab.json("where", table, *typed)
    assert (explained["token"], explained["replicas"]) == (token, location.replicas)
    assert re.findall(r"^(n\d) +up", ringlab("where", table, *typed), re.MULTILINE) == location.replicas


def test_status_counts_every_replica(ringlab):
    shares = re.findall(r"([\d.]+)%", ringlab("status", "shop"))
    assert sum(map(float, shares)) == pytest.approx(200, abs=0.2)


@pytest.mark.parametrize(
    ("command", "status", "words"),
    [
        ("up --port 0", 1, "already running"),
        ("start n1", 1, "n1 is already running"),
        ("kill n1 n9", 2, "there is no node, rack or datacenter named 'n9'"),
        ("cqlsh --node n9", 2, "there is no node, rack or datacenter named 'n9'"),
        ("status nowhere", 2, "nowhere"),
        ("where items 1", 2, "KEYSPACE.TABLE"),
        ("where shop.nothing 1", 2, "nothing"),
        ("where shop.items 1 2", 2, "(k int)"),
        ("where shop.items plüm", 2, "plüm"),
        ("where shop.items \udcff", 2, "not valid UTF-8"),
        pytest.param("where shop.items " + "x" * 50_000, 2, "xxx", id="a long key"),
    ],
    ids=ascii,
)
def test_a_mistake_gets_one_line_and_changes_nothing(ringlab, command, status, words):
    assert words in ringlab.refusal(status, *command.split())
    assert len(ringlab.node_processes()) == 3


def test_kept_channels_connect_once_to_each_process_and_are_closed():
    def connections():
        ports = {endpoint.storage_port for endpoint in cluster.endpoints.values()}
        own = psutil.Process().net_connections()
        return {each.laddr for each in own if each.status == "ESTABLISHED" and each.raddr.port in ports}

    with Cluster(nodes=1) as cluster:
        with cluster.backend.keeping_channels():
            cluster.status()
            until(lambda: len(connections()) == 1)
            first = connections()
            assert cluster.status()[0].load is not None and connections() == first
            cluster.kill("n1")
            cluster.start("n1")
            assert cluster.status()[0].load is not None and connections() - first
        until(lambda: not connections())
