-- What an init script meets on a cluster that asks for no login.
CREATE ROLE app;
CREATE ROLE IF NOT EXISTS app WITH PASSWORD = 'secret' AND LOGIN = true;
CREATE ROLE app WITH HASHED PASSWORD = 'x';
CREATE ROLE app WITH SUPERUSER = true AND PASSWORD = 'secret';
CREATE ROLE app WITH OPTIONS = {'a': 'b'};
CREATE ROLE app WITH ACCESS TO DATACENTERS {'nowhere'};
CREATE ROLE '';
CREATE USER app WITH PASSWORD 'secret' NOSUPERUSER;
CREATE USER app SUPERUSER;
CREATE USER app;
ALTER ROLE cassandra WITH PASSWORD = 'secret';
ALTER USER cassandra NOSUPERUSER;
ALTER ROLE cassandra WITH LOGIN = false;
ALTER ROLE cassandra WITH ACCESS TO ALL DATACENTERS;
ALTER ROLE cassandra;
DROP ROLE IF EXISTS app;
DROP USER cassandra;
GRANT cassandra TO app;
REVOKE cassandra FROM app;
GRANT ALL ON ALL KEYSPACES TO app;
REVOKE SELECT ON t FROM app;
LIST ROLES;
LIST USERS;
LIST ALL PERMISSIONS;

-- system_auth is there all the same.
DESCRIBE KEYSPACE system_auth;
SELECT table_name, id FROM system_schema.tables WHERE keyspace_name = 'system_auth';
SELECT * FROM system_auth.role_permissions;
ALTER KEYSPACE system_auth WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1};
ALTER TABLE system_auth.roles ADD x int;
DROP KEYSPACE system_auth;
CREATE KEYSPACE system_auth WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1};
