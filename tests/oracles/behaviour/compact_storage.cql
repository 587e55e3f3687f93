-- Tables WITH COMPACT STORAGE: dense ones, which have clustering columns, and static ones.
CREATE TABLE dense (key blob, column1 blob, value blob, PRIMARY KEY (key, column1)) WITH COMPACT STORAGE;
CREATE TABLE compound (k int, a int, b int, v int, PRIMARY KEY (k, a, b)) WITH CLUSTERING ORDER BY (a DESC, b ASC) AND COMPACT STORAGE AND comment = 'x';
CREATE TABLE bare (k int, value int, PRIMARY KEY (k, value)) WITH COMPACT STORAGE;
CREATE TABLE flat (k int PRIMARY KEY, b text, a int, f frozen<list<int>>) WITH COMPACT STORAGE;
CREATE TABLE counts (k int PRIMARY KEY, column1 counter) WITH COMPACT STORAGE;
CREATE TABLE bad (k int PRIMARY KEY) WITH COMPACT STORAGE;
CREATE TABLE bad (k int PRIMARY KEY, l list<int>) WITH COMPACT STORAGE;
CREATE TABLE bad (k int, c int, s int static, PRIMARY KEY (k, c)) WITH COMPACT STORAGE;
CREATE TABLE bad (k int, c int, w int, v int, PRIMARY KEY (k, c)) WITH COMPACT STORAGE;
SELECT table_name, flags FROM system_schema.tables WHERE keyspace_name = 'ref_compact_storage';
SELECT table_name, column_name, kind, position, clustering_order, type FROM system_schema.columns WHERE keyspace_name = 'ref_compact_storage';
DESCRIBE TABLE compound;
DESCRIBE TABLE bare;
DESCRIBE TABLE flat;

-- A dense row exists only while it has its value.
INSERT INTO dense (key, column1, value) VALUES (0x01, 0x01, 0x0a);
INSERT INTO dense (key, column1, value) VALUES (0x01, 0x02, null);
INSERT INTO dense (key, column1, value) VALUES (0x01, 0x03, 0x);
INSERT INTO dense (key, column1) VALUES (0x01, 0x04);
-- @prepare
INSERT INTO dense (key, column1) VALUES (?, ?);
INSERT INTO dense (key, value) VALUES (0x01, 0x04);
INSERT INTO dense (key, column1, value) VALUES (0x01, 0x, 0x04);
DELETE FROM dense WHERE key = 0x01 AND column1 = 0x;
SELECT * FROM dense;
DELETE value FROM dense WHERE key = 0x01 AND column1 = 0x01;
SELECT * FROM dense;
INSERT INTO dense (key, column1, value) VALUES (0x01, 0x03, 0x01) IF NOT EXISTS;
DELETE FROM dense WHERE key = 0x01 AND column1 = 0x03 IF EXISTS;
INSERT INTO dense JSON '{"key": "0x02", "column1": "0x01"}';
SELECT count(*) FROM dense WHERE key IN (0x01, 0x02);
INSERT INTO compound (k, a, b, v) VALUES (1, 1, 1, 1);
INSERT INTO compound (k, a, b, v) VALUES (1, 2, 1, 2);
UPDATE compound SET v = 3 WHERE k = 1 AND a = 2 AND b = 2;
INSERT INTO compound (k, b, v) VALUES (1, 2, 2);
SELECT * FROM compound;
DELETE FROM compound WHERE k = 1 AND a = 2;
SELECT * FROM compound;
INSERT INTO bare (k, value) VALUES (1, 1);
INSERT INTO bare (k, value) VALUES (1, 2) IF NOT EXISTS;
INSERT INTO bare (k, value) VALUES (1, 2) IF NOT EXISTS;
INSERT INTO bare JSON '{"k": 1, "value": 3}';
DELETE FROM bare WHERE k = 1 AND value = 1;
SELECT * FROM bare;
SELECT value1 FROM bare;

-- A static table hides its clustering column and its value.
INSERT INTO flat (k, a, b) VALUES (1, 1, 'one');
INSERT INTO flat (k, a) VALUES (2, null);
INSERT INTO flat (k) VALUES (3);
INSERT INTO flat (k, column1, value) VALUES (3, 'x', 0x01);
INSERT INTO flat JSON '{"k": 4, "a": 4}';
INSERT INTO flat JSON '{"k": 4, "column1": "x"}';
UPDATE flat SET b = 'five' WHERE k = 5;
SELECT * FROM flat;
SELECT JSON * FROM flat WHERE k = 1;
SELECT a FROM flat WHERE k IN (1, 2, 5);
SELECT k FROM flat;
SELECT count(*) FROM flat WHERE k = 1;
SELECT DISTINCT k, a FROM flat;
-- @page 1
SELECT k, b FROM flat LIMIT 2;
SELECT value FROM flat;
SELECT * FROM flat WHERE k = 1 AND column1 = 'x';
SELECT * FROM flat WHERE a = 4 ALLOW FILTERING;
INSERT INTO flat (k, a) VALUES (1, 2) IF NOT EXISTS;
INSERT INTO flat (k, a) VALUES (6, 6) IF NOT EXISTS;
UPDATE flat SET a = 7 WHERE k = 6 IF a = 5;
UPDATE flat SET a = 7 WHERE k = 6 IF EXISTS;
DELETE FROM flat WHERE k = 6 IF a = 6;
DELETE FROM flat WHERE k = 6 IF EXISTS;
DELETE a FROM flat WHERE k = 4;
DELETE FROM flat WHERE k = 5;
SELECT * FROM flat;
UPDATE counts SET column1 = column1 + 2 WHERE k = 1;
SELECT * FROM counts;

-- Views.
CREATE TABLE base (k int, c int, v int, PRIMARY KEY (k, c)) WITH COMPACT STORAGE;
-- @quiet
CREATE MATERIALIZED VIEW by_c AS SELECT * FROM base WHERE k IS NOT NULL AND c IS NOT NULL PRIMARY KEY (c, k);
-- @quiet
CREATE MATERIALIZED VIEW by_v AS SELECT * FROM base WHERE k IS NOT NULL AND c IS NOT NULL AND v IS NOT NULL PRIMARY KEY (v, c, k);
INSERT INTO base (k, c, v) VALUES (1, 2, 3);
INSERT INTO base (k, c, v) VALUES (1, 3, 4);
DELETE FROM base WHERE k = 1 AND c = 3;
SELECT * FROM by_c;
SELECT * FROM by_v;
-- @quiet
CREATE MATERIALIZED VIEW of_flat AS SELECT * FROM flat WHERE k IS NOT NULL AND a IS NOT NULL PRIMARY KEY (a, k);

-- Searches of a static table.
CREATE TABLE sought (k int PRIMARY KEY, t text, v vector<float, 2>) WITH COMPACT STORAGE;
-- @quiet
CREATE CUSTOM INDEX ON sought (t) USING 'org.apache.cassandra.index.sasi.SASIIndex';
-- @quiet
CREATE INDEX ON sought (v) USING 'sai';
INSERT INTO sought (k, t, v) VALUES (1, 'ab', [1, 2]);
SELECT * FROM sought WHERE t LIKE 'a%';
SELECT * FROM sought ORDER BY v ANN OF [1, 1] LIMIT 1;

-- Changes of the schema.
CREATE INDEX ON dense (column1);
CREATE INDEX ON dense (value);
CREATE INDEX ON flat (column1);
CREATE INDEX ON flat (a);
SELECT * FROM flat WHERE a = 1;
ALTER TABLE flat ADD z int;
ALTER TABLE dense ADD z int;
ALTER TABLE flat DROP f;
ALTER TABLE flat RENAME column1 TO c;
ALTER TABLE dense RENAME column1 TO name;
ALTER TABLE dense RENAME value TO v;
ALTER TABLE flat DROP COMPACT STORAGE;
ALTER TABLE flat DROP COMPACT STORAGE;
ALTER TABLE bare DROP COMPACT STORAGE;
ALTER TABLE compound DROP COMPACT STORAGE;
SELECT table_name, flags FROM system_schema.tables WHERE keyspace_name = 'ref_compact_storage';
SELECT * FROM flat;
SELECT k, value FROM bare;
SELECT JSON * FROM bare;
DESCRIBE TABLE bare;
INSERT INTO compound (k, a, b) VALUES (1, 3, 3);
ALTER TABLE compound ADD z int;
SELECT * FROM compound;
