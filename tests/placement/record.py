"""Record where real Cassandra places data on rings with racks and two datacenters: `make record-placement`.

One real node does the work. The other members are written to its `system.peers_v2`, from which it loads
the ring when it restarts, so it takes them for nodes that are down. Placement does not depend on liveness.
"""

import json
from pathlib import Path
from random import Random
from uuid import UUID

from cassandra.cluster import EXEC_PROFILE_DEFAULT, Cluster, ExecutionProfile
from cassandra.policies import WhiteListRoundRobinPolicy

from ringlab.ring.allocation.allocator import random_token
from tests.oracles.referee.launcher import VERSION, Cassandra

RECORDED = Path(__file__).parent / "recorded"

# The datacenter, rack and number of tokens of each peer. The real node stands in dc1, rack1.
RINGS = {
    "even": [("dc1", f"rack{n % 3 + 1}", 16) for n in range(1, 6)]
    + [("dc2", f"rack{n % 2 + 1}", 16) for n in range(4)],
    "lopsided": [("dc1", "rack1", 4)] * 3
    + [("dc1", "rack2", 1), ("dc2", "east-1a", 8), ("dc2", "east-1a", 2)]
    + [("dc2", rack, 3) for rack in ("east-1b", "east-1c", "a-rack-with-a-long-name")],
}
KEYSPACES = {
    "three_two": {"class": "NetworkTopologyStrategy", "dc1": 3, "dc2": 2},
    "only_dc2": {"class": "NetworkTopologyStrategy", "dc2": 4},
    "simple": {"class": "SimpleStrategy", "replication_factor": 3},
}
# By table: the types of its partition key, and keys as nodetool takes them.
KEYS = {
    "by_text": (["text"], ["ada", "Zoë", "東京", "a key of more than sixteen bytes"]),
    "by_int": (["int"], ["0", "42"]),
    "by_pair": (["bigint", "date"], ["7:2024-02-29", "9000000000:1969-12-31"]),
}


def connect(address):
    profile = ExecutionProfile(load_balancing_policy=WhiteListRoundRobinPolicy([address]))
    profiles = {EXEC_PROFILE_DEFAULT: profile}
    return Cluster([address], protocol_version=4, execution_profiles=profiles, max_schema_agreement_wait=0)


def install_peers(cassandra, name):
    random = Random(name)
    with connect(cassandra.contact_points[0]) as driver:
        session = driver.connect()
        for number, (datacenter, rack, count) in enumerate(RINGS[name], start=2):
            address, tokens = f"127.0.8.{number}", {str(random_token(random)) for _ in range(count)}
            session.execute(
                "INSERT INTO system.peers_v2 (peer, peer_port, data_center, rack, host_id, tokens,"
                " release_version) VALUES (%s, 7000, %s, %s, %s, %s, %s)",
                (address, datacenter, rack, UUID(int=number), tokens, VERSION),
            )
    cassandra.stop("n1")
    cassandra.start("n1")


def create_schema(cassandra):
    with connect(cassandra.contact_points[0]) as driver:
        session = driver.connect()
        for keyspace, replication in KEYSPACES.items():
            session.execute(f"CREATE KEYSPACE {keyspace} WITH replication = {replication}")
            for table, (types, _) in KEYS.items():
                names = [f"k{n}" for n in range(len(types))]
                columns = ", ".join(map("{} {}".format, names, types))
                session.execute(
                    f"CREATE TABLE {keyspace}.{table} ({columns}, PRIMARY KEY (({', '.join(names)})))"
                )


def record(name):
    with Cassandra(heap_mib=512) as cassandra:
        install_peers(cassandra, name)
        create_schema(cassandra)
        (RECORDED / f"{name}.ring.txt").write_text(cassandra.nodetool("n1", "ring"))
        return {
            keyspace: {
                "replication": replication,
                "ring": cassandra.nodetool("n1", "ring", keyspace).splitlines(),
                "getendpoints": [
                    [types, key, cassandra.nodetool("n1", "getendpoints", keyspace, table, key).split()]
                    for table, (types, keys) in KEYS.items()
                    for key in keys
                ],
                "describering": [
                    line.strip().split(", rpc_endpoints")[0]
                    for line in cassandra.nodetool("n1", "describering", keyspace).splitlines()
                    if "start_token" in line
                ],
            }
            for keyspace, replication in KEYSPACES.items()
        }


if __name__ == "__main__":
    RECORDED.mkdir(exist_ok=True)
    for ring in RINGS:
        answers = json.dumps(record(ring), indent=1, ensure_ascii=False)
        (RECORDED / f"{ring}.json").write_text(answers + "\n")
