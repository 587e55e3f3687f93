CREATE KEYSPACE IF NOT EXISTS shop WITH replication = {'class': 'NetworkTopologyStrategy', 'datacenter1': 1};
USE shop;
CREATE TABLE IF NOT EXISTS fruit (name text PRIMARY KEY);
INSERT INTO fruit (name) VALUES ('plum');
