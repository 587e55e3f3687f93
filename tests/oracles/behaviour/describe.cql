-- DESCRIBE, which the server answers for cqlsh.
DESCRIBE KEYSPACE;
DESCRIBE TABLES;
CREATE TABLE flat (v text, k int PRIMARY KEY, a duration) WITH comment = 'it''s flat' AND default_time_to_live = 60 AND gc_grace_seconds = 5;
CREATE TABLE "Wide" (p int, "Q" text, a timeuuid, "select" date, v varchar, PRIMARY KEY (("Q", p), a, "select")) WITH CLUSTERING ORDER BY (a DESC, "select" ASC);
CREATE TABLE plain (k int, c int, PRIMARY KEY (k, c));
CREATE INDEX ON flat (v);
CREATE INDEX "ByKey" ON "Wide" ("Q");
DESCRIBE TABLES;
-- @page 2
DESC TABLES;
DESCRIBE TYPES;
DESCRIBE FUNCTIONS;
DESCRIBE AGGREGATES;
DESCRIBE TABLE flat;
DESC ref_describe.plain;
DESCRIBE INDEX flat_v_idx;
DESCRIBE "ByKey";
DESCRIBE ONLY KEYSPACE ref_describe;
-- @page 4
DESCRIBE ref_describe;
DESCRIBE TABLE wide;
DESCRIBE INDEX missing;
DESCRIBE KEYSPACE ref_describe_missing;
DESCRIBE TABLE ref_describe_missing.t;
DESCRIBE missing;
DESCRIBE;
CREATE KEYSPACE "ref_describe_B" WITH replication = {'class': 'NetworkTopologyStrategy', 'datacenter1': 1} AND durable_writes = false;
DESCRIBE KEYSPACE "ref_describe_B";
-- @reconnect
DESCRIBE KEYSPACE;
DESCRIBE TABLE flat;
DESCRIBE flat;
DESCRIBE INDEX ref_describe.flat_v_idx;
