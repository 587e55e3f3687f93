-- What a role sees of masked columns, without UNMASK and with it.
-- @login cassandra cassandra
CREATE ROLE eve WITH HASHED PASSWORD = '$2a$04$TS66f7771GRoc6k66RCEeOTDNDQLtYm2T3oL2vpEmOQOemIL2bCni' AND LOGIN = true;
GRANT SELECT, MODIFY ON KEYSPACE ref_masked_reads TO eve;
CREATE TABLE t (k int, c int MASKED WITH mask_replace(9), name text MASKED WITH mask_inner(1, 1),
  pay int MASKED WITH mask_replace(10), tags set<text> MASKED WITH DEFAULT, plain int, PRIMARY KEY (k, c));
INSERT INTO t (k, c, name, pay, tags, plain) VALUES (1, 1, 'alice', 100, {'a'}, 1) USING TIMESTAMP 5;
INSERT INTO t (k, c, name, pay) VALUES (1, 2, 'bobby', 200) USING TIMESTAMP 6;
INSERT INTO t (k, c, plain) VALUES (2, 0, 3);
INSERT INTO t (k, c, name, pay) VALUES (3, 5, 'carol', 400) USING TIMESTAMP 7;
CREATE TABLE keyed (k text MASKED WITH DEFAULT, at timestamp MASKED WITH DEFAULT, PRIMARY KEY (k, at));
INSERT INTO keyed (k, at) VALUES ('a', '2020-01-01 01:00+0000');
INSERT INTO keyed (k, at) VALUES ('a', '2020-01-01 02:00+0000');
CREATE TABLE counts (k int PRIMARY KEY, n counter MASKED WITH DEFAULT);
UPDATE counts SET n = n + 5 WHERE k = 1;
SELECT * FROM t;
-- A function in GROUP BY gets the mask, even for a superuser.
SELECT count(*) FROM keyed WHERE k = 'a' GROUP BY k, floor(at, 1h);

-- @login eve p
-- @page 2
SELECT * FROM t;
SELECT JSON * FROM t WHERE k = 1;
SELECT to_json(name), text_as_blob(name), pay + 1, cast(pay AS text), [pay, plain], tags['a'], writetime(pay) FROM t;
SELECT sum(pay), max(name), count(pay), min(c), sum(pay * 2), name FROM t;
SELECT k, c, sum(pay) FROM t GROUP BY k, c;
-- @page 0
SELECT k, c, plain FROM t WHERE k IN (1, 2, 3) ORDER BY c;
-- @consistency SERIAL
SELECT name FROM t WHERE k = 3;
SELECT DISTINCT k, token(k) FROM keyed;
SELECT count(*) FROM keyed GROUP BY k, floor(at, 1h);
SELECT * FROM counts;
SELECT * FROM t WHERE k = 1 AND c = 1;
SELECT k FROM t WHERE pay > 150 ALLOW FILTERING;
SELECT * FROM keyed WHERE token(k) > 0;
-- A failed condition shows the stored values, with no masks.
UPDATE t SET plain = 2 WHERE k = 1 AND c = 1 IF name = 'nobody';
INSERT INTO t (k, c) VALUES (1, 1) IF NOT EXISTS;

-- @login cassandra cassandra
GRANT SELECT_MASKED ON t TO eve;
-- @login eve p
SELECT * FROM t WHERE pay > 150 ALLOW FILTERING;
-- @login cassandra cassandra
GRANT UNMASK ON KEYSPACE ref_masked_reads TO eve;
-- @login eve p
SELECT sum(pay), max(name) FROM t;
SELECT * FROM keyed WHERE k = 'a';

-- A view has the masks of its base, and is read with SELECT on that. A write takes MODIFY on the view too.
-- @login cassandra cassandra
REVOKE ALL ON KEYSPACE ref_masked_reads FROM eve;
CREATE TABLE base (k int PRIMARY KEY, v int, w text MASKED WITH DEFAULT);
-- @quiet
CREATE MATERIALIZED VIEW by_v AS SELECT * FROM base WHERE k IS NOT NULL AND v IS NOT NULL PRIMARY KEY (v, k);
INSERT INTO base (k, v, w) VALUES (1, 2, 'clear');
ALTER TABLE base ALTER k MASKED WITH mask_replace(7);
GRANT MODIFY ON base TO eve;
GRANT SELECT ON by_v TO eve;
SELECT table_name, column_name FROM system_schema.column_masks WHERE keyspace_name = 'ref_masked_reads' AND table_name = 'by_v';
-- @login eve p
SELECT * FROM by_v;
INSERT INTO base (k, v) VALUES (2, 2);
DROP MATERIALIZED VIEW by_v;
-- @login cassandra cassandra
GRANT SELECT, UNMASK ON base TO eve;
-- @login eve p
SELECT * FROM by_v;
INSERT INTO base (k, v) VALUES (2, 2);
-- @login cassandra cassandra
DROP MATERIALIZED VIEW by_v;
LIST SELECT OF eve;
DROP ROLE eve;
