-- Materialized views: their rows. A view is updated after the write is acknowledged, so reads wait.

CREATE TABLE t (k int, c int, a int, b int, s set<int>, PRIMARY KEY (k, c));
INSERT INTO t (k, c, a, b, s) VALUES (0, 0, 1, 1, {1}) USING TIMESTAMP 10;
INSERT INTO t (k, c, b) VALUES (0, 1, 1) USING TIMESTAMP 10;
CREATE MATERIALIZED VIEW by_a AS SELECT * FROM t WHERE k IS NOT NULL AND c IS NOT NULL AND a IS NOT NULL PRIMARY KEY (a, k, c);
CREATE MATERIALIZED VIEW by_c AS SELECT k, c, b FROM t WHERE k IS NOT NULL AND c IS NOT NULL PRIMARY KEY (c, k);
CREATE MATERIALIZED VIEW few AS SELECT * FROM t WHERE k >= 2 AND k < 4 AND c IN (0, 2) PRIMARY KEY (c, k);

-- A value that goes and comes back, with a cell that is older than both.
INSERT INTO t (k, c, a, b) VALUES (1, 0, 1, 5) USING TIMESTAMP 10;
UPDATE t USING TIMESTAMP 20 SET a = 2 WHERE k = 1 AND c = 0;
UPDATE t USING TIMESTAMP 30 SET a = 1 WHERE k = 1 AND c = 0;
UPDATE t USING TIMESTAMP 25 SET a = 3 WHERE k = 1 AND c = 0;
-- A deletion that takes the key's cell, and spares a newer one.
INSERT INTO t (k, c, a) VALUES (2, 0, 1) USING TIMESTAMP 10;
UPDATE t USING TIMESTAMP 30 SET b = 6, s = s + {2} WHERE k = 2 AND c = 0;
DELETE FROM t USING TIMESTAMP 20 WHERE k = 2 AND c = 0;
-- A range and a partition are deleted, and older and newer writes follow.
INSERT INTO t (k, c, a) VALUES (3, 0, 2) USING TIMESTAMP 10;
INSERT INTO t (k, c, a) VALUES (3, 1, 2) USING TIMESTAMP 10;
INSERT INTO t (k, c, a) VALUES (3, 2, 2) USING TIMESTAMP 10;
DELETE FROM t USING TIMESTAMP 20 WHERE k = 3 AND c > 0;
INSERT INTO t (k, c, a, b) VALUES (3, 3, 2, 1) USING TIMESTAMP 15;
UPDATE t USING TIMESTAMP 25 SET a = 2 WHERE k = 3 AND c = 2;
INSERT INTO t (k, c, a) VALUES (4, 0, 3) USING TIMESTAMP 10;
DELETE FROM t USING TIMESTAMP 20 WHERE k = 4;
-- A row that lives only by a cell that by_c does not select.
UPDATE t USING TIMESTAMP 10 SET a = 4 WHERE k = 5 AND c = 0;
UPDATE t USING TIMESTAMP 10 SET a = 4 WHERE k = 5 AND c = 1;
DELETE a FROM t USING TIMESTAMP 20 WHERE k = 5 AND c = 1;
-- Cassandra's defect: an older unselected cell revives the base row, but not its row in by_c.
UPDATE t USING TIMESTAMP 5 SET s = s + {3} WHERE k = 5 AND c = 1;
-- The key's cell expires before the others, and the others before it.
INSERT INTO t (k, c, b) VALUES (6, 0, 7) USING TIMESTAMP 10;
UPDATE t USING TIMESTAMP 20 AND TTL 1 SET a = 5 WHERE k = 6 AND c = 0;
INSERT INTO t (k, c, b) VALUES (6, 1, 7) USING TIMESTAMP 10 AND TTL 1;
UPDATE t USING TIMESTAMP 20 SET a = 5 WHERE k = 6 AND c = 1;
-- A tie of timestamps, a transaction and a batch.
UPDATE t USING TIMESTAMP 10 SET a = 6 WHERE k = 7 AND c = 0;
UPDATE t USING TIMESTAMP 10 SET a = 7 WHERE k = 7 AND c = 0;
INSERT INTO t (k, c, a) VALUES (8, 0, 8) IF NOT EXISTS;
BEGIN BATCH USING TIMESTAMP 10 INSERT INTO t (k, c, a) VALUES (9, 0, 8); UPDATE t SET s = {4} WHERE k = 0 AND c = 1; APPLY BATCH;

-- @wait 2
SELECT k, c, a, b, s FROM t;
SELECT a, k, c, b, writetime(b), s FROM by_a;
SELECT * FROM by_c;
SELECT * FROM few;
-- @page 1
SELECT k, c FROM by_a WHERE a = 1;
SELECT k, c FROM by_a WHERE a = 5 LIMIT 1;
SELECT a, count(*) FROM by_a GROUP BY a;
SELECT DISTINCT a FROM by_a;
SELECT k, c FROM by_a WHERE b = 6 ALLOW FILTERING;
-- @consistency SERIAL
SELECT k, c FROM by_a WHERE a = 8;
SELECT * FROM system.built_views WHERE keyspace_name = 'ref_views_rows';
SELECT status FROM system_distributed.view_build_status WHERE keyspace_name = 'ref_views_rows' AND view_name = 'by_a' LIMIT 1;

TRUNCATE t;
SELECT * FROM by_a;

CREATE TABLE names (k text PRIMARY KEY, name text);
CREATE MATERIALIZED VIEW by_name AS SELECT * FROM names WHERE name IS NOT NULL AND k > 'it' PRIMARY KEY (name, k);
SELECT where_clause FROM system_schema.views WHERE keyspace_name = 'ref_views_rows' AND view_name = 'by_name';
INSERT INTO names (k, name) VALUES ('a', 'ann');
INSERT INTO names (k, name) VALUES ('y', 'yve');
INSERT INTO names (k, name) VALUES ('z', '');
-- @wait 1
SELECT * FROM by_name;
