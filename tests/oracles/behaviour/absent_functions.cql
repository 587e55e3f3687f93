-- Cassandra ships with user-defined functions turned off, so there is none to drop or to list.
CREATE TABLE t (k int PRIMARY KEY);
CREATE FUNCTION twice (n int) RETURNS NULL ON NULL INPUT RETURNS int LANGUAGE java AS 'return 2 * n;';
CREATE OR REPLACE FUNCTION nowhere.one () CALLED ON NULL INPUT RETURNS list<int> LANGUAGE java AS $$ return null; $$;
CREATE OR REPLACE FUNCTION IF NOT EXISTS one () CALLED ON NULL INPUT RETURNS int LANGUAGE java AS 'return 1;';
CREATE FUNCTION one () RETURNS int LANGUAGE java AS 'return 1;';
DROP FUNCTION IF EXISTS twice (int);
DROP AGGREGATE IF EXISTS total;
DROP TRIGGER IF EXISTS audit ON t;
DESCRIBE FUNCTIONS;
DESCRIBE AGGREGATES;
DESCRIBE FUNCTION twice;
DESCRIBE AGGREGATE total;
SELECT * FROM system_schema.functions WHERE keyspace_name = 'ref_absent_functions';
SELECT * FROM system_schema.aggregates WHERE keyspace_name = 'ref_absent_functions';
SELECT * FROM system_schema.triggers WHERE keyspace_name = 'ref_absent_functions';
