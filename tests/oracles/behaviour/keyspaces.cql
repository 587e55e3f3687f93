-- CREATE, ALTER and DROP KEYSPACE.
CREATE KEYSPACE ref_keyspaces_a WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1};
CREATE KEYSPACE ref_keyspaces_a WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1};
CREATE KEYSPACE IF NOT EXISTS ref_keyspaces_a WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1} AND durable_writes = false;
CREATE KEYSPACE "ref_keyspaces_B" WITH durable_writes = false AND replication = {'class': 'NetworkTopologyStrategy', 'datacenter1': '1'};
CREATE KEYSPACE Ref_Keyspaces_C WITH REPLICATION = {'class': 'org.apache.cassandra.locator.NetworkTopologyStrategy', 'replication_factor': 1};
CREATE KEYSPACE ref_keyspaces_d WITH replication = {'class': 'SimpleStrategy'} AND durable_writes = 'false';
CREATE KEYSPACE ref_keyspaces_e WITH replication = {'class': 'NetworkTopologyStrategy'};
SELECT * FROM system_schema.keyspaces WHERE keyspace_name IN ('ref_keyspaces_a', 'ref_keyspaces_B', 'ref_keyspaces_c', 'ref_keyspaces_d', 'ref_keyspaces_e');
-- @hide (?<=number of nodes )\d+
CREATE KEYSPACE ref_keyspaces_f WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 5};
-- @hide (?<=number of nodes )\d+
CREATE KEYSPACE ref_keyspaces_g WITH replication = {'class': 'NetworkTopologyStrategy', 'datacenter1': 5};

CREATE KEYSPACE ref_keyspaces_x;
CREATE KEYSPACE ref_keyspaces_x WITH durable_writes = true;
CREATE KEYSPACE ref_keyspaces_x WITH replication = {'replication_factor': 1};
CREATE KEYSPACE ref_keyspaces_x WITH replication = {'class': 'NoSuchStrategy'};
CREATE KEYSPACE ref_keyspaces_x WITH replication = {'class': 'simplestrategy', 'replication_factor': 1};
CREATE KEYSPACE ref_keyspaces_x WITH replication = {'class': 'LocalStrategy'};
CREATE KEYSPACE ref_keyspaces_x WITH replication = {'class': 'SimpleStrategy', 'replication_factor': -1};
CREATE KEYSPACE ref_keyspaces_x WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 'three'};
CREATE KEYSPACE ref_keyspaces_x WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1.5};
CREATE KEYSPACE ref_keyspaces_x WITH replication = {'class': 'SimpleStrategy', 'replication_factor': '3/1'};
CREATE KEYSPACE ref_keyspaces_x WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1, 'datacenter1': 1};
CREATE KEYSPACE ref_keyspaces_x WITH replication = {'class': 'NetworkTopologyStrategy', 'nowhere': 1};
CREATE KEYSPACE ref_keyspaces_x WITH replication = {'class': 'NetworkTopologyStrategy', 'DC1': 1};
CREATE KEYSPACE ref_keyspaces_x WITH replication = {'class': 'NetworkTopologyStrategy', 'datacenter1': 'x'};
CREATE KEYSPACE ref_keyspaces_x WITH replication = {'class': 'NetworkTopologyStrategy', 'datacenter1': -1};
CREATE KEYSPACE ref_keyspaces_x WITH replication = 'SimpleStrategy';
CREATE KEYSPACE ref_keyspaces_x WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1} AND nothing = 1;
CREATE KEYSPACE ref_keyspaces_x WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1} AND durable_writes = true AND durable_writes = true;
CREATE KEYSPACE "ref_keyspaces_x-y" WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1};
CREATE KEYSPACE ref_keyspaces_with_a_name_of_forty_nine_letters_x WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1};
CREATE KEYSPACE system WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1};

ALTER KEYSPACE ref_keyspaces_a WITH durable_writes = false;
ALTER KEYSPACE ref_keyspaces_a WITH durable_writes = false;
ALTER KEYSPACE ref_keyspaces_a WITH replication = {'class': 'NetworkTopologyStrategy', 'datacenter1': 1};
ALTER KEYSPACE "ref_keyspaces_B" WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1};
-- @hide (?<=number of nodes )\d+
ALTER KEYSPACE ref_keyspaces_d WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 4};
ALTER KEYSPACE ref_keyspaces_e WITH replication = {'class': 'NetworkTopologyStrategy', 'datacenter1': 0};
SELECT * FROM system_schema.keyspaces WHERE keyspace_name IN ('ref_keyspaces_a', 'ref_keyspaces_B', 'ref_keyspaces_d', 'ref_keyspaces_e');
ALTER KEYSPACE ref_keyspaces_a WITH replication = {'datacenter1': 1};
ALTER KEYSPACE ref_keyspaces_a WITH replication = {'class': 'NetworkTopologyStrategy', 'nowhere': 1};
-- @error message
ALTER KEYSPACE ref_keyspaces_a WITH nothing = 1;
ALTER KEYSPACE ref_keyspaces_x WITH durable_writes = true;
ALTER KEYSPACE IF EXISTS ref_keyspaces_x WITH durable_writes = true;
ALTER KEYSPACE system WITH durable_writes = true;

DROP KEYSPACE ref_keyspaces_a;
DROP KEYSPACE ref_keyspaces_a;
DROP KEYSPACE IF EXISTS ref_keyspaces_a;
DROP KEYSPACE ref_keyspaces_B;
DROP KEYSPACE IF EXISTS "ref_keyspaces_B";
DROP KEYSPACE system;
SELECT * FROM system_schema.keyspaces WHERE keyspace_name = 'ref_keyspaces_a';
