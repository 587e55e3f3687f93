"""Logins and permissions when the replicas of `system_auth` are lost."""

from ringlab.model.errors import BadCredentials, Unauthorized
from tests.oracles.scenarios.worlds import error_of, replicated

ADMIN = {"role": "cassandra", "password": "cassandra"}
ALICE = {"role": "alice", "password": "secret"}
READ = "SELECT v FROM ks.t WHERE k = 1"
UNABLE = "Unable to perform authorization of super-user permission: Cannot achieve consistency level"


def with_roles(launch):
    """n3 owns nearly the whole ring, and so is the one replica of every role."""
    cluster = launch(
        None,
        num_tokens=1,
        tokens={"n1": [2**63 - 2], "n2": [2**63 - 1], "n3": [2**63 - 3]},
        authenticator="PasswordAuthenticator",
        authorizer="CassandraAuthorizer",
        jvm_properties={"cassandra.skip_default_role_setup": "false"},
    )
    cluster.until(lambda: not error_of(cluster.cql, "LIST ROLES", **ADMIN))
    for statement in (
        f"CREATE KEYSPACE ks WITH {replicated(3)}",
        "CREATE TABLE ks.t (k int PRIMARY KEY, v text)",
        "CREATE ROLE alice WITH PASSWORD = 'secret' AND LOGIN = true",
        "GRANT SELECT ON ks.t TO alice",
    ):
        cluster.cql(statement, role="cassandra")
    cluster.cql(READ, **ALICE)
    return cluster


def lose(cluster, node):
    cluster.disable("gossip", node)
    cluster.until(lambda: node not in cluster.sees_up("n1"))
    cluster.sleep(2.5)  # The caches expire.


def test_losing_the_one_replica_of_system_auth_locks_users_out(launch):
    cluster = with_roles(launch)
    lose(cluster, "n3")

    for role, level in ("alice", "LOCAL_QUORUM"), ("cassandra", "QUORUM"):
        error = error_of(cluster.cql, READ, role=role)
        assert isinstance(error, Unauthorized) and f"{UNABLE} {level}" in error.message
    error = error_of(cluster.cql, READ, **ALICE)
    assert isinstance(error, BadCredentials)
    assert "Unable to perform authentication: Cannot achieve consistency level LOCAL_QUORUM" in error.message
    cluster.enable("gossip", "n3")
    cluster.until(lambda: "n3" in cluster.sees_up("n1"))
    cluster.cql(READ, **ALICE)


def test_with_three_repaired_replicas_of_system_auth_one_may_be_lost(launch):
    cluster = with_roles(launch)
    cluster.cql(f"ALTER KEYSPACE system_auth WITH {replicated(3)}", role="cassandra")
    cluster.repair("system_auth")
    lose(cluster, "n3")

    cluster.cql(READ, **ALICE)
    cluster.cql("REVOKE SELECT ON ks.t FROM alice", role="cassandra")
    cluster.sleep(2.5)
    assert "User alice has no SELECT permission" in error_of(cluster.cql, READ, role="alice").message
