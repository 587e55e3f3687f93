ALTER KEYSPACE system_auth WITH replication = {'class': 'NetworkTopologyStrategy', 'datacenter1': 1};
CREATE ROLE IF NOT EXISTS admin WITH PASSWORD = 'secret' AND SUPERUSER = true AND LOGIN = true;
CREATE ROLE IF NOT EXISTS readers;
CREATE USER IF NOT EXISTS clerk WITH PASSWORD 'till' NOSUPERUSER;
GRANT SELECT ON KEYSPACE shop TO readers;
GRANT readers TO clerk;
LIST ALL PERMISSIONS OF clerk;
