-- Reading through secondary indexes, made before and after the data.
CREATE TABLE t (p int, q int, a int, b int, v text, w int, PRIMARY KEY ((p, q), a, b)) WITH CLUSTERING ORDER BY (a DESC, b ASC);
CREATE INDEX ON t (v);
-- @bind 1, 1, 1, 1, 'x', 1
-- @bind 1, 1, 1, 2, 'y', 2
-- @bind 1, 1, 2, 1, 'x', 3
-- @bind 1, 1, 3, 2, 'x', 4
-- @bind 1, 2, 1, 1, 'x', 5
-- @bind 2, 1, 1, 2, '', 6
-- @bind 2, 2, 2, 2, null, 7
-- @bind 3, 1, 1, 1, 'x', 8
INSERT INTO t (p, q, a, b, v, w) VALUES (?, ?, ?, ?, ?, ?);
CREATE INDEX ON t (q);
CREATE INDEX ON t (b);
SELECT p, q, a, b FROM t WHERE v = 'x';
SELECT p, q, a, b FROM t WHERE v = 'X';
SELECT p, q, a, b FROM t WHERE v = '';
SELECT p, q, a, b FROM t WHERE v = null;
SELECT p, q, a, b FROM t WHERE q = 2;
SELECT p, q, a, b FROM t WHERE b = 2;
SELECT p, q, a, b FROM t WHERE v = 'x' LIMIT 2;
SELECT p, q, a, b FROM t WHERE v = 'x' PER PARTITION LIMIT 1;
SELECT p, q, a, b FROM t WHERE v = 'x' AND p = 1 AND q = 1;
SELECT p, q, a, b FROM t WHERE v = 'x' AND p = 1 AND q = 1 AND a > 1;
SELECT p, q, a, b FROM t WHERE v = 'x' AND p = 1 AND q = 1 AND a IN (1, 3);
SELECT p, q, a, b FROM t WHERE v = 'x' AND p = 1 AND q = 1 AND a = 1 AND b = 1;
SELECT p, q, a, b FROM t WHERE b = 2 AND p = 1 AND q = 1;
SELECT p, q, a, b FROM t WHERE b > 1 AND p = 1 AND q = 1;
SELECT p, q, a, b FROM t WHERE v = 'x' AND token(p, q) > token(1, 2);
SELECT p, q, a, b FROM t WHERE v = 'x' AND p IN (1, 3) AND q = 1;
SELECT p, q, a, b FROM t WHERE v = 'x' AND p = 1;
SELECT p, q, a, b FROM t WHERE v = 'x' AND p = 1 ALLOW FILTERING;
SELECT p, q, a, b FROM t WHERE v = 'x' AND a = 1;
SELECT p, q, a, b FROM t WHERE v = 'x' AND w > 3;
SELECT p, q, a, b FROM t WHERE v = 'x' AND w > 3 ALLOW FILTERING;
SELECT p, q, a, b FROM t WHERE v = 'x' AND b = 2;
SELECT p, q, a, b FROM t WHERE v = 'x' AND b = 2 ALLOW FILTERING;
SELECT p, q, a, b FROM t WHERE q = 1 AND a = 1;
SELECT p, q, a, b FROM t WHERE q = 1 AND b = 2;
SELECT p, q, a, b FROM t WHERE p = 1;
SELECT p, q, a, b FROM t WHERE p = 1 AND q = 2;
SELECT p, q, a, b FROM t WHERE v > 'x';
SELECT p, q, a, b FROM t WHERE v > 'x' ALLOW FILTERING;
SELECT p, q, a, b FROM t WHERE v IN ('x', 'y');
SELECT p, q, a, b FROM t WHERE v IN ('y');
SELECT p, q, a, b FROM t WHERE v IN ('', 'y') ALLOW FILTERING;
SELECT p, q, a, b FROM t WHERE v != 'x';
SELECT p, q, a, b FROM t WHERE v LIKE 'x%';
SELECT p, q, a, b FROM t WHERE (b) = (2);
SELECT p, q, a, b FROM t WHERE v = 'x' AND p = 1 AND q = 1 ORDER BY a ASC;
SELECT DISTINCT p, q FROM t WHERE q = 1;
SELECT DISTINCT p, q FROM t WHERE v = 'x';
SELECT count(*), sum(w) FROM t WHERE v = 'x';
SELECT p, q, count(*) FROM t WHERE v = 'x' GROUP BY p, q;
-- @page 2
SELECT p, q, a, b FROM t WHERE v = 'x';
-- @page 1
SELECT p, q, a, b FROM t WHERE q = 1 LIMIT 5;
-- @bind 'y'
-- @bind null
-- @bind unset
SELECT w FROM t WHERE v = ?;

-- An entry goes stale when its cell is overwritten or deleted, and a write that lost makes none.
UPDATE t SET v = 'y' WHERE p = 1 AND q = 1 AND a = 1 AND b = 1;
UPDATE t USING TIMESTAMP 1 SET v = 'x' WHERE p = 1 AND q = 1 AND a = 1 AND b = 2;
DELETE v FROM t WHERE p = 1 AND q = 1 AND a = 2 AND b = 1;
DELETE FROM t WHERE p = 1 AND q = 1 AND a > 2;
DELETE FROM t WHERE p = 1 AND q = 2;
SELECT p, q, a, b FROM t WHERE v = 'x' LIMIT 1;
SELECT p, q, a, b FROM t WHERE v = 'y';
SELECT p, q, a, b FROM t WHERE q = 2;
SELECT p, q, a, b FROM t WHERE b = 2;
UPDATE t SET v = 'x' WHERE p = 1 AND q = 2 AND a = 9 AND b = 9;
SELECT p, q, a, b FROM t WHERE v = 'x';
SELECT p, q, a, b FROM t WHERE b = 9;
DELETE v FROM t WHERE p = 1 AND q = 2 AND a = 9 AND b = 9;
SELECT p, q, a, b FROM t WHERE b = 9;
TRUNCATE t;
SELECT p, q, a, b FROM t WHERE v = 'y';
