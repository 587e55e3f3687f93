-- Attaching, showing and dropping masks. Without an authorizer, everybody sees the values.
CREATE TYPE pair (a int, b text);
CREATE TABLE t (
  k text MASKED WITH mask_inner(1, null), c int MASKED WITH DEFAULT, s text STATIC MASKED WITH mask_outer(1, 2, '#'),
  a ascii MASKED WITH mask_replace('none'), b blob MASKED WITH system.mask_hash('MD5'), n int MASKED WITH mask_null(),
  l frozen<list<text>> MASKED WITH mask_replace(['x']), m map<int, text> MASKED WITH DEFAULT,
  p frozen<pair> MASKED WITH mask_replace({a: 1}), d date MASKED WITH mask_replace('2020-01-02'),
  ts timestamp MASKED WITH mask_replace('2020-01-02 03:04:05+0000'), i inet MASKED WITH mask_replace('10.0.0.1'),
  f double MASKED WITH mask_replace(1.5), y blob MASKED WITH mask_replace(0x01), o boolean MASKED WITH mask_replace(true),
  PRIMARY KEY (k, c)) WITH CLUSTERING ORDER BY (c DESC);
DESCRIBE TABLE t;
SELECT * FROM system_schema.column_masks WHERE keyspace_name = 'ref_masked_columns';
INSERT INTO t (k, c, s, n) VALUES ('key', 1, 'static', 5);
SELECT k, c, s, n FROM t WHERE k = 'key';

CREATE TABLE u (k int PRIMARY KEY, v text MASKED WITH DEFAULT, w int);
ALTER TABLE u ALTER v MASKED WITH DEFAULT;
ALTER TABLE u ALTER v DROP MASKED;
ALTER TABLE u ALTER v DROP MASKED;
ALTER TABLE u ALTER k MASKED WITH mask_replace(7);
ALTER TABLE u ALTER w MASKED WITH mask_null();
ALTER TABLE u DROP w;
ALTER TABLE u ADD (w int, x text MASKED WITH mask_inner(0, 1));
SELECT column_name, function_name FROM system_schema.column_masks WHERE keyspace_name = 'ref_masked_columns' AND table_name = 'u';
ALTER TABLE u RENAME k TO id;
DESCRIBE TABLE u;
ALTER TABLE u ALTER missing MASKED WITH DEFAULT;
ALTER TABLE u ALTER IF EXISTS missing DROP MASKED;
ALTER TABLE u ALTER v MASKED WITH nothing(1);
ALTER TABLE u ALTER v MASKED WITH max();
ALTER TABLE u ALTER v MASKED WITH to_json();
ALTER TABLE u ALTER v MASKED WITH mask_hash();
ALTER TABLE u ALTER v MASKED WITH mask_inner(1);
ALTER TABLE u ALTER v MASKED WITH mask_inner('a', 1);
ALTER TABLE u ALTER w MASKED WITH mask_inner(1, 1);
ALTER TABLE u ALTER w MASKED WITH mask_replace('a');
ALTER TABLE u ALTER w MASKED WITH mask_null;
CREATE TABLE counts (k int PRIMARY KEY, n counter MASKED WITH DEFAULT);
