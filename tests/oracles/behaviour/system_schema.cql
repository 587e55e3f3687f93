-- What drivers read to learn the schema.
CREATE TABLE t (p int, q text, a timeuuid, b date, v varchar, "W" duration, PRIMARY KEY ((q, p), a, b)) WITH CLUSTERING ORDER BY (a DESC, b ASC);
CREATE INDEX ON t (v);
SELECT * FROM system_schema.keyspaces WHERE keyspace_name = 'ref_system_schema';
-- @mask id
SELECT * FROM system_schema.tables WHERE keyspace_name = 'ref_system_schema';
SELECT * FROM system_schema.columns WHERE keyspace_name = 'ref_system_schema' AND table_name = 't';
SELECT * FROM system_schema.indexes WHERE keyspace_name = 'ref_system_schema' AND table_name = 't';
SELECT * FROM system_schema.types WHERE keyspace_name = 'ref_system_schema';
SELECT * FROM system_schema.functions WHERE keyspace_name = 'ref_system_schema';
SELECT * FROM system_schema.aggregates WHERE keyspace_name = 'ref_system_schema';
SELECT * FROM system_schema.triggers WHERE keyspace_name = 'ref_system_schema';
SELECT * FROM system_schema.views WHERE keyspace_name = 'ref_system_schema';
-- @page 4
SELECT column_name FROM system_schema.columns WHERE keyspace_name = 'ref_system_schema';
-- @bind 'ref_system_schema', 'regular'
SELECT count(*) FROM system_schema.columns WHERE keyspace_name = ? AND kind = ? ALLOW FILTERING;
SELECT * FROM system_schema.columns WHERE table_name = 't';
SELECT key, partitioner, cql_version, data_center FROM system.local WHERE key = 'local';
DROP TABLE t;
SELECT table_name FROM system_schema.tables WHERE keyspace_name = 'ref_system_schema';
SELECT column_name FROM system_schema.columns WHERE keyspace_name = 'ref_system_schema';
