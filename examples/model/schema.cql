-- A fleet of sensors. Some of this model is wrong on purpose: `ringlab explain` finds what.
CREATE KEYSPACE fleet WITH replication = {'class': 'NetworkTopologyStrategy', 'dc1': 3};
USE fleet;

CREATE TABLE sensors (
    sensor_id text PRIMARY KEY,
    site text,
    firmware text,
    tags set<text>
);

CREATE TABLE readings (
    sensor_id text,
    taken_at timestamp,
    temperature double,
    status text,
    PRIMARY KEY (sensor_id, taken_at)
) WITH CLUSTERING ORDER BY (taken_at DESC);

CREATE TABLE alarms_by_site (
    site text,
    day date,
    alarms counter,
    PRIMARY KEY ((site, day))
);
