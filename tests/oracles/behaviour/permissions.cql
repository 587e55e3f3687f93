-- Permissions on each kind of resource, and what each statement takes.
-- @login cassandra cassandra
CREATE ROLE ann WITH HASHED PASSWORD = '$2a$04$TS66f7771GRoc6k66RCEeOTDNDQLtYm2T3oL2vpEmOQOemIL2bCni' AND LOGIN = true;
CREATE ROLE team;
GRANT team TO ann;
CREATE TABLE t (k int PRIMARY KEY, v int);
CREATE TABLE u (k int PRIMARY KEY, v int);
CREATE TYPE pair (a int);
LIST ALL ON t OF cassandra;
LIST ALL ON ALL FUNCTIONS IN KEYSPACE ref_permissions NORECURSIVE;

-- @login ann p
SELECT * FROM t;
INSERT INTO t (k, v) VALUES (1, 1);
TRUNCATE t;
-- @bind 1
SELECT * FROM t WHERE k = ?;
CREATE TABLE w (k int PRIMARY KEY);
ALTER TABLE t ADD w int;
DROP TABLE t;
DROP TABLE IF EXISTS missing;
CREATE INDEX ON t (v);
DROP INDEX IF EXISTS missing;
CREATE TYPE other (a int);
ALTER TYPE pair ADD b int;
DROP TYPE pair;
CREATE KEYSPACE ref_permissions_a WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1};
ALTER KEYSPACE ref_permissions WITH durable_writes = false;
DROP KEYSPACE ref_permissions;
DROP FUNCTION IF EXISTS f;
DROP TRIGGER IF EXISTS g ON t;
ALTER TABLE system.local ADD x int;
DROP TABLE system_auth.roles;
GRANT SELECT ON t TO ann;
DESCRIBE TYPE pair;
SELECT key FROM system.local;
SELECT table_name FROM system_schema.tables WHERE keyspace_name = 'ref_permissions';
SELECT * FROM system_traces.events WHERE session_id = 00000000-0000-1000-8000-000000000000;
SELECT role FROM system_auth.roles;
SELECT * FROM system."IndexInfo";

-- @login cassandra cassandra
GRANT MODIFY ON t TO team;
GRANT MODIFY PERMISSION, AUTHORIZE ON TABLE ref_permissions.t TO team;
REVOKE SELECT, DROP ON t FROM team;
GRANT SELECT ON missing TO ann;
GRANT SELECT ON KEYSPACE missing TO ann;
GRANT SELECT ON t TO nobody;
GRANT EXECUTE ON t TO ann;
GRANT CREATE ON t TO ann;
GRANT MODIFY ON KEYSPACE system_auth TO ann;
GRANT EXECUTE ON ALL FUNCTIONS IN KEYSPACE system TO ann;
GRANT EXECUTE ON ALL FUNCTIONS IN KEYSPACE missing TO ann;
LIST ALL ON FUNCTION ref_permissions.f(int, text);
LIST ALL ON FUNCTION f(int);
GRANT ALL ON ALL FUNCTIONS TO team;
GRANT ALL PERMISSIONS ON ALL MBEANS TO team;
GRANT SELECT ON MBEAN 'org.apache.cassandra.db:type=Tables,table=t,keyspace=ref_permissions' TO team;
GRANT SELECT ON MBEANS 'org.apache.cassandra.db:type=Tables,*' TO team;
GRANT SELECT ON MBEAN 'nowhere:type=x' TO team;
GRANT SELECT ON MBEANS 'java.lang:type=Memory' TO team;
GRANT SELECT ON MBEAN 'nonsense' TO team;
GRANT ALL ON ROLE team TO ann;
LIST ALL PERMISSIONS OF ann;
LIST ALL PERMISSIONS OF ann NORECURSIVE;
LIST MODIFY ON t;
LIST MODIFY ON t NORECURSIVE;
LIST SELECT ON missing;
LIST SELECT OF nobody;
SELECT * FROM system_auth.role_permissions WHERE role = 'team';

-- @login ann p
INSERT INTO t (k, v) VALUES (1, 1);
UPDATE t SET v = 2 WHERE k = 1 IF v = 1;
BEGIN BATCH INSERT INTO t (k, v) VALUES (2, 2); INSERT INTO u (k, v) VALUES (2, 2); APPLY BATCH;
-- @queue
INSERT INTO t (k, v) VALUES (3, 3);
-- @bind 3
-- @batch LOGGED
DELETE FROM u WHERE k = ?;
GRANT SELECT ON t TO ann;
GRANT MODIFY ON t TO ann;

-- @login cassandra cassandra
GRANT SELECT, CREATE ON ALL KEYSPACES TO ann;
GRANT MODIFY ON ALL TABLES IN KEYSPACE ref_permissions TO ann;
GRANT SELECT ON system_auth.role_members TO ann;
-- @login ann p
SELECT * FROM t;
TRUNCATE u;
SELECT role FROM system_auth.roles;
SELECT * FROM system_auth.role_members;
CREATE KEYSPACE ref_permissions_a WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1};
CREATE TABLE ref_permissions_a.t (k int PRIMARY KEY);
CREATE TABLE IF NOT EXISTS u (k int PRIMARY KEY);
CREATE TABLE w (k int PRIMARY KEY);
LIST DROP OF ann;
DROP KEYSPACE ref_permissions_a;
DROP TABLE w;
LIST DROP OF ann;

-- A REVOKE takes the role out of the index, so its other permissions outlive the table.
-- @login cassandra cassandra
REVOKE AUTHORIZE ON t FROM team;
DROP TABLE t;
LIST MODIFY OF ann;
DELETE FROM system_auth.role_permissions WHERE role = 'team';
DROP ROLE ann;
DROP ROLE team;
TRUNCATE system_auth.resource_role_permissons_index;
TRUNCATE system_auth.role_permissions;
