-- Roles and users, their options, and who may change them.
-- @login cassandra cassandra
LIST ROLES;
SELECT role, can_login, is_superuser, member_of, writetime(salted_hash) FROM system_auth.roles;
CREATE ROLE Alice WITH PASSWORD = 'a' AND LOGIN = true;
CREATE ROLE alice;
CREATE ROLE IF NOT EXISTS alice WITH SUPERUSER = true;
CREATE USER Bob WITH HASHED PASSWORD '$2a$04$TS66f7771GRoc6k66RCEeOTDNDQLtYm2T3oL2vpEmOQOemIL2bCni';
CREATE USER 'o-neil' SUPERUSER;
CREATE ROLE "Staff" WITH HASHED PASSWORD = '$2a$04$TS66f7771GRoc6k66RCEeOTDNDQLtYm2T3oL2vpEmOQOemIL2bCni';
CREATE ROLE admins WITH SUPERUSER = true AND ACCESS TO DATACENTERS {'datacenter1'} AND ACCESS FROM ALL CIDRS;
CREATE ROLE '';
CREATE ROLE bad WITH OPTIONS = {'a': 1};
CREATE ROLE bad WITH HASHED PASSWORD = 'plain';
CREATE ROLE bad WITH HASHED PASSWORD = '$2b$04$JSJEMFm6GeaW9XxT5JIheuEtPvat6i7uKbnTcxX3c1wshIIsGyUtG';
CREATE ROLE bad WITH ACCESS TO DATACENTERS {'nowhere'};
CREATE ROLE bad WITH ACCESS FROM CIDRS {'office'};
-- @error message
CREATE ROLE bad WITH LOGIN = true AND LOGIN = false;
-- @error message
CREATE ROLE bad WITH PASSWORD = 'a' AND HASHED PASSWORD = '$2a$04$TS66f7771GRoc6k66RCEeOTDNDQLtYm2T3oL2vpEmOQOemIL2bCni';
CREATE ROLE bad WITH ACCESS TO ALL DATACENTERS AND ACCESS TO DATACENTERS {'datacenter1'};
CREATE ROLE bad WITH LOGIN = 1;
CREATE USER "bad";
CREATE ROLE ?;
ALTER ROLE alice;
ALTER ROLE nobody WITH LOGIN = true;
ALTER ROLE IF EXISTS nobody WITH LOGIN = true;
ALTER ROLE alice WITH ACCESS TO ALL DATACENTERS;
ALTER ROLE cassandra WITH SUPERUSER = false;
ALTER USER 'o-neil' WITH PASSWORD 'first' NOSUPERUSER;
ALTER USER 'o-neil' WITH PASSWORD 'second';
DROP ROLE nobody;
DROP USER IF EXISTS nobody;
DROP ROLE cassandra;

GRANT "Staff" TO alice;
GRANT "Staff" TO alice;
GRANT alice TO "Staff";
GRANT alice TO alice;
GRANT alice TO 'Bob';
GRANT "Staff" TO 'Bob';
GRANT nobody TO alice;
GRANT admins TO 'o-neil';
REVOKE "Staff" FROM 'Bob';
LIST ROLES;
LIST USERS;
LIST ROLES OF 'Bob';
LIST ROLES OF 'Bob' NORECURSIVE;
LIST ROLES OF nobody;
LIST ALL OF cassandra;
SELECT role, can_login, is_superuser, member_of FROM system_auth.roles;
SELECT * FROM system_auth.role_members;
SELECT * FROM system_auth.cidr_permissions;
SELECT * FROM system_auth.network_permissions;

-- @login alice wrong
LIST ROLES;
-- @login nobody a
LIST ROLES;
-- @login Staff p
LIST ROLES;
-- @login o-neil first
LIST ROLES OF alice;
ALTER ROLE admins WITH SUPERUSER = false;
-- @login alice a
LIST ROLES;
LIST USERS;
LIST ROLES OF "Staff";
LIST ROLES OF 'Bob';
LIST ALL PERMISSIONS;
LIST ALL PERMISSIONS OF 'Bob';
LIST ALL PERMISSIONS OF "Staff";
CREATE ROLE carol;
ALTER ROLE alice WITH LOGIN = false;
ALTER ROLE alice WITH HASHED PASSWORD = '$2a$04$TS66f7771GRoc6k66RCEeOTDNDQLtYm2T3oL2vpEmOQOemIL2bCni';
ALTER ROLE 'Bob' WITH LOGIN = false;
ALTER ROLE 'Bob' WITH SUPERUSER = true;
ALTER ROLE alice WITH ACCESS TO ALL DATACENTERS;
ALTER ROLE alice WITH ACCESS FROM ALL CIDRS;
DROP ROLE 'Bob';
GRANT admins TO alice;

-- @login cassandra cassandra
GRANT CREATE, DROP ON ALL ROLES TO "Staff";
GRANT DESCRIBE ON ROLE 'Bob' TO alice;
-- @login alice p
CREATE ROLE carol;
CREATE ROLE dave WITH SUPERUSER = true;
ALTER ROLE carol WITH LOGIN = true;
GRANT carol TO 'Bob';
LIST ALL OF 'Bob';
DROP ROLE admins;
DROP ROLE 'o-neil';
DROP ROLE alice;
DROP ROLE carol;
LIST ALL OF alice;

-- @login cassandra cassandra
DROP ROLE alice;
LIST ROLES OF 'Bob';
DROP ROLE "Staff";
DROP ROLE admins;
DROP USER Bob;
DROP USER 'o-neil';
SELECT * FROM system_auth.role_permissions;
SELECT * FROM system_auth.resource_role_permissons_index;
