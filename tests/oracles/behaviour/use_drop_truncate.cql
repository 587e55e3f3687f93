-- USE, DROP TABLE and TRUNCATE, and statements with no keyspace to run in.
CREATE TABLE t (k int PRIMARY KEY, v text);
INSERT INTO t (k, v) VALUES (1, 'a');
INSERT INTO t (k, v) VALUES (2, 'b') USING TIMESTAMP 9000000000000000000;
DELETE FROM t WHERE k = 3;
TRUNCATE t;
SELECT * FROM t;
-- Truncation is no tombstone: it takes future writes and tombstones, and hides nothing afterwards.
INSERT INTO t (k, v) VALUES (3, 'old') USING TIMESTAMP 1;
SELECT * FROM t;
TRUNCATE TABLE ref_use_drop_truncate.t;
SELECT * FROM t;
TRUNCATE missing;
TRUNCATE ref_use_drop_truncate_missing.t;

INSERT INTO t (k, v) VALUES (1, 'a');
DROP TABLE t;
SELECT * FROM t;
DROP TABLE t;
DROP TABLE IF EXISTS t;
DROP TABLE ref_use_drop_truncate_missing.t;
DROP TABLE IF EXISTS ref_use_drop_truncate_missing.t;
DROP TABLE system.local;
CREATE TABLE t (k int PRIMARY KEY, v int);
SELECT * FROM t;

CREATE KEYSPACE "ref_use_drop_truncate_B" WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1};
USE ref_use_drop_truncate_B;
SELECT * FROM t;
USE "ref_use_drop_truncate_B";
SELECT * FROM t;
CREATE TABLE t (name text PRIMARY KEY);
INSERT INTO t (name) VALUES ('a');
SELECT * FROM t;
SELECT * FROM ref_use_drop_truncate.t;
DROP KEYSPACE "ref_use_drop_truncate_B";
SELECT * FROM t;
CREATE TABLE t (k int PRIMARY KEY);
USE REF_USE_DROP_TRUNCATE;
USE 'ref_use_drop_truncate';

-- @reconnect
SELECT * FROM t;
INSERT INTO t (k) VALUES (1);
UPDATE t SET v = 1 WHERE k = 1;
DELETE FROM t WHERE k = 1;
TRUNCATE t;
CREATE TABLE u (k int PRIMARY KEY);
ALTER TABLE t WITH comment = 'a';
DROP TABLE t;
CREATE INDEX ON t (v);
DROP INDEX t_v_idx;
SELECT * FROM ref_use_drop_truncate.t;
