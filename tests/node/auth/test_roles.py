"""Roles as time passes and the ring changes. The behaviour scripts cover each statement's answers."""

import asyncio
import threading

import bcrypt
import pytest
from cassandra.auth import PlainTextAuthProvider
from cassandra.cluster import NoHostAvailable
from msgspec.structs import replace

from ringlab import ClusterError, Simulation, errors
from ringlab.cluster.processes.folder.manifest import ClusterManifest, Kept
from ringlab.config.spec import ClusterSpec
from ringlab.config.values import SpecError
from ringlab.cql.plans import Plan
from ringlab.host.host import Host
from ringlab.model.credentials import User
from ringlab.model.topology.inventory import Inventory
from ringlab.node.auth.passwords import DEFAULT_HASH
from ringlab.util.user_errors import UsageError

ROLES = {"authenticator": "PasswordAuthenticator", "authorizer": "CassandraAuthorizer"}
READ = "SELECT v FROM ks.t"
DEFAULT = {"role": "cassandra", "password": "cassandra"}


def launch(settings=None, **keys):
    sim = Simulation(settings=ROLES | (settings or {}), **keys)
    sim.execute("CREATE KEYSPACE ks WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 2}")
    sim.execute("CREATE TABLE ks.t (k int PRIMARY KEY, v int)")
    sim.execute("CREATE ROLE alice WITH PASSWORD = 'secret' AND LOGIN = true")
    sim.execute("GRANT SELECT ON ks.t TO alice")
    return sim


def holder_of(sim, role):
    [holder] = sim.where("system_auth.roles", role).replicas
    return holder


@pytest.mark.parametrize(
    ("cache", "change", "error"),
    [
        ("permissions", "REVOKE SELECT ON ks.t FROM alice", errors.Unauthorized),
        ("roles", "ALTER ROLE alice WITH LOGIN = false", errors.BadCredentials),
        ("credentials", "ALTER ROLE alice WITH PASSWORD = 'other'", errors.BadCredentials),
    ],
)
def test_a_change_takes_effect_when_its_cache_expires(cache, change, error):
    with launch({f"{cache}_validity": "1m", "role_password_update_min_interval": "0s"}) as sim:
        sim.execute(READ, role="alice", password="secret")
        sim.execute(change)
        sim.sleep(59)
        sim.execute(READ, role="alice", password="secret")
        sim.sleep(1)
        with pytest.raises(error):
            sim.execute(READ, role="alice", password="secret")


def test_roles_follow_the_ring_and_outlive_restarts():
    with launch(num_tokens=4) as sim:
        names = [f"r{number}" for number in range(20)]
        for name in names:
            sim.execute(f"CREATE ROLE {name}")
        sim.add()
        sim.decommission(holder_of(sim, "alice"))
        sim.cleanup()
        assert not sim.replicas("system_auth.roles", "alice").silent
        sim.kill("all")
        sim.start("all")
        assert {row.role for row in sim.execute("LIST ROLES")} == {"alice", "cassandra", *names}
        sim.execute(READ, role="alice", password="secret")


def test_removing_the_one_replica_loses_a_role():
    with launch(nodes=4) as sim:
        sim.stop(holder := holder_of(sim, "alice"))
        sim.remove(holder)
        with pytest.raises(errors.BadCredentials, match="incorrect"):
            sim.execute(READ, role="alice", password="secret")


def test_without_roles_a_node_joins_while_another_is_down():
    for settings, joins in ({}, True), (ROLES, False):
        with Simulation(settings=settings) as sim:
            sim.stop("n2")
            try:
                sim.add()
            except ClusterError as error:
                assert not joins and "needs data from n2" in str(error)
            else:
                assert joins


def test_the_clusters_own_login_needs_neither_its_role_nor_its_replica():
    with launch() as sim:
        sim.execute("CREATE ROLE boss WITH SUPERUSER = true")
        sim.execute("DROP ROLE cassandra", role="boss")
        sim.stop("all")
        sim.start("all")
        with pytest.raises(errors.BadCredentials):
            sim.execute(READ, **DEFAULT)
        sim.stop(holder_of(sim, "cassandra"))

        def program():
            session = sim.connect()
            session.execute("CREATE TABLE ks.u (k int PRIMARY KEY)")
            assert list(session.execute(READ)) == []
            with pytest.raises(NoHostAvailable, match="Cannot achieve consistency level QUORUM"):
                sim.connect(auth_provider=PlainTextAuthProvider("cassandra", "cassandra"))

        sim.run(program)


def test_the_well_known_password_works_only_where_nothing_else_is_asked_or_once_a_user_gives_it():
    assert bcrypt.checkpw(b"cassandra", DEFAULT_HASH.encode())
    with launch() as sim:
        sim.execute(READ, **DEFAULT)
    with launch(authentication=True) as sim:
        with pytest.raises(errors.BadCredentials):
            sim.execute(READ, **DEFAULT)
        sim.execute("ALTER ROLE cassandra WITH PASSWORD = 'cassandra'")
        sim.execute(READ, **DEFAULT)


@pytest.mark.parametrize("allows_all", [False, True])
def test_the_well_known_password_is_refused_beyond_loopback(allows_all):
    with Simulation(nodes=1) as sim:
        manifest = ClusterManifest(3, sim.spec, Inventory.of_new_cluster((sim.endpoints["n1"],), ["n1"]), "")
    assert replace(manifest, kept=Kept("n1", "127.0.0.1", allows_all)).allows_default_password
    assert not replace(manifest, kept=Kept("n1", "0.0.0.0", allows_all)).allows_default_password


def test_a_plan_that_declares_no_permissions_is_only_for_superusers():
    with launch() as sim:
        node = sim.backend.machines["n1"].node

        def authorize(user):
            return sim.loop.run(sim.loop.create_task(node.coordinator.auth.authorize(user, Plan())))

        authorize(User("cassandra"))
        for user in User("alice"), None:
            with pytest.raises(errors.Unauthorized):
                authorize(user)


def test_a_table_named_with_a_star_does_not_stand_for_all_tables():
    with launch() as sim, pytest.raises(errors.InvalidRequest, match=r"<table ks\.\*> doesn't exist"):
        sim.execute('GRANT MODIFY ON TABLE ks."*" TO alice')


def test_the_same_seed_gives_the_same_hashes():
    def salted_hash():
        with launch() as sim:
            return sim.execute("SELECT salted_hash FROM system_auth.roles WHERE role = 'alice'").one()[0]

    assert salted_hash() == salted_hash()
    assert bcrypt.checkpw(b"secret", salted_hash().encode())


def test_a_real_host_computes_on_another_thread():
    async def main():
        host = Host.__new__(Host)
        host.loop = asyncio.get_running_loop()
        return await host.compute(threading.get_ident)

    assert asyncio.run(main()) != threading.get_ident()


def test_odd_passwords_and_hashes():
    with launch() as sim:
        sim.execute(f"CREATE ROLE long WITH PASSWORD = '{'ä' * 100}' AND LOGIN = true")
        sim.execute("LIST ROLES", role="long", password="ä" * 100)
        costly = DEFAULT_HASH.replace("$10$", "$30$")
        with pytest.raises(errors.Unsupported, match="cost above 14"):
            sim.execute(f"ALTER ROLE alice WITH HASHED PASSWORD = '{costly}'")
        for stored in costly, "nonsense", DEFAULT_HASH[:29]:
            sim.execute("UPDATE system_auth.roles SET salted_hash = ? WHERE role = 'alice'", [stored])
            sim.sleep(2)
            with pytest.raises(errors.BadCredentials):
                sim.execute(READ, role="alice", password="cassandra")


def test_without_an_authorizer_roles_may_do_everything_but_grant():
    with Simulation(
        nodes=1, settings={"authenticator": "org.apache.cassandra.auth.PasswordAuthenticator"}
    ) as sim:
        sim.execute("CREATE ROLE alice WITH LOGIN = true", **DEFAULT)
        sim.execute("CREATE ROLE bob", role="alice")
        with pytest.raises(
            errors.ServerError, match="GRANT operation is not supported by AllowAllAuthorizer"
        ):
            sim.execute("GRANT SELECT ON ALL KEYSPACES TO bob")


def test_settings_that_cannot_work_are_refused():
    with pytest.raises(SpecError, match="requires `authenticator: PasswordAuthenticator`"):
        ClusterSpec.build(node_settings={"n2": {"authorizer": {"class_name": "CassandraAuthorizer"}}})
    with Simulation(nodes=1) as sim:
        with pytest.raises(UsageError, match="PasswordAuthenticator"):
            sim.execute("LIST ROLES", role="alice")
        with pytest.raises(errors.Unsupported, match="transactions in system keyspaces"):
            sim.execute("DELETE FROM system_auth.roles WHERE role = 'a' IF EXISTS")
        with pytest.raises(errors.InvalidRequest, match="dynamic_data_masking_enabled"):
            sim.execute("CREATE TABLE ks.t (k int MASKED WITH DEFAULT PRIMARY KEY)")


@pytest.mark.parametrize("deterministic_ids", [True, False])
def test_masks_outlive_restarts_and_hold_on_the_replicas_that_fold(deterministic_ids):
    settings = {"dynamic_data_masking_enabled": True, "use_deterministic_table_id": deterministic_ids}
    with launch(settings, nodes=4) as sim:
        for key in range(20):
            sim.execute("INSERT INTO ks.t (k, v) VALUES (?, 100)", [key], consistency="ALL")
        sim.execute("ALTER TABLE ks.t ALTER v MASKED WITH mask_replace(1)")
        sim.execute("ALTER TABLE ks.t ADD w int MASKED WITH mask_replace(2)")
        sim.stop("all")
        sim.start("all")
        total = "SELECT sum(v), sum(w) FROM ks.t"
        with sim.events() as events:
            assert tuple(sim.execute(total, role="alice").one()) == (20, 40)
        assert len({event.node for event in events if event.kind == "folded"}) > 1
        assert tuple(sim.execute(total).one()) == (2_000, 0)
        sim.execute("ALTER TABLE ks.t ALTER w DROP MASKED")
        sim.execute("ALTER TABLE ks.t DROP v")
        sim.execute("ALTER TABLE ks.t ADD v int")
        assert tuple(sim.execute(total, role="alice").one()) == (0, 0)
